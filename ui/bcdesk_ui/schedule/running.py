"""The banner that says whether anything runs the schedules, and leads to the tab that mends it."""

from collections.abc import Callable

from bcdesk.agent.timekeeping import Timekeeping, read_timekeeping
from bcdesk.bundle import scheduler
from bcdesk.model.errors import Problem
from bcdesk_ui.background import BackgroundWorker, call_every, in_thread
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.workspace import Workspace

_REFRESH_MILLISECONDS = 15_000
_TONES: dict[str, Tone] = {"running": "good", "attention": "warning", "stopped": "warning"}


class RunningBanner(Banner):
    def __init__(self, workspace: Workspace, show_tab: Callable[[str], object]) -> None:
        has_tasks = scheduler.is_available()
        set_up_tasks = Button("Set up tasks", lambda: show_tab("Task Scheduler"), "primary")
        set_up_agent = Button("Set up the agent", lambda: show_tab("Agent"), "" if has_tasks else "primary")
        tasks = Button("Show the tasks", lambda: show_tab("Task Scheduler"))
        agent = Button("Show the agent", lambda: show_tab("Agent"))
        super().__init__(set_up_tasks, set_up_agent, tasks, agent)
        self._buttons = set_up_tasks, set_up_agent, tasks, agent
        self._offers = {"tasks": [tasks], "agent": [agent], "": [set_up_tasks] * has_tasks + [set_up_agent]}
        self._workspace, self._worker = workspace, BackgroundWorker(self, self._failed)
        self._project = workspace.project
        self._offer([])
        self.say("muted", "Checking whether the schedules run…", "Asking the agent and Task Scheduler.")
        call_every(self, _REFRESH_MILLISECONDS, lambda: self._worker.start_if_idle(self._read), while_visible=self)
        workspace.changed.connect(self._check_if_saved)

    def check(self) -> None:
        self._worker.start(self._read())

    def _check_if_saved(self) -> None:
        if self.isVisible() and self._workspace.project is not self._project:
            self.check()

    async def _read(self) -> None:
        self._project = project = self._workspace.project
        if project:
            found = await in_thread(lambda _: read_timekeeping(project))
        else:
            found = Timekeeping("stopped", None, "The schedules are not running.", "Save the project first.")
        self._offer([] if found.runner is None else self._offers[found.runner])
        self.say(_TONES[found.state], found.what, found.step)

    def _failed(self, problem: Problem) -> None:
        self._offer([])
        self.say("bad", f"It is not known whether the schedules run. {problem.what}", problem.step)

    def _offer(self, offered: list[Button]) -> None:
        for button in self._buttons:
            button.setVisible(button in offered)
