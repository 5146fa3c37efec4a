"""The Connection page: a project's source and destination, and a test of both."""
