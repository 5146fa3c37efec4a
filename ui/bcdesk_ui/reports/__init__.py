"""The Reports page: the report views, and their reconciliation with Business Central."""
