"""The columns and the order of a run's tables, which depend on its command and on whether it is over."""

from collections.abc import Callable, Iterable, Sequence

from bcdesk.journal import RunState, TableState
from bcdesk.journal.wording import STATUS_WORDS, duration
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.grid import GridCell, GridColumn
from bcdesk_ui.widgets.numbers import number_column, number_text

_STATUS_STYLES: dict[str, tuple[Tone, str]] = {
    "queued": ("muted", "clock-outline"),
    "running": ("accent", "arrow-down-circle"),
    "done": ("good", "check-circle"),
    "failed": ("bad", "close-circle"),
    "held": ("warning", "hand-back-right"),
    "different": ("bad", "not-equal-variant"),
    "cancelled": ("muted", "stop-circle-outline"),
}


def status_style(status: str) -> tuple[Tone, str]:
    """The tone and the icon of a run's or a table's status."""
    return _STATUS_STYLES.get(status, ("warning", "alert"))


def short_status(status: str) -> str:
    return {"different": "Differs", "busy": "Busy"}.get(status, STATUS_WORDS[status])


def sorted_by_urgency(tables: Iterable[TableState]) -> list[TableState]:
    """A small screen shows six lines of hundreds, so those that need attention or move come first."""
    ranks = {"running": 1, "different": 2, "done": 4}
    return sorted(tables, key=lambda table: 0 if table.problem else ranks.get(table.status, 3))


def progress_columns(state: RunState, is_waiting: Callable[[], bool]) -> Sequence[GridColumn[TableState]]:
    def status(table: TableState) -> GridCell:
        if table.status == "running" and is_waiting():
            return GridCell("Paused", "warning", "timer-sand")
        if table.status == "done" and table.verdict and table.verdict.unfinished:
            return GridCell("Goes on next time", "muted", "clock-outline", tip=table.summary)
        text = table.phase.capitalize() or short_status(table.status)
        tip = table.problem.what if table.problem else table.summary
        return GridCell(text, *status_style(table.status), tip=tip)

    if state.command == "reconcile":
        return check_columns(status)
    columns: list[GridColumn[TableState]]
    if state.command == "export":
        columns = [
            GridColumn("Export", lambda table: GridCell(table.table_company.output), 12, 2),
            GridColumn("Result", lambda table: GridCell(table.summary, "muted"), 17, 4),
        ]
    else:
        columns = [
            GridColumn("Table", lambda table: GridCell(table.table_company.output), 16, 3),
            GridColumn(
                "Company", lambda table: GridCell(table.table_company.company or "All companies", "muted"), 22, 3
            ),
        ]
    columns.append(GridColumn("Status", status, 15))
    if not state.is_over or any(table.verdict and table.verdict.unfinished for table in state.tables.values()):
        columns.append(GridColumn("Progress", _progress_cell, 10, 2))
    return [*columns, *_figure_columns(state)]


def _figure_columns(state: RunState) -> list[GridColumn[TableState]]:
    changes = [
        _ended_column("New", lambda table: table.row_counts.inserted),
        _ended_column("Changed", lambda table: table.row_counts.updated),
        _ended_column("Deleted", lambda table: table.row_counts.deleted),
    ]
    if not state.is_over and (state.command != "sync" or state.has_counted_loads):
        return [GridColumn("Rows", _rows_cell, 21, numeric=True)]
    rows = _ended_column("Rows", lambda table: table.rows)
    took = GridColumn("Took", _took_cell, 9, numeric=True)
    match state.kind:
        case "verify":
            return [
                rows,
                _ended_column("Missing", lambda table: table.verdict.missing if table.verdict else 0),
                _ended_column("Extra", lambda table: table.verdict.extra if table.verdict else 0),
                _ended_column("Different", lambda table: table.verdict.different if table.verdict else 0),
            ]
        case "export":
            return [rows, took]
        case "load":
            is_first = all(
                table.row_counts.inserted == table.rows for table in state.tables.values() if table.status == "done"
            )
            return [rows, took] if is_first and not state.row_counts.deleted else [rows, *changes]
    return changes


def _ended_column(title: str, number: Callable[[TableState], int]) -> GridColumn[TableState]:
    """A table that has not come to its end has a dash, since zero would say that nothing had changed."""
    return number_column(title, lambda table: number(table) if table.status in ("done", "different") else None, width=8)


def check_columns(status: Callable[[TableState], GridCell]) -> Sequence[GridColumn[TableState]]:
    """The journal of a reconcile has a check where other runs have a table, and figures where they have rows."""
    return (
        GridColumn("Check", lambda check: GridCell(check.table_company.output), 22, 1),
        GridColumn("Company", lambda check: GridCell(check.table_company.company, "muted"), 20, 1),
        GridColumn("Status", status, 11),
        GridColumn("Result", lambda check: GridCell(check.summary.capitalize()), 16, 2),
        number_column("Figures", lambda check: check.rows if check.is_over else None, width=7),
    )


def _progress_cell(table: TableState) -> GridCell:
    if table.is_over and table.verdict and table.verdict.unfinished:
        share = min(0.99, table.verdict.bc_rows / max(1, table.rows))
        return GridCell(f"{int(100 * share)}%", "muted", bar=share)
    if table.status in ("done", "different"):
        return GridCell("100%", status_style(table.status)[0], bar=1)
    if not table.total:
        return GridCell(bar=0)
    return GridCell(f"{100 * table.rows // table.total}%", status_style(table.status)[0], bar=table.rows / table.total)


def _rows_cell(table: TableState) -> GridCell:
    total = table.rows_to_read if table.total is None and table.status == "queued" else table.total
    if total is None:
        return GridCell()
    rows = number_text(table.rows)
    return GridCell(rows if table.rows == total else f"{rows} of {number_text(total)}")


def _took_cell(table: TableState) -> GridCell:
    if not (table.started and table.ended):
        return GridCell()
    seconds = table.ended - table.started
    return GridCell(duration(seconds) if seconds >= 1 else "< 1 s", "muted")
