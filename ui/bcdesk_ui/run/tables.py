"""A run's tables. Those that have nothing to tell are folded into one line."""

import time

from PySide6.QtWidgets import QWidget

from bcdesk.journal import RunState, TableState
from bcdesk.journal.outcome import has_news
from bcdesk_ui.run.progress import progress_columns, sorted_by_urgency
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.grid import Grid
from bcdesk_ui.widgets.layout import STRETCH, Card, column, row
from bcdesk_ui.widgets.numbers import number_text


class RunTables(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._state, self._is_unfolded = RunState(), False
        self.grid = Grid[TableState]("Progress", ())
        self._fold = Button("", self._toggle, "quiet")
        self._card = Card((self.grid, 1), row(self._fold, STRETCH, margins=(2, 0, 0, 0)), padded=False)
        self.setLayout(column((self._card, 1000), STRETCH, gap=0))
        self._card.hide()

    def clear(self) -> None:
        self._is_unfolded = False
        self.show_state(RunState())

    def show_state(self, state: RunState, *, only_progress: bool = False) -> None:
        """`only_progress` says that no table has ended since the last call, so only the running ones are repainted."""
        self._state, model = state, self.grid.rows
        news = sorted_by_urgency(table for table in state.tables.values() if has_news(state, table))
        quiet = [table for table in state.tables.values() if not has_news(state, table)]
        tables = news + quiet if self._is_unfolded else news
        columns, current = progress_columns(state, self._is_waiting), self.grid.current
        if [each.title for each in columns] != [each.title for each in model.columns]:
            model.set_columns(columns, tables)
        elif only_progress and tables == model.rows:
            model.repaint(top_rows=sum(table.status == "running" or bool(table.problem) for table in tables))
        else:
            model.reorder(tables)
        if not self.grid.current and any(table is current for table in tables):
            self.grid.select_first(lambda table: table is current)
        self._show_fold(news, quiet)
        # The card is no higher than its rows, so that the folded line follows the last of them.
        height = len(tables) * self.grid.verticalHeader().defaultSectionSize()
        self.grid.setMaximumHeight(self.grid.horizontalHeader().sizeHint().height() + height + 4)
        self.grid.setMinimumHeight(min(self.grid.maximumHeight(), 64))
        self.grid.setVisible(bool(tables))
        fold_height = self._fold.sizeHint().height() if quiet else 0
        self._card.setMaximumHeight((self.grid.maximumHeight() if tables else 0) + fold_height + 8)
        self._card.setVisible(bool(state.tables))

    def _show_fold(self, news: list[TableState], quiet: list[TableState]) -> None:
        count = len({table.table_company.output for table in quiet} - {table.table_company.output for table in news})
        kind = "equal" if self._state.command == "verify" else "unchanged"
        what = f"{number_text(count)} {kind} table{'' if count == 1 else 's'}" if count else f"the {kind} companies"
        self._fold.setText(f"{'Hide' if self._is_unfolded else 'Show'} {what}")
        self._fold.setAccessibleName(self._fold.text())
        self._fold.setVisible(bool(quiet))

    def _toggle(self) -> None:
        self._is_unfolded = not self._is_unfolded
        self.show_state(self._state)

    def _is_waiting(self) -> bool:
        return bool(self._state.waiting_for(time.time()))
