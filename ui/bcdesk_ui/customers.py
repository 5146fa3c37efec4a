"""The start screen's Customers tab: the projects that push their health to one folder or database, worst first."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from bcdesk.health.customer_columns import UNKNOWN, profile_text, search_customers, sort_customers, version_text
from bcdesk.health.fleet import Customer, CustomerState, list_customers, store_password
from bcdesk.health.fleet_profiles import profiles_of
from bcdesk.journal.wording import age
from bcdesk.model.errors import InputError, Problem
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.mistakes import fleet_takes_password
from bcdesk_ui.background import BackgroundWorker, call_every, in_thread
from bcdesk_ui.field_labels import SECRET_LABELS, first_mistake
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.sandboxes import SandboxDialog
from bcdesk_ui.widgets.controls import Button, DropDown, SearchField, TextField
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph, local_time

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


def _own_words(customer: Customer) -> str:
    return f"{_STATE_CELLS[customer.state].text} {_concerns(customer)}"


def _details(customer: Customer) -> str:
    if not (report := customer.report):
        return f"The report of {customer.name} is {_concerns(customer)}."
    tables = ", ".join(f"{number_text(number)} {state}" for state, number in report.states.items()) or "not known"
    text = f"{customer.name}: {report.environment}, on {report.host} with bcdesk {report.bcdesk}. Tables: {tables}."
    if report.bc:
        text += f" BC {report.bc}, connector {version_text(customer, 'connector')}."
    if report.profile and customer.is_behind_profile:
        has_later = customer.newest_revision != report.profile.revision
        since = f"the newest is {customer.newest_revision}" if has_later else "that has been edited since"
        text += f" It has revision {report.profile.revision} of the profile {report.profile.name}, and {since}."
    if report.concerns:
        text += f" Concerns: {_concerns(customer)}."
    if customer.state == "quiet":
        text += " Its next report is overdue: look at its server and its tasks."
    return text


def _profile_cell(customer: Customer) -> GridCell:
    text = profile_text(customer)
    if customer.is_behind_profile:
        return GridCell(text, "warning")
    return GridCell(text, "muted" if customer.newest_revision is None else "text")


def _version_cell(product: str, parts: int, customer: Customer) -> GridCell:
    """The cell has room for the first `parts` numbers, and its tooltip has the whole version."""
    version = version_text(customer, product)
    return GridCell(".".join(version.split(".")[:parts]), "muted" if version == UNKNOWN else "text", tip=version)


_COLUMNS: dict[str, GridColumn[Customer]] = {
    "customer": GridColumn("Customer", lambda customer: GridCell(customer.name), 12, 1),
    "state": GridColumn("State", lambda customer: _STATE_CELLS[customer.state], 12),
    "heard": GridColumn("Last heard", lambda each: _age_cell(each.report.at if each.report else None), 10),
    "data": GridColumn(
        "Oldest data", lambda each: _age_cell(each.report.oldest_data if each.report else None), 10, optional=1
    ),
    "profile": GridColumn("Profile", _profile_cell, 19, 1),
    "bcdesk": GridColumn("bcdesk", partial(_version_cell, "bcdesk", 3), 7),
    "connector": GridColumn("Connector", partial(_version_cell, "connector", 3), 9),
    "bc": GridColumn("BC", partial(_version_cell, "bc", 2), 8),
    "server": GridColumn(
        "Server", lambda each: GridCell(each.report.host if each.report else "", "muted"), 11, optional=2
    ),
    "concerns": GridColumn("Concerns", lambda customer: GridCell(_concerns(customer)), 13, 2),
}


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
        self._customers: list[Customer] = []
        self._search = SearchField("Search customers", "Name, profile, version")
        self._search.textChanged.connect(self._show_customers)
        self._sort = DropDown("Sort by", [each.title for each in _COLUMNS.values()])
        self._sort.setCurrentText(_COLUMNS["state"].title)
        self._is_descending = False
        self._sort.currentIndexChanged.connect(self._sort_by)
        self.grid = Grid("Customers", list(_COLUMNS.values()))
        self.grid.horizontalHeader().setSectionsClickable(True)
        self.grid.horizontalHeader().setSortIndicatorShown(True)
        self.grid.horizontalHeader().sectionClicked.connect(self._header_clicked)
        self.grid.current_changed.connect(self._show_details)
        self._summary = ElidedLabel(tone="muted")
        self._folder: Path | None = None
        """The folder of the selected customer's project, if that is among the recent ones."""
        self._open = Button("Open its project", lambda: self._folder and open_project(self._folder), "quiet")
        self.grid.activated.connect(self._open.click)
        footer = row((self._details, 1), self._open)
        self._dialogs = BackgroundWorker(self)
        compare = Button("Compare with sandboxes", self._compare, "quiet", "compare-horizontal")
        tools = row((self._search, 1), Label("Sort by"), self._sort, (self._summary, 2), compare)
        show = Button("Show", self._show_typed_place, "primary")
        place = row(Label(self._place.accessibleName()), (self._place, 3), (self._password, 1), show)
        self.setLayout(column(place, self.problem, tools, (grid_card(self.grid, self._empty), 1), footer))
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
        recent = self._recent_folders()
        customers = await in_thread(lambda _: list_customers(place, folder, datetime.now(UTC), profiles_of(recent)))
        self._preferences.fleet = place, folder
        self.problem.hide()
        if not customers:
            self._show_empty("No project has reported there yet", _HOW_TO_PUSH)
            return
        self._customers = customers
        self._show_customers()
        counts = Counter(_STATE_CELLS[customer.state].text.lower() for customer in customers)
        counts.update("behind a profile" for customer in customers if customer.is_behind_profile)
        self._summary.setText(", ".join(f"{number_text(number)} {words}" for words, number in counts.items()))

    def _show_customers(self) -> None:
        if not self._customers:
            return
        position, current = self._sort.currentIndex(), self.grid.current
        found = search_customers(self._customers, self._search.text(), _own_words)
        self._empty.say("magnify", "No customer has those words", 'Try a name, "behind", or a version such as "BC 25".')
        shown = sort_customers(found, list(_COLUMNS)[position], self._is_descending)
        self.grid.rows.update_rows(shown, lambda customer: customer.key)
        order = Qt.SortOrder.DescendingOrder if self._is_descending else Qt.SortOrder.AscendingOrder
        self.grid.horizontalHeader().setSortIndicator(position, order)
        if not self.grid.current:
            self.grid.select_first(lambda customer: current and customer.key == current.key)
        self._show_details()

    def _header_clicked(self, position: int) -> None:
        self._sort_by(position, position == self._sort.currentIndex() and not self._is_descending)

    def _sort_by(self, position: int, is_descending: bool = False) -> None:
        self._sort.setCurrentIndex(position)
        self._is_descending = is_descending
        self._show_customers()
        self.grid.selectRow(0)

    def _recent_folders(self) -> list[Path]:
        return [Path(project.folder) for project in self._preferences.recent]

    def _compare(self) -> None:
        dialog = SandboxDialog(self.window(), self._recent_folders(), self._preferences.projects_folder)
        self._dialogs.start(show_dialog(dialog))

    def _failed(self, problem: Problem) -> None:
        self.problem.report(problem)
        self._show_empty("How the customers stand is not known")

    def _show_empty(self, title: str, text: str = "") -> None:
        self._customers = []
        self.grid.rows.set_rows([])
        self._empty.say("account-group-outline", title, text)
        self._show_details()
        self._summary.clear()

    def _show_details(self) -> None:
        self._details.say_or_hide(_details(self.grid.current) if self.grid.current else "")
        name = self.grid.current.name if self.grid.current else None
        self._folder = next((Path(each.folder) for each in self._preferences.recent if each.name == name), None)
        self._open.setVisible(self._folder is not None)
