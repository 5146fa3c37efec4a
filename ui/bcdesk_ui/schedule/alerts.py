"""The Alerts tab: who is notified of a problem, and where the project's health is reported."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QGridLayout

from bcdesk.health.alerts.sending import EVENT_LOG, send_test
from bcdesk.health.notifications import push_now
from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.project import timetable
from bcdesk.project.operations import MICROSOFT_SMTP_HOST
from bcdesk.secrets.project_secrets import URL_KINDS, secret_for
from bcdesk.secrets.store import Secret
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.mistakes import fleet_takes_password
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.field_labels import LABELS, SECRET_LABELS
from bcdesk_ui.remedies import window_text
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.controls import ButtonGroup, CheckBox, TextField
from bcdesk_ui.widgets.layout import GAP, STRETCH, Card, Form, column, panel, row, scroll_area
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace, saved_project

_CHANNELS = {"teams": "Teams", "slack": "Slack", "webhook": "JSON webhook", "heartbeat": "Heartbeat"}
_MAIL_METHODS = {"smtp": "SMTP", "graph": "Microsoft Graph", "smtp_oauth": "OAuth SMTP"}
_NOTES = {
    "smtp": "For Microsoft 365, which refuses passwords by default, choose Microsoft Graph.",
    "graph": "In Entra, grant Microsoft Graph's application permission Mail.Send, with admin consent.",
    "smtp_oauth": "The application needs SMTP.SendAsApp in Entra, and access to the mailbox in Exchange.",
}
_CHANNEL_NAMES = {"mail": "Mail", EVENT_LOG: "Event Log", **_CHANNELS}
_ABOUT_CUSTOMERS = "Report this project's status to Customers, on the start screen. No business data is sent."
_AS_SAVED = "This uses the saved settings, as the schedules do."


def _with_channel(draft: ProjectDraft, kind: str, is_on: bool) -> ProjectDraft:
    if kind == "heartbeat":
        return draft.with_setting("alerts", "heartbeat", is_on)
    if is_on == (kind in draft.alerts.webhooks):
        return draft
    others = tuple(other for other in draft.alerts.webhooks if other != kind)
    return draft.with_setting("alerts", "webhooks", (*others, kind) if is_on else others)


class SecretFields(QObject):
    def __init__(self, owner: QObject, workspace: Workspace) -> None:
        super().__init__(owner)
        self._workspace = workspace
        self._worker = BackgroundWorker(self, self._failed)
        self._checked: object = None
        self.entries = {kind: TextField(label, is_secret=True) for kind, label in SECRET_LABELS.items()}
        self.ticks = {kind: CheckBox(text, partial(self._set_channel, kind)) for kind, text in _CHANNELS.items()}
        for kind, entry in self.entries.items():
            entry.textEdited.connect(partial(self._set_secret, kind))

    def _set_secret(self, kind: str, text: str) -> None:
        draft = self._workspace.draft.with_secret(kind, text)
        self._workspace.set_draft(_with_channel(draft, kind, True) if text and kind in URL_KINDS else draft)

    def _set_channel(self, kind: str, is_on: bool) -> None:
        self._workspace.set_draft(_with_channel(self._workspace.draft, kind, is_on))

    def refresh(self, *, read_keyring: bool) -> None:
        draft = self._workspace.draft
        for kind, entry in self.entries.items():
            entry.show_text(draft.secrets.get(kind, ""))
        for kind, check_box in self.ticks.items():
            check_box.setChecked(draft.alerts.heartbeat if kind == "heartbeat" else kind in draft.alerts.webhooks)
        state = (self._keyring_entries(), set(draft.secrets)) if read_keyring else None
        if state and state != self._checked:
            self._checked = state
            self._worker.start(self._read_keyring(state[0]))

    def _keyring_entries(self) -> dict[str, Secret]:
        secrets: dict[str, Secret] = {}
        with suppress(BcdeskError):
            project = self._workspace.edited_project()
            for kind in SECRET_LABELS:
                with suppress(InputError):
                    secrets[kind] = secret_for(project, kind)
        return secrets

    async def _read_keyring(self, secrets: dict[str, Secret]) -> None:
        stored = await in_thread(lambda _: {kind for kind, place in secrets.items() if place.find()})
        for kind, entry in self.entries.items():
            missing = "https://…" if kind in URL_KINDS else "Stored safely when you save"
            entry.setPlaceholderText("Stored; paste to replace" if kind in stored else missing)

    def _failed(self, _: Problem) -> None:
        self._checked = None
        for entry in self.entries.values():
            entry.setPlaceholderText("The keyring is missing or locked")


class MailForm(Card):
    def __init__(self, tab: SettingsTab, secret: TextField) -> None:
        super().__init__()
        self._workspace, self._secret = tab.workspace, secret
        method = ButtonGroup(_MAIL_METHODS, "chip")
        self._edit_method = tab.bind("alerts", "mail_via", method.show_value)
        method.chosen.connect(self._choose_method)
        self._security = ButtonGroup({"starttls": "STARTTLS", "tls": "TLS", "none": "None"}, "chip")
        self._security.chosen.connect(tab.bind("alerts", "smtp_security", self._security.show_value))
        self._sender = tab.text_field("alerts", "mail_from", "")
        self._host = tab.text_field("alerts", "smtp_host", "")
        self._port = tab.text_field("alerts", "smtp_port", "", unset=0)
        self._port.setFixedWidth(64)
        self._server = panel(row(self._host, self._port))
        self._user = tab.text_field("alerts", "smtp_user", "Only if the server needs a sign-in")
        self._client = tab.text_field("alerts", "mail_client_id", "Optional: the same application as for BC")
        self._tenant = tab.text_field("alerts", "mail_tenant", "Optional: the same tenant as BC")
        self._note = Paragraph("", "small", "muted")

        self._form = Form()
        for key, field in {
            "mail_via": method,
            "mail_to": tab.text_field("alerts", "mail_to", "it@example.com, me@example.com"),
            "mail_from": self._sender,
            "smtp_host": self._server,
            "smtp_security": self._security,
            "smtp_user": self._user,
            "mail_tenant": self._tenant,
            "mail_client_id": self._client,
        }.items():
            self._form.add(LABELS[key], field)
        self._form.add(SECRET_LABELS["mail"], secret)
        self.fill(Label("Mail", "heading"), self._form, self._note, STRETCH)

    def _choose_method(self, method: str) -> None:
        """A password that was typed for a mail server is never stored as an application's secret, nor the reverse."""
        draft = self._workspace.draft
        if draft.alerts.uses_entra != (method != "smtp"):
            self._workspace.set_draft(draft.with_secret("mail", ""))
        self._edit_method(method)

    def refresh(self) -> None:
        alerts = self._workspace.draft.alerts
        uses_entra, uses_smtp = alerts.uses_entra, alerts.mail_via != "graph"
        for field in (self._server, self._security):
            self._form.show_row(field, uses_smtp)
        self._form.show_row(self._user, not uses_entra)
        for field in (self._tenant, self._client):
            self._form.show_row(field, uses_entra)
        has_secret = bool(alerts.mail_client_id) or "mail" in self._workspace.draft.secrets
        self._form.show_row(self._secret, has_secret or not uses_entra)
        self._form.rename(self._secret, "Client secret" if uses_entra else SECRET_LABELS["mail"])
        self._sender.setPlaceholderText("The mailbox that sends" if uses_entra else "Optional")
        self._host.setPlaceholderText(MICROSOFT_SMTP_HOST if uses_entra else "smtp.example.com")
        self._port.setPlaceholderText(str(alerts.model_copy(update={"smtp_port": 0}).port))
        self._note.setText(_NOTES[alerts.mail_via])


class AlertsTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._secrets = SecretFields(self, workspace)
        self.keys.update(SECRET_LABELS)
        self._mail = MailForm(self, self._secrets.entries["mail"])
        self._no_status_check = Banner(self.button("Add the schedule", self._add_schedule))
        place = self.text_field("monitor", "fleet", "A shared folder, or a database's connection string")
        sandbox = self.text_field("monitor", "sandbox", "The environment to compare with, by name or address")
        self._fleet = Form(place, self._secrets.entries["fleet"], sandbox)
        about = Paragraph(_ABOUT_CUSTOMERS, tone="muted")
        heading = row(Label("Customer list", "heading"), (about, 1), self.button("Report now", self._push), gap=GAP)
        fleet = Card(heading, self._fleet)
        remind = self.duration_field("alerts", "remind_every")
        options = row(
            Label(remind.accessibleName()),
            remind,
            self.check_box("monitor", "event_log"),
            STRETCH,
            self.button("Send a test", self._test, "primary"),
        )
        cards = column(row((self._mail, 1), (self._webhooks_card(), 1), gap=GAP), fleet, STRETCH, gap=GAP)
        self.setLayout(
            column(options, self.mistake_banner, self._no_status_check, self.outcome, (scroll_area(cards), 1))
        )

    def _webhooks_card(self) -> Card:
        grid = QGridLayout()
        grid.setVerticalSpacing(6)
        for place, (kind, check_box) in enumerate(self._secrets.ticks.items()):
            grid.addWidget(check_box, place, 0)
            grid.addWidget(self._secrets.entries[kind], place, 1)
        note = (
            "Addresses are stored safely when you save, and are never shown again. A heartbeat is an address at a "
            "monitoring service. It is called after each good run, so that the service notices when the server is down."
        )
        return Card(Label("Chat and monitoring", "heading"), grid, Paragraph(note, "small", "muted"), STRETCH)

    def on_enter(self) -> None:
        super().on_enter()
        self._secrets.refresh(read_keyring=True)

    def refresh(self) -> None:
        super().refresh()
        draft = self.workspace.draft
        self._secrets.refresh(read_keyring=self.isVisible())
        self._mail.refresh()
        has_password = "fleet" in draft.secrets or fleet_takes_password(self.workspace.folder, draft.monitor.fleet)
        self._fleet.show_row(self._secrets.entries["fleet"], has_password)
        try:
            problem = timetable.missing_status_check(self.workspace.edited_project().settings)
        except BcdeskError:
            problem = None
        self._no_status_check.report(Problem(problem.code, problem.what) if problem else None, "warning")

    async def _add_schedule(self) -> None:
        schedules, added = timetable.schedules_with_status_check(self.workspace.edited_project().settings)
        self.workspace.edit(schedules=schedules)
        step = "Save the project. If you use Task Scheduler, install the tasks again."
        self.outcome.say("accent", f'"{added.name}" checks the status: {added.when.lower()}.', step)

    async def _test(self) -> None:
        if project := await saved_project(self, self.workspace, "send", _AS_SAVED):
            self.outcome.say("muted", "Sending…")
            results = await in_thread(lambda _: send_test(project))
            failed = sum(1 for problem in results.values() if problem)
            what = f"The test failed for {failed} of {len(results)}." if failed else "The test was sent."
            lines = (
                f"{_CHANNEL_NAMES[channel]}: {window_text(problem.wording) if problem else 'sent.'}"
                for channel, problem in results.items()
            )
            self.outcome.say("bad" if failed else "good", what, "\n".join(lines))

    async def _push(self) -> None:
        if project := await saved_project(self, self.workspace, "report", _AS_SAVED):
            self.outcome.say("muted", "Checking the status, and reporting it…")
            report = await in_thread(lambda _: push_now(project))
            self.outcome.say("good", f"Reported. The project shows as {'unhealthy' if report.concerns else 'healthy'}.")
