"""The button that each matter gets. It is chosen by the matter's code and typed remedies, never by its words."""

from dataclasses import dataclass
from itertools import chain

from bcdesk.health.briefing import Matter
from bcdesk.model.errors import Problem
from bcdesk.model.remedies import Remedy, StoredRemedy, parts_of
from bcdesk.runs.request import Command, RunRequest
from bcdesk_ui.home.places import PLACES

_REPAIR = "Every value is compared with Business Central, and the rows that differ are written anew."


@dataclass(frozen=True)
class OpenPlace:
    label: str
    place: str


@dataclass(frozen=True)
class StartRun:
    label: str
    request: RunRequest
    preview: str = ""
    """A run with a preview is confirmed first."""


@dataclass(frozen=True)
class ReviewLeftovers:
    label: str = "Review leftovers…"


@dataclass(frozen=True)
class ReviewHeld:
    """Shows the run that held the tables back, or else syncs them, so that the choice is made on present facts."""

    request: RunRequest
    label: str = "Review…"


Fix = OpenPlace | StartRun | ReviewLeftovers | ReviewHeld

_LABELS = {
    "Data": "Open Data",
    "Files": "Open Files",
    "Reports": "See the entries",
    "Run": "Show the run",
    "Schedule/After a run": "Open After a run",
    "Schedule/Agent": "Check the agent",
    "Schedule/Alerts": "Check the alerts",
    "Schedule/Schedules": "Open the schedules",
    "Schedule/Task Scheduler": "Check the tasks",
    "Settings/Connection": "Check the connection",
}
_PLACES_BY_CODE = {
    "Data": ("table.", "field.", "filter.", "mapping.", "endpoint."),
    "Settings/Connection": (
        *("sign_in.", "company.", "bc.unreachable", "bc.certificate", "bc.proxy", "bc.environment", "bc.forbidden"),
        *("sql.login", "sql.unreachable", "sql.certificate", "sql.no_database", "sql.no_driver", "sql.permission"),
    ),
}
_PLACES_BY_CHECK = {
    "agent": "Schedule/Agent",
    "database": "Settings/Connection",
    "delivery": "Schedule/Alerts",
    "export": "Files",
    "source": "Settings/Connection",
}


def fixes_of(matter: Matter) -> list[Fix]:
    """The first is the one to try first."""
    if matter.is_under_way:
        return [_open("Run")]
    opened: list[Fix] = [_open(PLACES[remedy]) for remedy in matter.remedies if remedy in PLACES]
    places = opened[:1]
    match matter.code:
        case "status.different":
            return [OpenPlace("See the differences", "Verify"), _repair("Repair…", matter)]
        case "status.unverified" | "status.verify_failed" | "reconcile.copy":
            return [_repair("Verify and repair…", matter)]
        case "status.repaired":
            return [OpenPlace("See the rows", "Verify")]
        case "status.held":
            return [ReviewHeld(RunRequest("sync", matter.outputs))]
        case "status.leftovers":
            return [ReviewLeftovers()]
        case "status.failed":
            return [*places, _run("Try again", "sync", matter)]
        case "status.unloaded":
            return [_run("Load now", "sync", matter)]
        case "status.behind" | "status.waiting" | "status.changed" | "status.filling" | "status.after_owed":
            return [_run("Sync them" if len(matter.outputs) > 1 else "Sync it", "sync", matter), *places]
        case "reconcile.unchecked":
            return [*places, _run("Reconcile again", "reconcile", matter)]
        case "secret.expiring":
            return [OpenPlace("Enter the new one", "Settings/Connection")]
        case "company.new":
            return [
                OpenPlace("Choose companies", "Settings/Connection"),
                OpenPlace("Ignore it", "Settings/Status limits"),
            ]
    if Remedy.SYNC in matter.remedies:
        return [_run("Sync it", "sync", matter)]
    if matter.check in _PLACES_BY_CHECK:
        return places or [_open(_PLACES_BY_CHECK[matter.check])]
    return places or ([OpenPlace("See the log", "History")] if matter.check == "run" else [])


def place_of(problem: Problem) -> OpenPlace | None:
    """Where a run's failure is put right, if the window has a place for that."""
    remedies = (Remedy[part.name] for part in parts_of(problem.step) if isinstance(part, StoredRemedy))
    by_remedy = (PLACES[remedy] for remedy in remedies if remedy in PLACES)
    by_code = (place for place, codes in _PLACES_BY_CODE.items() if problem.code.startswith(codes))
    return next(map(_open, chain(by_remedy, by_code)), None)


def does_the_step(matter: Matter) -> bool:
    """Whether the button does all that the next step says, so that the words can be left out."""
    return matter.code == "status.leftovers" or matter.step in (Remedy.SYNC, Remedy.REPAIR)


def _open(place: str) -> OpenPlace:
    return OpenPlace(_LABELS[place], place)


def _run(label: str, command: Command, matter: Matter) -> StartRun:
    return StartRun(label, RunRequest(command, matter.outputs))


def _repair(label: str, matter: Matter) -> StartRun:
    tables = ", ".join(matter.outputs) or "all"
    return StartRun(label, RunRequest("verify", matter.outputs, repair=True), f"{_REPAIR}\nTables: {tables}")
