"""Installing one of bcdesk's apps in Business Central, in one step or by hand. Several pages offer this."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.al_apps.apps import CONNECTOR, VERSION_KEYS, AlApp, ShippedApp
from bcdesk.al_apps.candidates import AppChoice
from bcdesk.al_apps.contract.runner import CheckStatus, summarize_checks
from bcdesk.al_apps.install import Installation, InstallRequest, install
from bcdesk.al_apps.manual_install import SavedPackage, manual_steps, save_app
from bcdesk.al_apps.online.consent import NOT_CONFIRMED, ConsentQuestion
from bcdesk.al_apps.version_keys import NEEDED
from bcdesk.bc.connector.protocol import CONNECTOR_OLD
from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.remedies import Wording
from bcdesk_ui.background import BackgroundWorker, ask_from_thread, cancel_workers, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, ButtonGroup, CodeView, Tabs
from bcdesk_ui.widgets.dialogs import ask, folder_to_write, show_dialog
from bcdesk_ui.widgets.layout import STRETCH, column, row, scroll_area
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_INTRODUCTION = (
    "Online, bcdesk uploads the app with the project's sign-in and follows its deployment. It asks before "
    "it accepts terms or changes a production environment. On premises, it writes a script for the server's "
    "administrator. An app that is already up to date is left alone."
)
_KEYS_INTRODUCTION = (
    "This app gives a version key to each of the project's tables that needs one, and keeps the keys that it has "
    "already. A sync then makes BC read about the changed rows only. A table is locked while its key is built, so "
    "install the app outside working hours."
)
_KEYS_BY_HAND = """\
In a terminal, in the project's folder, run:

  bcdesk connector export connector --version-keys
  bcdesk connector build connector-keys

The second command prints the path of the compiled app. Online, upload that file in the admin center. \
On premises, publish and install it with PowerShell. Keep the folder connector-keys for the next upgrade."""
_CONSENT_BUTTONS = {"production": "Change production", "terms": "Accept"}
_COMPILED = "This bcdesk holds the compiled app. Save it, and install it in Business Central 22 or later."
_SOURCE = "This bcdesk holds only the source. Save it, compile it, and install it in Business Central 22 or later."
_IN_ONE_STEP = "In one step"
_INSTALL = "Install the connector…"
_BUTTON_TEXTS = {NO_CONNECTOR: _INSTALL, CONNECTOR_OLD: "Upgrade the connector…"}


async def install_app(
    parent: QWidget, workspace: Workspace, app: AlApp, on_step: Callable[[str], object]
) -> Installation:
    """Asks over `parent` for each consent that the installation needs."""
    project, secret = workspace.connection_project(), workspace.draft.secret or None
    choice, loop = AppChoice(app), asyncio.get_event_loop()
    if app == VERSION_KEYS:
        project, choice = workspace.edited_project(), AppChoice(VERSION_KEYS, version_keys=[NEEDED])

    async def consents(questions: Sequence[ConsentQuestion]) -> bool:
        for question in questions:
            if not await ask(parent, question.title, question.text, _CONSENT_BUTTONS[question.kind]):
                return False
        return True

    def work(control: RunControl) -> Installation:
        def say(text: str) -> None:
            loop.call_soon_threadsafe(lambda: None if control.cancelled else on_step(text))

        def confirm(questions: Sequence[ConsentQuestion]) -> None:
            control.check()
            if not ask_from_thread(consents(questions), loop, control):
                raise BcdeskError(NOT_CONFIRMED, "Nothing was changed.")

        return install(project, InstallRequest(choice), confirm, say, control, secret)

    return await in_thread(work)


class OneStepInstallTab(QWidget):
    def __init__(self, workspace: Workspace, app: AlApp) -> None:
        super().__init__()
        self.was_started = False
        self._workspace = workspace
        self._app = app
        self._worker = BackgroundWorker(self, self._failed)
        self.start = Button("Install", self._start, "primary")
        self._stop = Button("Stop", self._cancel)
        self._state = Banner(self._stop)
        self._introduction = Paragraph(
            f"{_KEYS_INTRODUCTION}\n\n{_INTRODUCTION}" if app == VERSION_KEYS else _INTRODUCTION
        )
        self._steps: list[str] = []
        self._log = Paragraph(tone="muted")
        parts = column(self._introduction, self._state, self._log, STRETCH, gap=10, margins=(0, 4, 6, 0))
        self.setLayout(column(scroll_area(parts)))
        self._worker.busy_changed.connect(self._update_buttons)
        self._update_buttons()

    def _update_buttons(self) -> None:
        self.start.setEnabled(not self._worker.busy)
        self._stop.setVisible(self._worker.busy)

    def _start(self) -> None:
        self.was_started = True
        self._introduction.hide()
        self._steps.clear()
        self._add_step("Looking at what is installed.")
        self._worker.start(self._install())

    async def _install(self) -> None:
        self._finished(await install_app(self, self._workspace, self._app, self._add_step))

    def _add_step(self, text: str) -> None:
        self._state.say("accent", text)
        self._log.setText("\n".join(self._steps))
        self._steps.append(text)

    def _show_result(self, tone: Tone, what: str, next_step: Wording = "") -> None:
        self._state.say(tone, what, next_step)
        self._log.setText("\n".join(self._steps))

    def _finished(self, installation: Installation) -> None:
        failed = [f"{check.name}: {check.detail}" for check in installation.checks if check.outcome is CheckStatus.FAIL]
        lines = [f"Contract checks: {summarize_checks(installation.checks)}"] if installation.checks else []
        tone: Tone = "accent" if installation.status == "script" else "good"
        lines += [*failed, *map(window_text, installation.next_steps)]
        self._show_result("bad" if failed else tone, installation.summary, "\n".join(lines))

    def _failed(self, problem: Problem) -> None:
        tone: Tone = "accent" if problem.code in (NOT_CONFIRMED, "project.incomplete") else "bad"
        self._show_result(tone, problem.what, problem.step)

    def _cancel(self) -> None:
        self._worker.cancel()
        self._show_result(
            "accent", "Stopped.", "A deployment that has begun goes on in BC. Choose Install to follow it again."
        )


class ManualInstallTab(QWidget):
    def __init__(self, folder: Path, app: ShippedApp) -> None:
        super().__init__()
        self._app = app
        self._saved: SavedPackage | None = None
        self._worker = BackgroundWorker(self)
        compiled = app.compiled.is_file()
        name = "Save the app…" if compiled else "Save the source…"
        self.save = Button(name, lambda: self._worker.start(self._save(folder)), "primary")
        self._state = Paragraph(_COMPILED if compiled else _SOURCE)
        self._headings = ButtonGroup({heading: heading for heading in manual_steps(app=app)})
        self._headings.chosen.connect(self._show_steps)
        self._steps = CodeView("Steps", wraps=True)
        self._show_steps()
        self.setLayout(column(self._state, self._headings, (self._steps, 1), margins=(0, 4, 0, 0)))

    async def _save(self, folder: Path) -> None:
        if target := await folder_to_write(self, f"Where to save {self._app.name}", folder):
            self._saved = await in_thread(lambda _: save_app(target, self._app))
            self._state.say(f"Saved as {self._saved.path}", "good")
            self._show_steps()

    def _show_steps(self) -> None:
        self._steps.show_text(manual_steps(self._saved, self._app)[self._headings.value])


class InstallDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, app: AlApp) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("bcdesk")
        self.one_step = OneStepInstallTab(workspace, app)
        by_hand: ManualInstallTab | CodeView
        if isinstance(app, ShippedApp):
            by_hand = ManualInstallTab(workspace.folder, app)
            self._manual_buttons = [by_hand.save]
        else:
            by_hand = CodeView("Steps", wraps=True)
            by_hand.show_text(_KEYS_BY_HAND)
            self._manual_buttons = []
        tabs = Tabs({_IN_ONE_STEP: self.one_step, "By hand": by_hand})
        tabs.bar.chosen.connect(self._show_buttons)
        buttons = row(STRETCH, self.one_step.start, *self._manual_buttons, Button("Close", self.reject))
        heading = Label(f"Install {app.name}", "heading")
        self.setLayout(column(heading, (tabs, 1), buttons, gap=10, margins=(20, 16, 20, 16)))
        self._show_buttons(_IN_ONE_STEP)
        self.finished.connect(lambda _: cancel_workers(self))
        self.resize(860, 460)
        self.one_step.start.setFocus()

    def _show_buttons(self, tab: str) -> None:
        self.one_step.start.setVisible(tab == _IN_ONE_STEP)
        for button in self._manual_buttons:
            button.setVisible(tab != _IN_ONE_STEP)


class InstallButton(Button):
    attempted = Signal()
    """The dialog has closed after an attempt, so what was known of BC may be out of date."""

    def __init__(self, workspace: Workspace, text: str = _INSTALL, app: AlApp = CONNECTOR) -> None:
        super().__init__(text, lambda: self._worker.start(self._show(workspace, app)))
        self._worker: BackgroundWorker = BackgroundWorker(self)

    def offer_for(self, *codes: str) -> None:
        """Shows the button only if installing the connector would solve a problem with one of these codes."""
        text = next((_BUTTON_TEXTS[code] for code in codes if code in _BUTTON_TEXTS), "")
        self.setVisible(bool(text))
        if text:
            self.setText(text)
            self.setAccessibleName(text)

    async def _show(self, workspace: Workspace, app: AlApp) -> None:
        dialog = InstallDialog(self, workspace, app)
        await show_dialog(dialog)
        if dialog.one_step.was_started:
            workspace.forget_catalog()
            self.attempted.emit()
