"""What is wrong with the settings of the Operations page and of the agent, in the words of their forms."""

from collections.abc import Collection, Iterator
from pathlib import Path

from bcdesk.model.errors import BcdeskError, InputError, InvalidValue, Problem
from bcdesk.project.operations import AgentSettings
from bcdesk.secrets.project_secrets import URL_KINDS, fleet_server, require_address
from bcdesk.setup.draft import ProjectDraft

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


def _setting_mistakes(draft: ProjectDraft) -> Iterator[Problem]:
    """Each has its key as its code."""
    for section in ("monitor", "alerts", "purge", "after", "agent"):
        if found := draft.mistake(section):
            yield _in_the_forms_words(*found)
    if not draft.mistake("alerts"):
        tenant = draft.tenant.strip() or (draft.address.entra_tenant if draft.address else "")
        try:
            draft.alerts.require_application(draft.auth, tenant)
        except InvalidValue as error:
            yield _in_the_forms_words("", error)


def _in_the_forms_words(key: str, why: InvalidValue) -> Problem:
    return Problem.of(key or "mail_to", *why.about(_label(key) if key else "The mail form", _label))


def _label(key: str) -> str:
    return f'"{LABELS.get(key, key)}"'


def _secret_mistakes(draft: ProjectDraft, folder: Path) -> Iterator[Problem]:
    for kind, value in draft.secrets.items():
        if kind in URL_KINDS:
            try:
                require_address(value, f'"{SECRET_LABELS[kind]}"')
            except InputError as error:
                yield Problem.of(kind, error.what, error.step)
        elif kind == "mail" and draft.alerts.uses_entra:
            if not draft.alerts.mail_client_id.strip():
                yield Problem(kind, "The client secret has no client ID.", "Enter the ID, or clear the secret.")
        elif kind == "mail" and not draft.alerts.smtp_user.strip():
            yield Problem(kind, "The mail password has no user.", "Enter the user, or clear the password.")
        elif kind == "fleet" and not takes_password(folder, draft.monitor.fleet):
            yield Problem(kind, "The place to push to takes no password.", "Name its user, or clear the password.")


def takes_password(folder: Path, place: str) -> bool:
    try:
        server = fleet_server(folder, place)
    except BcdeskError:
        return False
    return server is not None and server.password_use != "none"


def mistake_among(keys: Collection[str], draft: ProjectDraft, folder: Path) -> Problem | None:
    return next(
        (each for each in (*_setting_mistakes(draft), *_secret_mistakes(draft, folder)) if each.code in keys), None
    )


def require_settings(draft: ProjectDraft) -> None:
    _refuse(_setting_mistakes(draft))


def require_secrets(draft: ProjectDraft, folder: Path) -> None:
    _refuse(_secret_mistakes(draft, folder))


def _refuse(mistakes: Iterator[Problem]) -> None:
    if first := next(mistakes, None):
        is_agents = first.code in AgentSettings.model_fields
        place = "Agent tab of the Schedule page" if is_agents else "Operations page"
        raise InputError("project.invalid", f"On the {place}: {first.what}", first.step)
