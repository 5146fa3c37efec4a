"""The filter pane, which tables and exports share."""
