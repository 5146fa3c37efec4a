"""Task Scheduler on this machine, through the same PowerShell script that the bundle ships."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any, Literal

from bcdesk.bundle.task_xml import ACCOUNT_MINUTES
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project
from bcdesk.project.schedules import FIRST_LOAD
from bcdesk.project.timetable import find_schedule
from bcdesk.runs.launch import console_text, detached
from bcdesk.secrets.machine_store import on_windows

RESULTS = {
    0: "Done",
    1: "Something failed or was held back",
    2: "A file or an argument is wrong",
    3: "Differences were found",
    4: "Every table was busy in another run",
    10: "The project's folder could not be reached",
    130: "Cancelled",
    9009: "The program was not found",
    0x41301: "Running",
    0x41303: "Has not run yet",
    0x41306: "Stopped by hand or at its time limit",
    0x41325: "Queued",
    0x800710E0: "Not started, because it was still running or had no network",
    0x8007010B: "The project's folder could not be reached",
}
_REFUSALS = {
    0x80070005: ("task.denied", "Access was denied", "Start bcdesk with Run as administrator."),
    0x80070520: (
        "task.refused",
        "Windows did not store the account's password",
        'The usual cause is the policy "Network access: Do not allow storage of passwords and credentials for network '
        'authentication". Have IT disable it on this server, run the tasks as a group managed service account '
        "(DOMAIN\\name$), or let the agent run the schedules as a service.",
    ),
    0x8007052E: ("task.password", "The account or its password is wrong", "Check both, and install the tasks again."),
    0x80070532: ("task.password", "The account's password has expired", "Change it, and install the tasks again."),
    0x80070534: ("task.account", "Windows does not know the account", "Write it as DOMAIN\\name."),
    0x80070569: ("task.logon", "The account may not run tasks", 'Have IT give it the right "Log on as a batch job".'),
}
_TIMEOUT_SECONDS = 60 * ACCOUNT_MINUTES


@dataclass(frozen=True)
class ScheduledTask:
    id: str
    state: str
    """It is `ready`, `running`, `queued` or `disabled`."""
    account: str
    last_run: str
    next_run: str
    result: int
    description: str = ""

    @property
    def outcome(self) -> str:
        return result_in_words(self.result)

    @property
    def is_healthy(self) -> bool:
        return self.result in (0, 0x41301, 0x41303, 0x41325)


def all_tasks_are_healthy(project: Project, tasks: Sequence[ScheduledTask]) -> bool:
    healthy = {task.id for task in tasks if task.is_healthy and task.state != "disabled"}
    return all(schedule.id in healthy for schedule in project.settings.timetable if schedule.enabled)


def result_in_words(result: int) -> str:
    result &= 0xFFFFFFFF
    return _REFUSALS[result][1] if result in _REFUSALS else RESULTS.get(result, f"Ended with code 0x{result:X}")


def refusal(result: int) -> BcdeskError | None:
    """Explains a result with which Windows itself refuses to register or start a task."""
    if result & 0xFFFFFFFF not in _REFUSALS:
        return None
    code, what, next_step = _REFUSALS[result & 0xFFFFFFFF]
    return BcdeskError(code, f"{what}.", next_step)


def powershell() -> Path | None:
    root = os.environ.get("SYSTEMROOT", "C:\\Windows")
    return Path(root, "System32", "WindowsPowerShell", "v1.0", "powershell.exe") if on_windows() else None


def is_available() -> bool:
    return powershell() is not None


class Scheduler:
    """Each method returns the project's tasks as they then are."""

    def __init__(self, project: Project) -> None:
        if not is_available():
            raise BcdeskError(
                "task.not_windows",
                "Only Windows has Task Scheduler.",
                "Run `bcdesk bundle --zip FILE`, unpack that on the server, and start tasks\\RegisterTasks.cmd there.",
            )
        self._project = project

    def status(self) -> list[ScheduledTask]:
        return _parse_tasks(self._run_script("status"))

    def register(self, password: str) -> list[ScheduledTask]:
        return _parse_tasks(self._run_script("register", password=password))

    def grant(self, account: str) -> list[ScheduledTask]:
        """Lets the account read the project and write its logs, as registering does."""
        return _parse_tasks(self._run_script("grant", account=account))

    def remove(self) -> list[ScheduledTask]:
        return _parse_tasks(self._run_script("remove"))

    def control(self, action: Literal["run", "enable", "disable"], names: Sequence[str] = ()) -> list[ScheduledTask]:
        """Applies the action to the named tasks, or without names to every schedule's task."""
        settings = self._project.settings
        ids = [name if name == FIRST_LOAD else find_schedule(settings, name).id for name in names]
        installed = [task.id for task in self.status()]
        missing = [task for task in ids if task not in installed]
        if missing or not installed:
            what = f"The task {missing[0]} is" if missing else "The tasks are"
            what += " not installed, or only an administrator can see that."
            raise InputError("task.missing", what, Remedy.INSTALL_TASKS)
        # A schedule that the project has switched off is only enabled by name.
        off = [schedule.id for schedule in settings.timetable if not schedule.enabled and action != "disable"]
        ids = ids or [task for task in installed if task not in (FIRST_LOAD, *off)]
        return _parse_tasks(self._run_script(action, ids=ids))

    def run_once(self, xml: str, password: str) -> int:
        """Registers a task, waits for its result, and removes it."""
        return int(self._run_script("once", xml=xml, password=password, seconds=_TIMEOUT_SECONDS)["result"])

    def _run_script(self, action: str, **arguments: Any) -> dict[str, Any]:
        request = json.dumps({"action": action, "folder": str(self._project.folder.resolve()), **arguments})
        # The project's copy of the script is not used, since anyone who may write that folder could have changed it.
        with as_file(files("bcdesk_resources") / "templates" / "Tasks.ps1") as script:
            options = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", str(script), "request"]
            try:
                done = subprocess.run(
                    [str(powershell()), *options],
                    input=request.encode(),
                    capture_output=True,
                    timeout=_TIMEOUT_SECONDS + 120,
                    check=False,
                    **detached(),
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise _no_answer(str(error)) from None
        try:
            answer: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
        except (IndexError, ValueError):
            raise _no_answer(_redact(console_text(done.stderr), arguments)[:500]) from None
        if message := answer.get("error"):
            found = re.search(r"0x[0-9a-fA-F]{8}", message)
            explained = refusal(int(found[0], 16)) if found else None
            raise explained or BcdeskError("task.refused", f"Task Scheduler refused: {_redact(message, arguments)}")
        return answer


def _parse_tasks(answer: dict[str, Any]) -> list[ScheduledTask]:
    return sorted((ScheduledTask(**fields) for fields in answer["tasks"]), key=lambda task: task.id)


def _redact(text: str, request: dict[str, Any]) -> str:
    """Returns the text on one line, without the password that the request held."""
    return " ".join((text.replace(request["password"], "***") if request.get("password") else text).split())


def _no_answer(message: str) -> BcdeskError:
    return BcdeskError(
        "task.no_powershell",
        f"PowerShell gave no answer about the scheduled tasks. {message}".strip(),
        "Where a policy forbids unsigned scripts, import the files in tasks into Task Scheduler by hand.",
    )
