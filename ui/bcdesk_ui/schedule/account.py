"""The account that the tasks run as: its password, its secrets and its test."""

from collections.abc import Callable
from functools import partial

from bcdesk.bundle import account, scheduler
from bcdesk.bundle.server import TaskAccount
from bcdesk.model.errors import Problem
from bcdesk.project import Project
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.schedule.files import edit_bundle
from bcdesk_ui.schedule.passwords import ask_password
from bcdesk_ui.schedule.writing import write_files
from bcdesk_ui.widgets.check_list import CheckList
from bcdesk_ui.widgets.choices import Tick
from bcdesk_ui.widgets.controls import Button, Entry
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.layout import STRETCH, Card, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace

_WAYS = (
    "The task cannot see the secrets in your own Credential Manager.\n\n"
    "A protected file is encrypted for this machine, and only that account, SYSTEM and Administrators can read it. It "
    "follows when you replace a secret, and also serves SQL Server Agent.\n\n"
    "The account's own Credential Manager needs this step again after each new secret."
)


class AccountCard(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._passwords: dict[str, str] = {}
        """Kept while the project is open, and never written."""
        self.lane, self._looking = Lane(self, self._failed), Lane(self, self._failed)
        self._name = Entry("Runs as", "You; or DOMAIN\\user, DOMAIN\\gmsa$, SYSTEM")
        self._name.textEdited.connect(partial(edit_bundle, workspace, "account"))
        self._highest = Tick("Run with highest privileges", partial(edit_bundle, workspace, "highest_privileges"))
        self._buttons = (
            Button("Give it the secrets…", lambda: self.lane.start(self._share())),
            Button("Test as this account", partial(self.as_account, None)),
        )
        self.verdict, self._checks = Banner(), CheckList()
        name = row(Label("Runs as"), (self._name, 1))
        self.fill(name, self._highest, row(*self._buttons, STRETCH), self.verdict, (self._checks, 1))
        self.lane.busy_changed.connect(self._enable)

    def refresh(self) -> None:
        options = self._workspace.draft.bundle
        self._name.show_text(options.account)
        self._highest.setChecked(options.highest_privileges)
        self._enable()
        if scheduler.is_available() and not self.lane.busy:
            self._looking.start(self._look())

    def as_account(self, work: Callable[[Project, str], object] | None) -> None:
        """Writes the bundle, does the work with the account's password, and then tests the account."""
        self.lane.start(self._as_account(work))

    async def _as_account(self, work: Callable[[Project, str], object] | None) -> None:
        written = await write_files(self, self._workspace)
        if (
            not written
            or (password := await self._password(TaskAccount(written.project.settings.bundle.account))) is None
        ):
            return
        project = written.project
        self._looking.cancel()
        self._checks.clear()
        self.verdict.say("accent", "Waiting for Task Scheduler…")
        if work:
            await in_thread(lambda _: work(project, password))
        self._show(project, await in_thread(lambda _: account.run_account_test(project, password)))

    async def _share(self) -> None:
        way = await ask(
            self, "Where shall the account find the secrets?", _WAYS, "Credential Manager", "Protected file"
        )
        if way == "Protected file":
            await self._as_account(lambda project, _: account.copy_secrets_to_machine_store(project))
        elif way:
            await self._as_account(account.copy_secrets_to_keyring)

    async def _password(self, who: TaskAccount) -> str | None:
        if who.has_password and who.local_name not in self._passwords:
            text = "Task Scheduler needs it to run the tasks while nobody is logged on. bcdesk does not store it."
            password = await ask_password(self, "Windows password", f"The Windows password of {who.local_name}", text)
            if not password:
                return None
            self._passwords[who.local_name] = password
        return self._passwords.get(who.local_name, "")

    async def _look(self) -> None:
        project = self._workspace.as_edited()
        self._show(project, await in_thread(lambda _: account.last_account_test(project)))

    def _show(self, project: Project, test: account.AccountTest | None) -> None:
        if problem := account.readiness_problem(project, test):
            self.verdict.report(problem, "bad" if test else "warning")
        elif test:
            self.verdict.say("good", f"{test.account} reached both ends on {test.at[:10]}.")
        if (lines := test.checks if test else []) != self._checks.lines:
            self._checks.clear()
            for line in lines:
                self._checks.add(line)

    def _failed(self, problem: Problem) -> None:
        if problem.code == "task.password":
            self._passwords.clear()
        self.verdict.report(problem)

    def _enable(self) -> None:
        for button in self._buttons:
            button.setEnabled(scheduler.is_available() and not self.lane.busy)
