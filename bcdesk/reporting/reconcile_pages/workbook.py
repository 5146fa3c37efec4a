"""The result as a workbook: a sheet to sign, and then lists in which every row names its company and its currency."""

import tempfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from bcdesk.destinations.exports.excel import EXACT_DIGITS, write_text_cell
from bcdesk.files.writing import atomic_replacement
from bcdesk.model.reconciliation import BLAME_WORDS, CHECK_WORDS, CompanyReconciliation, Entry, Reconciliation
from bcdesk.reporting.reconcile_pages import tables, wording
from bcdesk.reporting.reconcile_pages.tables import CHECK, COMPANY, CURRENCY, ENTRY_COLUMNS, Column, Table, Value

ROWS_ON_A_SHEET = 1_000_000
_A4 = 9
_BODY = {"valign": "top", "bottom": 1, "bottom_color": "#D9DEE6"}
_HEADER = {"bold": True, "bg_color": "#F2F4F8", "bottom": 1, "text_wrap": True}
_STYLES: dict[str, dict[str, object]] = {
    "text": _BODY | {"text_wrap": True},
    "code": _BODY | {"align": "left"},
    "time": _BODY | {"align": "left", "num_format": "yyyy-mm-dd hh:mm"},
    "count": _BODY | {"align": "right", "num_format": "#,##0"},
    "amount": _BODY | {"align": "right", "num_format": "#,##0.00###"},
    "off": _BODY | {"align": "right", "num_format": "#,##0.00###", "bold": True, "font_color": "#9C1C1C"},
    "header": _HEADER,
    "number header": _HEADER | {"align": "right"},
    "title": {"bold": True, "font_size": 16},
    "strong": {"bold": True},
    "paragraph": {"text_wrap": True, "valign": "top", "font_color": "#5B6675"},
    "line": {"top": 1, "font_color": "#5B6675", "font_size": 9},
}
_REFERENCE = Column("Reference", 14, "code")


def write_workbook(result: Reconciliation, path: Path, written: datetime) -> None:
    companies = wording.worst_first(result.companies)
    with atomic_replacement(path) as scratch, tempfile.TemporaryDirectory() as folder:
        try:
            with xlsxwriter.Workbook(scratch, {"constant_memory": True, "tmpdir": folder}) as workbook:
                writer = _Writer(workbook, f"Reconciliation of {result.project}")
                writer.summary(result, tables.companies_table(companies), written)
                for name, table in _lists(companies):
                    for number, first in enumerate(range(0, len(table.rows), ROWS_ON_A_SHEET), 1):
                        part = Table(table.columns, table.rows[first : first + ROWS_ON_A_SHEET])
                        writer.listing(f"{name} {number}" if first else name, part)
        except FileCreateError as error:
            raise OSError(*error.args) from None


def _lists(companies: Sequence[CompanyReconciliation]) -> Iterator[tuple[str, Table]]:
    yield "Checks", _joined([(company, tables.checks_table(company)) for company in companies])
    yield "Differences", _joined([(company, _differences(company)) for company in companies])
    yield "Entries", _joined([(company, _entries(company)) for company in companies])
    yield wording.PENDING, _joined([(company, _pending(company)) for company in companies])
    for kind, words in CHECK_WORDS.items():
        parts = [
            (company, tables.figures_table(words, check.figures))
            for company in companies
            for check in company.checks
            if check.kind == kind
        ]
        # A sheet's name cannot have a slash.
        yield words.title.replace("/", ""), _joined(parts)


def _joined(parts: Sequence[tuple[CompanyReconciliation, Table]]) -> Table:
    rows = [(company.company, company.currency, *row) for company, table in parts for row in table.rows]
    return Table((COMPANY, CURRENCY, *(parts[0][1].columns if parts else ())), rows)


def _differences(company: CompanyReconciliation) -> Table:
    columns = (
        _REFERENCE,
        CHECK,
        Column("Subject", 28),
        Column("Period", 12, "code"),
        Column("Difference", 16, "difference"),
        Column("Lies in", 12),
        Column("Explanation", 50),
        Column("Accepted by", 14),
        Column("Accepted (UTC)", 18, "time"),
        Column("Note", 36),
    )
    rows: list[Sequence[Value]] = []
    for check, each in wording.open_first(company):
        what = (each.id, check.words.title, wording.subject_of(each), each.period, each.amount)
        accepted = (each.acceptance.by, each.acceptance.at, each.acceptance.note) if each.acceptance else (None,) * 3
        rows.append((*what, BLAME_WORDS[each.blame], each.explanation, *accepted))
    return Table(columns, rows)


def _entries(company: CompanyReconciliation) -> Table:
    groups = [(each.id, each.entries, each.entries_left_out) for _, each in wording.open_first(company)]
    return _grouped_entries(_REFERENCE, groups)


def _pending(company: CompanyReconciliation) -> Table:
    return _grouped_entries(CHECK, [(each.words.title, each.pending, each.pending_left_out) for each in company.checks])


def _grouped_entries(first: Column, groups: Sequence[tuple[str, Sequence[Entry], int]]) -> Table:
    rows: list[Sequence[Value]] = []
    for name, entries, left_out in groups:
        rows += [(name, *tables.entry_row(entry)) for entry in entries]
        if left_out:
            rows.append((name, *[None] * (len(ENTRY_COLUMNS) - 1), wording.more_entries(left_out)))
    return Table((first, *ENTRY_COLUMNS), rows)


class _Writer:
    def __init__(self, workbook: Any, title: str) -> None:
        self._workbook, self._title = workbook, title
        self._styles = {name: workbook.add_format(style) for name, style in _STYLES.items()}

    def summary(self, result: Reconciliation, companies: Table, written: datetime) -> None:
        sheet, styles = self._add_sheet("Summary", companies.columns), self._styles
        write_text_cell(sheet, 0, 0, self._title, styles["title"])
        lines = tables.facts(result, written) | {
            "Result": wording.HEADLINES[result.outcome],
            "Findings": wording.findings(result) or "None.",
        }
        for row, (name, text) in enumerate(lines.items(), 2):
            write_text_cell(sheet, row, 0, name, styles["strong"])
            write_text_cell(sheet, row, 1, text)
        row = self._write_table(sheet, len(lines) + 3, companies) + 2
        last = len(companies.columns) - 1
        sheet.set_row(row, 50)
        sheet.merge_range(row, 0, row, last, wording.METHOD, styles["paragraph"])
        for signer in wording.SIGNERS:
            row += 4
            write_text_cell(sheet, row - 1, 0, signer, styles["strong"])
            for column in range(1, last + 1):
                write_text_cell(
                    sheet, row, column, {1: "Name", 3: "Date", 4: "Signature"}.get(column, ""), styles["line"]
                )

    def listing(self, name: str, table: Table) -> None:
        sheet = self._add_sheet(name, table.columns)
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        sheet.autofilter(0, 0, self._write_table(sheet, 0, table), len(table.columns) - 1)

    def _add_sheet(self, name: str, columns: Sequence[Column]) -> Any:
        sheet = self._workbook.add_worksheet(name)
        sheet.set_landscape()
        sheet.set_paper(_A4)
        sheet.fit_to_pages(1, 0)
        sheet.hide_gridlines(2)
        # In a header, an ampersand starts a command.
        sheet.set_header(f"&L{self._title[:100].replace('&', '&&')}&R&A")
        sheet.set_footer("&RPage &P of &N")
        for number, column in enumerate(columns):
            sheet.set_column(number, number, column.width)
        return sheet

    def _write_table(self, sheet: Any, top: int, table: Table) -> int:
        """Returns the number of the last row."""
        for number, column in enumerate(table.columns):
            style = self._styles["number header" if column.is_number else "header"]
            write_text_cell(sheet, top, number, column.title, style)
        for row, values in enumerate(table.rows, top + 1):
            for number, (column, value) in enumerate(zip(table.columns, values, strict=True)):
                kind = ("off" if value else "amount") if column.kind == "difference" else column.kind
                _write_value(sheet, row, number, value, self._styles[kind])
        return top + len(table.rows)


def _write_value(sheet: Any, row: int, column: int, value: Value, style: Any) -> None:
    if value is None or value == "":
        sheet.write_blank(row, column, None, style)
    elif isinstance(value, str):
        write_text_cell(sheet, row, column, value, style)
    elif isinstance(value, datetime):
        sheet.write_datetime(row, column, value.astimezone(UTC).replace(tzinfo=None), style)
    elif isinstance(value, Decimal) and len(value.normalize().as_tuple().digits) > EXACT_DIGITS:
        # Excel would round it.
        write_text_cell(sheet, row, column, tables.amount_text(value), style)
    else:
        sheet.write_number(row, column, value, style)
