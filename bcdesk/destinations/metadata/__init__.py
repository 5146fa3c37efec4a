"""bcdesk's own tables in a destination, whose names start with bcdesk_."""
