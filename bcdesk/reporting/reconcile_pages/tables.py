"""The tables of the report as typed values, so that the page and the workbook cannot disagree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from bcdesk import __version__
from bcdesk.model.reconciliation import (
    OUTCOME_WORDS,
    Check,
    CheckWords,
    CompanyReconciliation,
    Entry,
    Figure,
    Reconciliation,
)
from bcdesk.reporting.reconcile_pages.wording import PENDING

Value = str | int | Decimal | datetime | None


class Column(NamedTuple):
    title: str
    width: int
    """In characters."""
    kind: Literal["text", "code", "time", "count", "amount", "difference"] = "text"
    """A code is kept on one line, and a difference is an amount that stands out unless it is zero."""

    @property
    def is_number(self) -> bool:
        return self.kind in ("count", "amount", "difference")


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Value]]


COMPANY, CURRENCY, CHECK = Column("Company", 28), Column("Currency", 11, "code"), Column("Check", 28)
ENTRY_COLUMNS = (
    Column("Table", 26),
    Column("Entry no.", 12, "code"),
    Column("Posting date", 14, "code"),
    Column("Document no.", 16, "code"),
    Column("No.", 12, "code"),
    Column("Amount", 18, "amount"),
    Column("Finding", 44),
)


def facts(result: Reconciliation, written: datetime) -> dict[str, str]:
    return {
        "Customer": result.project,
        "Environment": result.source,
        "Database": result.destination,
        "Written": f"{written:%Y-%m-%d %H:%M} UTC, by bcdesk {__version__}",
    }


def companies_table(companies: Iterable[CompanyReconciliation]) -> Table:
    times = (Column("Checked (UTC)", 18, "time"), Column("Data as of (UTC)", 18, "time"))
    counts = (Column("Open differences", 12, "count"), Column("Accepted differences", 12, "count"))
    rows: list[Sequence[Value]] = []
    for company in companies:
        accepted = [difference.acceptance is not None for _, difference in company.differences]
        when = (company.checked_at, company.copy_as_of or "Not known")
        outcome = OUTCOME_WORDS[company.outcome]
        rows.append((company.company, outcome, company.currency, *when, accepted.count(False), accepted.count(True)))
    return Table((COMPANY, Column("Result", 30), CURRENCY, *times, *counts), rows)


def checks_table(company: CompanyReconciliation) -> Table:
    counts = (Column("Figures", 11, "count"), Column("Differences", 13, "count"))
    rows = [
        (check.words.title, OUTCOME_WORDS[check.outcome], len(check.figures), len(check.differences), _remarks(check))
        for check in company.checks
    ]
    return Table((CHECK, Column("Result", 30), *counts, Column("Remarks", 60)), rows)


def _remarks(check: Check) -> str:
    return " ".join([*([f"Not checked: {check.unchecked.what}"] if check.unchecked else []), *check.notes])


def entries_table(entries: Iterable[Entry]) -> Table:
    return Table(ENTRY_COLUMNS, [entry_row(entry) for entry in entries])


def entry_row(entry: Entry) -> tuple[Value, ...]:
    return entry.table, entry.entry_no, entry.posting_date, entry.document_no, entry.subject, entry.amount, entry.note


def figures_table(words: CheckWords, figures: Iterable[Figure]) -> Table:
    names = (Column(words.subject, 13, "code"), Column("Name", 34), Column("Period", 12, "code"), Column("Figure", 16))
    amounts = (Column(title, 18, "amount") for title in (words.expected, PENDING, words.found))
    rows = [
        (each.subject, each.name, each.period, each.measure, each.expected, each.pending, each.found, each.difference)
        for each in figures
    ]
    return Table((*names, *amounts, Column("Difference", 16, "difference")), rows)


def totals(check: Check) -> list[Figure]:
    """One line for each measure of one company's check. Balances of different dates are not added together."""
    groups: dict[tuple[str, str], list[Figure]] = {}
    for figure in check.figures:
        period = "All dates" if figure.period and figure.measure != "Balance" else figure.period
        groups.setdefault((period, figure.measure), []).append(figure)
    return [
        Figure(
            "Total",
            "",
            *key,
            sum((figure.expected for figure in figures), Decimal(0)),
            sum((figure.found for figure in figures), Decimal(0)),
            sum((figure.pending for figure in figures), Decimal(0)),
        )
        for key, figures in groups.items()
    ]


def amount_text(amount: Decimal) -> str:
    """Has two decimals, or more where the amount has them, so that nothing is rounded away."""
    whole, _, fraction = f"{amount or Decimal(0):,f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(2, '0')}"
