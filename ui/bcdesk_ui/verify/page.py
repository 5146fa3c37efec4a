"""The Verify page and its commands, with the tabs for the upgrade preview and for the Change Log."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.check import project_advice
from bcdesk.diagnostics.drift import Drift, find_drift
from bcdesk.diagnostics.proof import Proof, latest_proof
from bcdesk.diagnostics.report import report_name, write_report
from bcdesk.journal.wording import counted
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableCompany
from bcdesk.planning.connect import with_few_retries
from bcdesk.runs.request import RunRequest
from bcdesk_ui.background import BackgroundWorker, in_thread, in_turn
from bcdesk_ui.page import BasePage
from bcdesk_ui.run.next_requests import repair_request
from bcdesk_ui.verify.differences import DifferencesTab
from bcdesk_ui.verify.find import FindTab
from bcdesk_ui.verify.record import RecordView
from bcdesk_ui.widgets.controls import Button, CheckBox, Tabs, TextField
from bcdesk_ui.widgets.dialogs import file_to_write
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, WholeText, grid_card
from bcdesk_ui.widgets.layout import Card, column, row
from bcdesk_ui.widgets.notices import Banner, CheckList, EmptyState
from bcdesk_ui.widgets.text import Label, local_time
from bcdesk_ui.workspace import Workspace


def _change_cell(drift: Drift) -> GridCell:
    return GridCell("Stops the sync", "bad") if drift.kind == "stops" else GridCell(drift.kind.capitalize(), "muted")


_DRIFT_COLUMNS: list[GridColumn[Drift]] = [
    GridColumn("Table", lambda drift: GridCell(drift.output), 14),
    GridColumn("Change", _change_cell, 13),
    GridColumn("What would happen", lambda drift: GridCell(drift.what), 40, 1),
]
_AFRESH = "Each of these tables is compared afresh in each of these companies, and rows that then differ are written."


class ChangeLogTab(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.notice, self.lines = Banner(), CheckList()
        self._worker = BackgroundWorker(self, self.notice.report)
        self.fill(self.notice, (self.lines, 1))

    def refresh(self) -> None:
        self.lines.clear()
        self._worker.start(self._read())

    async def _read(self) -> None:
        project = self._workspace.edited_project()
        self.notice.say("accent", "Reading the Change Log's set-up…")
        shown_steps = set()
        for line in await in_thread(lambda control: project_advice(project, control)):
            shown = replace(line, next_step="", remedy=()) if line.next_step in shown_steps else line
            await in_turn(partial(self.lines.add, shown))
            shown_steps.add(line.next_step)
        self.notice.say("muted", "A sync needs no Change Log, and bcdesk never purges it.")


class UpgradeTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = BackgroundWorker(self, self._failed)
        self._against = TextField("Compare with", "A sandbox's name or address. Empty for this environment")
        self._against.returnPressed.connect(self._start)
        self.verdict, self._empty = Banner(), EmptyState()
        self._empty.say(
            "compare-horizontal",
            "What will an upgrade change?",
            "Compare with the upgraded sandbox, to see removed, renamed and widened fields. Nothing is written.",
        )
        self.grid = Grid("Changes to tables", _DRIFT_COLUMNS)
        whole = WholeText(self.grid, lambda drift: drift.what)
        tools = row(Label("Compare with"), (self._against, 1), Button("Compare", self._start))
        self.setLayout(column(tools, self.verdict, (grid_card(self.grid, self._empty), 1), whole))

    def _start(self) -> None:
        self._worker.start(self._compare(self._against.text().strip()))

    async def _compare(self, against: str) -> None:
        project = with_few_retries(self._workspace.edited_project())
        self.verdict.say("accent", "Comparing…")
        changes = await in_thread(lambda _: find_drift(project, against))
        self.grid.rows.set_rows(changes)
        where = against or self._workspace.environment
        if changes:
            self.verdict.say("warning", f"{counted(len(changes), 'change')} in {where}.")
        else:
            self.verdict.say("good", f"No table or field has changed in {where}.")
            self._empty.say("check-decagram-outline", "Nothing to prepare", "The next sync would change no table.")

    def _failed(self, problem: Problem) -> None:
        self.grid.rows.set_rows([])
        self._empty.say("alert-outline", "The tables could not be compared")
        self.verdict.report(problem)


class VerifyPage(BasePage):
    title = "Verify"
    glyph = "check-decagram-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._proof: Proof | None = None
        self._reader = BackgroundWorker(self, self._failed)
        self._writer = BackgroundWorker(self)

    async def build(self) -> None:
        workspace = self.workspace
        self.differences = await in_turn(DifferencesTab)
        self.finder = await in_turn(lambda: FindTab(workspace))
        self.record = await in_turn(lambda: RecordView(workspace, self._close_record))
        self.upgrade, self.advice = await in_turn(lambda: (UpgradeTab(workspace), ChangeLogTab(workspace)))
        self.differences.record_wanted.connect(self._look_up)
        self.finder.record_wanted.connect(self._look_up)
        parts: dict[str, QWidget] = {
            "Differences": self.differences,
            "Find a document": self.finder,
            "Upgrade preview": self.upgrade,
            "Change Log set-up": self.advice,
        }
        self._quick = CheckBox("Quick check")
        self._quick.setToolTip("Finds missing, extra and outdated rows, but compares no values")
        self.tabs = Tabs(parts)
        self._export = Button("Export report…", lambda: self._writer.start(self._write()), glyph="file-export-outline")
        self._repair = Button("Repair…", self._start_repair, glyph="wrench-outline")
        self._verify = Button("Verify now", self._start_verify, "primary", "check-decagram-outline")
        self.arrange([self._export, self._repair, self._quick, self._verify], (self.tabs, 1), (self.record, 1))
        self.record.hide()
        self.tabs.bar.chosen.connect(self._tab_chosen)
        workspace.run_ended.connect(self._close_record)
        self.refresh_on(workspace.run_ended, workspace.changed)
        workspace.agent_ran.connect(self._agent_ran)
        self._show(None)

    def on_enter(self) -> None:
        self._verify.setEnabled(bool(self.workspace.draft.tables))
        self.finder.refresh()
        self._reader.start(self._read())

    @property
    def tab(self) -> str:
        return self.tabs.bar.value

    def _agent_ran(self, commands: set[str]) -> None:
        if "verify" in commands and self.isVisible():
            self.on_enter()

    async def _read(self) -> None:
        if self.workspace.project is None:
            return
        project = self.workspace.edited_project()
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
            first, last = local_time(runs[-1].started), local_time(runs[0].started)
            self.subtitle.setText(f"Each table's last verify, {first} to {last}")
        else:
            self.subtitle.setText("Proof that the copy is right.")

    def _start_verify(self) -> None:
        self.workspace.run_wanted.emit(RunRequest("verify", quick=self._quick.isChecked()), "")

    def _start_repair(self) -> None:
        if self._proof and (plan := repair_request(self._proof.tables)):
            request, lines = plan
            self.workspace.run_wanted.emit(request, "\n".join([*lines, "", _AFRESH]))

    def _look_up(self, table_company: TableCompany, key: tuple[str, ...]) -> None:
        if not self.record.isHidden():
            return  # Some desktops report one click both as a click and as an activation.
        self.tabs.hide()
        self.record.show()
        self.record.look_up(table_company, key)
        self.record.back.setFocus()

    def _close_record(self) -> None:
        was_shown = self.record.isVisible()
        self.record.hide()
        self.tabs.show()
        if was_shown:
            (self.finder.matches if self.finder.isVisible() else self.differences.lines).setFocus()

    def _tab_chosen(self, name: str) -> None:
        self._close_record()
        if name == "Change Log set-up":
            self.advice.refresh()
        elif name == "Find a document":
            self.finder.number.setFocus()

    async def _write(self) -> None:
        if self._proof is None:
            return
        suggested = self.workspace.folder / report_name(self._proof)
        if path := await file_to_write(self, "Export the report", suggested, "Web pages (*.html)"):
            # The report has the concerns at the time of writing, and the screen must agree with it.
            await self._read()
            if proof := self._proof:
                await in_thread(lambda _: write_report(path, proof))
                self.workspace.message_wanted.emit(f"Wrote {path}.")
