"""Erasing a record's past, once what would go has been listed and confirmed."""

from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.erase import Erasure, erase
from bcdesk.diagnostics.trace import Trace
from bcdesk.model.control import RunControl
from bcdesk_ui.background import in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.dialogs import ask, show_message
from bcdesk_ui.workspace import Workspace

_LISTED = 6


def _list(title: str, lines: list[str]) -> str:
    return "\n• ".join([title, *lines])


async def erase_with_preview(parent: QWidget, workspace: Workspace, record: Trace, system_id: str) -> Erasure | None:
    """Returns None if nothing was erased."""
    project = workspace.edited_project()

    def run(control: RunControl, dry_run: bool) -> Erasure:
        return erase(project, record.output, record.key, record.company, system_id, dry_run, control)

    preview = await in_thread(lambda control: run(control, dry_run=True))
    name = f"{record.output} {', '.join(record.key_names or record.key)}"
    if system_id != record.system_id:
        name = f"the earlier record that was {name}"
    lines = [f"{item.place}: {item.what}" for item in preview.erased if item.kind != "file"]
    if files := [item.place for item in preview.erased if item.kind == "file"]:
        lines.append(f"The quoted values in {files[0] if len(files) == 1 else f'{len(files):,} logs and results'}")
    # With nothing listed, erasing still clears the free space of a SQLite file, which an earlier try may have left.
    parts = [_list("This cannot be undone. It erases:", lines) if lines else preview.sentence]
    if preview.other_records:
        parts.append("Other records that had this key are left alone. To erase one, select it under History.")
    parts.append(_list("It does not reach:", preview.out_of_reach))
    if not await ask(parent, f"Erase the past of {name}?", "\n\n".join(parts), "Erase"):
        return None
    result = await in_thread(lambda control: run(control, dry_run=False))
    if result.problems:
        show_message(
            parent, "bad", result.sentence, "\n".join(window_text(each.wording) for each in result.problems[:_LISTED])
        )
    else:
        show_message(parent, "good", result.sentence, _list("It did not reach:", result.out_of_reach))
    return result
