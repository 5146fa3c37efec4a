"""The app bcdesk writer, and the business logic of BC that it runs."""
