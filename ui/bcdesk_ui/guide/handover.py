"""The last step, which writes what the customer gets and says what was done."""

from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from bcdesk.bundle.handover import DICTIONARY
from bcdesk.diagnostics.proof import latest_proof
from bcdesk.diagnostics.report import report_name, write_report
from bcdesk.model.remedies import Advice, Remedy, Wording, parts_of
from bcdesk.setup.progress import STEPS, SetupProgress
from bcdesk_ui.background import in_thread
from bcdesk_ui.guide.step import Step
from bcdesk_ui.remedies import WORDINGS
from bcdesk_ui.schedule.files import edit_bundle, write_files
from bcdesk_ui.widgets.controls import Button, TextField
from bcdesk_ui.widgets.layout import STRETCH, Card, Form, column, row, scroll_area
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_SKIPPED = {"proof": "Skipped. The copy is not proved", "schedule": "Skipped. The copy is not kept up to date"}
_NAME_PROGRAM = "If it is not there, fill in its path below, and write the files again."


def _warning_text(warning: Wording) -> str:
    """The pages are out of sight during the set-up, so this step has its own field for the program's path."""
    return Advice(parts_of(warning)).worded({**WORDINGS, Remedy.NAME_PROGRAM: _NAME_PROGRAM}.__getitem__)


class HandoverStep(Step):
    key = "handover"
    question = "Hand the copy over"
    about = "The project's folder holds the scripts, and a page for each of those who take over."

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__(workspace, progress)
        self.next_text = "Write the files"
        self._results = {key: Paragraph() for key in ("companies", "database", "tables", "load", "proof", "schedule")}
        results = Form()
        for key, label in self._results.items():
            results.add(STEPS[key], label)
        self._proof, self._warnings, files = Paragraph(), Paragraph(tone="warning"), Form()
        files.add("For IT", Paragraph("Runbook.html"))
        files.add("For those who build reports", Paragraph(DICTIONARY))
        files.add("For the controller", self._proof)
        folder = Button("Open the folder", self._open_folder, "quiet", "folder-open-outline")
        self._program = TextField("Path of bcdesk", "Automatic")
        self._program.textEdited.connect(lambda path: edit_bundle(workspace, "program", path.strip()))
        self._options = Form(self._program)
        self._files = Card(row(Label("Files", "heading"), STRETCH, folder), files, self._warnings, self._options)
        self._files.hide()
        self.setLayout(column(scroll_area(column(Card(results), self._files, STRETCH))))

    async def prepare(self) -> bool:
        self._files.hide()
        self.progress.reopen(self.key)
        for key, label in self._results.items():
            is_done = key in self.progress.done
            label.say(self.progress.done.get(key) or _SKIPPED.get(key, ""), "text" if is_done else "warning")
        return True

    async def complete(self) -> str | None:
        self.said.emit("Writing the scripts, the runbook, the data dictionary and the proof…")
        await self.workspace.save()
        if not (written := await write_files(self, self.workspace)):
            self.said.emit("")
            return None
        project = written.project
        proof = await in_thread(partial(latest_proof, project))
        if proof.runs:
            await in_thread(lambda _: write_report(project.path(report_name(proof)), proof))
        self._proof.setText(report_name(proof) if proof.runs else "No report, since nothing has been verified")
        self._warnings.say_or_hide("\n".join(map(_warning_text, written.warnings)))
        self._program.show_text(project.settings.bundle.program)
        self._options.show_row(self._program, _NAME_PROGRAM in self._warnings.text() or bool(self._program.text()))
        self._files.show()
        self._open_folder()
        return "Written"

    def _open_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self.workspace.folder))
