"""The commands that inspect or tidy a project: check, drift, trace, ddl, reports, leftovers, purge and support."""
