"""Removing what is old, once it has been listed and confirmed."""

from collections import Counter
from datetime import UTC, datetime

from bcdesk.diagnostics.purge import PurgedItem, PurgeResult, purge
from bcdesk.project import Project
from bcdesk_ui.background import in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import GAP, column, row
from bcdesk_ui.widgets.notices import EmptyState
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_DEFAULT_DAYS = {
    "log_days": "10",
    "history_days": "400",
    "staging_days": "10",
    "deleted_days": "For ever",
    "version_days": "For ever",
}
_KINDS = {
    "journal": ("run record", "byte"),
    "log": ("log", "byte"),
    "history": ("history line", "line"),
    "staging": ("unfinished load", "row"),
    "deleted rows": ("deleted row", "row"),
    "versions": ("earlier version", "row"),
}
_COLUMNS: list[GridColumn[PurgedItem]] = [
    GridColumn("Kind", lambda item: GridCell(_KINDS[item.kind][0].capitalize()), 16),
    GridColumn("Name", lambda item: GridCell(item.name), 30, 1),
    GridColumn("Size", lambda item: GridCell(_counted(item.size, _KINDS[item.kind][1])), 16, numeric=True),
]


def _counted(number: int, noun: str) -> str:
    return f"{number_text(number)} {noun}{'' if number == 1 else 's'}"


def _totals(result: PurgeResult) -> str:
    totals = Counter[str]()
    for item in result.purged:
        totals[_KINDS[item.kind][0]] += item.size if item.kind in ("history", "deleted rows", "versions") else 1
    return ", ".join(_counted(number, noun) for noun, number in totals.items())


class PurgeTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid = Grid("What is old", _COLUMNS)
        ages = row(gap=GAP)
        for key, default in _DEFAULT_DAYS.items():
            entry = self.text_field("purge", key, default)
            ages.addLayout(column(Label(entry.accessibleName()), entry, gap=4), 1)
        heading = row(
            Label("Days to keep", "heading"),
            (Paragraph("Purge removes what is older. Your own files are never touched.", tone="muted"), 1),
            self.button("Purge…", self._purge),
            self.button("Preview", self._dry_run, "primary"),
        )
        empty = EmptyState()
        empty.say("trash-can-outline", "Nothing is listed", "Preview lists what is old, and removes nothing.")
        self.setLayout(column(heading, ages, self.mistake_banner, self.outcome, (grid_card(self.grid, empty), 1)))

    async def _dry_run(self) -> None:
        if project := await self.trial_project("preview"):
            await self._run(project, datetime.now(UTC), dry_run=True)

    async def _purge(self) -> None:
        # The dry run and the purge use one time, so that nothing grows old enough while the question is open.
        project, now = await self.trial_project("go on"), datetime.now(UTC)
        if project and (listed := await self._run(project, now, dry_run=True)).purged:
            text = f"{_totals(listed)}.\n\nDatabase: {self.workspace.database}\nThis cannot be undone."
            if any(item.kind == "deleted rows" for item in listed.purged):
                text += " Business Central no longer has the deleted rows, so no load brings them back."
            if any(item.kind == "versions" for item in listed.purged):
                text += " No load brings back the earlier versions of records."
            if await ask(self, f"Remove what is old from {self.workspace.name}?", text, "Remove"):
                await self._run(project, now, dry_run=False)

    async def _run(self, project: Project, now: datetime, *, dry_run: bool) -> PurgeResult:
        self.outcome.say("muted", "Looking…" if dry_run else "Removing…")
        self.grid.rows.set_rows([])
        result = await in_thread(lambda control: purge(project, dry_run, now=now, control=control))
        self.grid.rows.set_rows(result.purged)
        nothing = "Nothing could be purged." if result.problems else "Nothing is old enough."
        what = f"{'Would remove' if dry_run else 'Removed'} {_totals(result)}." if result.purged else nothing
        problems = [window_text(problem.wording) for problem in result.problems[:3]]
        if len(result.problems) > 3:
            problems.append(f"And {number_text(len(result.problems) - 3)} more.")
        if problems:
            self.outcome.say("bad", what, "\n".join(problems))
        else:
            self.outcome.say("accent" if dry_run else "good", what)
        return result
