"""The Schedule page's tabs, and its commands for writing the bundle."""

from bcdesk.journal.wording import counted
from bcdesk.model.names import slug
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.page import BasePage
from bcdesk_ui.remedies import window_text
from bcdesk_ui.schedule.agent import AgentTab
from bcdesk_ui.schedule.files import BundleTab, write_files
from bcdesk_ui.schedule.schedules import SchedulesTab
from bcdesk_ui.schedule.tasks import TasksTab
from bcdesk_ui.widgets.controls import Button, Tabs
from bcdesk_ui.widgets.dialogs import file_to_write, show_message
from bcdesk_ui.workspace import Workspace


class SchedulePage(BasePage):
    title = "Schedule"
    glyph = "calendar-clock-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.subtitle.setText("What keeps running after you have left.")
        self.schedules, self.files, self.tasks = SchedulesTab(workspace), BundleTab(workspace), TasksTab(workspace)
        self.agent = AgentTab(workspace)
        self._tabs: dict[str, SchedulesTab | BundleTab | TasksTab | AgentTab] = {
            "Schedules": self.schedules,
            "Scripts and handover": self.files,
            "Task Scheduler": self.tasks,
            "Agent": self.agent,
        }
        self.tabs = Tabs(self._tabs)
        self.tabs.bar.chosen.connect(self.on_enter)
        self._worker = BackgroundWorker(self)
        write = self.command("&Write bundle", "Ctrl+B", lambda: self._start(as_zip=False))
        export = self.command("Export &zip…", "", lambda: self._start(as_zip=True))
        buttons = [Button.of(export, glyph="folder-zip-outline"), Button.of(write, "primary", "script-text-outline")]
        self.arrange(buttons, (self.tabs, 1))
        self.refresh_on(workspace.changed)
        workspace.agent_wanted.connect(self._show_agent)

    def on_enter(self, *_: object) -> None:
        self._tabs[self.tabs.bar.value].refresh()

    def _show_agent(self) -> None:
        self.tabs.bar.choose("Agent")
        self.page_wanted.emit(self.title)

    def _start(self, as_zip: bool) -> None:
        self._worker.start_if_idle(lambda: self._write(as_zip))

    async def _write(self, as_zip: bool) -> None:
        suggested = self.workspace.folder / f"{slug(self.workspace.name)}-bundle.zip"
        target = await file_to_write(self, "Export the bundle", suggested, "Zip files (*.zip)") if as_zip else None
        if as_zip and not target:
            return
        if not (update := await write_files(self, self.workspace, target)):
            return
        self.tabs.bar.choose("Scripts and handover")
        if target:
            warnings = "\n\n".join(map(window_text, update.warnings))
            show_message(self, "good", f"The bundle is packed into {target.name}", warnings)
        else:
            written = counted(sum(file.status == "written" for file in update.files), "file")
            step = "Task Scheduler takes changed schedules when the tasks are installed, and an agent by itself."
            self.workspace.message_wanted.emit(f"Wrote {written}. {step}")
            if warnings := "\n\n".join(update.dictionary_warnings):
                show_message(self, "warning", "The data dictionary may be incomplete", warnings)
