"""A reconcile's result as lines for the terminal, and as JSON."""

from collections.abc import Iterator
from decimal import Decimal

from msgspec.structs import asdict

from bcdesk.model.reconciliation import BLAME_WORDS, OUTCOME_WORDS, Check, Difference, Entry, Reconciliation

_MOST_DIFFERENCES = 10
_MOST_ENTRIES = 5
_SEE_MORE = "more: see --report or --json"


def terminal_lines(result: Reconciliation) -> Iterator[str]:
    for company in result.companies:
        currency = f" ({company.currency})" if company.currency else ""
        yield f"{company.company}{currency}, at {company.checked_at:%Y-%m-%d %H:%M} UTC"
        for check in company.checks:
            yield from _check_lines(check)
    yield f"{OUTCOME_WORDS[result.outcome]}."


def _check_lines(check: Check) -> Iterator[str]:
    pending = len(check.pending) + check.pending_left_out
    late = f" ({pending:,} posted or changed since the last sync)" if pending else ""
    yield f"  {check.words.title + ':':<30} {OUTCOME_WORDS[check.outcome]}{late}"
    if check.unchecked:
        yield f"    {check.unchecked}"
    for difference in check.differences[:_MOST_DIFFERENCES]:
        yield from _difference_lines(difference)
    if (more := len(check.differences) - _MOST_DIFFERENCES) > 0:
        yield f"    and {more:,} {_SEE_MORE}"


def _difference_lines(difference: Difference) -> Iterator[str]:
    place = " ".join(filter(None, (difference.subject, difference.name, difference.period)))
    yield f"    [{difference.id}] {BLAME_WORDS[difference.blame]}: {place}, {_amount(difference.amount)}"
    if accepted := difference.acceptance:
        yield f"      Accepted by {accepted.by} on {accepted.at:%Y-%m-%d}: {accepted.note}"
        return
    yield f"      {difference.explanation} {difference.step}"
    listed = difference.entries[:_MOST_ENTRIES]
    yield from map(_entry_line, listed)
    if more := len(difference.entries) + difference.entries_left_out - len(listed):
        yield f"        and {more:,} {_SEE_MORE}"


def _entry_line(entry: Entry) -> str:
    values = ", ".join(filter(None, (entry.posting_date, entry.document_no, entry.subject, _amount(entry.amount))))
    return f"        {entry.table} {entry.entry_no} ({values}): {entry.note}"


def _amount(amount: Decimal) -> str:
    return f"{amount:,.2f}" if amount == round(amount, 2) else f"{amount:,.4f}"


def as_document(result: Reconciliation | None) -> dict[str, object]:
    """The result for programs, with the outcome of each company and check."""
    if result is None:
        return {"outcome": "unchecked", "companies": []}
    companies = [
        asdict(company)
        | {
            "outcome": company.outcome,
            "checks": [asdict(check) | {"outcome": check.outcome} for check in company.checks],
        }
        for company in result.companies
    ]
    return asdict(result) | {"outcome": result.outcome, "companies": companies}
