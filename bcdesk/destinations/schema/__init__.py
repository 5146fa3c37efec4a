"""Which tables, columns, indexes and views a copy needs, and creating or altering them."""
