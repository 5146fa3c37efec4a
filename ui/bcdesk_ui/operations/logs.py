"""The log check, and the support bundle."""

from functools import partial

from bcdesk.diagnostics.support import default_path, write_support
from bcdesk.health.log_check import LogCheckLine, check_logs
from bcdesk.journal.wording import counted
from bcdesk_ui.background import in_thread
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.dialogs import file_to_write
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import GAP, STRETCH, column, row
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace

_COLUMNS: list[GridColumn[LogCheckLine]] = [
    GridColumn("Times", lambda line: GridCell(f"{line.times:,}"), 5, numeric=True),
    GridColumn("Line", lambda line: GridCell(line.text), 40, 3),
    GridColumn("Last in", lambda line: GridCell(line.file, "muted"), 24, 1),
]


class LogsTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid = Grid("Log lines", _COLUMNS)
        lists = row(gap=GAP)
        for key, placeholder in (
            ("log_include", "Texts to report besides errors, one a line"),
            ("log_ignore", "Texts that leave a line out, one a line"),
        ):
            box = self.text_box("monitor", key, placeholder, is_list=True)
            box.setFixedHeight(4 * self.fontMetrics().height())
            lists.addLayout(column(Label(box.accessibleName()), box, gap=4))
        buttons = row(
            self.button("Show what is new", partial(self._check, everything=False), "primary"),
            self.button("Show all", partial(self._check, everything=True)),
            STRETCH,
            self.button("Write a support bundle…", self._write_support),
        )
        self.setLayout(column(buttons, lists, self.mistake_banner, self.outcome, (grid_card(self.grid), 1)))

    async def _check(self, *, everything: bool) -> None:
        if project := await self.trial_project("look"):
            self.outcome.say("muted", "Reading the logs…")
            log_lines = await in_thread(lambda _: check_logs(project, everything=everything))
            self.grid.rows.set_rows(log_lines)
            where = "in the logs" if everything else "since the last look"
            lines = counted(len(log_lines), "line") if log_lines else "Nothing"
            self.outcome.say("warning" if log_lines else "good", f"{lines} {where}.")

    async def _write_support(self) -> None:
        folder = self.workspace.folder
        if not (self.workspace.project or await self.trial_project("go on")):
            return
        suggested = folder / default_path(folder).name
        if target := await file_to_write(self, "Write a support bundle", suggested, "Zip files (*.zip)"):
            self.outcome.say("muted", "Writing…")
            names = await in_thread(lambda _: write_support(folder, target))
            step = "It names servers, accounts and companies, and holds no secret and no row's values."
            self.outcome.say("good", f"Wrote {target.name}, with {counted(len(names), 'file')}.", step)
