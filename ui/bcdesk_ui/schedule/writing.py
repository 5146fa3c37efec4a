"""What is asked before the bundle is written."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.bundle.updating import BundleUpdate, update_bundle
from bcdesk.bundle.writing import EditedFiles, OnEdit
from bcdesk_ui.background import in_thread
from bcdesk_ui.widgets.dialogs import ask, saved_project
from bcdesk_ui.workspace import Workspace

_CHOICES: dict[str, OnEdit] = {"Keep my edits": "keep", "Replace": "replace"}


async def write_files(parent: QWidget, workspace: Workspace, zip_file: Path | None = None) -> BundleUpdate | None:
    project = await saved_project(parent, workspace, "go on", "The scripts run the saved project.")
    if not project:
        return None
    try:
        done = await in_thread(lambda control: update_bundle(project, None, "stop", zip_file, control))
    except EditedFiles as edited:
        text = "\n".join([*edited.paths, "", "If they are replaced, a copy of each stays beside it, ending in .bak."])
        choice = await ask(parent, "These files were edited, or are not bcdesk's", text, *_CHOICES)
        if not choice:
            return None
        done = await in_thread(lambda control: update_bundle(project, None, _CHOICES[choice], zip_file, control))
    await workspace.look_outside()
    return done
