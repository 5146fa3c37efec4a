"""The steps that reach Business Central: the sign-in, the connector and the companies."""

from bcdesk.al_apps.apps import CONNECTOR
from bcdesk.al_apps.contract.runner import CheckStatus
from bcdesk.bc.connector.protocol import CONNECTOR_OLD
from bcdesk.diagnostics.catalog import list_companies
from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.model.names import is_among, join_first
from bcdesk.model.remedies import sentences
from bcdesk.secrets.project_secrets import secret_for, store_secret
from bcdesk.setup.draft import EXPIRY_FORM
from bcdesk.setup.progress import SetupProgress
from bcdesk_ui.background import in_thread
from bcdesk_ui.connection.companies import CompanyPicker
from bcdesk_ui.connection.source import SourceForm
from bcdesk_ui.guide.step import Step
from bcdesk_ui.install_dialog import InstallButton, install_app
from bcdesk_ui.widgets.controls import Button, ButtonGroup
from bcdesk_ui.widgets.layout import STRETCH, Card, column, scroll_area
from bcdesk_ui.widgets.text import Paragraph
from bcdesk_ui.workspace import Workspace

_WAYS = {
    "connector": (
        "Recommended. The connector is bcdesk's app in Business Central. It reads any table, finds every change and "
        "deletion, and makes the finance reports possible.\n\nInstalling takes some minutes. bcdesk asks before it "
        "accepts terms or changes a production environment. On premises, it writes a script for the server's "
        "administrator."
    ),
    "endpoints": (
        "Nothing is installed. bcdesk copies the APIs and pages that Business Central already publishes.\n\nThey "
        "cover fewer tables and fields, and the finance reports cannot be made from them."
    ),
}


class SourceStep(Step):
    key = "source"
    question = "Which Business Central do you copy from?"
    about = "Paste its address, and enter the sign-in that the customer's administrator gave you."

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__(workspace, progress)
        self._form = SourceForm(workspace, is_step=True)
        self._form.user_sign_in.signed_in.connect(self.next_wanted)
        self.setLayout(column(scroll_area(column(self._form, STRETCH))))
        self.first_field = self._form.address

    async def prepare(self) -> bool:
        self._form.look_for_secret()
        return False

    async def complete(self) -> str:
        workspace = self.workspace
        workspace.tidy_address()
        draft = workspace.draft
        if not draft.expiry_is_understood:
            raise InputError("project.incomplete", "The secret's expiry is not a date.", EXPIRY_FORM)
        project = workspace.connection_project()
        self.said.emit("Signing in…")
        companies = await in_thread(lambda control: list_companies(project, control, draft.secret or None))
        if not companies:
            step = "Have an administrator give the account access to the companies to copy."
            raise InputError("company.none", "This sign-in sees no company.", step)
        if draft.secret:
            # The secret has just worked. In the keyring it outlasts the window, though the project has no file yet.
            await in_thread(lambda _: store_secret(secret_for(project, "source"), draft.secret))
        names = tuple(company.name for company in companies)
        is_new = self.is_first_visit() and not workspace.project
        if is_new or not any(is_among(name, names) for name in draft.companies):
            workspace.edit(companies=names)
        return workspace.environment


class ConnectorStep(Step):
    key = "connector"
    question = "May bcdesk install its connector?"
    about = "The connector gives the most complete copy. Where nothing may be installed, use endpoints."

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__(workspace, progress)
        self._is_installed = False
        self._way = ButtonGroup({"connector": "Use the connector", "endpoints": "Use endpoints"})
        self._way.show_value("endpoints" if progress.uses_endpoints else "connector")
        self._way.chosen.connect(self._choose)
        self._text = Paragraph()
        self.setLayout(column(Card(self._way, self._text), STRETCH))
        self._show_way()

    def _choose(self, way: str) -> None:
        if self.progress.uses_endpoints != (way == "endpoints"):
            self.progress.uses_endpoints = way == "endpoints"
            self.progress.reopen(self.key)
        self._show_way()
        self.workspace.changed.emit()

    def _show_way(self) -> None:
        is_ready = self._is_installed and not self.progress.uses_endpoints
        self._text.setText("The connector is installed." if is_ready else _WAYS[self._way.value])
        self.next_text = "Next" if is_ready or self.progress.uses_endpoints else "Install"

    async def prepare(self) -> bool:
        self.said.emit("Looking for the connector…")
        await self._look()
        return self._is_installed

    async def _look(self) -> None:
        self.workspace.forget_catalog()
        catalog = self.workspace.catalog()
        try:
            self._is_installed = await in_thread(lambda _: catalog.connector_tables()) is not None
        except BcdeskError as error:
            self._is_installed = False
            if error.code != CONNECTOR_OLD:
                raise
        self._show_way()

    async def complete(self) -> str:
        if self.progress.uses_endpoints:
            return "Endpoints, without the connector"
        if not self._is_installed:
            self.said.emit("Looking at what is installed…")
            done = await install_app(self, self.workspace, CONNECTOR, self.said.emit)
            failed = [f"{check.name}: {check.detail}" for check in done.checks if check.outcome is CheckStatus.FAIL]
            if failed or done.status == "script":
                what = " ".join([done.summary, *failed[:3]])
                raise BcdeskError("connector.unfinished", what, sentences(*done.next_steps))
            await self._look()
            if not self._is_installed:
                raise BcdeskError("connector.unfinished", "The connector does not answer yet.", "Wait a minute.")
        return "Installed"

    def remedy(self, problem: Problem) -> Button:
        return InstallButton(self.workspace, "Other ways to install…")


class CompaniesStep(Step):
    key = "companies"
    question = "Which companies do you copy?"
    about = "Untick test companies, and any whose figures the readers of the copy may not see."

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__(workspace, progress)
        self._picker = CompanyPicker(workspace)
        self.setLayout(column(scroll_area(column(self._picker, STRETCH))))
        self.first_field = self._picker.grid

    async def prepare(self) -> bool:
        self.said.emit("Reading the companies…")
        companies = await self._picker.read_companies()
        return len(companies) == 1 and len(self.workspace.draft.companies) == 1

    async def complete(self) -> str:
        if not self.workspace.draft.companies:
            raise InputError("company.none", "No company is ticked.", "Tick at least one.")
        await self._picker.read_companies()
        if missing := self._picker.missing:
            what = f"Business Central has no company {join_first(missing, ', ')}."
            raise InputError("company.unknown", what, "Untick it, or choose Fetch companies.")
        return join_first(list(self.workspace.draft.companies), ", ")
