"""The log check."""

from functools import partial

from bcdesk.health.log_check import LogCheckLine, check_logs
from bcdesk.journal.wording import counted
from bcdesk_ui.background import in_thread
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, WholeText, grid_card
from bcdesk_ui.widgets.layout import GAP, column, row
from bcdesk_ui.widgets.notices import EmptyState
from bcdesk_ui.widgets.numbers import number_column
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_COLUMNS: list[GridColumn[LogCheckLine]] = [
    number_column("Count", lambda line: line.times, width=6),
    GridColumn("Line", lambda line: GridCell(line.text), 40, 1),
    GridColumn("Log file", lambda line: GridCell(line.file, "muted"), 18),
]


class LogsTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid = Grid("Log lines", _COLUMNS)
        lists = row(gap=GAP)
        for key, placeholder in (
            ("log_include", "One text on each line"),
            ("log_ignore", "One text on each line"),
        ):
            box = self.text_box("monitor", key, placeholder, is_list=True)
            box.setFixedHeight(3 * self.fontMetrics().height())
            lists.addLayout(column(Label(box.accessibleName()), box, gap=4))
        heading = row(
            (Paragraph("Find the errors in the logs of all runs.", tone="muted"), 1),
            self.button("Show all", partial(self._check, everything=True)),
            self.button("Show what is new", partial(self._check, everything=False), "primary"),
        )
        self._empty = EmptyState()
        self._empty.say("magnify", "The logs have not been checked yet")
        listing = grid_card(self.grid, self._empty)
        whole = WholeText(self.grid, lambda line: f"{line.file}: {line.text}")
        self.setLayout(column(heading, lists, self.mistake_banner, self.outcome, (listing, 1), whole))

    async def _check(self, *, everything: bool) -> None:
        if project := await self.trial_project("check"):
            self.outcome.say("muted", "Reading the logs…")
            log_lines = await in_thread(lambda _: check_logs(project, everything=everything))
            self._empty.say("check-circle", "No errors to show")
            self.grid.rows.set_rows(log_lines)
            where = "in the logs" if everything else "since the last check"
            lines = counted(len(log_lines), "line") if log_lines else "Nothing"
            self.outcome.say("warning" if log_lines else "good", f"{lines} {where}.")
