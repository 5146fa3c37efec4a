"""Tooling for the AL app: exporting its source, compiling it, and checking a server against its protocol."""
