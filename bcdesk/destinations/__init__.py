"""Writing to SQL: one implementation, and a module or package for what each database does its own way.

Start at database.py. Below it come writing/, schema/, metadata/ and session.py, in that order. servers.py says how to
add a database.
"""
