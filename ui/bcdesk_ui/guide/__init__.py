"""The guided set-up, which takes a new project to a proved and scheduled copy."""
