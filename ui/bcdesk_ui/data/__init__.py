"""The Data page: which tables and endpoints are copied, with their fields, filters and dimensions."""
