"""Checking that a server keeps the connector's protocol, and reporting the result."""
