"""The Home page: the verdict, what needs attention, the runs, and every table in every company."""

from bcdesk.health.briefing import Briefing, Matter, brief
from bcdesk.journal.wording import counted
from bcdesk.runs.request import RunRequest
from bcdesk_ui.background import BackgroundWorker, call_every
from bcdesk_ui.data.leftovers import review_leftovers
from bcdesk_ui.home.fixes import Fix, ReviewHeld, ReviewLeftovers, StartRun
from bcdesk_ui.home.matters import TONES, MatterList
from bcdesk_ui.home.run_strip import RunStrip
from bcdesk_ui.home.tables import TableStates
from bcdesk_ui.page import BasePage
from bcdesk_ui.places import OpenPlace
from bcdesk_ui.run.next_requests import confirm_request
from bcdesk_ui.run.watcher import RunWatcher
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, Glyph
from bcdesk_ui.widgets.layout import Card, column, row
from bcdesk_ui.widgets.notices import TONE_ICONS, Banner, EmptyState
from bcdesk_ui.widgets.text import Label, local_time
from bcdesk_ui.workspace import Workspace

_REFRESH_MILLISECONDS = 30_000


def _evidence(briefing: Briefing) -> str:
    if not briefing.as_of:
        return ""
    proof = (
        f"Last verified against BC on {local_time(briefing.proved)}" if briefing.proved else "Not fully verified yet"
    )
    return f"Data as of {local_time(briefing.as_of)}. {proof}."


class HomePage(BasePage):
    title = "Home"
    glyph = "home-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._watcher: RunWatcher | None = None
        self._mark, self.verdict = Glyph("information-outline", size=36), Label(kind="title")
        self.problem = Banner(Button("Open Settings", lambda: self.page_wanted.emit("Settings/Connection")))
        self._reviewer = BackgroundWorker(self)
        self._matters, self._strip = MatterList(self._fix), RunStrip(workspace, self.page_wanted.emit)
        self.tables = TableStates(workspace)
        self._choose = Button("Choose tables", lambda: self.page_wanted.emit("Data"), "primary")
        self._files = Button("Open Files", lambda: self.page_wanted.emit("Files"))
        self.empty = EmptyState(self._choose, self._files)
        self._empty_card = Card(self.empty)
        self._sync = Button("Sync now", lambda: workspace.run_wanted.emit(RunRequest("sync"), ""), "primary", "sync")
        history = Button("History", lambda: self.page_wanted.emit("History"), glyph="history")
        refresh = Button("Refresh", self.on_enter, glyph="refresh")
        heading = row(self._mark, (column(self.verdict, self.subtitle, gap=0), 1), refresh, history, self._sync)
        body = (self.problem, (self._matters, 1), (self.tables, 1), (self._empty_card, 1), self._strip)
        self.setLayout(column(heading, *body, margins=(20, 12, 20, 14)))
        self.tables.hide()
        call_every(self, _REFRESH_MILLISECONDS, self._refresh)
        self.refresh_on(workspace.changed)
        workspace.health.changed.connect(self._show)

    def follow(self, watcher: RunWatcher) -> None:
        """Tells of the same run that the Run page shows."""
        self._watcher = watcher
        watcher.advanced.connect(self._show_run)

    def on_open(self) -> None:
        self._refresh()

    def on_enter(self) -> None:
        self._refresh()
        self._show()

    def _refresh(self) -> None:
        """This also runs while the page is hidden, because the navigation shows how many things need attention."""
        self.workspace.health.refresh()
        if self.isVisible():
            self._strip.refresh()

    def _show_run(self, *_: object) -> None:
        if self.isVisible() and self._watcher:
            self._strip.show_run(self._watcher.state)

    def _show(self) -> None:
        monitor, draft = self.workspace.health, self.workspace.draft
        health = monitor.result if draft.tables or draft.exports else None
        briefing = brief(health) if health else None
        matters = briefing.open_matters if briefing else []
        tone = TONES[matters[0].gravity] if matters else "good"
        self.badge_changed.emit(str(len(matters) or ""), tone)
        if not self.isVisible():
            return
        has_grid = bool(health and health.tables)
        self._sync.setEnabled(bool(draft.tables))
        self.problem.report(monitor.problem)
        self._matters.show_matters(briefing.matters if briefing else [], self._sync)
        self.tables.setVisible(has_grid)
        self._empty_card.setVisible(not has_grid)
        self._show_run()
        if briefing:
            self._say(briefing.verdict, tone, _evidence(briefing))
        elif monitor.problem:
            self._say("The copy cannot be checked", "bad")
        else:
            self._say("Checking the copy…" if draft.tables or draft.exports else "Nothing is copied yet", "muted")
        if health and has_grid:
            self.tables.show_health(health)
        else:
            self._show_empty(is_known=bool(health or monitor.problem))

    def _say(self, verdict: str, tone: Tone, evidence: str = "") -> None:
        self._mark.change(TONE_ICONS[tone], tone)
        self.verdict.setText(verdict)
        self.subtitle.setText(evidence or f"Database: {self.workspace.database}")

    def _show_empty(self, is_known: bool) -> None:
        draft = self.workspace.draft
        self._choose.setVisible(not draft.tables)
        self._files.setVisible(bool(draft.exports and not draft.tables))
        self.empty.setVisible(is_known or not draft.tables)
        if draft.tables:
            why = "Classic scripts do not record it." if draft.bundle.style == "classic" else "See the message above."
            self.empty.say("table-off", "The state of the tables is not known", why)
        elif draft.exports:
            title = f"{counted(len(draft.exports), 'export')}, and no tables"
            self.empty.say("file-export-outline", title, "The Files page shows each one's last result.")
        else:
            self.empty.say("table-multiple", "No tables yet", "Each will show here, with how fresh its copy is.")

    def _fix(self, matter: Matter, fix: Fix) -> None:
        match fix:
            case OpenPlace():
                self._open(fix.place, matter.outputs)
            case StartRun():
                self.workspace.run_wanted.emit(fix.request, fix.preview)
            case ReviewLeftovers():
                self._reviewer.start(review_leftovers(self, self.workspace))
            case ReviewHeld() if self._watcher and self._watcher.state and confirm_request(self._watcher.state):
                self.page_wanted.emit("Run")
            case ReviewHeld():
                self.workspace.run_wanted.emit(fix.request, "")

    def _open(self, place: str, outputs: tuple[str, ...]) -> None:
        entry = next((entry for entry in self.workspace.draft.tables if entry.label in outputs), None)
        if place == "Data" and entry:
            self.workspace.mapping_wanted.emit(entry)
        else:
            self.page_wanted.emit(place)
