"""The form for Business Central's address and the sign-in."""

import asyncio
import os
import re
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.catalog import list_environments
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.project import Project
from bcdesk.secrets.store import Secret
from bcdesk.setup.draft import EXPIRY_FORM
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, ButtonGroup, CheckBox, DropDown, TextField
from bcdesk_ui.widgets.dialogs import MessageDialog, files_to_read, show_dialog, show_message
from bcdesk_ui.widgets.layout import STRETCH, Card, Form, column, panel, row
from bcdesk_ui.widgets.text import Label, Paragraph, restyle
from bcdesk_ui.workspace import Workspace

if TYPE_CHECKING:
    from bcdesk.bc.auth.delegated import SignInPrompt
_OWN_SECRET_NOTE = "Each environment has its own stored secret or sign-in, so you may have to give that again."
_SIGN_INS = (
    {"s2s": "Service to service", "certificate": "Certificate", "basic": "Basic"},
    {"device": "Device code", "browser": "Browser", "windows": "Windows"},
)
_SECRET_LABELS = {"s2s": "Secret", "basic": "Access key"}
_CERTIFICATES = "Certificates (*.pfx *.p12 *.pem);;All files (*)"
_IS_AN_ID = "This looks like the Secret ID. Paste the Value, which Entra shows only when the secret is made."
_WINDOWS_USER = "DOMAIN\\name. Empty for the account that runs it"
_BEGUN_DATE = re.compile(r"\d{1,4}|\d{4}-\d{0,2}|\d{4}-\d\d-\d?")
_TYPING_SECONDS = 0.3


class EnvironmentButton(Button):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Environments…", kind="quiet")
        self._workspace = workspace
        self._worker = BackgroundWorker(self)
        self._worker.busy_changed.connect(lambda: self.setEnabled(not self._worker.busy))
        self.clicked.connect(lambda: self._worker.start(self._choose()))

    async def _choose(self) -> None:
        project, draft = self._workspace.connection_project(), self._workspace.draft
        environments = await in_thread(lambda control: list_environments(project, control, draft.secret or None))
        if draft.address != self._workspace.draft.address:
            return
        if not environments:
            step = "Ask the tenant's administrator for access."
            show_message(self, "warning", "This sign-in sees no environment.", step)
            return
        choice = DropDown("Environment", [" · ".join(filter(None, (e.name, e.type, e.country))) for e in environments])
        current = self._workspace.environment.casefold()
        choice.setCurrentIndex(next((place for place, e in enumerate(environments) if e.name.casefold() == current), 0))
        dialog = MessageDialog(self, "accent", "Choose an environment", _OWN_SECRET_NOTE, ["Choose"], extra=[choice])
        if await show_dialog(dialog):
            self._workspace.edit(url=environments[choice.currentIndex()].url)


class UserSignIn(QWidget):
    signed_in = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._sign_in_key: object = None
        self._url = ""
        self._worker = BackgroundWorker(self, self._failed)
        self._poller = BackgroundWorker(self, self._failed)
        self._note, self._code = Paragraph(), Paragraph(kind="heading")
        self._start = Button("Sign in", self._start_sign_in, glyph="login")
        self._open = Button("Open the page", self._open_page, glyph="open-in-new")
        self._cancel = Button("Cancel", self._cancel_sign_in)
        self.setLayout(column(self._note, self._code, row(self._start, self._open, self._cancel, STRETCH), gap=6))
        workspace.changed.connect(self._reset_if_changed)
        self._reset_if_changed()

    def show_saved_user(self, project: Project) -> None:
        if not self._worker.busy:
            self._poller.start(self._read_keyring(project))

    async def _read_keyring(self, project: Project) -> None:
        def work(_: RunControl) -> str:
            # msal is slow to load, so it is loaded away from the window's thread.
            from bcdesk.setup.sign_in import signed_in_user

            return signed_in_user(project)

        if user := await in_thread(work):
            self._say(f"Signed in as {user}", "good")

    def _start_sign_in(self) -> None:
        self._poller.cancel()
        self._say("Asking Microsoft Entra…", is_waiting=True)
        self._worker.start(self._sign_in())

    async def _sign_in(self) -> None:
        project, loop = self._workspace.connection_project(), asyncio.get_event_loop()

        def work(control: RunControl) -> str:
            from bcdesk.setup.sign_in import sign_in

            return sign_in(
                project, lambda prompt: loop.call_soon_threadsafe(self._show_prompt, prompt, control), control
            )

        self._say(f"Signed in as {await in_thread(work)}", "good")
        self._workspace.forget_catalog()
        self.signed_in.emit()

    def _show_prompt(self, prompt: "SignInPrompt", control: RunControl) -> None:
        if control.cancelled:
            return
        where = f"On any device, open {prompt.url} and enter" if prompt.code else "Sign in with the browser."
        self._say(where, "text", is_waiting=True, url=prompt.url, code=prompt.code)
        if not prompt.code:
            self._open_page()

    def _open_page(self) -> None:
        if self._url.startswith("https://"):
            QDesktopServices.openUrl(QUrl(self._url))

    def _cancel_sign_in(self) -> None:
        self._worker.cancel()
        self._say("The sign-in was cancelled.")

    def _reset_if_changed(self) -> None:
        if self._sign_in_key != self._workspace.draft.sign_in_key:
            self._sign_in_key = self._workspace.draft.sign_in_key
            self._worker.cancel()
            self._poller.cancel()
            self._say("Sign in once. Runs then renew it by themselves.")

    def _failed(self, problem: Problem) -> None:
        self._say(f"{problem.what} {window_text(problem.step)}", "bad")

    def _say(self, text: str, tone: Tone = "muted", *, is_waiting: bool = False, url: str = "", code: str = "") -> None:
        self._url = url
        self._note.say(text, tone)
        self._code.say_or_hide(code)
        self._open.setVisible(bool(url))
        self._cancel.setVisible(is_waiting)
        self._start.setVisible(not is_waiting)


class SourceForm(Card):
    def __init__(self, workspace: Workspace, *, is_step: bool = False) -> None:
        """As a step of the guided set-up, the form has no heading and does not ask for the customer."""
        super().__init__()
        self._workspace = workspace
        self._poller = BackgroundWorker(self, self._show_no_keyring)
        self._checked_sign_in: object = None
        self.address = TextField("Address", "https://businesscentral.dynamics.com/…")
        self.secret = TextField("Secret", is_secret=True)
        self._entries = {
            "name": TextField("Customer", workspace.folder.name),
            "url": self.address,
            "client_id": TextField("Client ID", "The Application (client) ID in Entra"),
            "tenant": TextField("Tenant", "The Entra tenant's ID or domain"),
            "user": TextField("User"),
            "certificate": TextField("Certificate file", "A .pfx or .pem with its private key"),
            "secret": self.secret,
            "secret_expires": TextField("Expires", "The secret's last day, as in 2027-06-30"),
        }
        for key, entry in self._entries.items():
            entry.textEdited.connect(partial(self._edit, key))
        self.address.editingFinished.connect(workspace.tidy_address)
        self._entries["secret_expires"].editingFinished.connect(self._refresh)
        self.address_note = Paragraph(kind="small")
        self._sign_ins = [ButtonGroup(texts) for texts in _SIGN_INS]
        for line in self._sign_ins:
            line.chosen.connect(partial(self._edit, "auth"))
        self._environments, self.user_sign_in = EnvironmentButton(workspace), UserSignIn(workspace)
        self._chooser = BackgroundWorker(self)
        choose = Button("Choose file…", lambda: self._chooser.start(self._choose_certificate()))
        self._certificate = panel(row((self._entries["certificate"], 1), choose))
        self._http = CheckBox("Allow sign-in over unencrypted http", lambda allow: workspace.edit(allow_http=allow))

        self._form = form = Form(self._entries["name"], self.address)
        notes = column(row((self.address_note, 1), self._environments), self._http, gap=4, margins=(2, 0, 0, 2))
        form.add("", panel(notes))
        form.add("Sign-in", self._sign_ins[0])
        form.add("", self._sign_ins[1])
        for key in ("client_id", "tenant", "user"):
            form.add(self._entries[key].accessibleName(), self._entries[key])
        form.add("File", self._certificate)
        form.add("Secret", self.secret)
        form.add("", self.user_sign_in)
        self._id_note = Paragraph(_IS_AN_ID, "small", "warning")
        form.add("", self._id_note)
        form.add("Expires", self._entries["secret_expires"])
        self._expiry_note = Paragraph(f"This is not understood as a date. {EXPIRY_FORM}", "small", "bad")
        form.add("", self._expiry_note)
        form.show_row(self._entries["name"], not is_step)
        self.fill(*([] if is_step else [Label("Business Central", "heading")]), form)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def look_for_secret(self) -> None:
        """Says whether the keyring has a secret for this account. The secret itself never reaches the form."""
        self._checked_sign_in = self._workspace.draft.sign_in_key
        self.secret.setPlaceholderText("Goes to the keyring, never to a file")
        self._poller.start(self._read_keyring())

    async def _read_keyring(self) -> None:
        await asyncio.sleep(_TYPING_SECONDS)
        try:
            project = self._workspace.connection_project()
        except BcdeskError:
            return
        source = project.settings.source
        secret = Secret.of_source(source)
        if source.is_delegated:
            self.user_sign_in.show_saved_user(project)
        elif os.environ.get(secret.variable):
            self.secret.setPlaceholderText(f"Taken from {secret.variable}")
        elif source.demo and source.address.is_loopback:
            self.secret.setPlaceholderText("The demo needs none")
        elif await in_thread(lambda _: secret.find() is not None):
            self.secret.setPlaceholderText("Stored in the keyring. Type to replace it")

    async def _choose_certificate(self) -> None:
        folder = self._workspace.folder
        for path in await files_to_read(self, "Choose the certificate", folder, _CERTIFICATES):
            self._workspace.edit(certificate=str(path.relative_to(folder) if path.is_relative_to(folder) else path))

    def _show_no_keyring(self, _: Problem) -> None:
        self.secret.setPlaceholderText("The keyring is missing or locked")

    def _edit(self, key: str, text: str) -> None:
        self._workspace.set_draft(self._workspace.draft.with_sign_in(**{key: text}))
        if key == "auth":
            # Setting the text clears Undo, which would bring back the secret of the other sign-in.
            self.secret.setText(self._workspace.draft.secret)
        if key == "url" and text.strip() == QGuiApplication.clipboard().text().strip():
            self._workspace.tidy_address()

    def _refresh(self) -> None:
        draft = self._workspace.draft
        address = draft.address
        for key, entry in self._entries.items():
            entry.show_text(getattr(draft, key))
        for line in self._sign_ins:
            line.show_value(draft.auth)
        needs_tenant = bool(draft.tenant or (address and not address.entra_tenant))
        self._form.show_row(self._entries["user"], draft.names_user)
        self._form.show_row(self._entries["client_id"], not draft.names_user)
        self._form.show_row(self._entries["tenant"], needs_tenant and not draft.names_user)
        hint = _WINDOWS_USER if draft.auth == "windows" else "The Business Central user"
        self._entries["user"].setPlaceholderText(hint)
        self._form.show_row(self._certificate, draft.auth == "certificate")
        self._form.show_row(self.user_sign_in, draft.is_delegated)
        self._form.show_row(self.secret, draft.takes_secret)
        self._form.show_row(self._entries["secret_expires"], draft.takes_secret or bool(draft.secret_expires))
        self._form.rename(self.secret, _SECRET_LABELS.get(draft.auth, "Password"))
        self._environments.setVisible(bool(address and address.path[:1] == ("v2.0",)))
        self._form.show_row(self._id_note, draft.secret_is_an_id)
        # The form that is wanted has ten characters, so a shorter text of that form is still being typed.
        expires = self._entries["secret_expires"]
        is_begun = expires.hasFocus() and bool(_BEGUN_DATE.fullmatch(draft.secret_expires))
        is_wrong = not (draft.expiry_is_understood or is_begun)
        self._form.show_row(self._expiry_note, is_wrong)
        restyle(expires, "tone", "bad" if is_wrong else "")
        self._http.setChecked(draft.allow_http)
        self._http.setVisible(bool(address and address.scheme == "http" and not address.is_loopback))
        if address:
            place = f"of the tenant {address.entra_tenant}" if address.entra_tenant else f"on {address.host}"
            self.address_note.say(f"The environment {address.name} {place}", "muted")
        elif draft.url.strip():
            self.address_note.say(f"The address {draft.address_mistake}", "bad")
        else:
            self.address_note.say("Paste it from the browser, with a company open.", "muted")
        if self.isVisible() and draft.sign_in_key != self._checked_sign_in:
            self.look_for_secret()
