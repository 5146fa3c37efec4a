"""The steps that plan the first load, run it, and prove the copy. The runs outlive the window."""

import asyncio
from functools import partial

from bcdesk.diagnostics.load_plan import LoadPlan, plan_load
from bcdesk.diagnostics.loaded_tables import loaded_tables
from bcdesk.journal import JournalFollower, RunFiles
from bcdesk.journal.state import RunState
from bcdesk.journal.wording import STATUS_WORDS
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.names import join_first
from bcdesk.project import Project
from bcdesk.runs.launch import LaunchedRun
from bcdesk.runs.request import RunRequest
from bcdesk.setup.progress import SetupProgress
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.guide.step import Step
from bcdesk_ui.run.load_plan import PlanView
from bcdesk_ui.run.overall import RunOverall
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import STRETCH, Card, column, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import Paragraph
from bcdesk_ui.workspace import Workspace

_POLL_SECONDS = 0.2
_COPY_DIFFERS = "verify.different"


async def _first_load(project: Project) -> RunRequest:
    """Where tables were loaded earlier, a sync loads the others and replaces nothing."""
    found = await in_thread(partial(loaded_tables, project, RunRequest()))
    return RunRequest("sync" if found.loaded else "load")


class PlanStep(Step):
    key = "plan"
    question = "Is there time and room for the first load?"
    about = "The tables that are still to be loaded. This plan copies nothing."
    skip_text = "Load anyway"

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__(workspace, progress)
        self.next_text = "Start the load"
        self._plan: LoadPlan | None = None
        self._view = PlanView(workspace)
        self.setLayout(column(self._view))

    def offers_skip(self, *, is_busy: bool) -> bool:
        return self._plan is None

    async def prepare(self) -> bool:
        self._plan = None
        self._view.clear()
        self.said.emit("Counting the rows, and reading a short sample…")
        project = await self.workspace.save()
        request = await _first_load(project)
        self._plan = await in_thread(partial(plan_load, project, request))
        if self._plan.tables:
            self._view.show_plan(self._plan)
        return not self._plan.tables

    async def complete(self) -> str | None:
        if not self._plan:
            await self.prepare()
            self.said.emit("")
            return None
        plan = self._plan
        if plan.exceeded or any(table.problem for table in plan.tables):
            self._plan = None
            what = "The load will not fit." if plan.exceeded else "Some tables cannot be copied."
            raise BcdeskError("plan.failed", what, "Mend what the plan says, or choose Load anyway.")
        return f"{number_text(plan.rows)} rows to load"


class RunStep(Step):
    has_answers = False

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__(workspace, progress)
        self._files: RunFiles | None = None
        self._overall, self._tables = RunOverall(), Paragraph(tone="muted")
        self._stopper = BackgroundWorker(self)
        self._stop = Button("Stop", lambda: self._stopper.start(self._request_stop()), glyph="stop")
        self._card = Card(self._overall, row((self._tables, 1), self._stop))
        self._card.hide()
        self._result = Banner()
        self.setLayout(column(self._result, self._card, STRETCH))

    async def prepare(self) -> bool:
        self._result.say("good", self.progress.done.get(self.key, ""))
        self._result.setVisible(self.key in self.progress.done)
        self._card.hide()
        return True

    async def _request_stop(self) -> None:
        if files := self._files:
            await in_thread(lambda _: files.request_cancel())

    async def run(self, purpose: str, project: Project, request: RunRequest) -> RunState:
        """Follows the run that was started for this purpose, or else starts one. Only a good run is remembered."""
        earlier = self.progress.runs.get(purpose)
        files = RunFiles(project.logs, earlier) if earlier else None
        follower: JournalFollower
        has_begun = await in_thread(lambda _: files is not None and files.journal.exists())
        if files and has_begun:
            follower = JournalFollower(files)
        else:
            follower = await in_thread(lambda _: LaunchedRun(project, request))
            self.progress.runs[purpose] = follower.files.run
            await self.workspace.keep_setup()
        self._files, state = follower.files, follower.state
        self._card.show()
        while True:
            await in_thread(lambda _: follower.poll())
            self._overall.show_state(state)
            running = dict.fromkeys(key.output for key, table in state.tables.items() if table.status == "running")
            self._tables.setText(join_first(list(running), ", "))
            self._stop.setVisible(not state.is_over)
            if state.is_over:
                break
            await asyncio.sleep(_POLL_SECONDS if follower.caught_up else 0)
        if state.status != "done":
            self.progress.runs.pop(purpose, None)
        return state


def _require_done(state: RunState) -> None:
    if state.status == "done":
        return
    if problems := state.problems:
        first = problems[0]
        names = dict.fromkeys(key.output for key, table in state.tables.items() if table.problem == first)
        what = f"{join_first(list(names), ', ')}: {first.what}" if names else first.what
        raise BcdeskError(first.code, what, first.step)
    what = f"The {state.command} did not finish: {STATUS_WORDS[state.status].lower()}."
    raise BcdeskError("run.unfinished", what, "Choose Try again.")


class LoadStep(RunStep):
    key = "load"
    question = "Loading the tables"
    about = "The load goes on if you close this window, but not if you log off."
    _is_confirmed = False

    async def complete(self) -> str:
        project = await self.workspace.save()
        command = (await _first_load(project)).command
        request, self._is_confirmed = RunRequest(command, confirm=self._is_confirmed), False
        self.progress.note_load(project.settings)
        state = await self.run("load", project, request)
        _require_done(state)
        return f"{number_text(sum(table.rows for table in state.tables.values()))} rows loaded"

    def remedy(self, problem: Problem) -> Button | None:
        return Button("Go ahead", self._go_ahead) if problem.code.startswith("held.") else None

    def _go_ahead(self) -> None:
        self._is_confirmed = True
        self.next_wanted.emit()


class ProofStep(RunStep):
    key = "proof"
    question = "Proving the copy"
    about = "Every row is compared with Business Central, and the report views with its own figures."
    can_be_skipped = True
    _repairs = False

    async def complete(self) -> str:
        project = await self.workspace.save()
        request, self._repairs = RunRequest("verify", repair=self._repairs), False
        state = await self.run("verify", project, request)
        if state.status == "different":
            names = dict.fromkeys(key.output for key, table in state.tables.items() if table.status == "different")
            what = f"The copy differs from Business Central in {join_first(list(names), ', ')}."
            raise BcdeskError(_COPY_DIFFERS, what, "Choose Repair to copy those rows again. Verify lists them.")
        _require_done(state)
        if not project.settings.reports.enabled:
            return "Verified against Business Central"
        state = await self.run("reconcile", project, RunRequest("reconcile"))
        if state.status == "different":
            what = "The copy is verified, but some figures in the reports do not agree."
            raise BcdeskError("reconcile.different", what, "Choose Skip, and see the differences under Reports later.")
        _require_done(state)
        return "Verified against Business Central, and the reports reconciled"

    def remedy(self, problem: Problem) -> Button | None:
        return Button("Repair", self._repair) if problem.code == _COPY_DIFFERS else None

    def _repair(self) -> None:
        self._repairs = True
        self.next_wanted.emit()
