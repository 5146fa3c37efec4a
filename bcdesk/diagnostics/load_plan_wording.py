"""A load's plan in words, the same in the terminal and in the window."""

from bcdesk.destinations.room import Room
from bcdesk.diagnostics.load_plan import LoadPlan, TableEstimate
from bcdesk.journal.wording import counted
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableCompany
from bcdesk.model.names import join_first
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.planning.version_keys import NO_VERSION_KEY

HEADINGS = ("Table", "Company", "Rows", "Time", "Disk")

_LITTLE_ROOM = 0.8
"""The estimate of disk may be a fifth too low, so a load that needs this share of the room may not fit."""
_LIMITS = {
    "express": (
        "under SQL Server Express's cap",
        "Use another edition of SQL Server, or divide the tables or companies among projects with a database each.",
    ),
    "data_files": ("in the database's data files", "Have the administrator raise the largest size of the data files."),
    "log_files": ("in the transaction log", "Have the administrator raise the largest size of the log."),
    "disk": ("on the database's disk", "Free some disk, or put the database on a larger one."),
}


def size_text(size: float) -> str:
    for unit, bytes_in_unit in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20)):
        if size >= bytes_in_unit:
            return f"{size / bytes_in_unit:,.{1 if size < 100 * bytes_in_unit else 0}f} {unit}"
    return f"{max(0, size) / 2**10:,.0f} KiB"


def time_text(seconds: float) -> str:
    """An estimate has only one unit, so that it does not look more exact than it is."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 90 * 60 else f"{seconds / 3600:,.1f} h"


def cells(table: TableEstimate) -> tuple[str, ...]:
    if table.rows is None or table.seconds is None or table.bytes is None:
        return table.output, table.company, "failed" if table.problem else "not counted", "–", "–"
    rows = f"up to {table.rows:,}" if table.before_filter else f"{table.rows:,}"
    return table.output, table.company, rows, time_text(table.seconds), size_text(table.bytes)


def summary(plan: LoadPlan) -> dict[str, str]:
    """The totals, by their headings."""
    outputs = {table.output for table in plan.tables if table.rows is not None}
    expected, longest = time_text(plan.seconds), time_text(plan.longest_seconds)
    slower = f", or {longest} if BC is no faster with several requests at once" if longest != expected else ""
    disk = f"about {size_text(plan.bytes)} more in {plan.destination}, with indexes."
    if not plan.bytes:
        disk = f"no more in {plan.destination} once it has ended."
    if plan.peak_bytes > plan.bytes:
        disk += f" With staging it needs {size_text(plan.peak_bytes)} while it runs."
    if plan.log_bytes:
        disk += f" The database's log takes about {size_text(plan.log_bytes)} besides."
    rooms = [f"{_free_text(room)}." for room in plan.room]
    if not any(room.kind == "disk" for room in plan.room):
        rooms.append("The server does not say how much of its disk is free, so ask its administrator.")
    return {
        "Rows": f"{plan.rows:,} in {counted(len(outputs), 'table')}.",
        "Time": f"about {expected}{slower}.",
        "Disk": disk,
        "Room": " ".join(rooms),
    }


def _free_text(room: Room) -> str:
    of_limit = f" of {size_text(room.limit)}" if room.limit else ""
    return f"{size_text(room.free)}{of_limit} is free {_LIMITS[room.kind][0]}"


def roughness(plan: LoadPlan) -> str:
    text = (
        f"The rows are counted, but time and disk are estimated from a sample of {counted(plan.sampled_rows, 'row')}. "
        "The time may be off by a factor of two, or more if BC is busy, and the disk by a fifth."
    )
    if plan.database == "SQL Server":
        text += " Neither estimate has been compared with a load into a real SQL Server."
    return text


def concerns(plan: LoadPlan) -> list[Problem]:
    """What to know before the load starts, the most serious first."""
    found = []
    for room in plan.room:
        if (needed := plan.needed_in(room)) > max(0, _LITTLE_ROOM * room.free):
            code, verb = ("plan.no_room", "will not") if room in plan.exceeded else ("plan.little_room", "may not")
            what = f"The load {verb} fit: it needs about {size_text(needed)}, and {_free_text(room)}."
            found.append(Problem.of(code, what, sentences(_LIMITS[room.kind][1], Remedy.LOAD_LESS)))
    for table in plan.tables:
        if problem := table.problem:
            what = f"{TableCompany(table.output, table.company)}: {problem.what}"
            found.append(Problem.of(problem.code, what, problem.step))
    if uncounted := dict.fromkeys(table.output for table in plan.tables if table.rows is None and not table.problem):
        what = f"BC cannot count the rows of {join_first(list(uncounted), ', ')}, so the totals leave them out."
        found.append(Problem("plan.not_counted", what))
    if unfiltered := dict.fromkeys(table.output for table in plan.tables if table.before_filter):
        what = (
            f"The figures for {join_first(list(unfiltered), ', ')} are without the filter, so the load may be smaller."
        )
        found.append(Problem("plan.before_filter", f"{what} A count within it would take BC too long."))
    if plan.time_limit_seconds and plan.longest_seconds > plan.time_limit_seconds:
        what = f"The load may take longer than its schedule's time limit of {time_text(plan.time_limit_seconds)}."
        found.append(Problem.of("plan.time_limit", what, Remedy.FINISH_IN_ONE_RUN))
    if plan.version_keys:
        found.append(Problem.of(NO_VERSION_KEY, " ".join(map(str, plan.version_keys)), Remedy.INSTALL_VERSION_KEYS))
    return found
