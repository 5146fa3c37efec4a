"""The SQL of the rpt_ views, and keeping the views in step with the tables."""

STATE_SETTING = "reports"
"""The name under which the database records what the views were made from."""
