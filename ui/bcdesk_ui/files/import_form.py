"""What to import, and where to: the left side of the import dialog."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bcdesk.model.writing import Action
from bcdesk.putdata import ReadOptions
from bcdesk.runs.file_import import FileChoices, format_of
from bcdesk_ui.files.path_fields import MappingField, PathField
from bcdesk_ui.files.table_picker import TablePicker
from bcdesk_ui.widgets.controls import CheckBox, DropDown, TextField
from bcdesk_ui.widgets.layout import STRETCH, Form, column, panel, row, scroll_area
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace

_KINDS = "CSV, Excel, JSON and XML (*.csv *.txt *.xlsx *.xlsm *.json *.xml);;All files (*)"
_NO_COMPANY = "Choose a company"
_AS_SHOWN = "As the file shows"
_LISTS = {
    "Format": {"By the file's name": "", "CSV": "csv", "Excel": "xlsx", "JSON": "json", "XML": "xml"},
    "Decimal mark": {_AS_SHOWN: "", "Point: 1,234.50": ".", "Comma: 1.234,50": ","},
    "Dates": {_AS_SHOWN: "", "Day first: 30/04/2025": "dmy", "Month first: 04/30/2025": "mdy"},
}
_TEXTS = {
    "Sheet": ("The one that is filled", ("xlsx",)),
    "Cells": ("All, or such as A2..D50", ("xlsx",)),
    "Separator": (_AS_SHOWN, ("csv",)),
    "Encoding": ("UTF-8, or such as cp1250", ("csv", "json")),
    "Record path": ("Such as /Customer/Record", ("xml",)),
}


class ImportForm(QWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace, action: Action) -> None:
        super().__init__()
        self._workspace, self._action = workspace, action
        self.file = PathField("File", "CSV, Excel, JSON or XML", workspace.folder, _KINDS)
        self.table = TablePicker(workspace, with_endpoints=False)
        self._company = DropDown("Company", [_NO_COMPANY])
        self._mapping = MappingField(workspace, "Optional", lambda: self.table.ref, "import")
        self._lists = {name: DropDown(name, list(values)) for name, values in _LISTS.items()}
        self._texts = {name: TextField(name, placeholder) for name, (placeholder, _) in _TEXTS.items()}
        self._raw = CheckBox("Keep an apostrophe before = + - @", lambda _: self.changed.emit())
        self.restart = CheckBox("Start afresh", lambda _: self.changed.emit())
        self.restart.setToolTip("Forgets which rows of this file went in earlier, and writes them all.")
        self._form = Form(*self._lists.values(), *self._texts.values())
        options = panel(column(self._form, self._raw))
        fields = (self.file, self.table, self._company, self._mapping)
        labelled = [column(Label(field.accessibleName()), field, gap=3) for field in fields]
        more = CheckBox("File options", options.setVisible)
        parts = column(
            *labelled, row(self.restart, STRETCH), row(more, STRETCH), options, STRETCH, gap=10, margins=(0, 0, 10, 0)
        )
        self.setLayout(column(scroll_area(parts)))
        options.hide()
        self.restart.hide()
        for field in (self.file, self.table, self._mapping):
            field.changed.connect(self.changed)
        for box in (self._company, *self._lists.values()):
            box.currentIndexChanged.connect(self.changed)
        for entry in self._texts.values():
            entry.textChanged.connect(self.changed)
        for field in (self.file, self.table):
            field.changed.connect(lambda: self.restart.setChecked(False))
        self.table.changed.connect(self._mapping.refresh)
        self.table.listed.connect(self._offer_companies)
        self.changed.connect(self._show_options)
        self._show_options()

    @property
    def choices(self) -> FileChoices | None:
        """It is None until the file, the table and the company are chosen."""
        path, table = self.file.path, self.table.ref
        if not (path and table and isinstance(table, int) and self._company.currentIndex()):
            return None
        text = {name: entry.text().strip() * (self._format in _TEXTS[name][1]) for name, entry in self._texts.items()}
        options = ReadOptions(
            format=self._format,
            record_path=text["Record path"],
            worksheet=text["Sheet"],
            cell_range=text["Cells"],
            separator="\t" if text["Separator"].lower() == "tab" else text["Separator"],
            encoding=text["Encoding"],
            raw_csv=self._raw.isChecked() and self._format == "csv",
            decimal_mark=self._chosen("Decimal mark"),
            date_order=self._chosen("Dates"),
        )
        company = self._company.currentText()
        return FileChoices(self._action, path, table, company, options, self._mapping.path, self.restart.isChecked())

    @property
    def _format(self) -> str:
        return self._chosen("Format") or format_of(self.file.text)

    def _chosen(self, name: str) -> str:
        return _LISTS[name][self._lists[name].currentText()]

    def _offer_companies(self) -> None:
        """A company is chosen beforehand only where the project has no other."""
        names = [company.name for company in self._workspace.catalog().companies]
        self._company.offer([_NO_COMPANY, *names])
        own = self._workspace.draft.companies or names
        if len(own) == 1 and not self._company.currentIndex():
            self._company.setCurrentText(own[0])

    def _show_options(self) -> None:
        for name, entry in self._texts.items():
            self._form.show_row(entry, self._format in _TEXTS[name][1])
        self._raw.setVisible(self._format == "csv")
