"""What all of the demo's web services share: HTTP, error replies, request limits and faults."""
