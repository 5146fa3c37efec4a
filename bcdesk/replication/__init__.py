"""Making a copy equal to Business Central, and proving it. docs/internals/replication.md explains the rules."""
