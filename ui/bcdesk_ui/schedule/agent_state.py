"""What the agent says of itself: how it stands, its problems, its schedules and its tasks."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtWidgets import QSizePolicy, QWidget

from bcdesk.agent.overview import AgentOverview
from bcdesk.journal.agent import ScheduleState, TaskState
from bcdesk.journal.wording import STATUS_WORDS
from bcdesk.model.errors import Problem
from bcdesk_ui.run.units import look_of
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.grid import Grid, framed
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.rows import Cell, Column, RowsModel
from bcdesk_ui.widgets.text import moment

T = TypeVar("T")

_MOST_PROBLEMS = 5
_HEADLINES: dict[str, tuple[str, Tone]] = {
    "never": ("No agent has run yet", "muted"),
    "running": ("The agent is running", "good"),
    "stopping": ("The agent is stopping", "accent"),
    "stopped": ("The agent is stopped", "muted"),
    "died": ("The agent has died", "bad"),
}
_DIED = Problem(
    "agent.died", "Nothing does its work.", "See logs/Agent.log. Start it, or choose Stop to do without it."
)
_ABOUT = "An agent runs schedules, down to seconds, and takes tasks from BC."


def headline(found: AgentOverview) -> tuple[str, Tone]:
    if found.state.status == "running" and not found.is_healthy:
        return "The agent needs attention", "warning"
    return _HEADLINES[found.state.status]


def _time(at: float) -> Cell:
    return Cell(moment(at, seconds=True)[5:], tip=moment(at, seconds=True))


def _result(schedule: ScheduleState) -> Cell:
    status = schedule.last_status
    return Cell(STATUS_WORDS[status], *look_of(status), str(schedule.problem or "")) if status else Cell()


_SCHEDULES: list[Column[ScheduleState]] = [
    Column("Schedule", lambda each: Cell(each.name), 11, 1),
    Column("Next run", lambda each: Cell("Running", "accent") if each.running else _time(each.next_at), 13),
    Column("Last run", lambda each: _time(each.last_at), 13),
    Column("Result", _result, 13, 1),
]
_TASKS: list[Column[TaskState]] = [
    Column("Task from BC", lambda each: Cell(each.action.capitalize()), 11),
    Column("Table", lambda each: Cell(each.table), 10, 1),
    Column("Progress", lambda each: Cell(each.message, tip=each.message), 24, 6),
]


class AgentDetails(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._banners = [Banner() for _ in range(_MOST_PROBLEMS)]
        self._schedules = Grid("The agent's schedules", RowsModel(self, _SCHEDULES))
        self._tasks = Grid("Tasks from BC", RowsModel(self, _TASKS))
        empty = EmptyState()
        empty.say("robot-outline", "Its schedules and tasks will show here", _ABOUT)
        self._cards = framed(self._schedules), framed(self._tasks), framed(empty)
        self.setLayout(column(*self._banners, *((card, 1) for card in self._cards)))
        for card in self._cards[:2]:
            card.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
            card.setMinimumHeight(96)
            card.hide()

    def describe(self, found: AgentOverview) -> None:
        state = found.state
        problems = found.problems + [_DIED] * (state.status == "died")
        for place, banner in enumerate(self._banners):
            banner.report(problems[place] if place < len(problems) else None)
        _update(self._schedules, state.schedules if state.is_alive else (), lambda each: each.id)
        _update(self._tasks, state.tasks, lambda each: each.run)
        has_schedules = bool(self._schedules.rows.rows)
        has_tasks = state.is_alive and bool(state.takes_tasks or state.tasks)
        for card, shown in zip(self._cards, (has_schedules, has_tasks, not (has_schedules or has_tasks)), strict=True):
            card.setVisible(shown)


def _update(grid: Grid[T], rows: Sequence[T], identity: Callable[[T], str]) -> None:
    """The selected row stays selected while others come and go."""
    chosen, identities = identity(grid.current) if grid.current else None, list(map(identity, rows))
    grid.rows.update_rows(rows, identity)
    if chosen and not grid.current and chosen in identities:
        grid.selectRow(identities.index(chosen))
