"""The notice above the pages that leads back to a set-up that is not finished."""

from copy import deepcopy

from bcdesk.model.names import join_first
from bcdesk.setup.progress import STEPS
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.workspace import Workspace


class SetupReminder(Banner):
    def __init__(self, workspace: Workspace) -> None:
        dismiss = Button("Dismiss", self._dismiss, "quiet")
        super().__init__(Button("Continue the set-up", workspace.setup_wanted.emit, "quiet"), dismiss)
        self._workspace, self._dismiss_button = workspace, dismiss
        self._worker = BackgroundWorker(self)
        if layout := self.layout():
            layout.setContentsMargins(10, 3, 6, 3)

    def refresh(self) -> bool:
        """Returns whether there is anything to say."""
        setup = self._workspace.setup
        if not (setup and setup.is_paused and setup.open_steps):
            self.hide()
            return False
        if project := self._workspace.project:
            # The set-up will do the same when it is taken up. A copy leaves it intact if the change is undone first.
            setup = deepcopy(setup)
            setup.reopen_if_changed(project.settings)
        names = [STEPS[step] for step in setup.open_steps]
        left = f"Skipped: {join_first(names, ', ')}" if "handover" in setup.done else f"Next: {names[0]}"
        self.say("warning", f"The set-up is not finished. {left}.")
        self._dismiss_button.setVisible(self._workspace.project is not None)
        return True

    def keep(self) -> None:
        """Ends the set-up if nothing is left of it."""
        workspace = self._workspace
        if workspace.setup and not workspace.setup.open_steps:
            workspace.setup = None
        self._worker.start(workspace.keep_setup())
        workspace.changed.emit()

    def _dismiss(self) -> None:
        self._workspace.setup = None
        self.keep()
