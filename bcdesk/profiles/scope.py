"""Which settings a profile holds, and which belong to one customer. Every setting is in exactly one of the two."""

SHARED = {
    "bundle": ("style", "add_deletions_from_change_log", "highest_privileges", "contact"),
    "monitor": (
        *("stale_after", "max_waiting", "transaction_limit", "verify_within"),
        *("log_include", "log_ignore", "event_log", "fleet"),
    ),
    "alerts": ("remind_every",),
    "purge": ("log_days", "history_days", "staging_days", "deleted_days", "version_days"),
    "after": ("command", "sql", "schedules", "only_if_changed", "time_limit"),
    "agent": ("run_schedules", "take_tasks", "max_tasks", "poll_seconds", "lease_seconds", "task_limit"),
    "reports": ("enabled",),
    "tables": (
        *("table", "endpoint", "output", "mapping", "view", "keep_deleted", "history", "mask"),
        *("modified_at", "overlap", "scan_every", "compare_every"),
    ),
    "exports": (
        *("name", "table", "endpoint", "mapping", "view", "mask", "to", "format"),
        *("separator", "worksheet", "option_names", "raw_csv"),
    ),
    "schedules": (
        *("name", "command", "every", "at", "until", "days", "tables", "exports"),
        *("quick", "repair", "time_limit", "look_back", "enabled"),
    ),
}
LISTS = ("tables", "exports", "schedules")
SECTIONS = tuple(name for name in SHARED if name not in LISTS)

_COMPANIES = "it names this customer's companies"
_SERVER = "it belongs to this customer's server"
CUSTOMERS_PARTS = {
    "name": "it is the customer's name",
    "time_zone": "it is the customer's time zone",
    "source": "it says where this customer's Business Central is, and how to sign in",
    "destination": "it names this customer's database",
}
"""The keys and sections that are left out whole, each with the reason."""
CUSTOMERS_KEYS = {
    "bundle": dict.fromkeys(("account", "program", "folder"), _SERVER),
    "monitor": {"ignore_companies": _COMPANIES, "sandbox": "it names an environment of this customer's"},
    "alerts": {
        "mail_to": "it names this customer's recipients",
        **dict.fromkeys(
            (
                *("mail_from", "mail_via", "mail_client_id", "mail_tenant", "graph_url"),
                *("smtp_host", "smtp_port", "smtp_security", "smtp_user"),
            ),
            "it belongs to this customer's mail account",
        ),
        **dict.fromkeys(("webhooks", "heartbeat"), "it needs an address that is a secret of this project"),
    },
    "agent": {"name": _SERVER},
    "reports": {"companies": _COMPANIES},
    "tables": {"companies": _COMPANIES, "adopt": "it takes over a table in this customer's database"},
    "exports": {"companies": _COMPANIES, "allow_ftp": _SERVER},
    "schedules": {"companies": _COMPANIES},
}
