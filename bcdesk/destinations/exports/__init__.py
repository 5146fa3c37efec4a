"""The formats of files: CSV, JSON, XML and Excel. Each is written a row at a time."""
