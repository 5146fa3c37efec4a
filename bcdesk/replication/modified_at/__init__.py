"""The change tracker for endpoints, whose rows have no versions.

It finds changes by a property that holds each row's time of modification. That property shows no deletion, no late
commit and no calculated value, so it also scans all rows. docs/reference/endpoints.md says when.
"""
