"""Who is told of a problem, and where the project's health is pushed."""

from PySide6.QtWidgets import QGridLayout

from bcdesk.health.alerts.sending import EVENT_LOG, send_test
from bcdesk.health.notifications import push_now
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.project import timetable
from bcdesk_ui.background import in_thread
from bcdesk_ui.operations.mail import MailForm
from bcdesk_ui.operations.mistakes import SECRETS, takes_password
from bcdesk_ui.operations.part import Part, form_of
from bcdesk_ui.operations.secrets import CHANNELS, SecretFields
from bcdesk_ui.remedies import in_window
from bcdesk_ui.widgets.dialogs import saved_project
from bcdesk_ui.widgets.layout import GAP, STRETCH, Card, column, row, scrolling
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Line, Paragraph
from bcdesk_ui.workspace import Workspace

_NAMES = {"mail": "Mail", EVENT_LOG: "Event Log", **CHANNELS}
_AS_SAVED = "This uses the project as it is saved, as its schedules do."


class Alerts(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._secrets = SecretFields(self, workspace)
        self.keys.update(SECRETS)
        self._mail = MailForm(self, self._secrets.entries["mail"])
        self._unwatched = Banner(self.button("Add the schedule", self._add_schedule))
        place = self.entry("monitor", "fleet", "A shared folder, or a connection string")
        self._fleet = form_of(place, self._secrets.entries["fleet"])
        about = Line("For the Customers page. No business data is pushed.", tone="muted")
        fleet = Card(row(Label("Fleet", "heading"), (about, 1), self.button("Push now", self._push)), self._fleet)
        remind = self.entry("alerts", "remind_every", "1d")
        remind.setMaximumWidth(90)
        options = row(
            Label(remind.accessibleName()),
            remind,
            self.tick("monitor", "event_log"),
            STRETCH,
            self.button("Send a test", self._test, "primary"),
        )
        cards = column(row((self._mail, 1), (self._addresses(), 1), gap=GAP), fleet, STRETCH, gap=GAP)
        self.setLayout(column(options, self.mistake, self._unwatched, self.outcome, (scrolling(cards), 1)))

    def _addresses(self) -> Card:
        grid = QGridLayout()
        grid.setVerticalSpacing(6)
        for place, (kind, tick) in enumerate(self._secrets.ticks.items()):
            grid.addWidget(tick, place, 0)
            grid.addWidget(self._secrets.entries[kind], place, 1)
        note = (
            "Addresses go to the keyring when you save, and are never shown again. The heartbeat is called after "
            "each good run, so that its service notices a dead server."
        )
        return Card(Label("Webhooks", "heading"), grid, Paragraph(note, "small", "muted"), STRETCH)

    def entered(self) -> None:
        self._secrets.refresh(look=True)

    def refresh(self) -> None:
        super().refresh()
        draft = self.workspace.draft
        self._secrets.refresh(look=self.isVisible())
        self._mail.refresh()
        has_password = "fleet" in draft.secrets or takes_password(self.workspace.folder, draft.monitor.fleet)
        self._fleet.show_row(self._secrets.entries["fleet"], has_password)
        try:
            problem = timetable.missing_status_check(self.workspace.as_edited().settings)
        except BcdeskError:
            problem = None
        self._unwatched.report(problem and Problem(problem.code, problem.what), "warning")

    async def _add_schedule(self) -> None:
        schedules, added = timetable.schedules_with_status_check(self.workspace.as_edited().settings)
        self.workspace.edit(schedules=schedules)
        step = "Save. Unless an agent runs the schedules, install the tasks again on the Schedule page."
        self.outcome.say("accent", f'"{added.name}" checks the status: {added.when.lower()}.', step)

    async def _test(self) -> None:
        if project := await saved_project(self, self.workspace, "send", _AS_SAVED):
            self.outcome.say("muted", "Sending…")
            results = await in_thread(lambda _: send_test(project))
            failed = sum(map(bool, results.values()))
            what = f"The test failed for {failed} of {len(results)}." if failed else "The test was sent."
            lines = (
                f"{_NAMES[channel]}: {in_window(problem.wording) if problem else 'sent.'}"
                for channel, problem in results.items()
            )
            self.outcome.say("bad" if failed else "good", what, "\n".join(lines))

    async def _push(self) -> None:
        if project := await saved_project(self, self.workspace, "push", _AS_SAVED):
            self.outcome.say("muted", "Checking the status, and pushing it…")
            report = await in_thread(lambda _: push_now(project))
            self.outcome.say("good", f"Pushed. The project shows as {'unhealthy' if report.concerns else 'healthy'}.")
