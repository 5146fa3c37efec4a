"""A filter as rows of field and value."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCompleter, QWidget

from bcdesk.filters.choices import DATE_TYPES, chosen_options, date_choices, options_value, value_hint
from bcdesk.filters.rows import FilterRow, field_choices
from bcdesk.model.remedies import Wording
from bcdesk.model.tables import Field, FieldType, Table
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.filters.pickers import DateRangeDialog, PickField, PickList
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.text import Paragraph


class ConditionRow(QWidget):
    edited = Signal()

    def __init__(self, shown: FilterRow, table: Table, fields: Mapping[str, Field], allow_look_back: bool) -> None:
        super().__init__()
        self._table, self._fields, self._allow_look_back = table, fields, allow_look_back
        self._worker = BackgroundWorker(self)
        self.name, self.value = PickField("Field", "Choose a field"), PickField("Value")
        self.name.show_arrow("chevron-down")
        self.name.show_text(shown.field)
        self.value.show_text(shown.value)
        self._names = QCompleter(list(fields), self)
        self._names.setFilterMode(Qt.MatchFlag.MatchContains)
        self._names.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self._names.setMaxVisibleItems(12)
        self._names.setWidget(self.name)
        self._names.activated.connect(self._choose_field)
        self.name.list_wanted.connect(self.offer_fields)
        self.name.textEdited.connect(self.offer_fields)
        self.name.textChanged.connect(self._show_field)
        self.value.list_wanted.connect(self._offer_values)
        for part in (self.name, self.value):
            part.textChanged.connect(self.edited)
        self.remove = Button("", kind="quiet", glyph="trash-can-outline")
        self.remove.setAccessibleName("Remove the condition")
        self.remove.setToolTip("Remove the condition")
        self.remove.setAutoDefault(False)
        self.mistake = Paragraph(kind="small", tone="bad")
        self.mistake.hide()
        self.setLayout(column(row((self.name, 2), (self.value, 3), self.remove, gap=6), self.mistake, gap=3))
        self._show_field()

    @property
    def condition(self) -> FilterRow:
        return FilterRow(self.name.text(), self.value.text())

    @property
    def _field(self) -> Field | None:
        typed = self.name.text().strip()
        in_any_case = (field for name, field in self._fields.items() if name.casefold() == typed.casefold())
        return self._fields.get(typed) or next(in_any_case, None)

    def offer_fields(self, typed: str = "") -> None:
        self._names.setCompletionPrefix(typed.strip())
        self._names.complete()
        if typed and (popup := self._names.popup()):
            found = self._names.completionModel()
            names = [found.index(index, 0).data().casefold() for index in range(found.rowCount())]
            exact = typed.strip().casefold()
            popup.setCurrentIndex(found.index(names.index(exact) if exact in names else 0, 0))

    def _choose_field(self, name: str) -> None:
        self.name.show_text(name)
        self.value.setFocus()

    def _show_field(self) -> None:
        field = self._field
        self.value.setPlaceholderText(value_hint(field) if field else "Value")
        if field and field.type in DATE_TYPES:
            self.value.show_arrow("calendar-blank-outline")
        else:
            self.value.show_arrow(
                "chevron-down" if field and (field.members or field.type == FieldType.BOOLEAN) else ""
            )

    def _offer_values(self) -> None:
        if not (field := self._field):
            return
        if field.members:
            names = {ordinal: name.strip() or "(blank)" for ordinal, name in field.members}
            ticked = chosen_options(self.condition, self._table)
            PickList(self.value, names, lambda picked: self.value.show_text(options_value(field, picked)), ticked)
        elif field.type == FieldType.BOOLEAN:
            PickList(self.value, {"Yes": "Yes", "No": "No"}, self._take_value)
        else:
            today = datetime.now().astimezone().date()
            periods = date_choices(self.name.text(), self._table, today, allow_look_back=self._allow_look_back)
            choices = {"": "Choose dates…"} | {value: label for label, value in periods.items()}
            PickList(self.value, choices, self._take_value)

    def _take_value(self, picked: list[str]) -> None:
        if picked[0]:
            self.value.show_text(picked[0])
        else:
            self._worker.start(self._choose_dates())

    async def _choose_dates(self) -> None:
        dialog = DateRangeDialog(self, self.name.text(), self.value.text())
        if await show_dialog(dialog):
            self.value.show_text(dialog.value)


class ConditionRows(QWidget):
    edited = Signal()

    def __init__(self, allow_look_back: bool) -> None:
        super().__init__()
        self.rows: list[ConditionRow] = []
        self._allow_look_back = allow_look_back
        self._table: Table | None = None
        self._fields: dict[str, Field] = {}
        self._list = column(gap=6)
        self._add = Button("Add a condition", self._add_row, "quiet", "plus")
        self._add.setAutoDefault(False)
        self.setLayout(column(self._list, row(self._add, STRETCH), gap=4))

    @property
    def conditions(self) -> list[FilterRow]:
        return [each.condition for each in self.rows]

    async def show_rows(self, conditions: Sequence[FilterRow], table: Table) -> None:
        """There is always a row, so that a first condition needs no click to begin."""
        self.setEnabled(False)
        for each in list(self.rows):
            self._drop(each)
        self._table, self._fields = table, field_choices(table)
        for condition in conditions or [FilterRow()]:
            self._append(condition)
            # Making many rows in one go would stall the window.
            await asyncio.sleep(0)
        self.setEnabled(True)

    def show_mistakes(self, mistakes: Sequence[Wording]) -> None:
        for each, mistake in zip(self.rows, mistakes, strict=False):
            each.mistake.say_or_hide(window_text(mistake))

    def _append(self, condition: FilterRow) -> None:
        assert self._table
        added = ConditionRow(condition, self._table, self._fields, self._allow_look_back)
        added.edited.connect(self.edited)
        added.remove.clicked.connect(partial(self._remove, added))
        self.rows.append(added)
        self._list.addWidget(added)
        # Qt puts new widgets last in the window's tab order. These move to the button, which then moves behind them.
        for one, following in pairwise([self._add, added.name, added.value, added.remove, self._add]):
            self.setTabOrder(one, following)

    def _add_row(self) -> None:
        if self.rows[-1].condition != FilterRow():
            self._append(FilterRow())
        self.rows[-1].name.setFocus()

    def _remove(self, removed: ConditionRow, _checked: bool = False) -> None:
        self._add.setFocus()
        self._drop(removed)
        if not self.rows:
            self._append(FilterRow())
        self.edited.emit()

    def _drop(self, dropped: ConditionRow) -> None:
        self.rows.remove(dropped)
        dropped.hide()
        dropped.deleteLater()
