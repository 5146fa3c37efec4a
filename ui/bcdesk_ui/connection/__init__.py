"""The Connection tab: a project's source and destination, and a test of both."""
