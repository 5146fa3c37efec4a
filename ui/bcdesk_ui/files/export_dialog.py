"""The dialog that edits one export."""

import re
from collections.abc import Callable, Coroutine
from typing import Any

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.filters import parse_view
from bcdesk.model.errors import InputError, Problem
from bcdesk.model.layout import COMPANY_COLUMN
from bcdesk.model.remote import RemoteFile
from bcdesk.project import ExportSettings
from bcdesk.project.exports import COMPANY
from bcdesk.secrets.export_secrets import store_export_secret
from bcdesk.setup.export_place import ExportPlace, try_place
from bcdesk.setup.exports import suggested_file, with_export
from bcdesk_ui.background import BackgroundWorker, cancel_workers, in_thread
from bcdesk_ui.files import server
from bcdesk_ui.files.filter_field import FilterField
from bcdesk_ui.files.path_fields import MappingField
from bcdesk_ui.files.place_form import PlaceFields
from bcdesk_ui.files.table_picker import TablePicker
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button, CheckBox, DropDown, TextField
from bcdesk_ui.widgets.layout import STRETCH, Form, column, fit_dialog, row, scroll_area
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.scope_picker import ScopePicker
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_FORMATS = {"csv": "CSV", "xlsx": "Excel", "json": "JSON", "xml": "XML"}
_STEPS = {
    "delivery.login": "Check the user, and enter the password or key again.",
    "delivery.plain_ftp": "Choose SFTP or FTPS, or tick that it may be sent unencrypted.",
    "delivery.address": "Check the server, the port, the user and the file.",
    "delivery.host_key_unknown": "Choose Host key, and compare it with the one from the server's administrator.",
    "delivery.host_key_changed": "This may be another server. Choose Host key, and ask the server's administrator.",
}


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, old: ExportSettings | None) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Edit export" if old else "New export")
        self._workspace, self._old, self._project = workspace, old, workspace.edited_project()
        self.edited = self._project.settings
        """The project's settings, as they would be if the dialog were accepted."""
        self._export: ExportSettings | None = None
        self._suggested = ("", "")
        self._worker = BackgroundWorker(self, self._failed)
        start = old or ExportSettings(name="New", table=1, to="new.csv")
        self._table = TablePicker(workspace, old.ref if old else 0, with_endpoints=True)
        self._name = TextField("Name")
        self._format = DropDown("Format", list(_FORMATS.values()))
        self._format.setCurrentText(_FORMATS[start.file_format])
        self._main = Form(self._name, self._format)
        self._place = PlaceFields(self, self._main, workspace, ExportPlace.of(old.to if old else ""), start.allow_ftp)
        self._companies = ScopePicker("Companies", self.edited.source.companies, start.companies)
        self._per_company = CheckBox("A file for each company", self._split_by_company)
        self._mapping = MappingField(workspace, "All fields", lambda: self._table.ref, "export")
        self._view = FilterField(workspace, start.view, lambda: self._table.ref)
        self._separator = TextField("Separator", "A comma, or ; or tab")
        self._sheet = TextField("Sheet", "The table's name")
        self._option_names = CheckBox("Write options as names, not numbers")
        self._guard = CheckBox("Keep text from being read as a formula")
        self._option_names.setChecked(start.option_names)
        self._guard.setChecked(not start.raw_csv)
        self._options = Form(self._mapping, self._view, self._separator, self._sheet)
        self._hint, self._outcome = Paragraph(tone="muted"), Banner()
        self._test = Button("Test the destination", lambda: self._start(self._try))
        self._accept = Button("OK", lambda: self._start(self._store_and_accept), "primary")
        texts = {self._name: old.name if old else "", self._mapping.entry: start.mapping}
        for entry, text in (texts | {self._separator: start.separator, self._sheet: start.worksheet}).items():
            entry.show_text(text)
            entry.textChanged.connect(self.refresh)
        self._arrange()
        self._connect()
        self.refresh()

    def _arrange(self) -> None:
        left = column(Label("Table or endpoint", "strong"), self._table, self._main, STRETCH, margins=(0, 0, 10, 0))
        optional = (Label("Optional", "strong"), self._options, self._option_names, self._guard)
        right = column(*optional, (self._companies, 100), self._per_company, STRETCH)
        buttons = row(self._test, STRETCH, self._accept, Button("Cancel", self.reject))
        body = row((scroll_area(left), 1), (right, 1), gap=12)
        self.setLayout(column((body, 1), self._hint, self._outcome, buttons, gap=10, margins=(20, 16, 20, 16)))
        self._companies.setVisible(len(self.edited.source.companies) > 1 or bool(self._companies.ticked))
        for button in self.findChildren(Button):
            button.setAutoDefault(False)
        self._accept.setDefault(True)
        fit_dialog(self, 920, 520)
        self._table.setFocus()

    def _connect(self) -> None:
        self._view.changed.connect(self.refresh)
        self._table.changed.connect(self._suggest)
        self._table.listed.connect(self._suggest)
        self._place.file.changed.connect(self._follow_extension)
        self._format.currentIndexChanged.connect(self._change_extension)
        for signal in (self._place.changed, self._companies.changed, self._option_names.toggled, self._guard.toggled):
            signal.connect(self.refresh)
        self._place.key_button.clicked.connect(lambda: self._start(self._choose_key))
        self._place.host_key_button.clicked.connect(lambda: self._start(self._confirm_host_key))
        self.finished.connect(lambda _: cancel_workers(self))

    @property
    def _file_format(self) -> str:
        return list(_FORMATS)[self._format.currentIndex()]

    @property
    def _extension(self) -> str:
        return self._place.file.text.rpartition(".")[2].lower()

    def _suggest(self) -> None:
        """Fills in the name and the file, unless the user has typed them."""
        self._mapping.refresh()
        self._view.refresh()
        if name := self._table.name:
            suggested = (name, suggested_file(name, self._file_format))
            for entry, earlier, text in zip(
                (self._name, self._place.file.entry), self._suggested, suggested, strict=True
            ):
                if entry.text() in ("", earlier):
                    entry.setText(text)
            self._suggested = suggested
        self._validate()

    def _follow_extension(self) -> None:
        if self._extension in _FORMATS:
            self._format.setCurrentText(_FORMATS[self._extension])

    def _change_extension(self) -> None:
        if self._extension in _FORMATS.keys() - {self._file_format}:
            self._place.file.entry.setText(f"{self._place.file.text.rpartition('.')[0]}.{self._file_format}")
        self.refresh()

    def _split_by_company(self, is_wanted: bool) -> None:
        path = self._place.file.text
        if is_wanted:
            self._place.file.entry.setText(re.sub(r"(\.\w+)?$", rf"-{COMPANY}\1", path, count=1))
        else:
            self._place.file.entry.setText(re.sub(rf"(?i)[-_ ]{COMPANY}|{COMPANY}[-_ /\\]?", "", path))

    def refresh(self, *_: object) -> None:
        """A test that is under way, or its result, is about the earlier values."""
        self._worker.cancel()
        self._outcome.hide()
        self._validate()

    def _validate(self) -> None:
        place, is_several = self._place.place, len(self._companies.ticked or self.edited.source.companies) > 1
        self._place.show_rows()
        self._options.show_row(self._separator, self._file_format == "csv")
        self._options.show_row(self._sheet, self._file_format == "xlsx")
        self._guard.setVisible(self._file_format == "csv")
        self._per_company.setVisible(is_several)
        self._per_company.setChecked(COMPANY in place.path.lower())
        self._export = None
        needed = {"a table": self._table.ref, "a name": self._name.text().strip(), "a file": place.path}
        needed |= {"a server": place.host or not place.scheme, "a user": place.user or place.scheme != "sftp"}
        if missing := [name for name, value in needed.items() if not value]:
            self._hint.say_or_hide(f"It needs {missing[0]}.", "muted")
        else:
            try:
                self._build()
            except InputError as error:
                self._hint.say_or_hide(f"{error.what} {_step_of(error.problem)}", "bad")
            else:
                shared = f"The companies share one file, whose first column is {COMPANY_COLUMN}."
                self._hint.say_or_hide(shared if is_several and not self._per_company.isChecked() else "", "muted")
        for button in (self._accept, self._test, self._place.host_key_button):
            button.setEnabled(bool(self._export))

    def _build(self) -> None:
        ref, file_format, to, old = self._table.ref, self._file_format, self._place.place.to, self._old
        values: dict[str, Any] = {
            "name": self._name.text().strip(),
            "table" if isinstance(ref, int) else "endpoint": ref,
            "mapping": self._mapping.text,
            "view": self._view.view,
            "companies": self._companies.ticked,
            "to": old.to if old and ExportPlace.of(old.to) == self._place.place else to,
            "format": "" if file_format == self._extension else file_format,
            "option_names": self._option_names.isChecked(),
            "allow_ftp": self._place.allows_ftp,
        }
        if file_format == "csv":
            values |= {"separator": self._separator.text().strip(), "raw_csv": not self._guard.isChecked()}
        elif file_format == "xlsx":
            values["worksheet"] = self._sheet.text().strip()
        parse_view(values["view"])
        if self._place.place.scheme:
            RemoteFile.parse(to).require_allowed(self._place.allows_ftp)
        settings = self._project.settings
        self.edited = with_export(settings, old, values)
        self._export = self.edited.exports[settings.exports.index(old) if old else -1]

    def _start(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._outcome.hide()
        self._worker.start(work())

    def _failed(self, problem: Problem) -> None:
        self._outcome.say("bad", problem.what, _step_of(problem))

    async def _try(self) -> None:
        export, secret = self._export, self._place.secret
        if not export:
            return
        self._outcome.say("accent", "Testing the destination…")
        if self._place.place.scheme == "sftp":
            await server.confirm_host_key(self, self._workspace.folder, RemoteFile.parse(export.to))
        self._outcome.say("good", await in_thread(lambda control: try_place(self._project, export, secret, control)))

    async def _choose_key(self) -> None:
        if key := await server.choose_key(self):
            self._place.use_key(key)

    async def _confirm_host_key(self) -> None:
        if self._export:
            remote = RemoteFile.parse(self._export.to)
            self._outcome.say("accent", f"Asking {remote.host} for its host key…")
            done = await server.confirm_host_key(self, self._workspace.folder, remote)
            self._outcome.say("good" if done else "muted", done or "The host key is not trusted.")

    async def _store_and_accept(self) -> None:
        if self._export and (secret := self._place.secret):
            remote = RemoteFile.parse(self._export.to)
            await in_thread(lambda _: store_export_secret(remote, secret))
        self.accept()


def _step_of(problem: Problem) -> str:
    return _STEPS.get(problem.code) or window_text(problem.step)
