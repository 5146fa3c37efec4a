"""The Schedule page's tabs, and its commands for writing the handover's files."""

from collections.abc import Callable
from typing import cast

from bcdesk_ui.schedule.after import AfterRunTab
from bcdesk_ui.schedule.agent import AgentTab
from bcdesk_ui.schedule.alerts import AlertsTab
from bcdesk_ui.schedule.handover import HandoverTab
from bcdesk_ui.schedule.schedules import SchedulesTab
from bcdesk_ui.schedule.tasks import TasksTab
from bcdesk_ui.tabbed_page import Tab, TabbedPage
from bcdesk_ui.workspace import Workspace


class SchedulePage(TabbedPage):
    title = "Schedule"
    glyph = "calendar-clock-outline"

    def __init__(self, workspace: Workspace) -> None:
        tabs: dict[str, Callable[[], Tab]] = {
            "Schedules": lambda: SchedulesTab(workspace, self.show_tab),
            "Alerts": lambda: AlertsTab(workspace),
            "Task Scheduler": lambda: TasksTab(workspace),
            "Agent": lambda: AgentTab(workspace),
            "After a run": lambda: AfterRunTab(workspace),
            "Handover": lambda: HandoverTab(workspace, self.page_wanted.emit),
        }
        super().__init__(workspace, tabs)
        self.subtitle.setText("When the copy is updated, and who hears of a failure.")
        self.command("&Write the handover files", "Ctrl+B", lambda: self._write(as_zip=False))
        self.command("Save the handover as a &zip…", "", lambda: self._write(as_zip=True))

    def _write(self, *, as_zip: bool) -> None:
        self.show_tab("Handover")
        cast("HandoverTab", self.part("Handover")).write(as_zip=as_zip)
