"""What the demo's database holds: rows, companies, apps, endpoints and service tasks."""
