"""Where the manual is, and which of its pages explains each place in the window."""

from importlib.resources import files
from pathlib import Path

START = "guide/window.md"
TOPICS = {
    "Start": "guide/first-visit.md",
    "Customers": "guide/monitoring.md#see-all-customers-on-one-screen",
    "Set-up": "guide/first-visit.md",
    "Home": "guide/window.md#home",
    "Run": "guide/syncing.md",
    "History": "guide/window.md#history",
    "Data": "guide/tables.md",
    "Verify": "guide/verifying.md",
    "Verify/Find a document": "guide/verifying.md#find-a-document",
    "Verify/Upgrade preview": "guide/verifying.md#before-an-upgrade",
    "Reports": "guide/reports.md",
    "Files": "guide/exports.md",
    "Schedule": "guide/scheduling.md",
    "Schedule/Alerts": "guide/monitoring.md#set-up-alerts",
    "Schedule/Task Scheduler": "guide/scheduling.md#choose-the-account",
    "Schedule/Agent": "guide/service-mode.md",
    "Schedule/After a run": "guide/scheduling.md#start-something-after-a-run",
    "Schedule/Handover": "guide/scheduling.md#hand-it-over",
    "Settings": "guide/sign-in.md",
    "Settings/Status limits": "guide/troubleshooting.md#the-status-reports-too-much-or-too-little",
    "Settings/Profile": "guide/profiles.md",
    "Settings/Maintenance": "guide/monitoring.md#check-the-logs",
}
"""A tab that is not listed is explained by its page's topic."""


def topic_of(place: str) -> str:
    return TOPICS.get(place) or TOPICS[place.partition("/")[0]]


def manual_folder() -> Path:
    """A build copies docs/ among the resources. A checkout has it beside them."""
    resources = Path(str(files("bcdesk_resources")))
    built = resources / "manual"
    return built if built.is_dir() else resources.parents[1] / "docs"
