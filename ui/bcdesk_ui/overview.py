"""The Overview page: every table in every company, worst first."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from PySide6.QtWidgets import QWidget

from bcdesk.agent.overview import AgentOverview
from bcdesk.health.concerns import STATES, Health, TableHealth
from bcdesk.journal.agent import AgentFiles
from bcdesk.journal.wording import age, counted
from bcdesk.project import Project
from bcdesk.runs.request import Command, RunRequest
from bcdesk_ui.background import BackgroundWorker, call_every, in_thread
from bcdesk_ui.page import BasePage
from bcdesk_ui.remedies import window_text
from bcdesk_ui.schedule.agent import agent_headline
from bcdesk_ui.tables.leftovers import review_leftovers
from bcdesk_ui.widgets.controls import Button, ButtonGroup, Glyph
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import Card, column, panel, row
from bcdesk_ui.widgets.notices import STATE_STYLES, TONE_ICONS, Banner, ConcernList, EmptyState
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph, local_time
from bcdesk_ui.workspace import Workspace

_OLDEST = datetime.min.replace(tzinfo=UTC)
LOOK_MILLISECONDS = 30_000
_COUNT_WORDS = {"different": "with differences", "changed": "with changed settings"}
_TABLE_COMMANDS: tuple[Command, ...] = ("sync", "verify")
_MEASURES = {"as_of": "Current as of", "values_verified": "Values verified", "rows": "Rows"}


@dataclass(frozen=True)
class OverviewRow:
    name: str
    parts: tuple[TableHealth | None, ...]
    """One for each company. None where the table is not copied for it."""

    @property
    def worst(self) -> TableHealth:
        return min(filter(None, self.parts), key=lambda part: (STATES.index(part.state), part.as_of or _OLDEST))


def _overview_rows(health: Health) -> list[OverviewRow]:
    """Worst first. A table that all companies share stands in every column."""
    by_output: dict[str, dict[str, TableHealth]] = {}
    for table in health.tables:
        by_output.setdefault(table.output, {})[table.company] = table
    lines = [
        OverviewRow(output, tuple(parts.get("") or parts.get(company) for company in health.companies))
        for output, parts in by_output.items()
    ]
    return sorted(lines, key=lambda line: STATES.index(line.worst.state))


class AgentStatus(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._files = AgentFiles(Project.logs_of(workspace.folder))
        self._lane = BackgroundWorker(self, lambda _: self.hide())
        self._glyph, self._words = Glyph("information"), Label()
        self.setLayout(row(self._glyph, self._words, Button("See the agent", workspace.agent_wanted.emit, "quiet")))
        self.hide()

    def refresh(self) -> None:
        self._lane.start(self._read())

    async def _read(self) -> None:
        state = await in_thread(lambda _: self._files.read())
        words, tone = agent_headline(AgentOverview(state, ""))
        self._glyph.change(TONE_ICONS[tone], tone)
        self._words.say(words, "muted" if tone == "good" else tone)
        self.setVisible(state.is_alive or state.status == "died")


def _age_text(at: datetime | None) -> str:
    return age((datetime.now(UTC) - at).total_seconds()) if at else "not known"


class OverviewPage(BasePage):
    title = "Overview"
    glyph = "view-dashboard-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._companies: dict[str, str] = {}
        self._concerns = ConcernList(review_leftovers=self._review_leftovers)
        self.grid: Grid[OverviewRow] = Grid("Overview", [])
        self.grid.setSelectionBehavior(Grid.SelectionBehavior.SelectItems)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.current_changed.connect(self._describe)
        self._measure = ButtonGroup(_MEASURES, "tab")
        self._measure.chosen.connect(lambda _: self.grid.rows.repaint())
        self._name, self.error = ElidedLabel(kind="strong"), Paragraph(tone="bad")
        self._coverage = ElidedLabel(kind="small", tone="muted")
        self.facts = {text: ElidedLabel() for text in ("Status", *_MEASURES.values())}
        facts = [(column(Label(text, "small", "muted"), line, gap=0), 1) for text, line in self.facts.items()]
        sync, verify = (
            Button(f"{each.capitalize()} this", partial(self._run_one, each), "quiet") for each in _TABLE_COMMANDS
        )
        details = Card(row((self._name, 1), sync, verify), row(*facts), self._coverage, self.error)
        self.problem = Banner()
        self._reviewing = BackgroundWorker(self, self.problem.report)
        self._choose = Button("Choose tables", lambda: self.page_wanted.emit("Tables"))
        self._connect = Button("Open Connection", lambda: self.page_wanted.emit("Connection"))
        self.empty = EmptyState(self._choose, self._connect)
        self._nothing = Card(self.empty)
        self._agent = AgentStatus(workspace)
        self._content = panel(column(row((self._measure, 1), self._agent), (grid_card(self.grid), 1), details))
        self._sync = Button("Sync all", lambda: workspace.run_wanted.emit(RunRequest("sync"), ""), "primary", "sync")
        self.arrange(
            [Button("Refresh", self.entered, glyph="refresh"), self._sync],
            self.problem,
            (self._concerns, 1),
            (self._content, 2),
            (self._nothing, 2),
        )
        self._content.hide()
        call_every(self, LOOK_MILLISECONDS, self._look)
        self.refresh_on(workspace.changed)
        workspace.health.changed.connect(self._show)

    def opened(self) -> None:
        self._look()

    def entered(self) -> None:
        self._look()
        self._show()

    def _look(self) -> None:
        """Also from behind, for the count beside the title."""
        self.workspace.health.refresh()
        if self.workspace.draft.tables:
            self._agent.refresh()

    def _review_leftovers(self) -> None:
        self._reviewing.start(review_leftovers(self, self.workspace))

    def _show(self) -> None:
        watch, has_tables = self.workspace.health, bool(self.workspace.draft.tables)
        health = watch.found if has_tables else None
        lines = _overview_rows(health) if health else []
        self._sync.setEnabled(has_tables)
        self.problem.report(watch.problem)
        self._concerns.show_health(health)
        self.badge_changed.emit(str(len(health.concerns) or "") if health else "", "warning")
        self._content.setVisible(bool(lines))
        self._nothing.setVisible(not lines)
        if health and lines:
            self._show_tables(health, lines)
        else:
            self._show_nothing(has_tables, is_known=bool(health or watch.problem))

    def _show_nothing(self, has_tables: bool, is_known: bool) -> None:
        is_classic = self.workspace.draft.bundle.style == "classic"
        self._choose.setVisible(not has_tables)
        self._connect.setVisible(has_tables and not is_classic)
        self.empty.setVisible(is_known or not has_tables)
        if not has_tables:
            self.subtitle.say("How the copy stands.", "muted")
            self.empty.say(self.glyph, "No tables yet", "Each will show here, with how fresh its copy is.")
        elif not is_known:
            self.subtitle.say(f"Reading {self.workspace.database}…", "muted")
        else:
            self.subtitle.say("How the copy stands is not known.", "muted")
            why = "Classic scripts do not record it." if is_classic else "The message above says why."
            self.empty.say(self.glyph, "The tables cannot be shown", why)

    def _show_tables(self, health: Health, lines: list[OverviewRow]) -> None:
        chosen, place = self.grid.current, max(1, self.grid.currentIndex().column())
        names = list(health.companies.values())
        if list(health.companies.items()) == list(self._companies.items()):
            self.grid.rows.update_rows(lines, lambda line: line.name)
        else:
            width = 13 if len(names) > 3 else 24
            parts = [GridColumn(name, partial(self._cell, at), width, 1) for at, name in enumerate(names)]
            self.grid.rows.set_columns([GridColumn("Table", lambda line: GridCell(line.name), 20), *parts], lines)
        self._companies = health.companies
        if not self.isVisible():
            self.grid.selectionModel().clear()
        elif not self.grid.current:
            line = next((at for at, each in enumerate(lines) if chosen and each.name == chosen.name), 0)
            worst = lines[line].parts.index(lines[line].worst) + 1
            self.grid.setCurrentIndex(self.grid.rows.index(line, min(place, len(names)) if chosen else worst))
        states = Counter(each.state for each in health.tables)
        counts = (f"{states[s]:,} {_COUNT_WORDS.get(s, STATE_STYLES[s][0].lower())}" for s in STATES if states[s])
        verdict = "Healthy" if health.is_healthy else counted(len(health.concerns), "concern")
        self.subtitle.say(f"{verdict}. {', '.join(counts)} in {self.workspace.database}", "muted")
        self._describe()

    def _cell(self, place: int, line: OverviewRow) -> GridCell:
        part = line.parts[place]
        if part is None:
            return GridCell("Not copied", "muted")
        word, tone, glyph = STATE_STYLES[part.state]
        if self._measure.value == "rows":
            value = "" if part.rows is None else f"{part.rows:,}"
        else:
            value = _age_text(getattr(part, self._measure.value)) if part.as_of else ""
        # "Failed, 3 hours ago" would read as the time of the failure.
        if self._measure.value == "as_of" and part.state not in ("current", "behind"):
            value = ""
        text = value if part.state == "current" else ", ".join(filter(None, (word, value)))
        return GridCell(text, tone, glyph, f"{word}. {window_text(part.reason)}".strip())

    def _chosen(self) -> tuple[OverviewRow, TableHealth] | None:
        line, place = self.grid.current, self.grid.currentIndex().column()
        if not line:
            return None
        part = line.parts[place - 1] if place else line.worst
        return (line, part) if part else None

    def _describe(self) -> None:
        line, part = self._chosen() or (None, TableHealth("", "", "unloaded"))
        self._name.setText(
            f"{line.name} in {part.company or 'all companies'}" if line else "Not copied for this company"
        )
        word, tone, _ = STATE_STYLES[part.state]
        status, as_of, verified, rows = self.facts.values()
        status.say(word if line else "", tone)
        as_of.setText(local_time(part.as_of) or "–")
        verified.setText(local_time(part.values_verified) or "Not known")
        rows.setText("–" if part.rows is None else f"{part.rows:,}")
        reason = f"The last verify found: {part.last_error}." if part.state == "different" else part.reason
        self.error.say_or_hide(window_text(reason))
        limits = [f"Filter: {part.filter}."] if part.filter else []
        if part.fields_left_out:
            limits.append(f"{counted(len(part.fields_left_out), 'field')} left out: {', '.join(part.fields_left_out)}.")
        self._coverage.say_or_hide(" ".join(limits))

    def _run_one(self, command: Command) -> None:
        if chosen := self._chosen():
            line, part = chosen
            companies = (part.company,) if part.company in self.workspace.draft.companies else ()
            self.workspace.run_wanted.emit(RunRequest(command, (line.name,), companies), "")
