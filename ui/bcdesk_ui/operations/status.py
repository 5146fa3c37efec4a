"""The status check, and its thresholds."""

from bcdesk.health.concerns import STATES, TableHealth
from bcdesk.journal.wording import age
from bcdesk_ui.remedies import in_window
from bcdesk_ui.settings_tab import Part
from bcdesk_ui.widgets.concerns import LOOKS, ConcernList
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.grid import Cell, Column, Grid, RowsModel, framed
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.text import Label, moment
from bcdesk_ui.workspace import Workspace

_LOOKS = {str(state): Cell(*LOOKS[state]) for state in STATES}


def _number(number: int | None) -> Cell:
    return Cell("–" if number is None else f"{number:,}", "text" if number else "muted")


_COLUMNS: list[Column[TableHealth]] = [
    Column("Table", lambda each: Cell(each.output), 13, 1),
    Column("Company", lambda each: Cell(each.company or "All companies", "muted"), 14, 1),
    Column("State", lambda each: _LOOKS[each.state], 13),
    Column("As of", lambda t: Cell("–" if t.age_seconds is None else age(t.age_seconds), tip=moment(t.as_of)), 11),
    Column("Rows", lambda each: _number(each.rows), 9, numeric=True),
    Column("Waiting", lambda each: _number(each.waiting), 7, numeric=True),
    Column("Last error", lambda each: Cell(in_window(each.reason), "bad"), 12, 2),
]


_THRESHOLDS = (
    ("stale_after", "as scheduled", "How old a table's copy may be, as in 2h"),
    ("max_waiting", "100000", "How many changes may wait in BC for one table"),
    ("transaction_limit", "30m", "How long a transaction in BC may stay open"),
    ("verify_within", "30d", "How long a value may go without being compared with BC, or none"),
    ("ignore_companies", "None. Separate names with ;", "New companies in BC that are not to be copied, or * for all"),
)


class Status(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid = Grid("Status of the tables", RowsModel(self, _COLUMNS))
        self._concerns = ConcernList(self.outcome)
        first, second = row(), row()
        for at, (key, placeholder, tip) in enumerate(_THRESHOLDS):
            entry, line = self.entry("monitor", key, placeholder, separator=";"), first if at < 3 else second
            entry.setToolTip(tip)
            entry.returnPressed.connect(self.entered)
            line.addWidget(Label(entry.accessibleName()))
            line.addWidget(entry, 3 if key == "ignore_companies" else 1)
        self._check = Button("Check now", self.entered, "primary")
        second.addWidget(self._check)
        self.setLayout(column(first, second, self.mistake, (self._concerns, 1), (framed(self.grid), 1)))
        workspace.health.changed.connect(self._show)

    def entered(self) -> None:
        self.workspace.health.ask_bc()

    def _show(self) -> None:
        watch = self.workspace.health
        health = None if watch.is_asking_bc else watch.found
        self._check.setEnabled(not watch.is_asking_bc)
        self._concerns.show_health(health)
        self.grid.rows.set_rows(sorted(health.tables if health else [], key=lambda each: STATES.index(each.state)))
        if watch.is_asking_bc:
            self.outcome.say("muted", f"Asking {self.workspace.database} and Business Central…")
        elif watch.problem:
            self._failed(watch.problem)
        elif not health:
            self.outcome.say("muted", "Nothing to check yet.", "Choose tables, and save the project.")
        elif health.is_healthy:
            self.outcome.say("good", "Healthy.", f"Checked at {moment(health.at)}.")
        else:
            self.outcome.hide()
