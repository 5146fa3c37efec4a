"""The Related tab: tables that go with the selected one, each added with a tick."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from bcdesk.planning.related import RelatedTable
from bcdesk_ui.data.listing import TableList
from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.widgets.notices import EmptyState


class RelatedTab(QWidget):
    def __init__(self, listing: TableList) -> None:
        super().__init__()
        ticks = CellCheckBox[RelatedTable](
            lambda related: listing.is_ticked(related.table),
            lambda related, ticked: listing.tick([related.table], ticked),
        )
        columns = [
            GridColumn[RelatedTable]("No.", lambda related: GridCell(str(related.table.id), "muted"), 8, ticks=ticks),
            GridColumn[RelatedTable]("Table", lambda each: GridCell(each.table.name, detail=each.reason), 20, 1),
        ]
        self.grid, self._empty = Grid("Related tables", columns, lines=2), EmptyState()
        self.grid.horizontalHeader().hide()
        self.setLayout(column(grid_card(self.grid, self._empty)))

    def show_tables(self, related: Sequence[RelatedTable], is_endpoint: bool) -> None:
        why = "An endpoint does not say what its fields refer to." if is_endpoint else "Its fields refer to no other."
        self._empty.say("table-off", "No related tables", why)
        self.grid.rows.set_rows(related)
