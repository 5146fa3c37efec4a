"""Where an export writes: a file, or a server with its login."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.model.remote import PORTS
from bcdesk.setup.export_place import ExportPlace
from bcdesk_ui.files.path_fields import PathField
from bcdesk_ui.widgets.controls import Button, CheckBox, DropDown, TextField
from bcdesk_ui.widgets.layout import STRETCH, Form, panel, row
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace

_SCHEMES = {"": "A file on this machine or a share", "sftp": "SFTP server", "ftps": "FTPS server", "ftp": "FTP server"}
_KINDS = "CSV, Excel, JSON and XML (*.csv *.xlsx *.json *.xml);;All files (*)"


class PlaceFields(QObject):
    """It adds its rows to the dialog's form, so that all labels line up."""

    changed = Signal()

    def __init__(self, owner: QWidget, form: Form, workspace: Workspace, start: ExportPlace, allow_ftp: bool) -> None:
        super().__init__(owner)
        self._form, self._key = form, ""
        self._scheme = DropDown("Write to", list(_SCHEMES.values()))
        self._scheme.setCurrentText(_SCHEMES[start.scheme])
        self.file = PathField("File", "out/customers.csv", workspace.folder, _KINDS, to_write=True)
        self._host, self._port = TextField("Server", "files.example.com"), TextField("Port")
        self._port.setFixedWidth(64)
        self._user = TextField("User")
        self._password = TextField("Password", "Empty keeps a stored one", is_secret=True)
        self._password.textEdited.connect(lambda: self.use_key(""))
        self.key_button, self.host_key_button = Button("Private key…"), Button("Host key…")
        self._plain = CheckBox("Send the password and the file unencrypted", lambda _: self.changed.emit())
        self._plain.setChecked(allow_ftp)
        self._server = panel(row((self._host, 1), Label("Port"), self._port))
        self._keys = panel(row(self.key_button, self.host_key_button, STRETCH))
        rows = (("Server", self._server), ("User", self._user), ("Password", self._password), ("", self._keys))
        for name, field in (("Write to", self._scheme), *rows, ("", self._plain), ("File", self.file)):
            form.add(name, field)
        texts = {self.file.entry: start.path, self._host: start.host, self._port: start.port, self._user: start.user}
        for entry, text in texts.items():
            entry.show_text(text)
            entry.textChanged.connect(self.changed)
        self._password.textChanged.connect(self.changed)
        self._scheme.currentIndexChanged.connect(self._scheme_changed)

    @property
    def place(self) -> ExportPlace:
        scheme = list(_SCHEMES)[self._scheme.currentIndex()]
        return ExportPlace(self.file.text, scheme, *(e.text().strip() for e in (self._host, self._port, self._user)))

    @property
    def secret(self) -> str:
        """The password or key that was entered, which is not stored until the dialog is accepted."""
        return (self._key or self._password.text()) if self.place.scheme else ""

    @property
    def allows_ftp(self) -> bool:
        return self._plain.isChecked() and self.place.scheme == "ftp"

    def use_key(self, key: str) -> None:
        self._key = key
        if key:
            self._password.clear()
        self._password.setPlaceholderText("The private key is used" if key else "Empty keeps a stored one")

    def show_rows(self) -> None:
        scheme = self.place.scheme
        for field in (self._server, self._user, self._password):
            self._form.show_row(field, bool(scheme))
        self._form.show_row(self._keys, scheme == "sftp")
        self._form.show_row(self._plain, scheme == "ftp")
        self.file.browse.setVisible(not scheme)
        self._port.setPlaceholderText(str(PORTS.get(scheme, "")))
        self._user.setPlaceholderText("" if scheme == "sftp" else "Empty for no login")

    def _scheme_changed(self) -> None:
        self.use_key("")
        self.changed.emit()
