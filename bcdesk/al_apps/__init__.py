"""Exporting, compiling and installing bcdesk's AL apps, and checking a server against the connector's protocol."""
