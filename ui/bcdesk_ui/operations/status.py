"""The status check, and its thresholds."""

from bcdesk.health.concerns import STATES, TableHealth
from bcdesk.journal.wording import age
from bcdesk_ui.remedies import window_text
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, count_cell, grid_card
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.notices import STATE_STYLES, ConcernList
from bcdesk_ui.widgets.text import Label, local_time
from bcdesk_ui.workspace import Workspace


def _age_cell(table: TableHealth) -> GridCell:
    return GridCell("–" if table.age_seconds is None else age(table.age_seconds), tip=local_time(table.as_of))


_COLUMNS: list[GridColumn[TableHealth]] = [
    GridColumn("Table", lambda table: GridCell(table.output), 13, 1),
    GridColumn("Company", lambda table: GridCell(table.company or "All companies", "muted"), 14, 1),
    GridColumn("State", lambda table: GridCell(*STATE_STYLES[table.state]), 13),
    GridColumn("As of", _age_cell, 11),
    GridColumn("Rows", lambda table: count_cell(table.rows), 9, numeric=True),
    GridColumn("Waiting", lambda table: count_cell(table.waiting), 7, numeric=True),
    GridColumn("Last error", lambda table: GridCell(window_text(table.reason), "bad"), 12, 2),
]


_THRESHOLDS = (
    ("stale_after", "as scheduled", "How old a table's copy may be, as in 2h"),
    ("max_waiting", "100000", "How many changes may wait in BC for one table"),
    ("transaction_limit", "30m", "How long a transaction in BC may stay open"),
    ("verify_within", "30d", "How long a value may go without being compared with BC, or none"),
    ("ignore_companies", "None. Separate names with ;", "New companies in BC that are not to be copied, or * for all"),
)


class StatusTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid = Grid("Status of the tables", _COLUMNS)
        self._concerns = ConcernList(self.outcome)
        first, second = row(), row()
        for position, (key, placeholder, tip) in enumerate(_THRESHOLDS):
            line = first if position < 3 else second
            entry = self.text_field("monitor", key, placeholder, separator=";")
            entry.setToolTip(tip)
            entry.returnPressed.connect(self.on_enter)
            line.addWidget(Label(entry.accessibleName()))
            line.addWidget(entry, 3 if key == "ignore_companies" else 1)
        self._check = Button("Check now", self.on_enter, "primary")
        second.addWidget(self._check)
        self.setLayout(column(first, second, self.mistake_banner, (self._concerns, 1), (grid_card(self.grid), 1)))
        workspace.health.changed.connect(self._show)

    def on_enter(self) -> None:
        self.workspace.health.ask_bc()

    def _show(self) -> None:
        monitor = self.workspace.health
        health = None if monitor.is_asking_bc else monitor.result
        self._check.setEnabled(not monitor.is_asking_bc)
        self.grid.rows.set_rows(sorted(health.tables if health else [], key=lambda table: STATES.index(table.state)))
        if monitor.is_asking_bc:
            self.outcome.say("muted", f"Asking {self.workspace.database} and Business Central…")
        elif monitor.problem:
            self._failed(monitor.problem)
        elif not health:
            self.outcome.say("muted", "Nothing to check yet.", "Choose tables, and save the project.")
        elif health.is_healthy:
            self.outcome.say("good", "Healthy.", f"Checked at {local_time(health.at)}.")
        else:
            self.outcome.hide()
        self._concerns.show_health(health)
