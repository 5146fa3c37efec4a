"""The dialog that edits one export."""

from typing import Any

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.filters import parse_view
from bcdesk.model.errors import InputError
from bcdesk.model.layout import COMPANY_COLUMN
from bcdesk.project import ExportSettings, Settings
from bcdesk.project.exports import COMPANY, FORMATS
from bcdesk.setup.exports import with_export
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button, CheckBox, DropDown, TextField
from bcdesk_ui.widgets.layout import STRETCH, Form, column, row
from bcdesk_ui.widgets.scope_picker import ScopePicker
from bcdesk_ui.widgets.text import Paragraph

_TEXTS = {
    "name": ("Name", "Customers"),
    "source": ("Table", "18, or an endpoint such as api/v2.0/customers"),
    "mapping": ("Mapping file", "Empty for the default fields"),
    "view": ("Filter", "WHERE(Posting Date=FILTER({today(-7)}..))"),
    "to": ("Write to", "out/customers.csv, or sftp://user@host/folder/customers.csv"),
    "separator": ("Separator", "A comma, or ; or tab"),
    "worksheet": ("Sheet", "The table's name"),
}
_TICKS = {
    "option_names": "Write options as names",
    "raw_csv": "No apostrophe before text that looks like a formula",
    "allow_ftp": "Allow plain FTP, which is not encrypted",
}
_FORMATS = {"": "By the file's extension", **dict(zip(FORMATS, ("CSV", "JSON", "XML", "Excel"), strict=True))}


class ExportEditor(QDialog):
    def __init__(self, parent: QWidget, settings: Settings, old: ExportSettings | None) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Export")
        self.edited = settings
        """The project's settings, as they would be if the dialog were accepted."""
        self._settings, self._old = settings, old
        start = old.model_dump() | {"source": old.endpoint or str(old.table)} if old else {}
        self._entries = {key: TextField(*words) for key, words in _TEXTS.items()}
        for key, entry in self._entries.items():
            entry.show_text(start.get(key, ""))
            entry.textChanged.connect(self.refresh)
        self._ticks = {key: CheckBox(text, self.refresh) for key, text in _TICKS.items()}
        for key, tick in self._ticks.items():
            tick.setChecked(bool(start.get(key)))
        self._format = DropDown("Format", list(_FORMATS.values()))
        self._format.setCurrentText(_FORMATS[start.get("format", "")])
        self._format.currentIndexChanged.connect(self.refresh)
        self._companies = ScopePicker("Companies", settings.source.companies, start.get("companies", ()))
        self._companies.changed.connect(self.refresh)
        self.outcome = Paragraph()
        self._accept = Button("OK", self.accept, "primary")
        self._arrange()
        self._companies.setVisible(len(settings.source.companies) > 1 or bool(self._companies.ticked))
        self.refresh()

    def _arrange(self) -> None:
        *always, separator, worksheet = self._entries.values()
        self._form = Form(*always, self._format, separator, worksheet)
        for tick in self._ticks.values():
            self._form.add("", tick)
        body = row((column(self._form, STRETCH), 5), (self._companies, 2), gap=18)
        buttons = row(STRETCH, self._accept, Button("Cancel", self.reject))
        self.setLayout(column((body, 1), self.outcome, buttons, gap=12, margins=(20, 18, 20, 16)))
        self._accept.setDefault(True)
        self.resize(860, 460)

    def refresh(self, *_: object) -> None:
        unused, values = self._unused_keys(), self._values()
        fields: dict[str, QWidget] = {**self._entries, **self._ticks}
        for key, field in fields.items():
            self._form.show_row(field, key not in unused)
        self._accept.setEnabled(False)
        if not (values["name"] and (values["table"] or values["endpoint"]) and values["to"]):
            self.outcome.say("Give it a name, a table and a place to write to.", "muted")
            return
        try:
            parse_view(values["view"])
            kept = {key: value for key, value in values.items() if key not in unused}
            self.edited = with_export(self._settings, self._old, kept)
        except InputError as error:
            self.outcome.say(window_text(error.problem.wording), "bad")
        else:
            self.outcome.say(self._about_companies(values["to"]), "muted")
            self._accept.setEnabled(True)

    def _about_companies(self, to: str) -> str:
        if len(self._companies.ticked or self._settings.source.companies) < 2:
            return ""
        if COMPANY in to.lower():
            return "Each company gets a file of its own."
        return f"The companies share a file, with the column {COMPANY_COLUMN}. For one each, put {COMPANY} in its name."

    def _unused_keys(self) -> set[str]:
        """The options that the chosen format and place do not take. They are hidden, and left out of the export."""
        to = self._entries["to"].text().strip().lower()
        file_format = list(_FORMATS)[self._format.currentIndex()] or to.rpartition(".")[2]
        is_used = {
            "separator": file_format == "csv",
            "raw_csv": file_format == "csv",
            "worksheet": file_format == "xlsx",
            "allow_ftp": to.startswith("ftp://"),
        }
        return {key for key, used in is_used.items() if not used}

    def _values(self) -> dict[str, Any]:
        texts = {key: entry.text().strip() for key, entry in self._entries.items()}
        source = texts.pop("source")
        return {
            **texts,
            **{key: tick.isChecked() for key, tick in self._ticks.items()},
            "table": source if source.isdecimal() else 0,
            "endpoint": "" if source.isdecimal() else source,
            "format": list(_FORMATS)[self._format.currentIndex()],
            "companies": self._companies.ticked,
        }
