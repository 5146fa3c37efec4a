"""The button that each matter gets. It is chosen by the matter's code and typed remedies, never by its words."""

from dataclasses import dataclass

from bcdesk.health.briefing import Matter
from bcdesk.model.remedies import Remedy
from bcdesk.runs.request import Command, RunRequest
from bcdesk_ui.places import PLACES, OpenPlace, open_place

_REPAIR = "Every value is compared with Business Central, and the rows that differ are written anew."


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
        return [open_place("Run")]
    opened: list[Fix] = [open_place(PLACES[remedy]) for remedy in matter.remedies if remedy in PLACES]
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
        return places or [open_place(_PLACES_BY_CHECK[matter.check])]
    return places or ([OpenPlace("See the log", "History")] if matter.check == "run" else [])


def does_the_step(matter: Matter) -> bool:
    """Whether the button does all that the next step says, so that the words can be left out."""
    return matter.code in ("status.leftovers", "status.repaired") or matter.step in (Remedy.SYNC, Remedy.REPAIR)


def _run(label: str, command: Command, matter: Matter) -> StartRun:
    return StartRun(label, RunRequest(command, matter.outputs))


def _repair(label: str, matter: Matter) -> StartRun:
    tables = ", ".join(matter.outputs) or "all"
    return StartRun(label, RunRequest("verify", matter.outputs, repair=True), f"{_REPAIR}\nTables: {tables}")
