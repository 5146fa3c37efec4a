"""Taking a profile's changes, once they have been shown with what they cost."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.journal.wording import counted
from bcdesk.profiles.merging import overrides
from bcdesk.profiles.wording import Change
from bcdesk.project import Project
from bcdesk.setup.profiles import ProfileUpdate, plan_update
from bcdesk_ui.background import in_thread
from bcdesk_ui.profiles.listing import LineList, change_lines, note_lines, override_lines
from bcdesk_ui.widgets.dialogs import MessageDialog, show_dialog
from bcdesk_ui.widgets.layout import LayoutItem, fit_dialog
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.workspace import Workspace


async def take_profile(
    parent: QWidget, workspace: Workspace, project: Project, place: Path | str | None = None
) -> ProfileUpdate | None:
    """With `place`, it links the project to that profile. Returns None if the user declines."""
    secret = workspace.draft.secret or None
    update = await in_thread(lambda _: plan_update(project, place, secret))
    if update.is_needed:
        own = await in_thread(lambda _: overrides(project))
        if not await show_dialog(_review(parent, update, own)):
            return None
        await workspace.rewrite(update.apply)
    return update


def _review(parent: QWidget, update: ProfileUpdate, own: list[Change]) -> MessageDialog:
    needs_care = any(change.is_destructive for change in update.changes)
    lines = [
        *change_lines(update.changes),
        *override_lines("Kept", update.kept),
        *override_lines("Override", own),
        *note_lines(update.lacking),
    ]
    listing, warnings = LineList("What the profile changes", has_costs=True), Banner()
    listing.grid.rows.set_rows(lines)
    extra: list[LayoutItem] = [warnings, (listing, 100)] if lines else [warnings]
    title = f"Take revision {update.revision} of {update.name}?"
    text = f"{counted(len(update.changes), 'change')}." if update.changes else "No setting changes."
    if own or update.kept:
        text += " This project's overrides stay as they are."
    if update.changes:
        text += " Apply changes the project's files, and the next run changes the database."
    dialog = MessageDialog(parent, "warning" if needs_care else "accent", title, text, ["Apply"], extra=extra)
    if update.warnings:
        warnings.say("warning", update.warnings[0], "\n".join(update.warnings[1:]))
    if lines:
        fit_dialog(dialog, 960, 500)
    return dialog
