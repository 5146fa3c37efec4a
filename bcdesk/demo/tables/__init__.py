"""What the demo's tables are: their definitions, their values, their sort order and their Change Log entries."""
