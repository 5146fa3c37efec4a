"""Narrowing work down to some tables or companies."""

from collections.abc import Sequence

from PySide6.QtCore import Signal

from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn
from bcdesk_ui.widgets.layout import Card
from bcdesk_ui.widgets.text import Label


class ScopePicker(Card):
    """A list in which no tick means all."""

    changed = Signal()

    def __init__(self, title: str, names: Sequence[str], ticked: Sequence[str]) -> None:
        super().__init__()
        self.ticked, self._title = list(ticked), title
        self._heading = Label(kind="strong")
        ticks = CellCheckBox[str](lambda name: name in self.ticked, self._tick)
        self._grid = Grid(title, [GridColumn(title, GridCell, 10, 1, ticks=ticks)], plain=True)
        self._grid.rows.set_rows(list(dict.fromkeys([*names, *ticked])))
        self._grid.setMinimumHeight(50)
        self.fill(self._heading, (self._grid, 1))
        self._count()

    def _tick(self, name: str, ticked: bool) -> None:
        chosen = {*self.ticked, name} if ticked else set(self.ticked) - {name}
        self.ticked = [listed for listed in self._grid.rows.rows if listed in chosen]
        self._grid.rows.repaint()
        self._count()
        self.changed.emit()

    def _count(self) -> None:
        self._heading.setText(f"{self._title}: {len(self.ticked) or 'all, unless you tick some'}")
