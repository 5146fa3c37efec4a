"""Polling the app that manages tasks inside Business Central, as docs/reference/agent-protocol.md describes."""

from typing import Literal

import msgspec

from bcdesk.bc import failures
from bcdesk.bc.connector.client import post_action
from bcdesk.bc.decoding import decode_json
from bcdesk.bc.http import BcHttp
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import Level
from bcdesk.model.remedies import Remedy, Wording, sentences

VERSION = 1
ACTION = "bcdeskAgent_Poll"
LONGEST_TABLE_NAME = 250
LONGEST_TEXT = 2048

Status = Literal["running", "done", "different", "failed", "cancelled", "released"]

_STEPS: dict[str, Wording] = {
    "bc.forbidden": "In BC, give the user or application the permission set bcdesk Agent.",
    "bc.refused": "The agent asks again. If it stays, show this to BC's administrator.",
    "connector.protocol": sentences("The app is of another version.", Remedy.INSTALL_SERVICE_TASKS),
    "connector.request": sentences("The app may be of another version.", Remedy.INSTALL_SERVICE_TASKS),
    failures.UNREADABLE: sentences("The app may be of another version.", Remedy.INSTALL_SERVICE_TASKS),
}


class TaskLogLine(msgspec.Struct, frozen=True):
    no: int
    level: Level
    text: str


class TaskReport(msgspec.Struct, frozen=True):
    run: str
    status: Status
    message: str
    logs: list[TaskLogLine]
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    skipped: int = 0


class PollRequest(msgspec.Struct, frozen=True, kw_only=True):
    protocol: int = VERSION
    agent: str
    instance: str
    host: str
    version: str
    tables: list[str]
    lease: int
    capacity: int
    stopping: bool
    reports: list[TaskReport]


class OfferedRun(msgspec.Struct, frozen=True):
    """All that BC can say about a task. Its texts are only compared with known names, and never executed."""

    run: str
    action: str
    table: str
    cancel: bool = False


class _Reply(msgspec.Struct):
    runs: list[OfferedRun]


def poll(http: BcHttp, company_id: str, request: PollRequest) -> list[OfferedRun]:
    """Sends the agent's reports, and returns every run that the agent now holds."""
    try:
        return decode_json(post_action(http, ACTION, company_id, request), _Reply).runs
    except failures.NoSuchService:
        what = "The app bcdesk service tasks is not installed in this environment, or not published."
        next_step = sentences(Remedy.INSTALL_SERVICE_TASKS, "Or set take_tasks = false in [agent].")
        raise BcdeskError("agent.no_app", what, next_step) from None
    except BcdeskError as error:
        if error.code in _STEPS:
            raise BcdeskError(error.code, error.what, _STEPS[error.code]) from None
        raise
