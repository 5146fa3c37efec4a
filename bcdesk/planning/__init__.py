"""Opening a project's source and database, and working out which companies and tables it means there."""
