"""What a filter on a table of entries does to balances."""

import re

from bcdesk.filters.choices import DATE_TYPES
from bcdesk.filters.fields import simplified_name
from bcdesk.filters.resolve import ResolvedView
from bcdesk.model.tables import Table

_LEDGER = re.compile(r"(?:ledger|ledg|^gl|^value|^vat|^warehouse|^cost)entr(?:y|ies)$")


def is_ledger(table: Table) -> bool:
    """It goes by the name, so that it also knows endpoints and the ledgers of apps."""
    return bool(_LEDGER.search(simplified_name(table.endpoint.rpartition("/")[2] or table.name)))


def balance_warning(view: ResolvedView, table: Table) -> tuple[str, str] | None:
    """A headline and its explanation, if the view leaves out entries of a ledger."""
    if not (view.conditions and is_ledger(table)):
        return None
    if any(condition.field.type in DATE_TYPES for condition in view.conditions):
        return (
            "A date filter on a ledger makes balances wrong.",
            "A balance adds up every entry since the first, and no opening balance replaces the entries that are "
            "left out. For balances, take all entries and choose the period in the report.",
        )
    return (
        "Totals will cover only the entries that match.",
        "A balance is right only if all of its entries match, so a total may differ from Business Central's.",
    )
