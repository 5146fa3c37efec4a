"""Checking the cards in the views. An account without its card keeps its figures, but in the wrong statement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bcdesk.model.tables import ROW_VERSION
from bcdesk.reporting import catalog
from bcdesk.reporting.reconcile.findings import Findings
from bcdesk.reporting.reconcile.records import ZERO
from bcdesk.reporting.reconcile.scope import Scope


@dataclass(frozen=True)
class Cards:
    table: int
    name: str
    view: catalog.View
    columns: Sequence[str]
    """The card's number, and then the columns that are compared."""
    fields: Sequence[int] = ()
    as_shown: Callable[..., tuple[object, ...]] = tuple
    """Turns the values of `fields` into what the compared columns should show."""


def _account_as_shown(values: Sequence[int]) -> tuple[object, ...]:
    is_balance, category = values
    last = len(catalog.CATEGORIES)
    return "Balance Sheet" if is_balance else "Income Statement", category if 0 < category < last else last


ACCOUNT_CARDS = Cards(
    15, "G/L Account", catalog.ACCOUNT, ("account_no", "statement", "category_order"), (9, 8), _account_as_shown
)
CUSTOMER_CARDS = Cards(18, "Customer", catalog.CUSTOMER, ("customer_no",))
VENDOR_CARDS = Cards(23, "Vendor", catalog.VENDOR, ("vendor_no",))


def check_cards(scope: Scope, cards: Cards, findings: Findings) -> None:
    """A card that BC has written since the last sync raises no alarm, and nor does one that a filter may leave out."""
    bookmark = scope.card_bookmark(cards.table, cards.name)
    rows = scope.view_rows(cards.view, ["has_card", *cards.columns])
    shown = {no: tuple(values) for has_card, no, *values in rows if has_card}
    for version, no, name, *values in scope.rows(cards.table, [ROW_VERSION, 1, 2, *cards.fields]):
        if int(version) >= bookmark.version:
            continue
        if no not in shown:
            if bookmark.view == "":
                findings.add_difference("card_missing", no, name, "", ZERO)
        elif shown[no] != cards.as_shown(values):
            findings.add_difference("card_altered", no, name, "", ZERO)
