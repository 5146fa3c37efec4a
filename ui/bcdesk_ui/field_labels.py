"""The labels of the settings on the Operations page and the Agent tab, by which a mistake in one is named."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from bcdesk.model.errors import InputError, Problem
from bcdesk.project.operations import AgentSettings
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.mistakes import DraftMistake, secret_mistakes, setting_mistakes

LABELS = {
    "stale_after": "Behind after",
    "max_waiting": "Most waiting",
    "transaction_limit": "Longest transaction",
    "verify_within": "Verify within",
    "ignore_companies": "Companies to ignore",
    "log_include": "Also report",
    "log_ignore": "Never report",
    "event_log": "Write to the Windows Event Log",
    "fleet": "Push to",
    "mail_to": "To",
    "mail_from": "From",
    "mail_via": "Send by",
    "mail_client_id": "Client ID",
    "mail_tenant": "Tenant",
    "smtp_host": "Mail server",
    "smtp_port": "Port",
    "smtp_security": "Encryption",
    "smtp_user": "User",
    "remind_every": "Remind every",
    "log_days": "Logs and journals",
    "history_days": "History",
    "staging_days": "Unfinished loads",
    "deleted_days": "Flagged rows",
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


@contextmanager
def locating_mistakes() -> Iterator[None]:
    """Says where a mistaken field is, since the user may be on another page."""
    try:
        yield
    except DraftMistake as mistake:
        page = "Agent tab of the Schedule page" if mistake.key in AgentSettings.model_fields else "Operations page"
        raise InputError(mistake.code, f"On the {page}: {mistake.what}", mistake.step) from None
