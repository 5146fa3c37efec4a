"""Writing the scripts and documents of the handover, and editing their options."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.bundle.updating import BundleUpdate, update_bundle
from bcdesk.bundle.writing import EditedFiles, OnEdit
from bcdesk_ui.background import in_thread
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.workspace import Workspace, saved_project

_CHOICES: dict[str, OnEdit] = {"Keep my edits": "keep", "Replace": "replace"}


async def write_files(parent: QWidget, workspace: Workspace, zip_file: Path | None = None) -> BundleUpdate | None:
    project = await saved_project(parent, workspace, "go on", "The files are made from the saved project.")
    if not project:
        return None
    try:
        update = await in_thread(lambda control: update_bundle(project, None, "stop", zip_file, control))
    except EditedFiles as edited:
        text = "\n".join([*edited.paths, "", "If they are replaced, a copy of each stays beside it, ending in .bak."])
        choice = await ask(parent, "Replace the files that were edited by hand?", text, *_CHOICES)
        if not choice:
            return None
        update = await in_thread(lambda control: update_bundle(project, None, _CHOICES[choice], zip_file, control))
    await workspace.check_file()
    return update


def edit_bundle(workspace: Workspace, key: str, value: object) -> None:
    workspace.edit(bundle=workspace.draft.bundle.model_copy(update={key: value}))
