"""A unit of systemd for the agent."""

import json
import os
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from bcdesk.agent.control import agent_command
from bcdesk.agent.service_manager import SERVICE_PREFIX, AskSecret, Service
from bcdesk.files.templates import render
from bcdesk.files.writing import write_text
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project
from bcdesk.secrets.project_secrets import secrets_in_use

_FOLDER_COMMENT = "# Project: "


def unit_text(project: Project, user: str, credentials: Mapping[str, str]) -> str:
    """The values in `credentials` must be encrypted already."""
    program, *arguments = agent_command(project.folder)
    if not all(word.isprintable() for word in (program, *arguments)):
        what = f"A unit cannot name the folder {project.folder}."
        raise InputError("agent.folder", what, "Move the project to a folder with a plain name.")
    return render(
        "agent.service",
        {"word": _quote},
        folder=_FOLDER_COMMENT + json.dumps(str(project.folder.resolve())),
        name="".join(letter if letter.isalnum() or letter in "-.,&" else " " for letter in project.name),
        # The colon keeps systemd from taking a $ for a variable.
        command=[f":{program}", *arguments],
        user=user,
        credentials=credentials,
    )


def _quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def run_program(*command: str, stdin: str = "") -> str:
    try:
        process = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=120, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = getattr(error, "strerror", "it gave no answer")
    else:
        if not process.returncode:
            return process.stdout
        cause = " ".join(process.stderr.split())[:500].rstrip(".")
    raise BcdeskError(
        "agent.systemd",
        f"{command[0]} failed: {cause}.",
        "A unit needs systemd 250 or later. Without it, have your own supervisor start `bcdesk agent`.",
    )


def _encrypt(name: str, value: str) -> str:
    """Uses the host's key, which only root can read. A key in the TPM would not survive a change of firmware."""
    return "".join(
        run_program("systemd-creds", "encrypt", "--with-key=host", f"--name={name}", "-", "-", stdin=value).split()
    )


def _collect_secrets(project: Project, service: Service, ask: AskSecret) -> dict[str, str]:
    """A unit has no keyring, and under sudo the owner's is out of reach, so what is not found is asked for."""
    source, found = project.settings.source, {}
    for secret in secrets_in_use(project):
        value = None
        if secret.kind == "source" and (source.secret_use == "none" or (source.demo and source.address.is_loopback)):
            continue
        with suppress(BcdeskError):
            value = secret.find()
        value = value or ask(f"The {secret.kind} secret, for {secret.account}")
        if value:
            found[secret.file_name] = value
        elif secret.kind == "source" and source.secret_use == "required":
            step = Remedy.TYPE_SECRET.of(secret.variable)
            raise InputError("secret.empty", f"The agent needs the secret of {secret.account}.", step)
        else:
            service.warnings.append(f"The agent has no {secret.kind} secret.")
    return found


class Systemd:
    def __init__(self, units: Path = Path("/etc/systemd/system"), run: Callable[..., object] = run_program) -> None:
        self._units, self._run = units, run

    def folders(self) -> dict[str, str]:
        found = {}
        for path in self._units.glob(f"{SERVICE_PREFIX}*.service"):
            with suppress(OSError, ValueError):
                lines = (line for line in path.read_text("utf-8").splitlines() if line.startswith(_FOLDER_COMMENT))
                found[path.stem] = json.loads(next(lines, '""').removeprefix(_FOLDER_COMMENT))
        return found

    def require_rights(self) -> None:
        self._run("systemctl", "show-environment")
        if not os.access(self._units, os.W_OK):
            raise BcdeskError("task.denied", f"This account may not write {self._units}.", Remedy.USE_SUDO)

    def define(self, service: Service, project: Project, ask: AskSecret) -> None:
        """It runs as the owner of the project's folder, since whoever can change that can run commands through it."""
        owner = str(project.folder.stat().st_uid)
        service.account = owner
        with suppress(KeyError):
            service.account = project.folder.owner()
        credentials = {name: _encrypt(name, value) for name, value in _collect_secrets(project, service, ask).items()}
        write_text(path := self._units / f"{service.name}.service", unit_text(project, owner, credentials))
        path.chmod(0o644)
        self._run("systemctl", "daemon-reload")
        self._run("systemctl", "enable", path.name)

    def restart(self, name: str) -> None:
        self._run("systemctl", "restart", f"{name}.service")

    def remove(self, name: str) -> None:
        self._run("systemctl", "disable", "--now", f"{name}.service")
        (self._units / f"{name}.service").unlink()
        self._run("systemctl", "daemon-reload")
