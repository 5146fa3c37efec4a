"""Narrowing work down to some tables or companies."""

import re
from collections.abc import Sequence

from PySide6.QtCore import Signal

from bcdesk_ui.widgets.controls import SearchField
from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn
from bcdesk_ui.widgets.layout import Card
from bcdesk_ui.widgets.text import Label

_FEWEST_TO_SEARCH = 6


def _order(name: str) -> list[tuple[int, str]]:
    """Alphabetical, except that table 9 comes before table 17."""
    return [
        (len(part), part) if part.isdecimal() else (1000, part) for part in re.split(r"(\d+)", name.casefold()) if part
    ]


def _searchable(text: str) -> str:
    """Leaves out punctuation, so that "g/l entry" finds GL_Entry."""
    return re.sub(r"[\W_]", "", text.casefold())


class ScopePicker(Card):
    """A list in which no tick means all. It shows the names sorted, and `ticked` keeps the order they were given in."""

    changed = Signal()

    def __init__(self, title: str, names: Sequence[str], ticked: Sequence[str]) -> None:
        super().__init__()
        self.ticked, self._title = list(ticked), title
        self._names = list(dict.fromkeys([*names, *ticked]))
        self._heading = Label(kind="strong")
        self._search = SearchField(f"Search the {title.lower()}", "Search")
        self._search.textChanged.connect(self._filter)
        self._none = Label("Nothing matches.", tone="muted")
        ticks = CellCheckBox[str](lambda name: name in self.ticked, self._tick)
        self._grid = Grid(title, [GridColumn(title, GridCell, 10, 1, ticks=ticks)], plain=True)
        self._grid.setMinimumHeight(50)
        self.fill(self._heading, self._search, self._none, (self._grid, 1))
        self._search.setVisible(len(self._names) >= _FEWEST_TO_SEARCH)
        self._filter("")
        self._count()

    def _filter(self, text: str) -> None:
        words = [_searchable(word) for word in text.split()]
        found = [name for name in self._names if all(word in _searchable(name) for word in words)]
        self._grid.rows.set_rows(sorted(found, key=_order))
        self._none.setVisible(bool(words) and not found)

    def _tick(self, name: str, ticked: bool) -> None:
        chosen = {*self.ticked, name} if ticked else set(self.ticked) - {name}
        self.ticked = [listed for listed in self._names if listed in chosen]
        self._grid.rows.repaint()
        self._count()
        self.changed.emit()

    def _count(self) -> None:
        self._heading.setText(f"{self._title}: {len(self.ticked) or 'all, unless you tick some'}")
