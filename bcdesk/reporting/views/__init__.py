"""The SQL of the rpt_ views, and keeping the views in step with the tables."""
