"""Business Central's own protocol: APIs, and published pages and queries. Nothing need be installed."""
