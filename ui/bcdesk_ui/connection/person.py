"""Signing in as a person, with a code or the browser."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from bcdesk.model.control import RunControl
from bcdesk.model.errors import Problem
from bcdesk.project import Project
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.remedies import in_window
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.text import Paragraph
from bcdesk_ui.workspace import Workspace

if TYPE_CHECKING:
    from bcdesk.bc.auth.delegated import SignInPrompt


class Person(QWidget):
    signed_in = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._subject: object = None
        self._url = ""
        self._lane = Lane(self, self._failed)
        self._looking = Lane(self, self._failed)
        self._note, self._code = Paragraph(), Paragraph(kind="heading")
        self._start = Button("Sign in", self._begin, glyph="login")
        self._open = Button("Open the page", self._open_page, glyph="open-in-new")
        self._cancel = Button("Cancel", self._cancelled)
        self.setLayout(column(self._note, self._code, row(self._start, self._open, self._cancel, STRETCH), gap=6))
        workspace.changed.connect(self._edited)
        self._edited()

    def look(self, project: Project) -> None:
        if not self._lane.busy:
            self._looking.start(self._look(project))

    async def _look(self, project: Project) -> None:
        def work(_: RunControl) -> str:
            # msal is slow to load, so it is loaded away from the window's thread.
            from bcdesk.setup.sign_in import signed_in_user

            return signed_in_user(project)

        if user := await in_thread(work):
            self._say(f"Signed in as {user}", "good")

    def _begin(self) -> None:
        self._looking.cancel()
        self._say("Asking Microsoft Entra…", is_waiting=True)
        self._lane.start(self._sign_in())

    async def _sign_in(self) -> None:
        project, loop = self._workspace.connection(), asyncio.get_event_loop()

        def work(control: RunControl) -> str:
            from bcdesk.setup.sign_in import sign_in

            return sign_in(project, lambda asked: loop.call_soon_threadsafe(self._invite, asked, control), control)

        self._say(f"Signed in as {await in_thread(work)}", "good")
        self._workspace.forget_catalog()
        self.signed_in.emit()

    def _invite(self, invitation: "SignInPrompt", control: RunControl) -> None:
        if control.cancelled:
            return
        where = f"On any device, open {invitation.url} and enter" if invitation.code else "Sign in with the browser."
        self._say(where, "text", is_waiting=True, url=invitation.url, code=invitation.code)
        if not invitation.code:
            self._open_page()

    def _open_page(self) -> None:
        if self._url.startswith("https://"):
            QDesktopServices.openUrl(QUrl(self._url))

    def _cancelled(self) -> None:
        self._lane.cancel()
        self._say("The sign-in was cancelled.")

    def _edited(self) -> None:
        if self._subject != self._workspace.draft.sign_in:
            self._subject = self._workspace.draft.sign_in
            self._lane.cancel()
            self._looking.cancel()
            self._say("Sign in once. Runs then renew it by themselves.")

    def _failed(self, problem: Problem) -> None:
        self._say(f"{problem.what} {in_window(problem.step)}", "bad")

    def _say(self, text: str, tone: Tone = "muted", *, is_waiting: bool = False, url: str = "", code: str = "") -> None:
        self._url = url
        self._note.say(text, tone)
        self._code.setText(code)
        self._code.setVisible(bool(code))
        self._open.setVisible(bool(url))
        self._cancel.setVisible(is_waiting)
        self._start.setVisible(not is_waiting)
