"""How the demo finds the rows that a request asks for, and what that would cost SQL Server."""
