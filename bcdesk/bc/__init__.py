"""Talking to Business Central: sign-in, HTTP, the connector's protocol and OData."""
