"""The statement and the command that follow a good run."""

from contextlib import suppress

from PySide6.QtWidgets import QSizePolicy

from bcdesk.model.errors import BcdeskError
from bcdesk.project.timetable import after_schedule_mistake
from bcdesk.runs.hooks import run_after
from bcdesk_ui.background import in_thread
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.layout import Card, Form, column, row, scroll_area
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Paragraph
from bcdesk_ui.workspace import Workspace


class AfterRunTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._stop, self._schedule_mistake = Button("Stop", self._cancel), Banner()
        self._stop.hide()
        self.worker.busy_changed.connect(lambda: self._stop.setVisible(self.worker.busy))
        hint = "Optional: names of schedules, with ; between them"
        schedules = self.text_field("after", "schedules", hint, separator=";")
        sql = self.text_box("after", "sql", "For example: EXEC dbo.RefreshReports")
        sql.setMinimumHeight(72)
        sql.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        command = self.text_field("after", "command", "For example: refresh.cmd")
        form = Form(sql, command, schedules, self.duration_field("after", "time_limit"))
        form.setRowStretch(0, 1)
        form.add("", self.check_box("after", "only_if_changed"))
        about = Paragraph(
            "After each successful load or sync of all tables, bcdesk runs this SQL and then this command.",
            tone="muted",
        )
        note = Paragraph(
            "The SQL and the command are saved in the project's file, so keep passwords and tokens out of them.",
            "small",
            "muted",
        )
        heading = row((about, 1), self._stop, self.button("Try it", self._run_now, "primary"))
        body = scroll_area(column(Card((form, 1), note)))
        self.setLayout(column(heading, self.mistake_banner, self._schedule_mistake, self.outcome, (body, 1)))

    def refresh(self) -> None:
        super().refresh()
        with suppress(BcdeskError):
            self._schedule_mistake.report(after_schedule_mistake(self.workspace.edited_project().settings))

    def _cancel(self) -> None:
        self.worker.cancel()
        self.outcome.say("muted", "Stopped.")

    async def _run_now(self) -> None:
        if not (project := await self.trial_project("go on")):
            return
        after = project.settings.after
        steps = [f"The SQL runs in {self.workspace.database}."] if after.sql else []
        if after.command:
            steps.append(f"The command runs as you, in {project.folder}.")
        if not steps:
            self.outcome.say("warning", "There is nothing to try.", "Enter SQL or a command.")
        elif await ask(self, "Run it now?", "\n".join(steps), "Run it"):
            self.outcome.say("muted", "Running…")
            try:
                await in_thread(lambda control: run_after(project, control))
            except BcdeskError as error:
                self.outcome.say("bad", error.what)
            else:
                self.outcome.say("good", "It ran without an error.")
