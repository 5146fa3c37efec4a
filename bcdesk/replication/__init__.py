"""The pipeline that copies one company's rows of one table: source, transforms and sink, guided by a change tracker.

`load`, `sync` and `verify` are the same for every source and sink. They leave to the tracker how changes and deletions
are found: `row_version` for a table that the connector reads, and `modified_at` for an endpoint. For how a
deletion is found, start at `row_version/counting.py`.

docs/internals/replication.md explains why the result is right.
"""
