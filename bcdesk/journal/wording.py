"""A run in words, the same in the terminal and in the window."""

from collections.abc import Callable

from bcdesk.model import events
from bcdesk.model.reconciliation import CHECK_WORDS
from bcdesk.model.remedies import Wording, stored_wording
from bcdesk.model.verdict import Verdict

STATUS_WORDS = {
    "queued": "Waiting",
    "running": "Running",
    "done": "Done",
    "different": "Differences found",
    "partial": "Partly done",
    "failed": "Failed",
    "held": "Held back",
    "busy": "Busy in another run",
    "cancelled": "Cancelled",
    "interrupted": "Interrupted",
}
_CHECKS = {words.title for words in CHECK_WORDS.values()}
"""A reconcile's journal has these in place of tables."""


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes:02} min"
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def age(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3600)):
        if seconds >= 2 * size:
            return f"{counted(int(seconds // size), unit)} ago"
    return f"{int(seconds // 60)} min ago" if seconds >= 60 else "just now"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def with_full_stop(text: str) -> str:
    """A company's name may end in a full stop of its own."""
    return text.removesuffix(".") + "."


def log_line(event: events.Event, say: Callable[[Wording], str] = str) -> tuple[events.Level, str] | None:
    """The line that an event adds to a log, if any."""
    match event:
        case events.RunStarted():
            return "info", f"{event.command.capitalize()} started on {event.host}."
        case events.Planned():
            return "info", f"From {event.source} to {event.destination}."
        case events.Message():
            return event.level, say(stored_wording(event.text, event.remedy))
        case events.TableFinished(status="done" | "different"):
            unit = "figure" if event.table_company.output in _CHECKS else "row"
            line = f"{event.table_company}: {counted(event.rows, unit)} ({event.summary or event.row_counts})."
            return "info" if event.status == "done" else "warning", line
        case events.TableFinished(problem=problem) if problem:
            return "warning" if event.status == "busy" else "error", f"{event.table_company}: {say(problem.wording)}"
        case events.RunFinished(problem=problem) if problem:
            return "error", say(problem.wording)
        case events.RunFinished():
            return "info", f"{STATUS_WORDS[event.status]}."
    return None


def difference_lines(verdict: Verdict, most: int = 20) -> list[str]:
    lines = []
    for row in verdict.in_key_order[:most]:
        pairs = ((cell.label, *cell.texts()) for cell in row.cells[:5])
        cells = "; ".join(f"{name} is {bc!r} in BC and {sql!r} in SQL" for name, bc, sql in pairs)
        particulars = [text for text in row.particulars.texts() if text and text not in row.key]
        line = "  ".join([f"  {row.kind}: {row.label}", *particulars])
        lines.append(f"{line} ({cells})" if cells else line)
    more = verdict.missing + verdict.extra + verdict.different - len(lines)
    return [*lines, f"  and {more:,} more: see --report or --json"] if more and lines else lines
