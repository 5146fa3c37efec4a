"""What BC's Change Log records, and what it need not."""

from dataclasses import replace

from bcdesk.diagnostics.change_log_advice import project_advice
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.widgets.check_list import CheckList
from bcdesk_ui.widgets.layout import Card
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.workspace import Workspace


class ChangeLogTab(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.notice, self.lines = Banner(), CheckList()
        self._lane = BackgroundWorker(self, self.notice.report)
        self.fill(self.notice, (self.lines, 1))

    def refresh(self) -> None:
        self.lines.clear()
        self._lane.start(self._read())

    async def _read(self) -> None:
        project = self._workspace.as_edited()
        self.notice.say("accent", "Reading the Change Log's set-up…")
        said = set()
        for line in await in_thread(lambda control: project_advice(project, control)):
            self.lines.add(replace(line, next_step="", remedy=()) if line.next_step in said else line)
            said.add(line.next_step)
        self.notice.say("muted", "A sync needs no Change Log, and bcdesk never purges it.")
