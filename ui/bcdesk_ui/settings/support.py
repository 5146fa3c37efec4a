"""Writing the zip file that goes with a request for help."""

from bcdesk.diagnostics.support import default_path, write_support
from bcdesk.journal.wording import counted
from bcdesk_ui.background import in_thread
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.dialogs import file_to_write
from bcdesk_ui.widgets.layout import Card, column
from bcdesk_ui.widgets.notices import EmptyState
from bcdesk_ui.workspace import Workspace

_ABOUT = (
    "A support bundle is one zip file with the project's settings and recent events. "
    "It names servers, accounts and companies, and holds no secret and no business data."
)


class SupportTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        about = EmptyState(self.button("Write a support bundle…", self._write, "primary"))
        about.say("folder-zip-outline", "Send this when you ask for help", _ABOUT)
        self.setLayout(column(self.outcome, (Card((about, 1)), 1)))

    async def _write(self) -> None:
        folder = self.workspace.folder
        if not (self.workspace.project or await self.trial_project("go on")):
            return
        suggested = folder / default_path(folder).name
        if target := await file_to_write(self, "Write a support bundle", suggested, "Zip files (*.zip)"):
            self.outcome.say("muted", "Writing…")
            names = await in_thread(lambda _: write_support(folder, target))
            self.outcome.say("good", f"Wrote {target.name}, with {counted(len(names), 'file')}.", str(target.parent))
