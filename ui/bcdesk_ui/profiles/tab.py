"""The Profile tab: which profile the project follows, how it stands, and what the project does differently."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.journal.wording import counted
from bcdesk.model.errors import Problem
from bcdesk.profiles.link import ProfileStatus, profile_status
from bcdesk.profiles.merging import overrides
from bcdesk.profiles.profile import shipped_name
from bcdesk.profiles.saving import SavedProfile
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.profiles.dialogs import LinkDialog, SaveDialog
from bcdesk_ui.profiles.listing import Line, LineList, note_lines, override_lines
from bcdesk_ui.profiles.updating import take_profile
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import MessageDialog, show_dialog
from bcdesk_ui.widgets.layout import Card, LayoutItem, column, fit_dialog, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import ElidedLabel, Paragraph, restyle
from bcdesk_ui.workspace import Workspace, saved_project

_KEEPS_EDITS = "The profile is merged with the saved project, so your edits are kept as its own settings."


def _standing(status: ProfileStatus) -> tuple[str, Tone]:
    if status.state == "current":
        return "The project is up to date with its profile.", "good"
    if status.state == "unknown":
        return f"The profile cannot be read, and the project goes on as it is. {status.problem}", "warning"
    if status.latest_revision == status.revision:
        return "The project is behind: the profile has been edited since.", "warning"
    return f"The project is behind: the profile is now at revision {status.latest_revision}.", "warning"


class ProfileTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._project = workspace, workspace.project
        self._status: ProfileStatus | None = None
        self.outcome, self._empty = Banner(), EmptyState()
        self._reader = BackgroundWorker(self, self._unreadable)
        self._worker = BackgroundWorker(self, self.outcome.report)
        self._name, self._place = ElidedLabel("Reading the profile…", "heading"), ElidedLabel(tone="muted")
        self._state = Paragraph()
        self._save = Button("Save as a profile…", lambda: self._worker.start(self._save_profile()))
        self._link = Button("Link to a profile…", lambda: self._worker.start(self._link_profile()))
        self._update = Button("Update…", lambda: self._worker.start(self._take(None, "update")), "primary")
        self._list = LineList("Overrides and notes", self._empty)
        heading = row((column(self._name, self._place, gap=0), 1), self._save, self._link, self._update)
        self.setLayout(column(Card(heading, self._state), self.outcome, (self._list, 1)))
        self._worker.busy_changed.connect(self._offer)
        self._offer()

    def on_enter(self) -> None:
        self._project = self._workspace.project
        self._reader.start(self._read())

    def refresh(self) -> None:
        if self._project is not self._workspace.project:
            self.on_enter()

    def _offer(self) -> None:
        for button in (self._save, self._link, self._update):
            button.setEnabled(not self._worker.busy)
        self._update.setVisible(self._status is not None)
        restyle(self._save, "kind", "" if self._status else "primary")

    async def _read(self) -> None:
        project, folder = self._workspace.project, self._workspace.folder
        self._status = status = await in_thread(lambda _: profile_status(folder))
        self._offer()
        if not (status and project):
            waiting = self._workspace.draft.profile
            self._name.setText(waiting.name if waiting else "No profile")
            self._place.setText("The project is linked once it is saved." if waiting else "Its settings are its own.")
            self._state.hide()
            self._list.grid.rows.set_rows([])
            about = "Save these settings as a profile and start other projects from it, or link to one that exists."
            self._empty.say("content-copy", "Make a change once, for all your customers", about)
            return
        self._name.setText(f"{status.name}, revision {status.revision}" if status.name else "An unknown profile")
        self._place.setText("It ships with bcdesk." if shipped_name(status.place) else status.place)
        self._state.say_or_hide(*_standing(status))
        own = await in_thread(lambda _: overrides(project))
        self._list.grid.rows.set_rows([*override_lines("Override", own), *note_lines(status.lacking)])
        about = "What you change and save in this project is listed here, and an update keeps it."
        self._empty.say("check-circle", "No overrides", about)

    def _unreadable(self, problem: Problem) -> None:
        self._list.grid.rows.set_rows([])
        self._empty.say("alert", "The overrides are not known", "See the message above.")
        self.outcome.report(problem)

    async def _save_profile(self) -> None:
        self.outcome.hide()
        project = await saved_project(self, self._workspace, "go on", "The profile is made from the saved project.")
        if not project:
            return
        place = self._status.place if self._status and not shipped_name(self._status.place) else ""
        if await show_dialog(dialog := SaveDialog(self, project, place)):
            report = _saved_report(self, dialog.saved)
            self.on_enter()
            await show_dialog(report)

    async def _link_profile(self) -> None:
        self.outcome.hide()
        if await show_dialog(dialog := LinkDialog(self, self._workspace.folder.parent)):
            await self._take(dialog.place, "link")

    async def _take(self, place: Path | str | None, verb: str) -> None:
        self.outcome.hide()
        if not (project := await saved_project(self, self._workspace, verb, _KEEPS_EDITS)):
            return
        self.outcome.say("muted", "Comparing the profile with the project and Business Central…")
        update = await take_profile(self, self._workspace, project, place)
        if not update:
            self.outcome.hide()
        elif update.changes:
            what = f"Applied {counted(len(update.changes), 'change')}."
            self.outcome.say("good", what, "If schedules changed, install the tasks again under Schedule.")
        else:
            self.outcome.say("good", "No setting needed to change.", "\n".join(update.warnings))
        self.on_enter()


def _saved_report(parent: QWidget, saved: SavedProfile) -> MessageDialog:
    profile, listing = saved.profile, LineList("Left out of the profile")
    lines = [Line("Take care", warning, tone="warning", glyph="alert") for warning in saved.warnings]
    listing.grid.rows.set_rows([*lines, *(Line("Left out", each.text, tone="muted") for each in saved.left_out)])
    title = f"Saved revision {profile.revision} of {profile.name}"
    if not saved.is_changed:
        title = f"{profile.name} already has these settings"
    text = f"It is in {profile.place}. Other projects take it when they are updated. This is left out, or needs care:"
    extra: list[LayoutItem] = [(listing, 100)]
    dialog = MessageDialog(parent, "good", title, text, dismiss="Close", extra=extra)
    fit_dialog(dialog, 860, 420)
    return dialog
