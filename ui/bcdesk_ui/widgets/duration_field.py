"""A length of time, entered as a number and a unit."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.project.durations import Duration
from bcdesk_ui.widgets.controls import DropDown, TextField
from bcdesk_ui.widgets.layout import STRETCH, row

_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day"}


class DurationField(QWidget):
    edited = Signal(str)
    """Carries the new `value`."""

    def __init__(self, name: str, units: str = "mhd", words: Mapping[str, str] | None = None) -> None:
        """`words` are the choices that need no number, by the value that each stands for, as in {"none": "Never"}."""
        super().__init__()
        self.setAccessibleName(name)
        self._words = words or {}
        self._choices = [*units, *self._words]
        self._number = TextField(name)
        self._number.setFixedWidth(64)
        self._number.setAlignment(Qt.AlignmentFlag.AlignRight)
        self._unit = DropDown(f"{name}: unit", [*(_UNITS[unit] for unit in units), *self._words.values()])
        self._name_units()
        self._number.textChanged.connect(self._name_units)
        self._unit.setCurrentIndex(self._choices.index("m"))
        self._number.textEdited.connect(lambda: self.edited.emit(self.value))
        self._unit.currentIndexChanged.connect(self._unit_chosen)
        self.setLayout(row(self._number, self._unit, STRETCH, gap=6))

    @property
    def value(self) -> str:
        """The setting's own spelling, such as 30m. Whatever was typed is passed on, for the setting to judge."""
        choice, number = self._choices[self._unit.currentIndex()], self._number.text().strip()
        if choice in self._words:
            return choice
        return f"{number}{choice}" if number else ""

    def show_value(self, value: str) -> None:
        number, choice = ("", value) if value in self._words else Duration(value).number_and_unit
        if choice not in self._choices:
            number, choice = Duration(value).minutes, "m"
        self._number.show_text(str(number or ""))
        with QSignalBlocker(self._unit):
            self._unit.setCurrentIndex(self._choices.index(choice))
        self._number.setVisible(choice not in self._words)

    def _name_units(self) -> None:
        ending = "" if self._number.text().strip() == "1" else "s"
        for index, choice in enumerate(self._choices):
            if choice not in self._words:
                self._unit.setItemText(index, _UNITS[choice] + ending)

    def _unit_chosen(self, index: int) -> None:
        takes_number = self._choices[index] not in self._words
        self._number.setVisible(takes_number)
        if takes_number and not self._number.text():
            self._number.setText("1")
        self.edited.emit(self.value)
