"""A unit of systemd for the agent."""

import json
import os
import subprocess
from collections.abc import Mapping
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

UNITS = Path("/etc/systemd/system")
_FOLDER = "# Project: "


def unit_text(project: Project, user: str, credentials: Mapping[str, str]) -> str:
    """`credentials` are encrypted."""
    program, *arguments = agent_command(project.folder)
    if not all(word.isprintable() for word in (program, *arguments)):
        what = f"A unit cannot name the folder {project.folder}."
        raise InputError("agent.folder", what, "Move the project to a folder with a plain name.")
    return render(
        "agent.service",
        {"word": _word},
        folder=_FOLDER + json.dumps(str(project.folder.resolve())),
        name="".join(each if each.isalnum() or each in "-.,&" else " " for each in project.name),
        # The colon keeps systemd from taking a $ for a variable.
        command=[f":{program}", *arguments],
        user=user,
        credentials=credentials,
    )


def _word(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _run(*command: str, given: str = "") -> str:
    try:
        done = subprocess.run(command, input=given, capture_output=True, encoding="utf-8", timeout=120, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        said = getattr(error, "strerror", "it gave no answer")
    else:
        if not done.returncode:
            return done.stdout
        said = " ".join(done.stderr.split())[:500].rstrip(".")
    raise BcdeskError(
        "agent.systemd",
        f"{command[0]} failed: {said}.",
        "A unit needs systemd 250 or later. Without it, have your own supervisor start `bcdesk agent`.",
    )


def _encrypted(name: str, value: str) -> str:
    """With the key that only root can read. One in the TPM would be lost to a change of firmware or hardware."""
    return "".join(_run("systemd-creds", "encrypt", "--with-key=host", f"--name={name}", "-", "-", given=value).split())


def _secrets(project: Project, service: Service, ask: AskSecret) -> dict[str, str]:
    """A unit has no keyring, and under sudo the owner's is out of reach, so what is not found is asked for."""
    source, found = project.settings.source, {}
    for place in secrets_in_use(project):
        value = None
        if place.kind == "source" and (source.secret_use == "none" or (source.demo and source.address.is_loopback)):
            continue
        with suppress(BcdeskError):
            value = place.find()
        if value := value or ask(f"The {place.kind} secret, for {place.account}"):
            found[place.file_name] = value
        elif place.kind == "source" and source.secret_use == "required":
            step = Remedy.TYPE_SECRET.of(place.variable)
            raise InputError("secret.empty", f"The agent needs the secret of {place.account}.", step)
        else:
            service.warnings.append(f"The agent has no {place.kind} secret.")
    return found


class Systemd:
    def folders(self) -> dict[str, str]:
        found = {}
        for path in UNITS.glob(f"{SERVICE_PREFIX}*.service"):
            with suppress(OSError, ValueError):
                lines = (line for line in path.read_text("utf-8").splitlines() if line.startswith(_FOLDER))
                found[path.stem] = json.loads(next(lines, '""').removeprefix(_FOLDER))
        return found

    def require_rights(self) -> None:
        _run("systemctl", "show-environment")
        if not os.access(UNITS, os.W_OK):
            raise BcdeskError("task.denied", f"This account may not write {UNITS}.", Remedy.USE_SUDO)

    def define(self, service: Service, project: Project, ask: AskSecret) -> None:
        """It runs as the owner of the project's folder, since whoever can change that can run commands through it."""
        owner = str(project.folder.stat().st_uid)
        service.account = owner
        with suppress(KeyError):
            service.account = project.folder.owner()
        credentials = {name: _encrypted(name, value) for name, value in _secrets(project, service, ask).items()}
        write_text(path := UNITS / f"{service.name}.service", unit_text(project, owner, credentials))
        path.chmod(0o644)
        _run("systemctl", "daemon-reload")
        _run("systemctl", "enable", path.name)

    def restart(self, name: str) -> None:
        _run("systemctl", "restart", f"{name}.service")

    def remove(self, name: str) -> None:
        _run("systemctl", "disable", "--now", f"{name}.service")
        (UNITS / f"{name}.service").unlink()
        _run("systemctl", "daemon-reload")
