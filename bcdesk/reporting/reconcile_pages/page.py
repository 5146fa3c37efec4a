"""The result as one HTML page, which needs no other file and prints on A4 or Letter."""

from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from bcdesk.files.templates import render
from bcdesk.files.writing import write_text
from bcdesk.model.reconciliation import BLAME_WORDS, OUTCOME_WORDS, Reconciliation
from bcdesk.reporting.reconcile_pages import tables, wording

FIGURES_PRINTED = 12
"""A check with more figures prints their totals, and those that differ."""
FIGURES_LISTED = 5000
"""For each check of a company. A browser is slow to open many more."""


def _value_text(value: tables.Value, kind: str = "") -> str:
    if isinstance(value, Decimal):
        return tables.amount_text(value)
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M}"
    return f"{value:,}" if kind == "count" else "" if value is None else str(value)


def write_page(result: Reconciliation, path: Path, written: datetime) -> None:
    page = render(
        "reconciliation.html",
        {"shown": _value_text},
        result=result,
        companies=wording.worst_first(result.companies),
        facts=tables.facts(result, written),
        tables=tables,
        wording=wording,
        outcomes=OUTCOME_WORDS,
        blames=BLAME_WORDS,
        printed=FIGURES_PRINTED,
        listed=FIGURES_LISTED,
    )
    write_text(path, page)
