"""Writing, reading back and deleting a copy's rows."""
