"""The labels of the settings on the Schedule and Settings pages, by which a mistake in one is named."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from bcdesk.model.errors import InputError, Problem
from bcdesk.project.operations import AfterSettings, AgentSettings, AlertSettings, PurgeSettings
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.mistakes import DraftMistake, secret_mistakes, setting_mistakes

LABELS = {
    "stale_after": "Maximum age",
    "max_waiting": "Maximum backlog",
    "transaction_limit": "Maximum transaction time",
    "verify_within": "Maximum time unverified",
    "ignore_companies": "Companies to ignore",
    "log_include": "Also show lines with",
    "log_ignore": "Hide lines with",
    "event_log": "Write to the Windows Event Log",
    "fleet": "Report to",
    "sandbox": "Sandbox",
    "mail_to": "To",
    "mail_from": "From",
    "mail_via": "Send by",
    "mail_client_id": "Client ID",
    "mail_tenant": "Tenant",
    "smtp_host": "Mail server",
    "smtp_port": "Port",
    "smtp_security": "Encryption",
    "smtp_user": "User",
    "remind_every": "Repeat an alert every",
    "log_days": "Logs",
    "history_days": "Run history",
    "staging_days": "Unfinished loads",
    "deleted_days": "Rows marked as deleted",
    "version_days": "Earlier versions",
    "command": "Command",
    "sql": "SQL",
    "schedules": "Only after",
    "only_if_changed": "Only if a row has changed",
    "time_limit": "Time limit",
    "name": "Agent's name",
    "run_schedules": "Run the schedules",
    "take_tasks": "Take tasks from BC",
    "max_tasks": "Tasks at once",
}
SECRET_LABELS = {
    "mail": "Mail password",
    "teams": "Teams address",
    "slack": "Slack address",
    "webhook": "JSON webhook address",
    "heartbeat": "Heartbeat address",
    "fleet": "Database password",
}


def quoted_label(key: str) -> str:
    return f'"{(SECRET_LABELS | LABELS).get(key, key)}"'


def first_mistake(keys: Collection[str], draft: ProjectDraft, folder: Path) -> Problem | None:
    """Looks only at the settings and the kinds of secret in `keys`."""
    mistakes = (*setting_mistakes(draft, quoted_label), *secret_mistakes(draft, folder, quoted_label))
    return next((mistake.problem for mistake in mistakes if mistake.key in keys), None)


def _tab_of(key: str) -> str:
    tabs = {
        "Alerts tab of the Schedule page": (*AlertSettings.model_fields, *SECRET_LABELS, "event_log"),
        "Agent tab of the Schedule page": tuple(AgentSettings.model_fields),
        "After a run tab of the Schedule page": tuple(AfterSettings.model_fields),
        "Maintenance tab of the Settings page": (*PurgeSettings.model_fields, "log_include", "log_ignore"),
    }
    return next((tab for tab, keys in tabs.items() if key in keys), "Status limits tab of the Settings page")


@contextmanager
def locating_mistakes() -> Iterator[None]:
    """Says where a mistaken field is, since the user may be on another page."""
    try:
        yield
    except DraftMistake as mistake:
        raise InputError(mistake.code, f"On the {_tab_of(mistake.key)}: {mistake.what}", mistake.step) from None
