"""Copying an endpoint, which has no row versions. docs/endpoints.md gives the rules and what they can miss."""
