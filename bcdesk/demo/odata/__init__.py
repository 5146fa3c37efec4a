"""The demo's APIs, and its published pages and queries."""
