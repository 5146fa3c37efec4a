"""The companies to copy."""

from bcdesk.diagnostics.catalog import list_companies
from bcdesk.model.errors import InputError, Problem
from bcdesk.planning.recorded_companies import stored_companies
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.connection.company_choices import CompanyChoice, CompanyChoices
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn, RowsModel
from bcdesk_ui.widgets.layout import Card, row
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph
from bcdesk_ui.workspace import Workspace

_MOST_LINES = 12


def _note_cell(choice: CompanyChoice) -> GridCell:
    return GridCell(choice.note, "warning", "alert") if choice.is_problem else GridCell(choice.note, "muted")


class CompanyPicker(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._known = CompanyChoices()
        self._ticked: set[str] = set()
        self._fetched_from: object = None
        self._named: dict[str, None] = {}
        """Every name that the project has had here, so that one that is unticked stays to be ticked again."""
        self._lane = BackgroundWorker(self, self._failed)
        self._problem: Problem | None = None
        columns = [
            GridColumn[CompanyChoice]("Company", lambda choice: GridCell(choice.name), 20, 1),
            GridColumn("Note", _note_cell, 20, 1),
        ]
        self.grid = Grid("Companies", RowsModel(self, columns, CellCheckBox(self._is_ticked, self._tick)), plain=True)
        self._count = ElidedLabel(tone="muted")
        self.note = Paragraph(tone="muted")
        fetch = Button("Fetch companies", self.fetch, "quiet", "refresh")
        self.fill(row(Label("Companies", "heading"), (self._count, 1), fetch), self.note, self.grid)
        workspace.changed.connect(self._refresh)
        self._lane.busy_changed.connect(self._refresh)
        self._refresh()

    def fetch_once(self) -> None:
        if self._known.companies is None:
            self.fetch()

    def fetch(self) -> None:
        self._problem = None
        self._lane.start(self._fetch())

    async def _fetch(self) -> None:
        project, draft = self._workspace.as_edited(), self._workspace.draft
        companies = await in_thread(lambda control: list_companies(project, control, draft.secret or None))
        self._known, self._fetched_from = CompanyChoices(companies), draft.address
        self._named = {}
        # A database that does not answer must not keep the list from being shown.
        self._refresh()
        self._known = CompanyChoices(companies, await in_thread(lambda _: stored_companies(project)))

    def _failed(self, problem: Problem) -> None:
        self._problem = problem
        self._refresh()

    def _is_ticked(self, choice: CompanyChoice) -> bool:
        return choice.key in self._ticked

    def _tick(self, choice: CompanyChoice, ticked: bool) -> None:
        listed = self._workspace.draft.companies
        try:
            if ticked:
                listed = self._known.with_tick(listed, list(self._named), choice)
            else:
                listed = self._known.without_tick(listed, choice)
        except InputError as error:
            self._failed(error.problem)
        else:
            self._problem = None
            self._workspace.edit(companies=listed)

    def _refresh(self) -> None:
        draft = self._workspace.draft
        if draft.address != self._fetched_from:
            self._known = CompanyChoices()
        self._named |= dict.fromkeys(draft.companies)
        self._ticked = self._known.ticked(draft.companies)
        choices = self._known.choices(draft.companies, self._named)
        self.grid.rows.set_rows(choices)
        self.grid.setFixedHeight(min(len(choices), _MOST_LINES) * self.grid.verticalHeader().defaultSectionSize())
        self.grid.setVisible(bool(choices))
        ticked = f"{sum(map(self._is_ticked, choices))} of {len(choices)} ticked" if choices else ""
        self._count.setText("Fetching…" if self._lane.busy else ticked)
        if self._problem:
            self.note.say(f"{self._problem.what} {window_text(self._problem.step)}", "bad")
        else:
            self.note.say("" if choices else "Fill in the sign-in, then fetch the companies to tick.", "muted")
        self.note.setVisible(bool(self.note.text()))
