"""The step that names the database, tests it, and creates it where the login may."""

from functools import partial

from bcdesk.destinations.servers import server_of
from bcdesk.diagnostics.check import require_usable_database
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.setup.database import NO_DATABASE, can_be_created, create_database, local_instances
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.progress import SetupProgress
from bcdesk_ui.background import in_thread
from bcdesk_ui.connection.database import DatabaseForm
from bcdesk_ui.guide.step import Step
from bcdesk_ui.widgets.layout import STRETCH, column, scroll_area
from bcdesk_ui.workspace import Workspace

_TRUST = "Have the server given a trusted certificate, or tick Trust the server's certificate unchecked."


class DatabaseStep(Step):
    key = "database"
    question = "Which database holds the copy?"
    about = "If it does not exist yet, bcdesk offers to create it."

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__(workspace, progress)
        self._to_create = ""
        """The connection string of the database that the user has been told will be created."""
        self._form = DatabaseForm(workspace, is_step=True)
        self.setLayout(column(scroll_area(column(self._form, STRETCH))))
        self.first_field = self._form.server
        workspace.changed.connect(self._withdraw_offer)

    def _withdraw_offer(self) -> None:
        if self._to_create and self._to_create != self.workspace.draft.connect:
            self._to_create, self.next_text = "", "Next"
            self.said.emit("")

    async def prepare(self) -> bool:
        instances = await in_thread(lambda _: local_instances())
        self._form.offer_servers(instances)
        self._to_create, self.next_text = "", "Next"
        is_unanswered = self.workspace.draft.connect == ProjectDraft().connect and not self.workspace.project
        if is_unanswered:
            self._form.suggest_sql_server(next(iter(instances), ""))
        return False

    async def complete(self) -> str | None:
        workspace = self.workspace
        if missing := self._form.missing:
            raise InputError("project.incomplete", "The database is not named yet.", f"Fill in {missing}.")
        project, connect = workspace.connection_project(), workspace.draft.connect
        label = server_of(connect, workspace.folder).label
        await workspace.keep_setup()  # This makes the folder, in which a SQLite file may lie.
        if self._to_create == connect:
            self._to_create, self.next_text = "", "Next"
            self.said.emit(f"Creating {label}…")
            await in_thread(lambda _: create_database(project))
        self.said.emit(f"Testing {label}…")
        try:
            await in_thread(partial(require_usable_database, project))
        except BcdeskError as error:
            if error.code == "sql.certificate":
                raise BcdeskError(error.code, error.what, _TRUST) from None
            if error.code != NO_DATABASE or not await in_thread(lambda _: can_be_created(project)):
                raise
            self._to_create, self.next_text = connect, "Create the database"
            self.said.emit(f"There is no database {label} yet. This login may create it.")
            return None
        await workspace.save()
        return label
