"""The change tracker for tables that the connector reads. It finds changes by row version, and deletions by counting.

BC gives a row a higher version at every write. The *watermark* is the lowest version that may still be uncommitted, so
every row below it is committed, and no row can appear there later.
"""
