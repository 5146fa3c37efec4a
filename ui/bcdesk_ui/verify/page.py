"""The page's arrangement and its commands."""

from functools import partial

from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.proof import Proof, latest_proof
from bcdesk.diagnostics.report import report_name, write_report
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableCompany
from bcdesk.runs.request import RunRequest
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.page import BasePage
from bcdesk_ui.run.next_requests import repair_request
from bcdesk_ui.verify.change_log import ChangeLogTab
from bcdesk_ui.verify.differences import DifferencesTab
from bcdesk_ui.verify.drift import DriftTab
from bcdesk_ui.verify.record import RecordTab
from bcdesk_ui.widgets.controls import Button, CheckBox, Tabs
from bcdesk_ui.widgets.dialogs import file_to_write, show_problem
from bcdesk_ui.widgets.text import local_time
from bcdesk_ui.workspace import Workspace

_AFRESH = "Each of these tables is compared afresh in each of these companies, and rows that then differ are written."


class VerifyPage(BasePage):
    title = "Verify"
    glyph = "check-decagram-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._proof: Proof | None = None
        self._reading, self._writing = (
            BackgroundWorker(self, self._failed),
            BackgroundWorker(self, partial(show_problem, self)),
        )
        self.differences, self.lookup = DifferencesTab(), RecordTab(workspace)
        self.drift, self.advice = DriftTab(workspace), ChangeLogTab(workspace)
        self.differences.record_wanted.connect(self._look_up)
        parts: dict[str, QWidget] = {
            "Differences": self.differences,
            "One record": self.lookup,
            "Drift": self.drift,
            "Change Log": self.advice,
        }
        self._quick = CheckBox("Quick")
        self._quick.setToolTip("Compares only ids and row versions")
        self.tabs = Tabs(parts)
        self.tabs.bar.chosen.connect(lambda name: self.advice.refresh() if name == "Change Log" else None)
        self._export = Button("Export report…", lambda: self._writing.start(self._write()), glyph="file-export-outline")
        self._repair = Button("Repair…", self._start_repair, glyph="wrench-outline")
        self._verify = Button("Verify now", self._start_verify, "primary", "check-decagram-outline")
        self.arrange([self._export, self._repair, self._quick, self._verify], (self.tabs, 1))
        self.refresh_on(workspace.run_ended, workspace.changed)
        workspace.agent_ran.connect(self._agent_ran)
        self._show(None)

    def entered(self) -> None:
        self._verify.setEnabled(bool(self.workspace.draft.tables))
        self.lookup.refresh()
        self._reading.start(self._read())

    def _agent_ran(self, commands: set[str]) -> None:
        if "verify" in commands and self.isVisible():
            self.entered()

    async def _read(self) -> None:
        if self.workspace.project is None:
            return
        project = self.workspace.as_edited()
        self.differences.say_reading()
        self._show(await in_thread(lambda control: latest_proof(project, control)))

    def _failed(self, problem: Problem) -> None:
        self._show(None)
        self.differences.say_problem(problem)

    def _show(self, proof: Proof | None) -> None:
        if proof and not (proof.runs or repair_request(proof.tables)):
            proof = None
        self._proof = proof
        self.differences.show_proof(proof)
        self._export.setEnabled(proof is not None)
        self._repair.setEnabled(bool(proof and repair_request(proof.tables)))
        runs = proof.runs if proof else []
        if len(runs) == 1:
            self.subtitle.setText(f"The verify of {local_time(runs[0].started)}")
        elif runs:
            self.subtitle.setText(
                f"Each table's last verify, {local_time(runs[-1].started)} to {local_time(runs[0].started)}"
            )
        else:
            self.subtitle.setText("Proof that the copy is right.")

    def _start_verify(self) -> None:
        self.workspace.run_wanted.emit(RunRequest("verify", quick=self._quick.isChecked()), "")

    def _start_repair(self) -> None:
        if self._proof and (plan := repair_request(self._proof.tables)):
            request, lines = plan
            self.workspace.run_wanted.emit(request, "\n".join([*lines, "", _AFRESH]))

    def _look_up(self, unit: TableCompany, key: tuple[str, ...]) -> None:
        self.tabs.bar.choose("One record")
        self.lookup.look_up(unit, key)

    async def _write(self) -> None:
        if self._proof is None:
            return
        suggested = self.workspace.folder / report_name(self._proof)
        if path := await file_to_write(self, "Export the report", suggested, "Web pages (*.html)"):
            # The report has the concerns at the time of writing, and the screen must agree with it.
            await self._read()
            if proof := self._proof:
                await in_thread(lambda _: write_report(path, proof))
                self.workspace.said.emit(f"Wrote {path}.")
