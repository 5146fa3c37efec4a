"""Reading tables through bcdesk's AL app, the connector."""
