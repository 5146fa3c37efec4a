"""Choosing another environment of the tenant."""

from functools import partial

from bcdesk.diagnostics.catalog import list_environments
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.widgets.choices import Select
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import Message, answer, tell, tell_problem
from bcdesk_ui.workspace import Workspace

_APART = "Each environment has its own stored secret or sign-in, so you may have to give that again."


class Environments(Button):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Environments…", kind="quiet")
        self._workspace = workspace
        self._lane = Lane(self, partial(tell_problem, self))
        self._lane.busy_changed.connect(lambda: self.setEnabled(not self._lane.busy))
        self.clicked.connect(lambda: self._lane.start(self._choose()))

    async def _choose(self) -> None:
        project, draft = self._workspace.connection(), self._workspace.draft
        found = await in_thread(lambda control: list_environments(project, control, draft.secret or None))
        if draft.address != self._workspace.draft.address:
            return
        if not found:
            tell(self, "warning", "This sign-in sees no environment.", "Ask the tenant's administrator for access.")
            return
        choice = Select("Environment", [" · ".join(filter(None, (e.name, e.type, e.country))) for e in found])
        current = self._workspace.environment.casefold()
        choice.setCurrentIndex(next((place for place, e in enumerate(found) if e.name.casefold() == current), 0))
        if await answer(Message(self, "accent", "Choose an environment", _APART, ["Choose"], extra=[choice])):
            self._workspace.edit(url=found[choice.currentIndex()].url)
