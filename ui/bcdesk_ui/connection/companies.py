"""The list in which the companies to copy are ticked, and the names that the project must then list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QMouseEvent

from bcdesk.diagnostics.catalog import list_companies
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import InputError, Problem
from bcdesk.model.names import same_name
from bcdesk.model.tables import Company
from bcdesk.planning.companies import CompanyNames, company_called
from bcdesk.planning.recorded_companies import stored_companies
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn
from bcdesk_ui.widgets.layout import Card, row
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph
from bcdesk_ui.workspace import Workspace

T = TypeVar("T")
_MOST_LINES = 12


@dataclass(frozen=True)
class CompanyChoice:
    key: str
    """The company's id, or the listed name if no company has that name."""
    name: str
    note: str = ""
    is_problem: bool = False


@dataclass(frozen=True)
class CompanyChoices:
    companies: Sequence[Company] | None = None
    """The companies in BC. This is None until they are fetched."""
    records: Sequence[CompanyRecord] | None = None
    """The companies in the database. This is None until they are read, or if they cannot be."""

    def choices(self, listed: Sequence[str], earlier: Iterable[str]) -> list[CompanyChoice]:
        """Returns BC's companies, followed by any other name that the project lists or has listed `earlier`."""
        by_key = {company.id: self._choice_for(company) for company in self.companies or ()}
        for name in (*earlier, *listed):
            key = self._key_of(name, listed)
            if self.companies is None:
                by_key.setdefault(key, CompanyChoice(key, name))
            else:
                by_key.setdefault(key, CompanyChoice(key, name, "Not found in BC", is_problem=True))
        return list(by_key.values())

    def ticked(self, listed: Sequence[str]) -> set[str]:
        return {self._key_of(name, listed) for name in listed}

    def with_tick(self, listed: Sequence[str], earlier: Sequence[str], choice: CompanyChoice) -> tuple[str, ...]:
        """Keeps the spelling and order of `earlier`, which has every name that the project has listed.

        A name that means no company would stop every run, so it is refused, and dropped if it was listed.
        """
        if self._is_unknown(choice.key):
            what = f'Business Central has no company "{choice.name}".'
            raise InputError("company.unknown", what, "Tick it under its present name.")
        keys = {name: self._key_of(name, listed) for name in listed if not self._is_unknown(name)}
        spelling = next((name for name in earlier if self._key_of(name, listed) == choice.key), choice.name)
        keys[choice.key if spelling in keys else spelling] = choice.key
        return self._unambiguous_names({name: keys[name] for name in (*earlier, *keys) if name in keys})

    def without_tick(self, listed: Sequence[str], choice: CompanyChoice) -> tuple[str, ...]:
        keys = {name: self._key_of(name, listed) for name in listed}
        return self._unambiguous_names({name: key for name, key in keys.items() if key != choice.key})

    def _unambiguous_names(self, keys: dict[str, str]) -> tuple[str, ...]:
        """Gives the names, or the id in place of a name that a run would take for another company."""
        while wrong := [name for name, key in keys.items() if name != key and self._key_of(name, list(keys)) != key]:
            keys = {key if name in wrong else name: key for name, key in keys.items()}
        return tuple(keys)

    def _names(self, listed: Sequence[str]) -> CompanyNames:
        return CompanyNames(listed, self.companies or (), self.records or ())

    def _key_of(self, name: str, listed: Sequence[str]) -> str:
        names = self._names(listed)
        # A company that was deleted and made again under its name is shown as the new one.
        company = names.company(name) or company_called(name, names.companies)
        return company.id if company else names.id_of(name) or name

    def _is_unknown(self, name: str) -> bool:
        return self.companies is not None and self.records is not None and self._names(()).id_of(name) is None

    def _choice_for(self, company: Company) -> CompanyChoice:
        records = self.records or ()
        own = next((record for record in records if record.id == company.id), None)
        if own and not same_name(own.stored_name, company.name):
            return CompanyChoice(company.id, company.name, f'Renamed from "{own.stored_name}"')
        if not own and any(same_name(record.stored_name, company.name) for record in records):
            note = "Another company was loaded under this name"
            return CompanyChoice(company.id, company.name, note, is_problem=True)
        if company.display_name and not same_name(company.display_name, company.name):
            return CompanyChoice(company.id, company.name, f'Shown in BC as "{company.display_name}"')
        return CompanyChoice(company.id, company.name)


def _note_cell(choice: CompanyChoice) -> GridCell:
    return GridCell(choice.note, "warning", "alert") if choice.is_problem else GridCell(choice.note, "muted")


class RowTicker(QObject):
    """Lets a click anywhere in a row tick it."""

    def __init__(self, grid: Grid[T], ticks: CellCheckBox[T]) -> None:
        super().__init__(grid)
        self._grid: Grid[Any] = grid
        self._ticks: CellCheckBox[Any] = ticks
        grid.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_release = event.type() == QEvent.Type.MouseButtonRelease
        if not (is_release and isinstance(event, QMouseEvent) and event.button() == Qt.MouseButton.LeftButton):
            return False
        if (index := self._grid.indexAt(event.position().toPoint())).isValid():
            chosen = self._grid.rows.rows[index.row()]
            self._ticks.tick(chosen, not self._ticks.is_ticked(chosen))
        return True


class CompanyPicker(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._choices = CompanyChoices()
        self._ticked: set[str] = set()
        self._fetched_from: object = None
        self._listed_names: dict[str, None] = {}
        """Every name that the project has had here, so that one that is unticked stays to be ticked again."""
        self._worker = BackgroundWorker(self, self._failed)
        self._problem: Problem | None = None
        ticks = CellCheckBox(self._is_ticked, self._tick)
        name = GridColumn[CompanyChoice]("Company", lambda choice: GridCell(choice.name), 20, 1, ticks=ticks)
        self.grid = Grid("Companies", [name, GridColumn("Note", _note_cell, 20, 1)], plain=True)
        self._count = ElidedLabel(tone="muted")
        self.note = Paragraph(tone="muted")
        fetch = Button("Fetch companies", self.fetch, "quiet", "refresh")
        RowTicker(self.grid, ticks)
        self._all = Button("Tick all", self._tick_all, "quiet")
        self.fill(row(Label("Companies", "heading"), (self._count, 1), self._all, fetch), self.note, self.grid)
        workspace.changed.connect(self._refresh)
        self._worker.busy_changed.connect(self._refresh)
        self._refresh()

    def fetch_once(self) -> None:
        if self._choices.companies is None:
            self.fetch()

    def fetch(self) -> None:
        self._problem = None
        self._worker.start(self._fetch())

    @property
    def missing(self) -> list[str]:
        """The ticked names that Business Central does not have."""
        known = {company.id for company in self._choices.companies or ()}
        return [choice.name for choice in self.grid.rows.rows if self._is_ticked(choice) and choice.key not in known]

    async def read_companies(self) -> Sequence[Company]:
        """Lists BC's companies, without asking the database for their earlier names."""
        project, draft = self._workspace.edited_project(), self._workspace.draft
        companies = await in_thread(lambda control: list_companies(project, control, draft.secret or None))
        self._choices, self._fetched_from = CompanyChoices(companies), draft.address
        self._listed_names = {}
        self._refresh()
        return companies

    async def _fetch(self) -> None:
        project = self._workspace.edited_project()
        # A database that does not answer must not keep the list from being shown.
        companies = await self.read_companies()
        self._choices = CompanyChoices(companies, await in_thread(lambda _: stored_companies(project)))

    def _failed(self, problem: Problem) -> None:
        self._problem = problem
        self._refresh()

    def _is_ticked(self, choice: CompanyChoice) -> bool:
        return choice.key in self._ticked

    def _tick(self, choice: CompanyChoice, ticked: bool) -> None:
        listed = self._workspace.draft.companies
        try:
            if ticked:
                listed = self._choices.with_tick(listed, list(self._listed_names), choice)
            else:
                listed = self._choices.without_tick(listed, choice)
        except InputError as error:
            self._failed(error.problem)
        else:
            self._problem = None
            self._workspace.edit(companies=listed)

    def _unticked(self) -> list[CompanyChoice]:
        return [choice for choice in self.grid.rows.rows if not (choice.is_problem or self._is_ticked(choice))]

    def _tick_all(self) -> None:
        """Once all are ticked, the same button unticks them."""
        if not (unticked := self._unticked()):
            self._workspace.edit(companies=())
        for choice in unticked:
            self._tick(choice, True)

    def _refresh(self) -> None:
        draft = self._workspace.draft
        if draft.address != self._fetched_from:
            self._choices = CompanyChoices()
        self._listed_names |= dict.fromkeys(draft.companies)
        self._ticked = self._choices.ticked(draft.companies)
        choices = self._choices.choices(draft.companies, self._listed_names)
        self.grid.rows.update_rows(choices, lambda choice: choice.key)
        self._all.setVisible(len(choices) > 1)
        self._all.setText("Tick all" if self._unticked() else "Untick all")
        self._all.setAccessibleName(self._all.text())
        self.grid.setFixedHeight(min(len(choices), _MOST_LINES) * self.grid.verticalHeader().defaultSectionSize())
        self.grid.setVisible(bool(choices))
        ticked = f"{sum(map(self._is_ticked, choices))} of {len(choices)} ticked" if choices else ""
        self._count.setText("Fetching…" if self._worker.busy else ticked)
        if self._problem:
            self.note.say_or_hide(f"{self._problem.what} {window_text(self._problem.step)}", "bad")
        else:
            self.note.say_or_hide("" if choices else "Fill in the sign-in, then fetch the companies to tick.", "muted")
