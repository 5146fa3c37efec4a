"""The companies to copy."""

from dataclasses import dataclass

from bcdesk.model.errors import Problem
from bcdesk.model.tables import Company
from bcdesk.ops.catalog import list_companies
from bcdesk.runs.companies import company_called
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.grid import Grid
from bcdesk_ui.widgets.layout import Card, row
from bcdesk_ui.widgets.rows import Cell, Column, RowsModel, Ticks
from bcdesk_ui.widgets.text import Label, Line, Paragraph, advice
from bcdesk_ui.workspace import Workspace

_MOST_LINES = 12


@dataclass(frozen=True)
class _Choice:
    name: str
    is_missing: bool = False


def _note(choice: _Choice) -> Cell:
    return Cell("Not found in BC", "warning", "alert") if choice.is_missing else Cell()


class Companies(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._fetched: list[Company] | None = None
        self._fetched_from: object = None
        self._named: dict[str, None] = {}
        """Every name that the project has had here, so that one that is unticked stays to be ticked again."""
        self._lane = Lane(self, self._failed)
        self._problem: Problem | None = None
        columns = [Column[_Choice]("Company", lambda choice: Cell(choice.name), 20, 1), Column("Note", _note, 17)]
        self.grid = Grid("Companies", RowsModel(self, columns, Ticks(self._is_ticked, self._tick)), plain=True)
        self._count = Line(tone="muted")
        self.note = Paragraph(tone="muted")
        fetch = Button("Fetch companies", self.fetch, "quiet", "refresh")
        self.fill(row(Label("Companies", "heading"), (self._count, 1), fetch), self.note, self.grid)
        workspace.changed.connect(self._refresh)
        self._lane.busy_changed.connect(self._refresh)
        self._refresh()

    def fetch_once(self) -> None:
        if self._fetched is None:
            self.fetch()

    def fetch(self) -> None:
        self._problem = None
        self._lane.start(self._fetch())

    async def _fetch(self) -> None:
        project, draft = self._workspace.as_edited(), self._workspace.draft
        companies = await in_thread(lambda control: list_companies(project, control, draft.secret or None))
        self._fetched, self._fetched_from = companies, draft.address
        self._named = {}

    def _failed(self, problem: Problem) -> None:
        self._problem = problem
        self._refresh()

    def _meant_by(self, name: str) -> str:
        """A project may name a company by its id or its display name."""
        company = company_called(name, self._fetched or ())
        return company.name if company else name

    def _is_ticked(self, choice: _Choice) -> bool:
        return choice.name in map(self._meant_by, self._workspace.draft.companies)

    def _tick(self, choice: _Choice, ticked: bool) -> None:
        listed = self._workspace.draft.companies
        wanted = {name for name in listed if self._meant_by(name) != choice.name}
        if ticked:
            wanted.add(next((name for name in self._named if self._meant_by(name) == choice.name), choice.name))
        self._workspace.edit(companies=tuple(name for name in dict.fromkeys((*self._named, *wanted)) if name in wanted))

    def _refresh(self) -> None:
        draft = self._workspace.draft
        if draft.address != self._fetched_from:
            self._fetched = None
        self._named |= dict.fromkeys(draft.companies)
        found = [company.name for company in self._fetched or ()]
        others = [name for name in self._named if self._meant_by(name) not in found]
        choices = [*map(_Choice, found), *(_Choice(name, self._fetched is not None) for name in others)]
        self.grid.rows.set_rows(choices)
        self.grid.setFixedHeight(min(len(choices), _MOST_LINES) * self.grid.verticalHeader().defaultSectionSize())
        self.grid.setVisible(bool(choices))
        ticked = f"{sum(map(self._is_ticked, choices))} of {len(choices)} ticked" if choices else ""
        self._count.setText("Fetching…" if self._lane.busy else ticked)
        if self._problem:
            self.note.say(f"{self._problem.what} {advice(self._problem.next_step)}", "bad")
        else:
            self.note.say("" if choices else "Fill in the sign-in, then fetch the companies to tick.", "muted")
        self.note.setVisible(bool(self.note.text()))
