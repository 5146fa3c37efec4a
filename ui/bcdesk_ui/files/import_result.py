"""What a preview or a write found: the right side of the import dialog."""

from typing import Any

from PySide6.QtWidgets import QWidget

from bcdesk.bc.writing.client import NO_WRITER
from bcdesk.journal.wording import counted
from bcdesk.model.writing import Outcome
from bcdesk.putdata import RowChange
from bcdesk.putdata.mistakes import RowMistake
from bcdesk.runs.file_import import CHANGING, FileResult
from bcdesk_ui.files.import_wording import VERBS, counts, key_text, plain, step_of, values_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, CodeView
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.numbers import number_column, number_text
from bcdesk_ui.widgets.progress_bar import ProgressBar
from bcdesk_ui.widgets.text import Paragraph

_TONES: dict[Outcome, Tone] = {Outcome.INSERTED: "good", Outcome.MODIFIED: "accent", Outcome.DELETED: "bad"}
_CHANGES: list[GridColumn[RowChange]] = [
    number_column("Row", lambda change: change.row, width=5),
    GridColumn("Action", lambda change: GridCell(VERBS[change.outcome], _TONES[change.outcome]), 6),
    GridColumn("Record", lambda change: GridCell(key_text(change)), 8, 1),
    GridColumn("Changed values", lambda change: GridCell(values_text(change)), 30, 5),
]
_MISTAKES: list[GridColumn[RowMistake]] = [
    number_column("Row", lambda mistake: mistake.row, width=5),
    GridColumn("Column", lambda mistake: GridCell(mistake.column), 14, 1),
    GridColumn("Mistake", lambda mistake: GridCell(plain(mistake.cause)), 24, 5),
]
_LOG: list[GridColumn[str]] = [GridColumn("What was done", GridCell, 30, 1)]


class ImportResultView(QWidget):
    def __init__(self, install: Button) -> None:
        super().__init__()
        self._install = install
        self._banner = Banner(install)
        self._bar = ProgressBar("Progress", 1)
        self._warnings = CodeView("Warnings", wraps=True)
        self._warnings.setFont(self.font())
        self._warnings.setFixedHeight(self.fontMetrics().height() * 3 + 22)
        self._grid: Grid[Any] = Grid("Rows", _CHANGES)
        self._grid.current_changed.connect(self._show_current)
        self._empty = EmptyState()
        self._current = Paragraph()
        rows = grid_card(self._grid, self._empty)
        self.setLayout(column(self._banner, self._bar, self._warnings, (rows, 1), self._current))
        self.clear()

    @property
    def verdict(self) -> str:
        return f"{self._banner.what.text()}\n{self._banner.next_step.text()}".strip()

    def clear(self) -> None:
        for widget in (self._banner, self._bar, self._warnings, self._install, self._current):
            widget.hide()
        self._grid.rows.set_rows([])
        text = "Choose the file, the table and the company. A preview writes nothing."
        self._empty.say("text-search", "No preview yet", text)

    def show_progress(self, result: FileResult, *, is_write: bool) -> None:
        progress = result.progress
        if progress and progress.total:
            doing = "Writing" if result.began_writing else "Comparing with BC"
            what = f"{doing}: {number_text(progress.rows)} of {counted(progress.total, 'row')}"
        else:
            what = "Checking the file…"
        self._bar.setRange(0, (progress and progress.total) or 1)
        self._bar.setValue(progress.rows if progress else 0)
        self._bar.show()
        self._banner.say("accent", what, result.waiting or ("" if result.began_writing else "Nothing is written yet."))
        if not is_write:
            self._empty.say("timer-sand", "Making the preview")

    def show_preview(self, result: FileResult) -> None:
        self._show_common(result)
        if result.problem:
            return
        changing = sum(result.outcomes[kind] for kind in CHANGING)
        if not changing:
            self._banner.say("good", "There is nothing to do.", counts(result.outcomes) or "No row is left to write.")
            self._empty.say("check-all", "No record would change")
            return
        step = "Nothing is written yet. The preview runs no validation, so BC can still refuse a row."
        if changing > len(result.changes):
            step += f" The first {number_text(len(result.changes))} rows are listed."
        self._banner.say("accent", f"Preview: {counts(result.outcomes)}", step)
        self._grid.rows.set_columns(_CHANGES if result.outcomes[Outcome.MODIFIED] else _CHANGES[:-1], result.changes)

    def show_write(self, result: FileResult, target: str) -> None:
        self._show_common(result)
        if not result.problem:
            target += " The counts include the rows that went in earlier." * result.was_unfinished
            self._banner.say("good", f"Done: {counts(result.outcomes, are_done=True)}", target)
        elif result.stopped_at:
            self._banner.say("warning", "Stopped. The rows that went in stay in BC.", plain(result.stopped_at))
        elif result.began_writing:
            step = f"{plain(result.problem.what)}\n{step_of(result.problem)}"
            self._banner.say("bad", "Not finished. Any rows that went in stay in BC.", step)
        if result.began_writing and result.log:
            self._grid.rows.set_columns(_LOG, result.log)
        elif result.began_writing:
            self._empty.say("table-off", "BC has confirmed no row of this write")

    def _show_common(self, result: FileResult) -> None:
        self.clear()
        self._warnings.show_text("\n".join(f"Warning: {plain(warning)}" for warning in result.warnings))
        self._warnings.setVisible(bool(result.warnings))
        if not (problem := result.problem):
            return
        self._empty.say("table-off", "Nothing was written")
        self._install.setVisible(problem.code in (NO_WRITER, "writer.protocol", "writer.request"))
        if result.mistakes:
            step = "Nothing was written. Correct the file, and preview it again."
            if result.mistake_count > len(result.mistakes):
                step += f" The first {len(result.mistakes)} are listed."
            self._banner.say("bad", f"The file has {counted(result.mistake_count, 'mistake')}", step)
            self._grid.rows.set_columns(_MISTAKES, result.mistakes)
            self._grid.selectRow(0)
        elif problem.code == "cancelled":
            self._banner.say("muted", "Stopped.")
        else:
            self._banner.say("bad", plain(problem.what), step_of(problem))

    def _show_current(self) -> None:
        """The grid cuts a long text short, so the selected row's is repeated in full."""
        current = self._grid.current
        text = "" if current is None or isinstance(current, str) else self._grid.rows.columns[-1].cell(current).text
        self._current.say_or_hide(text[:400])
