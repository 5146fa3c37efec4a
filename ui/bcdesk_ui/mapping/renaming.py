"""Renaming many columns by one rule."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.journal.wording import counted
from bcdesk.mapping.editing import STYLES, FieldRow, renaming_rule
from bcdesk_ui.widgets.choices import Select
from bcdesk_ui.widgets.controls import Button, Entry
from bcdesk_ui.widgets.grid import Grid, framed
from bcdesk_ui.widgets.layout import STRETCH, Form, column, panel, row
from bcdesk_ui.widgets.rows import Cell, Column, RowsModel
from bcdesk_ui.widgets.text import Label, Paragraph

_CAUTION = "A column that the database already has is renamed by the next run, and reports that use it must follow."


class Renaming(QDialog):
    def __init__(self, parent: QWidget, rows: Sequence[FieldRow]) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Rename columns")
        self.rows = rows
        self._style = Select("Style", list(STYLES))
        self._find, self._put, self._prefix = Entry("Replace"), Entry("With"), Entry("Prefix")
        columns = [
            Column[FieldRow]("Now", lambda each: Cell(each.column, "muted"), 20, 1),
            Column("Then", self._new, 20, 1),
        ]
        self._grid = Grid("New names", RowsModel(self, columns))
        self._grid.rows.set_rows(rows)
        for signal in (
            self._style.currentIndexChanged,
            self._find.textChanged,
            self._put.textChanged,
            self._prefix.textChanged,
        ):
            signal.connect(lambda _: self._grid.rows.repaint())
        form = Form()
        form.add("Style", self._style)
        form.add("Replace", panel(row(self._find, Label("with"), self._put)))
        form.add("Prefix", self._prefix)
        accept = Button("Rename", self.accept, "primary")
        heading = Label(f"Rename {counted(len(rows), 'column')}", "heading")
        buttons = row(STRETCH, accept, Button("Cancel", self.reject))
        parts = (heading, form, (framed(self._grid), 1), Paragraph(_CAUTION, "small", "muted"), buttons)
        self.setLayout(column(*parts, gap=10, margins=(20, 16, 20, 16)))
        accept.setDefault(True)
        self.resize(600, 460)

    @property
    def rule(self) -> Callable[[FieldRow], str]:
        return renaming_rule(self._style.currentText(), self._find.text(), self._put.text(), self._prefix.text())

    def _new(self, field: FieldRow) -> Cell:
        name = self.rule(field)
        return Cell(name, "muted" if name == field.column else "accent")
