"""Reading some columns for rows that the copy already has: a new field once, and FlowFields in every sync."""
