"""The report that a project keeps of the import of BCCL's scripts."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.bccl.importing import REPORT_FILE, kept_report
from bcdesk_ui.background import in_thread
from bcdesk_ui.widgets.controls import CodeView
from bcdesk_ui.widgets.dialogs import MessageDialog, show_dialog


async def show_kept_report(parent: QWidget, folder: Path) -> None:
    details = report_view(await in_thread(lambda _: kept_report(folder)))
    title, text = "The import of BCCL's scripts", f"The report is kept in {folder / REPORT_FILE}."
    dialog = MessageDialog(parent, "accent", title, text, dismiss="Close", extra=[(details, 100)])
    dialog.resize(760, 440)
    await show_dialog(dialog)


def report_view(report: str) -> CodeView:
    view = CodeView("Import report", wraps=True)
    view.show_text(report)
    return view
