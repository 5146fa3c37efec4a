"""Entries in Windows' Application log, under the source bcdesk."""

import sys

from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project

SOURCE = "bcdesk"
_ERROR, _WARNING, _INFORMATION = 1, 2, 4
EVENTS = {
    "done": (100, _INFORMATION),
    "different": (101, _WARNING),
    "busy": (102, _WARNING),
    "cancelled": (103, _WARNING),
    "partial": (104, _ERROR),
    "failed": (105, _ERROR),
    "problem": (200, _ERROR),
    "reminder": (201, _WARNING),
    "recovery": (202, _INFORMATION),
    "log": (203, _WARNING),
    "test": (204, _INFORMATION),
    "repair": (205, _WARNING),
}
"""The id and the type for a run's status, or for a kind of alert."""
_LONGEST = 15_000


def is_wanted(project: Project | None) -> bool:
    return sys.platform == "win32" and (project is None or project.settings.monitor.event_log)


def write(kind: str, text: str) -> None:
    import pywintypes
    import win32evtlog

    number, level = EVENTS[kind]
    try:
        handle = win32evtlog.RegisterEventSource(None, SOURCE)
        try:
            # Event Viewer would take %1 for a placeholder.
            win32evtlog.ReportEvent(handle, level, 0, number, None, [text[:_LONGEST].replace("%", "% ")], None)
        finally:
            win32evtlog.DeregisterEventSource(handle)
    except pywintypes.error as error:
        what = f"The event log refused an entry: {error.strerror}"
        raise BcdeskError("alert.failed", what, Remedy.CLEAR_EVENT_LOG) from None
