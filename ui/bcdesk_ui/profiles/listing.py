"""The list of changes, overrides and notes, which the Profile tab and an update's review share."""

from collections.abc import Iterable
from dataclasses import dataclass

from PySide6.QtWidgets import QWidget

from bcdesk.profiles.wording import Change
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, WholeText, grid_card
from bcdesk_ui.widgets.layout import column


@dataclass(frozen=True)
class Line:
    kind: str
    text: str
    cost: str = ""
    tone: Tone = "text"
    glyph: str = ""

    @property
    def whole(self) -> str:
        return f"{self.text}\n{self.cost}".strip()


def change_lines(changes: Iterable[Change]) -> list[Line]:
    """Those that need care come first, where no scrolling hides them."""
    return [
        Line("Take care", change.text, " ".join(change.costs), "warning", "alert")
        if change.is_destructive
        else Line("Change", change.text, " ".join(change.costs))
        for change in sorted(changes, key=lambda change: not change.is_destructive)
    ]


def override_lines(kind: str, changes: Iterable[Change]) -> list[Line]:
    return [Line(kind, change.text, tone="accent", glyph="pencil-outline") for change in changes]


def note_lines(notes: Iterable[str]) -> list[Line]:
    return [Line("Note", note, tone="muted", glyph="information-outline") for note in notes]


class LineList(QWidget):
    def __init__(self, name: str, empty: QWidget | None = None, *, has_costs: bool = False) -> None:
        super().__init__()
        columns: list[GridColumn[Line]] = [
            GridColumn("Kind", lambda line: GridCell(line.kind, line.tone, line.glyph), 14),
            GridColumn("What", lambda line: GridCell(line.text, tip=line.whole, detail=line.cost), 40, 1),
        ]
        self.grid = Grid(name, columns, lines=2 if has_costs else 1)
        whole = WholeText(self.grid, lambda line: line.whole)
        self.setLayout(column((grid_card(self.grid, empty), 1), whole))
