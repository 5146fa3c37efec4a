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
from bcdesk_ui.data.leftovers import review_leftovers
from bcdesk_ui.page import BasePage
from bcdesk_ui.remedies import window_text
from bcdesk_ui.schedule.agent import agent_headline
from bcdesk_ui.widgets.controls import Button, ButtonGroup, Glyph
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import Card, column, panel, row
from bcdesk_ui.widgets.notices import STATE_STYLES, TONE_ICONS, Banner, ConcernList, EmptyState
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph, local_time
from bcdesk_ui.workspace import Workspace

_OLDEST = datetime.min.replace(tzinfo=UTC)
_REFRESH_MILLISECONDS = 30_000
_COUNT_WORDS = {"different": "with differences", "changed": "with changed settings", "filling": "with columns to fill"}
_MEASURES = {"as_of": "Current as of", "values_verified": "Values verified", "rows": "Rows"}


@dataclass(frozen=True)
class OverviewRow:
    name: str
    by_company: tuple[TableHealth | None, ...]
    """The table's health in each company, or None where it is not copied for that company."""

    @property
    def worst(self) -> TableHealth:
        return min(filter(None, self.by_company), key=lambda table: (STATES.index(table.state), table.as_of or _OLDEST))


def _overview_rows(health: Health) -> list[OverviewRow]:
    """Returns the worst table first. A table that all companies share appears in every column."""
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
        self._worker = BackgroundWorker(self, lambda _: self.hide())
        self._glyph, self._words = Glyph("information"), Label()
        self.setLayout(row(self._glyph, self._words, Button("See the agent", workspace.agent_wanted.emit, "quiet")))
        self.hide()

    def refresh(self) -> None:
        self._worker.start(self._read())

    async def _read(self) -> None:
        state = await in_thread(lambda _: self._files.read())
        words, tone = agent_headline(AgentOverview(state, ""))
        self._glyph.change(TONE_ICONS[tone], tone)
        self._words.say(words, "muted" if tone == "good" else tone)
        self.setVisible(state.is_alive or state.status == "died")


def _age_text(at: datetime | None) -> str:
    return age((datetime.now(UTC) - at).total_seconds()) if at else "not known"


def _verdict(health: Health) -> str:
    return "Healthy" if health.is_healthy else counted(len(health.concerns), "concern")


class OverviewPage(BasePage):
    title = "Home"
    glyph = "view-dashboard-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._companies: dict[str, str] = {}
        self._concerns = ConcernList(review_leftovers=lambda: self._reviewer.start(review_leftovers(self, workspace)))
        self.grid: Grid[OverviewRow] = Grid("Overview", [])
        self.grid.setSelectionBehavior(Grid.SelectionBehavior.SelectItems)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.current_changed.connect(self._show_details)
        self._measure = ButtonGroup(_MEASURES, "tab")
        self._measure.chosen.connect(lambda _: self.grid.rows.repaint())
        self._name, self.error = ElidedLabel(kind="strong"), Paragraph(tone="bad")
        self._coverage = ElidedLabel(kind="small", tone="muted")
        self.facts = {text: ElidedLabel() for text in ("Status", *_MEASURES.values())}
        facts = [(column(Label(text, "small", "muted"), line, gap=0), 1) for text, line in self.facts.items()]
        sync = Button("Sync this", partial(self._run_selected, "sync"), "quiet")
        verify = Button("Verify this", partial(self._run_selected, "verify"), "quiet")
        details = Card(row((self._name, 1), sync, verify), row(*facts), self._coverage, self.error)
        self.problem = Banner()
        self._reviewer = BackgroundWorker(self, self.problem.report)
        self._choose = Button("Choose tables", lambda: self.page_wanted.emit("Data"))
        self._connect = Button("Open Connection", lambda: self.page_wanted.emit("Settings/Connection"))
        self.empty = EmptyState(self._choose, self._connect)
        self._empty_card = Card(self.empty)
        self._agent = AgentStatus(workspace)
        self._content = panel(column(row((self._measure, 1), self._agent), (grid_card(self.grid), 1), details))
        self._sync = Button("Sync all", lambda: workspace.run_wanted.emit(RunRequest("sync"), ""), "primary", "sync")
        self.arrange(
            [Button("Refresh", self.on_enter, glyph="refresh"), self._sync],
            self.problem,
            (self._concerns, 1),
            (self._content, 2),
            (self._empty_card, 2),
        )
        self._content.hide()
        call_every(self, _REFRESH_MILLISECONDS, self._refresh)
        self.refresh_on(workspace.changed)
        workspace.health.changed.connect(self._show)

    def on_open(self) -> None:
        self._refresh()

    def on_enter(self) -> None:
        self._refresh()
        self._show()

    def _refresh(self) -> None:
        """This also runs while the page is hidden, because the navigation shows the number of concerns."""
        self.workspace.health.refresh()
        if self.workspace.draft.tables or self.workspace.draft.exports:
            self._agent.refresh()

    def _show(self) -> None:
        monitor, has_tables = self.workspace.health, bool(self.workspace.draft.tables)
        health = monitor.result if has_tables or self.workspace.draft.exports else None
        lines = _overview_rows(health) if health else []
        self._sync.setEnabled(has_tables)
        self.problem.report(monitor.problem)
        self._concerns.show_health(health)
        self.badge_changed.emit(str(len(health.concerns) or "") if health else "", "warning")
        self._content.setVisible(bool(lines))
        self._empty_card.setVisible(not lines)
        if health and lines:
            self._show_tables(health, lines)
        else:
            self._show_empty(has_tables, is_known=bool(health or monitor.problem))

    def _show_empty(self, has_tables: bool, is_known: bool) -> None:
        is_classic = self.workspace.draft.bundle.style == "classic"
        self._choose.setVisible(not has_tables)
        self._connect.setVisible(has_tables and not is_classic)
        self.empty.setVisible(is_known or not has_tables)
        if not has_tables and (exports := self.workspace.draft.exports):
            health = self.workspace.health.result
            self.subtitle.say(f"{_verdict(health)}." if health else "", "muted")
            self.empty.say(
                "file-export-outline",
                f"{counted(len(exports), 'export')}, and no tables",
                "The Exports page shows each one's last result.",
            )
        elif not has_tables:
            self.subtitle.say("How the copy stands.", "muted")
            self.empty.say(self.glyph, "No tables yet", "Each will show here, with how fresh its copy is.")
        elif not is_known:
            self.subtitle.say(f"Reading {self.workspace.database}…", "muted")
        else:
            self.subtitle.say("How the copy stands is not known.", "muted")
            why = "Classic scripts do not record it." if is_classic else "The message above says why."
            self.empty.say(self.glyph, "The tables cannot be shown", why)

    def _show_tables(self, health: Health, lines: list[OverviewRow]) -> None:
        chosen, index = self.grid.current, max(1, self.grid.currentIndex().column())
        names = list(health.companies.values())
        if list(health.companies.items()) == list(self._companies.items()):
            self.grid.rows.update_rows(lines, lambda line: line.name)
        else:
            width = 13 if len(names) > 3 else 24
            parts = [GridColumn(name, partial(self._cell, number), width, 1) for number, name in enumerate(names)]
            self.grid.rows.set_columns([GridColumn("Table", lambda line: GridCell(line.name), 20), *parts], lines)
        self._companies = health.companies
        if not self.isVisible():
            self.grid.selectionModel().clear()
        elif not self.grid.current:
            position = next((number for number, line in enumerate(lines) if chosen and line.name == chosen.name), 0)
            worst = lines[position].by_company.index(lines[position].worst) + 1
            self.grid.setCurrentIndex(self.grid.rows.index(position, min(index, len(names)) if chosen else worst))
        states = Counter(table.state for table in health.tables)
        counts = (f"{states[s]:,} {_COUNT_WORDS.get(s, STATE_STYLES[s][0].lower())}" for s in STATES if states[s])
        self.subtitle.say(f"{_verdict(health)}. {', '.join(counts)} in {self.workspace.database}", "muted")
        self._show_details()

    def _cell(self, index: int, line: OverviewRow) -> GridCell:
        table = line.by_company[index]
        if table is None:
            return GridCell("Not copied", "muted")
        word, tone, glyph = STATE_STYLES[table.state]
        if self._measure.value == "rows":
            value = "" if table.rows is None else f"{table.rows:,}"
        else:
            value = _age_text(getattr(table, self._measure.value)) if table.as_of else ""
        # "Failed, 3 hours ago" would read as the time of the failure.
        if self._measure.value == "as_of" and table.state not in ("current", "behind"):
            value = ""
        text = value if table.state == "current" else ", ".join(filter(None, (word, value)))
        return GridCell(text, tone, glyph, f"{word}. {window_text(table.reason)}".strip())

    def _selected(self) -> tuple[OverviewRow, TableHealth] | None:
        line, index = self.grid.current, self.grid.currentIndex().column()
        if not line:
            return None
        table = line.by_company[index - 1] if index else line.worst
        return (line, table) if table else None

    def _show_details(self) -> None:
        line, table = self._selected() or (None, TableHealth("", "", "unloaded"))
        self._name.setText(
            f"{line.name} in {table.company or 'all companies'}" if line else "Not copied for this company"
        )
        word, tone, _ = STATE_STYLES[table.state]
        status, as_of, verified, rows = self.facts.values()
        status.say(word if line else "", tone)
        as_of.setText(local_time(table.as_of) or "–")
        verified.setText(local_time(table.values_verified) or "Not known")
        rows.setText("–" if table.rows is None else f"{table.rows:,}")
        reason = f"The last verify found: {table.last_error}." if table.state == "different" else table.reason
        self.error.say_or_hide(window_text(reason), tone)
        limits = [f"Filter: {table.filter}."] if table.filter else []
        if table.filling and table.state != "filling":
            limits.append(f"Still being filled: {', '.join(table.filling)}.")
        if left_out := table.fields_left_out:
            limits.append(f"{counted(len(left_out), 'field')} left out: {', '.join(left_out)}.")
        self._coverage.say_or_hide(" ".join(limits))

    def _run_selected(self, command: Command) -> None:
        if chosen := self._selected():
            line, table = chosen
            companies = (table.company,) if table.company in self.workspace.draft.companies else ()
            self.workspace.run_wanted.emit(RunRequest(command, (line.name,), companies), "")
