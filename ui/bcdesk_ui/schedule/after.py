"""The statement and the command that follow a good run."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from bcdesk.model.errors import BcdeskError
from bcdesk.model.names import slug
from bcdesk.project import Settings
from bcdesk.project.timetable import after_schedule_mistake
from bcdesk.runs.hooks import run_after
from bcdesk_ui.background import in_thread
from bcdesk_ui.field_labels import LABELS
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.controls import Button, CheckBox
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.layout import Card, Form, column, row, scroll_area
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace


class _ScheduleChoice(QWidget):
    """A tick for each schedule that copies, and for any other name that the project's file holds."""

    def __init__(self, edit: Callable[[tuple[str, ...]], object]) -> None:
        super().__init__()
        self.setAccessibleName(LABELS["schedules"])
        self._edit = edit
        self._boxes: dict[str, CheckBox] = {}
        self._grid = QGridLayout()
        self._note = Label("With none ticked, it follows any load or sync of all tables.", "small", "muted")
        self.setLayout(column(self._grid, self._note, gap=2))

    def show_settings(self, settings: Settings) -> None:
        chosen = {slug(name): name for name in settings.after.schedules}
        copying = {each.id: each.name for each in settings.timetable if each.command in ("sync", "load")}
        names = [*copying.values(), *(name for key, name in chosen.items() if key not in copying)]
        if names != list(self._boxes):
            for box in self._boxes.values():
                box.hide()
                box.deleteLater()
            self._boxes = {name: CheckBox(name, self._ticked) for name in names}
            for number, (name, box) in enumerate(self._boxes.items()):
                box.setText(name.replace("&", "&&"))
                self._grid.addWidget(box, *divmod(number, 3))
        for name, box in self._boxes.items():
            box.setChecked(slug(name) in chosen)

    def _ticked(self, _: bool) -> None:
        self._edit(tuple(name for name, box in self._boxes.items() if box.isChecked()))


class AfterRunTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._stop, self._schedule_mistake = Button("Stop", self._cancel), Banner()
        self._stop.hide()
        self.worker.busy_changed.connect(lambda: self._stop.setVisible(self.worker.busy))
        self._schedules = schedules = _ScheduleChoice(self.bind("after", "schedules", lambda _: None))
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
            settings = self.workspace.edited_project().settings
            self._schedules.show_settings(settings)
            self._schedule_mistake.report(after_schedule_mistake(settings))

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
