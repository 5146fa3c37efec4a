"""Home: whether everything is right, and what to do if it is not."""
