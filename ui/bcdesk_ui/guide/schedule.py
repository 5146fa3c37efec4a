"""The step that installs the schedules, as tasks on Windows and elsewhere as the agent, and tests the alerts."""

import asyncio

from bcdesk.agent import service
from bcdesk.bundle import account, scheduler
from bcdesk.bundle.server import TaskAccount
from bcdesk.health.alerts.sending import send_test
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.project import Project, timetable
from bcdesk.setup.progress import SetupProgress
from bcdesk_ui.background import ask_from_thread, in_thread
from bcdesk_ui.guide.step import Step
from bcdesk_ui.schedule.alerts import MailForm, SecretFields
from bcdesk_ui.schedule.files import edit_bundle, write_files
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.controls import CheckBox, TextField
from bcdesk_ui.widgets.dialogs import ask_password
from bcdesk_ui.widgets.layout import STRETCH, Card, Form, column, row, scroll_area
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_TASKS = (
    "Task Scheduler needs the password to run the tasks while nobody is logged on. bcdesk does not store it. Another "
    "account gets the project's secrets in a protected file."
)
_AGENT = "bcdesk's agent runs them, as a service that starts with the machine."


class AlertsForm(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._secrets = SecretFields(self, workspace)
        self._mail = MailForm(self, self._secrets.entries["mail"])
        by_mail = CheckBox("Send alerts by mail", self._use_mail)
        by_mail.setChecked(bool(workspace.draft.alerts.mail_to))
        teams = self._secrets.entries["teams"]
        teams.setPlaceholderText("The address of a channel's webhook, if you use one")
        form = Form()
        form.add("Teams", teams)
        self.setLayout(
            column(Card(Label("Who hears of a failure?", "heading"), form, row(by_mail, STRETCH)), self._mail)
        )
        self._mail.setVisible(by_mail.isChecked())
        workspace.changed.connect(self.refresh)
        self.refresh()

    def _use_mail(self, is_on: bool) -> None:
        self._mail.setVisible(is_on)
        if not is_on:
            self.workspace.set_draft(self.workspace.draft.with_setting("alerts", "mail_to", ()).with_secret("mail", ""))

    def refresh(self) -> None:
        super().refresh()
        self.mistake_banner.hide()
        self._secrets.refresh(read_keyring=False)
        self._mail.refresh()


class ScheduleStep(Step):
    key = "schedule"
    question = "Shall the copy keep itself up to date?"
    about = "The times can be changed later, under Schedule."
    can_be_skipped = True

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__(workspace, progress)
        self.next_text = "Install the schedules"
        self._times = Paragraph(kind="strong")
        self._account = TextField("Runs as", "Empty for you, or DOMAIN\\name")
        self._account.show_text(workspace.draft.bundle.account)
        self._account.textEdited.connect(self._name_account)
        self._password = TextField("Windows password", is_secret=True)
        self._form = Form(self._account, self._password)
        has_tasks = scheduler.is_available()
        card = Card(self._times, self._form, Paragraph(_TASKS if has_tasks else _AGENT, "small", "muted"))
        self._form.show_row(self._account, has_tasks)
        self._form.show_row(self._password, has_tasks and TaskAccount(self._account.text()).has_password)
        self.setLayout(column(scroll_area(column(card, AlertsForm(workspace), STRETCH))))
        if has_tasks:
            self.first_field = self._password

    def _name_account(self, name: str) -> None:
        edit_bundle(self.workspace, "account", name.strip())
        self._form.show_row(self._password, TaskAccount(name.strip()).has_password)

    async def prepare(self) -> bool:
        schedules = self.workspace.edited_project().settings.timetable
        self._times.setText("\n".join(f"{each.name}: {each.when}" for each in schedules if each.enabled))
        return False

    async def complete(self) -> str | None:
        workspace = self.workspace
        settings = workspace.edited_project().settings
        if timetable.missing_status_check(settings):
            workspace.edit(schedules=timetable.schedules_with_status_check(settings)[0])
        project = await workspace.save()
        if channels := project.settings.alerts.channels:
            self.said.emit("Sending a test alert…")
            if problem := next(filter(None, (await in_thread(lambda _: send_test(project))).values()), None):
                raise BcdeskError(problem.code, problem.what, problem.step)
        result = await (self._install_tasks() if scheduler.is_available() else self._install_agent(project))
        if result is None:
            self.said.emit("")
            return None
        # The runbook describes the schedules and the alerts, so it must be written again.
        self.progress.reopen("handover")
        return f"{result}. {'A test alert was sent' if channels else 'Nobody is alerted of a failure'}"

    async def _install_tasks(self) -> str | None:
        runs_as = TaskAccount(self.workspace.draft.bundle.account)
        password = self._password.text() if runs_as.has_password else ""
        if runs_as.has_password and not password:
            what = f"The Windows password of {runs_as.local_name} is empty."
            raise InputError("task.password", what, "Enter it, or choose Skip.")
        self.said.emit("Writing the scripts…")
        if not (written := await write_files(self, self.workspace)):
            return None
        project = written.project
        self.said.emit("Installing the tasks…")
        if runs_as.name:
            await in_thread(lambda _: account.copy_secrets_to_machine_store(project))
        await in_thread(lambda _: scheduler.Scheduler(project).register(password))
        self.said.emit(f"Testing the connection as {runs_as.local_name}…")
        test = await in_thread(lambda _: account.run_account_test(project, password))
        if problem := account.readiness_problem(project, test):
            raise BcdeskError(problem.code, problem.what, problem.step)
        return f"The tasks run as {runs_as.local_name}"

    async def _install_agent(self, project: Project) -> str:
        loop = asyncio.get_event_loop()

        def install(control: RunControl) -> str:
            def secret_for(name: str) -> str:
                reason = "The service needs it to work while nobody is logged on."
                if (secret := ask_from_thread(ask_password(self, "Password", name, reason), loop, control)) is None:
                    raise Cancelled
                return secret

            return service.install(project, secret_for, control).account

        self.said.emit("Installing the agent…")
        try:
            return f"The agent runs as {await in_thread(install)}"
        finally:
            self.said.emit("")
