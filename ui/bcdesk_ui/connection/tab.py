"""The Connection tab: its forms, and the connection test that shows each result as it comes."""

import asyncio
from collections import Counter

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.al_apps.apps import VERSION_KEYS
from bcdesk.diagnostics.check import check
from bcdesk.journal.wording import counted
from bcdesk.model.checks import CheckLine
from bcdesk.model.control import RunControl
from bcdesk.model.errors import Problem
from bcdesk.model.remedies import Wording
from bcdesk.planning.version_keys import NO_VERSION_KEY
from bcdesk_ui.background import BackgroundWorker, in_thread, in_turn
from bcdesk_ui.connection.companies import CompanyPicker
from bcdesk_ui.connection.database import DatabaseForm
from bcdesk_ui.connection.source import SourceForm
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import GAP, STRETCH, Card, column, panel, panes, row, scroll_area
from bcdesk_ui.widgets.notices import Banner, CheckList, EmptyState
from bcdesk_ui.widgets.text import Paragraph
from bcdesk_ui.workspace import Workspace


class ConnectionTest(Card):
    def __init__(self, workspace: Workspace, next_button: Button) -> None:
        super().__init__()
        self._workspace = workspace
        self._next_button = next_button
        self._tested: object = None
        self._worker = BackgroundWorker(self, self._failed)
        self._stop = Button("Stop", self._cancel)
        self.verdict = Banner(next_button, self._stop)
        self._install = InstallButton(workspace)
        self._install.attempted.connect(self.repeat)
        self._install_keys = InstallButton(workspace, "Install version keys…", VERSION_KEYS)
        self._install_keys.attempted.connect(self.repeat)
        self._needed_keys = Paragraph()
        self._results = CheckList()
        self._empty = EmptyState()
        self._empty.say(
            "check-network-outline",
            "Not tested yet",
            "The test checks everything from the sign-in to the database, and says how to fix what fails. "
            "It changes no data.",
        )
        self.fill(
            self.verdict, self._install, self._needed_keys, self._install_keys, (self._empty, 1), (self._results, 1)
        )
        self._results.hide()
        self._install.hide()
        self._offer_keys([])
        self.setMinimumWidth(260)
        workspace.changed.connect(self._check_if_stale)

    def start(self) -> None:
        self._results.clear()
        self._install.hide()
        self._offer_keys([])
        self._tested = None
        self._empty.hide()
        self._results.show()
        self._say("accent", "Testing…", stop=True)
        self._worker.start(self._test())

    def repeat(self) -> None:
        if self._results.lines:
            self.start()

    async def _test(self) -> None:
        project, secret = self._workspace.edited_project(), self._workspace.draft.secret or None
        connection_key, loop = self._connection_key(), asyncio.get_event_loop()

        def work(control: RunControl) -> None:
            for line in check(project, control, secret):
                control.check()
                loop.call_soon_threadsafe(self._add, line, control)

        await in_thread(work)
        self._install.offer_for(*(line.code for line in self._results.lines))
        self._offer_keys([line.detail for line in self._results.lines if line.code == NO_VERSION_KEY])
        counts = Counter(line.status for line in self._results.lines)
        if counts["failed"]:
            self._say("bad", f"{counted(counts['failed'], 'check')} failed")
        elif not (project.settings.tables or project.settings.exports):
            self._say("good", "Connected", next_button=True)
        elif counts["warning"]:
            self._say("warning", f"Connected, with {counted(counts['warning'], 'warning')}")
        else:
            self._say("good", "Every check passed")
        self._tested = connection_key
        self._check_if_stale()

    def _offer_keys(self, needed: list[str]) -> None:
        """The test's own lines on the keys may lie far below, so the one that saves most is repeated here."""
        more = [f"The test names {counted(len(needed) - 1, 'more table')} below."] if len(needed) > 1 else []
        self._needed_keys.say_or_hide(" ".join([*needed[:1], *more]))
        self._install_keys.setVisible(bool(needed))

    def _add(self, line: CheckLine, control: RunControl) -> None:
        if not control.cancelled:
            self._results.add(line)

    def _connection_key(self) -> object:
        draft = self._workspace.draft
        account = draft.auth, draft.user, draft.client_id, draft.tenant, draft.certificate
        return draft.address, account, draft.companies, self._workspace.database

    def _check_if_stale(self) -> None:
        if self._tested is not None and self._tested != self._connection_key():
            self._tested = None
            self._say("accent", "Changed since this test")

    def _failed(self, problem: Problem) -> None:
        self._say("bad", problem.what, problem.step)

    def _cancel(self) -> None:
        self._worker.cancel()
        self._say("accent", "The test was stopped")

    def _say(
        self, tone: Tone, what: str, next_step: Wording = "", *, stop: bool = False, next_button: bool = False
    ) -> None:
        self._stop.setVisible(stop)
        self._next_button.setVisible(next_button)
        self.verdict.say(tone, what, next_step)


class ConnectionTab(QWidget):
    page_wanted = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace

    async def build(self) -> None:
        workspace = self.workspace
        self.source = await in_turn(lambda: SourceForm(workspace))
        self.companies = await in_turn(lambda: CompanyPicker(workspace))
        self.source.user_sign_in.signed_in.connect(self.companies.fetch)
        self.database = await in_turn(lambda: DatabaseForm(workspace))
        choose = Button("Choose tables", lambda: self.page_wanted.emit("Data"))
        self.checks = await in_turn(lambda: ConnectionTest(workspace, choose))
        forms = scroll_area(column(self.source, self.companies, self.database, STRETCH, gap=GAP - 2))
        forms.setMinimumWidth(470)
        install = InstallButton(workspace)
        install.attempted.connect(self.checks.repeat)
        buttons = row(STRETCH, install, Button("Test connection", self.test, "primary", "check-network-outline"))
        testing = panel(column(buttons, (self.checks, 1)))
        self.setLayout(column(panes("connection", Qt.Orientation.Horizontal, (forms, 3), (testing, 2))))

    def on_enter(self) -> None:
        self.source.look_for_secret()
        if not self.workspace.draft.url:
            self.source.address.setFocus()
        elif not self.workspace.is_edited:
            self.companies.fetch_once()

    def test(self) -> None:
        self.workspace.tidy_address()
        self.checks.start()
        self.companies.fetch_once()
