"""A line for each table and company."""

from collections.abc import Callable, Iterable, Sequence

from bcdesk.journal import TableState
from bcdesk.journal.wording import STATUS_WORDS, duration
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.rows import Cell, Column

_LOOKS: dict[str, tuple[Tone, str]] = {
    "queued": ("muted", "clock-outline"),
    "running": ("accent", "arrow-down-circle"),
    "done": ("good", "check-circle"),
    "failed": ("bad", "close-circle"),
    "held": ("warning", "hand-back-right"),
    "different": ("warning", "not-equal-variant"),
    "cancelled": ("muted", "stop-circle-outline"),
}


def look_of(status: str) -> tuple[Tone, str]:
    """The tone and the icon of a run's or a table's status."""
    return _LOOKS.get(status, ("warning", "alert"))


def in_short(status: str) -> str:
    return {"different": "Differs", "busy": "Busy"}.get(status, STATUS_WORDS[status])


def by_urgency(units: Iterable[TableState]) -> list[TableState]:
    """A small screen shows six lines of hundreds, so those that move or need attention come first."""
    return sorted(units, key=lambda unit: (unit.status != "running", not unit.problem, unit.status == "done"))


def unit_columns(waiting_for: Callable[[], str]) -> Sequence[Column[TableState]]:
    def status(unit: TableState) -> Cell:
        if unit.status == "running" and (reason := waiting_for()):
            return Cell(f"Waiting: {reason}", "warning", "timer-sand")
        if unit.status == "done" and unit.verdict and unit.verdict.unfinished:
            return Cell("Goes on next time", "muted", "clock-outline", tip=unit.summary)
        text = unit.phase.capitalize() or in_short(unit.status)
        return Cell(text, *look_of(unit.status), tip=str(unit.row_counts) if unit.status == "done" else "")

    return (
        Column("Table", lambda unit: Cell(unit.table_company.output), 12, 3),
        Column("Company", lambda unit: Cell(unit.table_company.company or "All companies", "muted"), 17, 4),
        Column("Status", status, 15, 1),
        Column("Progress", _progress, 10, 4),
        Column("Rows", _rows, 15, 1, numeric=True),
        Column("Rows/s", lambda unit: Cell(f"{unit.rate:,.0f}" if unit.rate else ""), 7, 0, numeric=True),
        Column("Time", _time, 10, 1, numeric=True),
    )


def _progress(unit: TableState) -> Cell:
    if unit.is_over and unit.verdict and unit.verdict.unfinished:
        share = min(0.99, unit.verdict.bc_rows / max(1, unit.rows))
        return Cell(f"{int(100 * share)}%", "muted", bar=share)
    if unit.status in ("done", "different"):
        return Cell("100%", look_of(unit.status)[0], bar=1)
    if not unit.total:
        return Cell(bar=0)
    return Cell(f"{100 * unit.rows // unit.total}%", look_of(unit.status)[0], bar=unit.rows / unit.total)


def _rows(unit: TableState) -> Cell:
    if unit.total is None:
        return Cell()
    return Cell(f"{unit.rows:,}" if unit.rows == unit.total else f"{unit.rows:,} of {unit.total:,}")


def _time(unit: TableState) -> Cell:
    if unit.seconds_left is not None:
        return Cell(f"{duration(unit.seconds_left)} left")
    if unit.started and unit.ended:
        return Cell(duration(took) if (took := unit.ended - unit.started) >= 1 else "< 1 s", "muted")
    return Cell()
