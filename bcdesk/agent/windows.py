"""A Windows service for the agent, under the account that the project names for its tasks."""

import re
import subprocess

from bcdesk.agent import windows_scm
from bcdesk.agent.control import agent_command
from bcdesk.agent.service_manager import SERVICE_PREFIX, AskSecret, Service
from bcdesk.bundle.account import copy_secrets_to_machine_store
from bcdesk.bundle.scheduler import Scheduler
from bcdesk.bundle.server import TaskAccount
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.project import Project

_BUILT_IN = {
    "S-1-5-18": "LocalSystem",
    "S-1-5-19": "NT AUTHORITY\\LocalService",
    "S-1-5-20": "NT AUTHORITY\\NetworkService",
}


class WindowsServices:
    def folders(self) -> dict[str, str]:
        lines = windows_scm.commands(SERVICE_PREFIX)
        return {name: line.partition("--project=")[2].removesuffix('"') for name, line in lines.items()}

    def require_rights(self) -> None:
        windows_scm.require_rights()

    def define(self, service: Service, project: Project, ask: AskSecret) -> None:
        account = TaskAccount(project.settings.bundle.account)
        program, *arguments = agent_command(project.folder, f"--service={service.name}")
        command = f'"{program}" {subprocess.list2cmdline(arguments)}'
        if re.search("%.*%", command):
            what = f"{command} holds two % signs, which Windows takes for a variable."
            raise InputError("agent.folder", what, "Move the project to another folder.")
        if account.is_service:
            what = f"{account.name} belongs to another service, so the agent cannot run as it."
            raise InputError("task.account", what, Remedy.CHOOSE_ACCOUNT)
        name = account.local_name
        # Windows wants a local account as .\name.
        service.account = _BUILT_IN.get(account.built_in_sid) or (name if "\\" in name or "@" in name else f".\\{name}")
        # Windows wants an empty password for its own accounts, and none at all for a managed one.
        password = "" if account.built_in_sid else None
        if account.has_password:
            password = ask(f"Windows password of {name}")
            if not password:
                raise InputError("task.password", f"The password of {name} is empty.", Remedy.TYPE_PASSWORD)
        if not account.built_in_sid:
            windows_scm.allow_logon(service.account)
        if account.name:
            copy_secrets_to_machine_store(project)
        self._grant_folder_rights(service, project, account)
        description = f"Copies Business Central into SQL for the bcdesk project in {project.folder}."
        windows_scm.define(service.name, description, command, service.account, password)

    def restart(self, name: str) -> None:
        windows_scm.stop(name)
        windows_scm.start(name)

    def remove(self, name: str) -> None:
        windows_scm.stop(name)
        windows_scm.delete(name)

    def _grant_folder_rights(self, service: Service, project: Project, account: TaskAccount) -> None:
        try:
            tasks = Scheduler(project).grant(account.built_in_sid or account.local_name)
        except BcdeskError as error:
            step = f"If the agent fails, let {service.account} read the project's folder and write logs."
            service.warnings.append(f"The folder's rights were not set. {error.what} {step}")
            return
        if project.settings.agent.run_schedules and any(task.next_run for task in tasks):
            service.warnings.append(
                sentences("Task Scheduler also runs this project's schedules.", Remedy.REMOVE_TASKS)
            )
