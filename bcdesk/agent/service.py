"""The agent as a service of the system, which starts it with the machine and again if it dies."""

import sys
from pathlib import Path

from bcdesk.agent.control import start_agent, stop_agent, wait_for_start
from bcdesk.agent.reloading import refuse_classic_style
from bcdesk.agent.service_manager import SERVICE_PREFIX, AskSecret, Service, ServiceManager
from bcdesk.journal.agent import AgentFiles, AgentState
from bcdesk.model.control import RunControl
from bcdesk.model.names import slug
from bcdesk.project import Project
from bcdesk.secrets.passwords import move_password_to_keyring


def service_manager() -> ServiceManager:
    if sys.platform == "win32":
        from bcdesk.agent.windows import WindowsServices

        return WindowsServices()
    from bcdesk.agent.systemd import Systemd

    return Systemd()


def installed_name(folder: Path) -> str:
    """The service's name, or an empty text. It is found by its folder, since a project can be renamed."""
    return next((name for name, path in service_manager().folders().items() if Path(path) == folder.resolve()), "")


def install(project: Project, ask: AskSecret, control: RunControl) -> Service:
    """Installs the project's service or brings it up to date, and returns once the agent runs."""
    refuse_classic_style(project)
    system = service_manager()
    system.require_rights()
    name = SERVICE_PREFIX + slug(project.name)
    if name in system.folders():  # Another project may have the same name.
        name = SERVICE_PREFIX + slug(f"{project.name} {project.folder.resolve()}", with_digest=True)
    service = Service(installed_name(project.folder) or name)
    system.define(service, move_password_to_keyring(project, service.warnings.append), ask)
    stop_agent(project.folder, control)
    start(project, control)
    return service


def start(project: Project, control: RunControl) -> AgentState:
    """Starts the project's service, or if it has none, an agent as this account. One that runs is left alone."""
    refuse_classic_style(project)
    files, name = AgentFiles(project.logs), installed_name(project.folder)
    earlier = files.read()
    if earlier.is_alive:
        return earlier
    if not name:
        return start_agent(project.folder, control)
    service_manager().require_rights()
    service_manager().restart(name)
    return wait_for_start(files, earlier, control)


def remove(folder: Path, control: RunControl) -> str:
    """Stops and removes the folder's service, and returns its name if it had one."""
    if name := installed_name(folder):
        service_manager().require_rights()
        stop_agent(folder, control)
        service_manager().remove(name)
    return name
