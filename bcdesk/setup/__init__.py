"""Creating, editing and saving a project, and a person's sign-in for it."""
