"""The data dictionary: what each table, view and column holds, as a page and as comments in the database."""
