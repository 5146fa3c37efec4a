"""The start screen's Customers tab: the projects that push their health to one folder or database, worst first."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.health.fleet import Customer, CustomerState, list_customers, store_password
from bcdesk.journal.wording import age
from bcdesk.model.errors import InputError, Problem
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.mistakes import fleet_takes_password
from bcdesk_ui.background import BackgroundWorker, call_every, in_thread
from bcdesk_ui.field_labels import SECRET_LABELS, first_mistake
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.widgets.controls import Button, TextField
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import Label, Paragraph, local_time

_STATE_CELLS: dict[CustomerState, GridCell] = {
    "quiet": GridCell("Gone quiet", "bad", "volume-off"),
    "unhealthy": GridCell("Unhealthy", "warning", "alert"),
    "unreadable": GridCell("Unreadable", "warning", "help-circle"),
    "healthy": GridCell("Healthy", "good", "check-circle"),
}
_CONCERNS = {
    "status.failed": "a table failed",
    "status.held": "held back",
    "status.different": "differs from BC",
    "status.behind": "behind",
    "status.unloaded": "not loaded",
    "status.waiting": "many changes waiting",
    "status.transaction": "long transaction",
    "status.not_started": "a task did not start",
    "secret.expiring": "secret expires",
    "alert.failed": "alerts fail",
}
_REFRESH_MILLISECONDS = 60_000
_HOW_TO_PUSH = "Each project reports to the folder or database that it names on its Schedule page, on the Alerts tab."


def _age_cell(at: datetime | None) -> GridCell:
    return GridCell(age((datetime.now(UTC) - at).total_seconds()), tip=local_time(at)) if at else GridCell("–", "muted")


def _concerns(customer: Customer) -> str:
    if not customer.report:
        return "damaged, or from a newer bcdesk"
    return ", ".join(_CONCERNS.get(code, code) for code in customer.report.concerns)


def _details(customer: Customer) -> str:
    if not (report := customer.report):
        return f"The report of {customer.name} is {_concerns(customer)}."
    tables = ", ".join(f"{number_text(number)} {state}" for state, number in report.states.items()) or "not known"
    text = f"{customer.name}: {report.environment}, on {report.host} with bcdesk {report.bcdesk}. Tables: {tables}."
    if report.concerns:
        text += f" Concerns: {_concerns(customer)}."
    if customer.state == "quiet":
        text += " Its next report is overdue: look at its server and its tasks."
    return text


_COLUMNS: list[GridColumn[Customer]] = [
    GridColumn("Customer", lambda customer: GridCell(customer.name), 16, 1),
    GridColumn("State", lambda customer: _STATE_CELLS[customer.state], 12),
    GridColumn("Last heard", lambda customer: _age_cell(customer.report.at if customer.report else None), 11),
    GridColumn("Oldest data", lambda customer: _age_cell(customer.report.oldest_data if customer.report else None), 11),
    GridColumn("Server", lambda customer: GridCell(customer.report.host if customer.report else "", "muted"), 11),
    GridColumn("Concerns", lambda customer: GridCell(_concerns(customer)), 18, 2),
]


class CustomerList(QWidget):
    def __init__(self, preferences: Preferences, open_project: Callable[[Path], object]) -> None:
        super().__init__()
        self._preferences = preferences
        self._shown_place = ("", Path.home())
        """The place that is shown, and the folder where it starts if it is relative."""
        self._worker = BackgroundWorker(self, self._failed)
        self.problem, self._empty, self._details = Banner(), EmptyState(), Paragraph(tone="muted")
        self._place = TextField("Shared folder or database", "A path, or a connection string")
        self._password = TextField(SECRET_LABELS["fleet"], "Password, unless it is stored", is_secret=True)
        self._password.hide()
        self._place.textChanged.connect(
            lambda text: self._password.setVisible(fleet_takes_password(self._shown_place[1], text))
        )
        for entry in (self._place, self._password):
            entry.returnPressed.connect(self._show_typed_place)
        self.grid = Grid("Customers", _COLUMNS)
        self.grid.current_changed.connect(self._show_details)
        self._summary = Label(tone="muted")
        self._folder: Path | None = None
        """The folder of the selected customer's project, if that is among the recent ones."""
        self._open = Button("Open its project", lambda: self._folder and open_project(self._folder), "quiet")
        self.grid.activated.connect(self._open.click)
        footer = row((self._details, 1), self._open, self._summary)
        show = Button("Show", self._show_typed_place, "primary")
        place = row(Label(self._place.accessibleName()), (self._place, 3), (self._password, 1), show)
        self.setLayout(column(place, self.problem, (grid_card(self.grid, self._empty), 1), footer))
        call_every(self, _REFRESH_MILLISECONDS, lambda: self._worker.start_if_idle(self._read), while_visible=self)

    def enter(self) -> None:
        self._shown_place = self._preferences.fleet
        self._place.show_text(self._shown_place[0])
        self._worker.start(self._read())

    def _show_typed_place(self) -> None:
        self._shown_place = self._place.text().strip().strip('"'), self._shown_place[1]
        self._worker.start(self._read(self._password.text() if self._password.isVisible() else ""))

    async def _read(self, password: str = "") -> None:
        place, folder = self._shown_place
        # The place is remembered in a plain file, so it may hold no more than a project's may.
        if mistake := first_mistake(["fleet"], ProjectDraft().with_setting("monitor", "fleet", place), folder):
            raise InputError("fleet.place", "The place must not hold a password.", mistake.step)
        if not place:
            self.problem.hide()
            self._show_empty("See how all your customers stand", _HOW_TO_PUSH)
            return
        if not self.grid.rows.rows:
            self._show_empty("Reading…")
        if password:
            await in_thread(lambda _: store_password(place, folder, password))
            self._password.setText("")
        customers = await in_thread(lambda _: list_customers(place, folder, datetime.now(UTC)))
        self._preferences.fleet = place, folder
        self.problem.hide()
        if not customers:
            self._show_empty("No project has reported there yet", _HOW_TO_PUSH)
            return
        self.grid.rows.update_rows(customers, lambda customer: customer.key)
        if not self.grid.current:
            self.grid.selectRow(0)
        self._show_details()
        counts = Counter(_STATE_CELLS[customer.state].text.lower() for customer in customers)
        self._summary.setText(", ".join(f"{number_text(number)} {words}" for words, number in counts.items()))

    def _failed(self, problem: Problem) -> None:
        self.problem.report(problem)
        self._show_empty("How the customers stand is not known")

    def _show_empty(self, title: str, text: str = "") -> None:
        self.grid.rows.set_rows([])
        self._empty.say("account-group-outline", title, text)
        self._show_details()
        self._summary.clear()

    def _show_details(self) -> None:
        self._details.say_or_hide(_details(self.grid.current) if self.grid.current else "")
        name = self.grid.current.name if self.grid.current else None
        self._folder = next((Path(each.folder) for each in self._preferences.recent if each.name == name), None)
        self._open.setVisible(self._folder is not None)
