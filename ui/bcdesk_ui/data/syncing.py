"""How a table's changes and deletions are found, and the dialog for an endpoint's change tracking."""

from collections.abc import Mapping

from pydantic import ValidationError
from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.model.errors import InputError, Problem
from bcdesk.model.limits import DEFAULT_LIMITS
from bcdesk.model.tables import FieldType, Table
from bcdesk.model.tracking import NO_PROPERTY, TrackingDescription, find_modified_at
from bcdesk.project import TableSettings
from bcdesk.project.section import first_invalid_value
from bcdesk_ui.data.table_mapping import TableMapping
from bcdesk_ui.widgets.controls import Button, DropDown, TextField
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.layout import STRETCH, Form, column, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph

_LABELS = {
    "modified_at": "Modified at",
    "overlap": "Overlap",
    "scan_every": "Scan every",
    "compare_every": "Compare every",
}
_DEFAULTS = {
    "overlap": "10m",
    "scan_every": "Each sync",
    "compare_every": f"Each scan, or 1d above {DEFAULT_LIMITS.small_endpoint_rows:,} rows",
}
_HELP = (
    "A sync looks further back by the overlap, to catch slow postings. A scan finds deletions and later commits, and "
    "a comparison checks every value. Write 30m, 6h or 1d to do either less often, or always for each sync. "
    '"Current as of" then waits for the next scan or comparison.'
)


def _modified_at_choices(table: Table, present: str) -> dict[str, str]:
    """Returns the values of `modified_at` with their labels. The present value is among them even if it is wrong."""
    date_times = {field.name: field.name for field in table.fields if field.type == FieldType.DATE_TIME}
    automatic = find_modified_at(table)[0] or "none"
    choices = {"": f"Automatic: {automatic}", **date_times, NO_PROPERTY: "None: compare every value"}
    return choices if present in choices else choices | {present: present}


def _with_tracking(entry: TableSettings, table: Table, texts: Mapping[str, str]) -> TableSettings:
    try:
        changed = TableSettings.model_validate(entry.model_dump() | {key: texts[key].strip() for key in _LABELS})
    except ValidationError as error:
        first = error.errors()[0]
        subject = f'"{_LABELS[str(first["loc"][0])]}"'
        what, _ = first_invalid_value(error).about(subject)
        raise InputError("project.invalid", what, "Write it as in 30m, 6h or 1d.") from None
    find_modified_at(table, changed.modified_at)
    return changed


class SyncingSummary(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._notice = Banner()
        self._texts = {name: Paragraph() for name in ("Changes", "Deletions", "Can miss")}
        parts = [column(Label(name, "strong"), text, gap=0) for name, text in self._texts.items()]
        self.setLayout(column(*parts, self._notice))

    def show_method(self, method: TrackingDescription) -> None:
        for label, text in zip(self._texts.values(), (method.changes, method.deletions, method.can_miss), strict=True):
            label.setText(text)
        self._notice.report(Problem("", "Take care", method.warning) if method.warning else None, "warning")

    def show_unknown(self, problem: Problem | None = None) -> None:
        for label in self._texts.values():
            label.setText("Not known." if problem else "…")
        self._notice.report(problem)


async def adjust_tracking(parent: QWidget, current: TableMapping) -> None:
    if current.table:
        dialog = TrackingEditor(parent, current.table, current.entry)
        if await show_dialog(dialog) and (index := current.index) is not None:
            changes = {key: getattr(dialog.entry, key) for key in _LABELS}
            current.workspace.set_draft(current.workspace.draft.with_table(index, **changes))


class TrackingEditor(QDialog):
    def __init__(self, parent: QWidget, table: Table, entry: TableSettings) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Syncing")
        self.entry, self._table = entry, table
        self._choices = _modified_at_choices(table, entry.modified_at)
        self._modified_at = DropDown(_LABELS["modified_at"], list(self._choices.values()))
        self._modified_at.setCurrentText(self._choices[entry.modified_at])
        self._modified_at.currentIndexChanged.connect(self._check)
        self._durations = {key: TextField(_LABELS[key], default) for key, default in _DEFAULTS.items()}
        for key, field in self._durations.items():
            field.setText(getattr(entry, key))
            field.textChanged.connect(self._check)
        form = Form(self._modified_at, *self._durations.values())
        self._problem, self._accept = Banner(), Button("OK", self.accept, "primary")
        buttons = row(STRETCH, self._accept, Button("Cancel", self.reject))
        body = Paragraph(str(table), "heading"), form, Paragraph(_HELP, "small", "muted"), self._problem
        self.setLayout(column(*body, STRETCH, buttons, gap=10, margins=(20, 18, 20, 16)))
        self._accept.setDefault(True)
        self.resize(560, 390)
        self._check()

    def _check(self, *_: object) -> None:
        texts = {key: field.text() for key, field in self._durations.items()}
        texts["modified_at"] = list(self._choices)[self._modified_at.currentIndex()]
        problem = None
        try:
            self.entry = _with_tracking(self.entry, self._table, texts)
        except InputError as error:
            problem = error.problem
        self._problem.report(problem)
        self._accept.setEnabled(not problem)
