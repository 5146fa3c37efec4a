"""Business Central's address, and the sign-in."""

import asyncio
import os
from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit

from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.secrets.store import Secret
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.connection.environments import Environments
from bcdesk_ui.connection.person import Person
from bcdesk_ui.widgets.choices import Segments, Tick
from bcdesk_ui.widgets.controls import Button, Entry
from bcdesk_ui.widgets.dialogs import files_to_read, tell_problem
from bcdesk_ui.widgets.layout import Card, Form, column, panel, row
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_SIGN_INS = (
    {"s2s": "Service to service", "certificate": "Certificate", "basic": "Basic"},
    {"device": "Device code", "browser": "Browser", "windows": "Windows"},
)
_SECRETS = {"s2s": "Secret", "basic": "Access key"}
_CERTIFICATES = "Certificates (*.pfx *.p12 *.pem);;All files (*)"
_IS_AN_ID = "This looks like the Secret ID. Paste the Value, which Entra shows only when the secret is made."
_TYPING_SECONDS = 0.3


class Source(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._looking = Lane(self, self._no_keyring)
        self._looked_for: object = None
        self.address = Entry("Address", "https://businesscentral.dynamics.com/…")
        self.secret = Entry("Secret")
        self.secret.setEchoMode(QLineEdit.EchoMode.Password)
        self._entries = {
            "name": Entry("Customer", workspace.folder.name),
            "url": self.address,
            "client_id": Entry("Client ID", "The Application (client) ID in Entra"),
            "tenant": Entry("Tenant", "The Entra tenant's ID or domain"),
            "user": Entry("User"),
            "certificate": Entry("Certificate file", "A .pfx or .pem with its private key"),
            "secret": self.secret,
            "secret_expires": Entry("Expires", "The secret's last day, as in 2027-06-30"),
        }
        for key, entry in self._entries.items():
            entry.textEdited.connect(partial(self._typed, key))
        self.address.editingFinished.connect(self._tidy_address)
        self.address_note = Paragraph(kind="small")
        self._sign_ins = [Segments(texts) for texts in _SIGN_INS]
        for line in self._sign_ins:
            line.chosen.connect(partial(self._typed, "auth"))
        self._environments, self.person = Environments(workspace), Person(workspace)
        self._choosing = Lane(self, partial(tell_problem, self))
        choose = Button("Choose file…", lambda: self._choosing.start(self._choose_certificate()))
        self._certificate = panel(row((self._entries["certificate"], 1), choose))
        self._http = Tick("Allow sign-in over unencrypted http", lambda allow: workspace.edit(allow_http=allow))

        self._form = form = Form()
        form.add("Customer", self._entries["name"])
        form.add("Address", self.address)
        form.add(
            "", panel(column(row((self.address_note, 1), self._environments), self._http, gap=4, margins=(2, 0, 0, 2)))
        )
        form.add("Sign-in", self._sign_ins[0])
        form.add("", self._sign_ins[1])
        for key in ("client_id", "tenant", "user"):
            form.add(self._entries[key].accessibleName(), self._entries[key])
        form.add("File", self._certificate)
        form.add("Secret", self.secret)
        form.add("", self.person)
        self._id_note = Paragraph(_IS_AN_ID, "small", "warning")
        form.add("", self._id_note)
        form.add("Expires", self._entries["secret_expires"])
        self.fill(Label("Business Central", "heading"), form)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def look_for_secret(self) -> None:
        """Says whether the keyring has a secret for this account. The secret itself never reaches the form."""
        self._looked_for = self._workspace.draft.sign_in
        self.secret.setPlaceholderText("Goes to the keyring, never to a file")
        self._looking.start(self._look())

    async def _look(self) -> None:
        await asyncio.sleep(_TYPING_SECONDS)
        try:
            project = self._workspace.connection()
        except BcdeskError:
            return
        secret = Secret.of_source(source := project.settings.source)
        if source.is_delegated:
            self.person.look(project)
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

    def _no_keyring(self, _: Problem) -> None:
        self.secret.setPlaceholderText("The keyring is missing or locked")

    def _typed(self, key: str, text: str) -> None:
        self._workspace.set_draft(self._workspace.draft.with_sign_in(**{key: text}))
        if key == "auth":
            # Or Undo would bring back the secret of the other way.
            self.secret.setText(self._workspace.draft.secret)
        if key == "url" and text.strip() == QGuiApplication.clipboard().text().strip():
            self._tidy_address()

    def _tidy_address(self) -> None:
        self._workspace.set_draft(self._workspace.draft.with_address_tidied())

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
        self._entries["user"].setPlaceholderText(
            "DOMAIN\\name. Empty for the account that runs it"
            if draft.auth == "windows"
            else "The Business Central user"
        )
        self._form.show_row(self._certificate, draft.auth == "certificate")
        self._form.show_row(self.person, draft.is_delegated)
        self._form.show_row(self.secret, draft.takes_secret)
        self._form.show_row(self._entries["secret_expires"], draft.takes_secret or bool(draft.secret_expires))
        self._form.rename(self.secret, _SECRETS.get(draft.auth, "Password"))
        self._environments.setVisible(bool(address and address.path[:1] == ("v2.0",)))
        self._form.show_row(self._id_note, draft.secret_is_an_id)
        self._http.setChecked(draft.allow_http)
        self._http.setVisible(bool(address and address.scheme == "http" and not address.is_loopback))
        if address:
            place = f"of the tenant {address.entra_tenant}" if address.entra_tenant else f"on {address.host}"
            self.address_note.say(f"The environment {address.name} {place}", "muted")
        elif draft.url.strip():
            self.address_note.say(f"The address {draft.address_mistake}", "bad")
        else:
            self.address_note.say("Paste it from the browser, with a company open.", "muted")
        if self.isVisible() and draft.sign_in != self._looked_for:
            self.look_for_secret()
