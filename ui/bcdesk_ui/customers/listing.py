"""The projects that push to one folder or database, worst first. It needs no project of its own."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.health.fleet import list_customers, store_password
from bcdesk.model.errors import InputError, Problem
from bcdesk.setup.draft import ProjectDraft
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.customers.columns import COLUMNS, STATES, details
from bcdesk_ui.frame.preferences import Preferences
from bcdesk_ui.operations.mistakes import SECRETS, mistake_among, takes_password
from bcdesk_ui.widgets.controls import Button, Entry
from bcdesk_ui.widgets.grid import Grid, framed
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.rows import RowsModel
from bcdesk_ui.widgets.text import Label, Paragraph

LOOK_MILLISECONDS = 60_000
ABOUT = "Every project that pushes its health to one place."
_HOW = "A project pushes to the place that it names under Operations, on the Alerts tab."


class Customers(QWidget):
    summed_up = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.preferences: Preferences | None = None
        self._asked = ("", Path.home())
        """The place that is shown, and the folder where it starts if it is relative."""
        self._offered = ""
        self._lane = Lane(self, self._failed)
        self.problem, self._empty, self._details = Banner(), EmptyState(), Paragraph(tone="muted")
        self._place = Entry("Place", "A shared folder, or a connection string")
        self._password = Entry(SECRETS["fleet"], "Password, unless it is stored")
        self._password.setEchoMode(Entry.EchoMode.Password)
        self._password.hide()
        self._place.textChanged.connect(lambda text: self._password.setVisible(takes_password(self._asked[1], text)))
        for entry in (self._place, self._password):
            entry.returnPressed.connect(self._choose)
        self.grid = Grid("Customers", RowsModel(self, COLUMNS))
        self.grid.current_changed.connect(self._describe)
        place = row(Label("Place"), (self._place, 3), (self._password, 1), Button("Show", self._choose, "primary"))
        self.setLayout(column(place, self.problem, (framed(self.grid, self._empty), 1), self._details))
        timer = QTimer(self)
        timer.timeout.connect(self._again)
        timer.start(LOOK_MILLISECONDS)

    def enter(self, place: str = "", folder: Path | None = None) -> None:
        """Shows a project's own place, or else the last one. One that was chosen here since then stays."""
        if place and folder and place != self._offered:
            self._asked, self._offered = (place, folder), place
        elif not place and self.preferences:
            self._asked = self.preferences.fleet
        self._place.show_text(self._asked[0])
        self._lane.start(self._read())

    def _choose(self) -> None:
        self._asked = self._place.text().strip().strip('"'), self._asked[1]
        self._lane.start(self._read(self._password.text() * self._password.isVisible()))

    def _again(self) -> None:
        if self.isVisible() and not self._lane.busy:
            self._lane.start(self._read())

    async def _read(self, password: str = "") -> None:
        place, folder = self._asked
        # The place is remembered in a plain file, so it may hold no more than a project's may.
        if mistake := mistake_among(["fleet"], ProjectDraft().with_setting("monitor", "fleet", place), folder):
            raise InputError("fleet.place", "The place must not hold a password.", mistake.step)
        if not place:
            self.problem.hide()
            self._show_none("Name the shared folder or database", _HOW)
            return
        if not self.grid.rows.rows:
            self._show_none("Reading…")
        if password:
            await in_thread(lambda _: store_password(place, folder, password))
            self._password.setText("")
        found = await in_thread(lambda _: list_customers(place, folder, datetime.now(UTC)))
        if self.preferences:
            self.preferences.fleet = place, folder
        self.problem.hide()
        if not found:
            self._show_none("No project has pushed there yet", _HOW)
            return
        self.grid.rows.update_rows(found, lambda each: each.key)
        self._empty.hide()
        self.grid.show()
        if not self.grid.current:
            self.grid.selectRow(0)
        self._describe()
        counts = Counter(STATES[each.state].text.lower() for each in found)
        self.summed_up.emit(", ".join(f"{number:,} {words}" for words, number in counts.items()))

    def _failed(self, problem: Problem) -> None:
        self.problem.report(problem)
        self._show_none("How the customers stand is not known")

    def _show_none(self, title: str, text: str = "") -> None:
        self.grid.rows.set_rows([])
        self.grid.hide()
        self._empty.say("account-group-outline", title, text)
        self._empty.show()
        self._describe()
        self.summed_up.emit(ABOUT)

    def _describe(self) -> None:
        self._details.setText(details(self.grid.current) if self.grid.current else "")
        self._details.setVisible(bool(self.grid.current))
