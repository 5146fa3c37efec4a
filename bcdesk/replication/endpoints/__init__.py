"""Copying an endpoint, which has no row versions. docs/reference/endpoints.md gives the rules."""
