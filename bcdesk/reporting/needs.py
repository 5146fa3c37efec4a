"""The tables and fields of BC that the reports read."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Need:
    table: int
    name: str
    """The table's name in BC."""
    fields: Mapping[str, int]
    """The fields' numbers, by the names that the views' SQL gives them."""
    optional: tuple[int, ...] = ()
    """The fields that some releases of BC lack. They are needed where BC has them."""

    def __str__(self) -> str:
        return f"table {self.table} ({self.name})"


def _need(table: int, title: str, optional: tuple[int, ...] = (), **fields: int) -> Need:
    return Need(table, title, fields, optional)


_CARD = {"no": 1, "name": 2, "city": 7, "posting_group": 21, "person_code": 29, "country_code": 35}
_LEDGER_ENTRY = {
    "entry_no": 1,
    "posting_date": 4,
    "document_type": 5,
    "document_no": 6,
    "currency_code": 11,
    "posting_group": 22,
    "due_date": 37,
    "dimension_set_id": 480,
}
_DETAILED_ENTRY = {
    "detail_no": 1,
    "entry_no": 2,
    "entry_type": 3,
    "posting_date": 4,
    "amount": 7,
    "amount_lcy": 8,
    "no": 9,
    "transaction_no": 13,
    "posting_group": 44,
    "is_excluded": 7000004,
}
_SHORTCUTS = {f"dimension_{slot}": 80 + slot for slot in range(3, 9)}

FOR_VIEWS = (
    _need(15, "G/L Account", no=1, name=2, account_type=4, category=8, is_balance=9, indentation=19, totaling=34,
          subcategory_no=80),
    _need(17, "G/L Entry", entry_no=1, account_no=3, posting_date=4, document_type=5, document_no=6, description=7,
          amount=17, source_code=28, is_system_created=29, transaction_no=52, debit=53, credit=54,
          dimension_set_id=480),
    Need(18, "Customer", _CARD),
    Need(21, "Cust. Ledger Entry", _LEDGER_ENTRY),
    Need(23, "Vendor", _CARD),
    Need(25, "Vendor Ledger Entry", _LEDGER_ENTRY),
    _need(27, "Item", no=1, name=3, base_unit=8, item_type=10, posting_group=11, item_category=5702),
    _need(50, "Accounting Period", starting_date=1, name=2, is_new_year=3, is_closed=4),
    Need(98, "General Ledger Setup", {"lcy_code": 71, "dimension_1": 79, "dimension_2": 80, **_SHORTCUTS}),
    _need(348, "Dimension", dimension_code=1, name=2),
    _need(349, "Dimension Value", dimension_code=1, value_code=2, name=3),
    Need(379, "Detailed Cust. Ledg. Entry", _DETAILED_ENTRY, optional=(44, 7000004)),
    Need(380, "Detailed Vendor Ledg. Entry", _DETAILED_ENTRY, optional=(44, 7000004)),
    _need(480, "Dimension Set Entry", dimension_set_id=1, dimension_code=2, value_code=3),
    _need(570, "G/L Account Category", entry_no=1, name=6),
    _need(5802, "Value Entry", entry_no=1, item_no=2, posting_date=3, entry_type=4, source_no=5, document_no=6,
          location_code=8, posting_group=9, quantity=13, invoiced_quantity=14, sales_amount=17, salesperson_code=22,
          discount_amount=23, source_type=41, cost_actual=43, cost_posted=45, document_type=79, cost_expected=151,
          cost_non_inventory=152, expected_cost_posted=158, dimension_set_id=480),
)  # fmt: skip

FOR_RECONCILING = (
    _need(92, "Customer Posting Group", posting_group=1, account_no=2),
    _need(93, "Vendor Posting Group", posting_group=1, account_no=2),
    _need(271, "Bank Account Ledger Entry", entry_no=1, bank_account_no=3, posting_date=4, document_no=6, amount_lcy=17,
          posting_group=22, transaction_no=53),
    _need(277, "Bank Account Posting Group", posting_group=1, account_no=3),
    _need(5813, "Inventory Posting Setup", location_code=1, posting_group=2, account_no=6, interim_account_no=5800),
)  # fmt: skip

NEEDS = {need.table: need for need in (*FOR_VIEWS, *FOR_RECONCILING)}
"""`bcdesk reports create` adds all these to the project."""

_LABEL_NAMES = ("name", "city", "description", "person_code", "salesperson_code", "country_code")
LABELS = {table: {need.fields[name] for name in _LABEL_NAMES if name in need.fields} for table, need in NEEDS.items()}
"""Each table's fields that the views only show. They may be masked, because no figure depends on them."""
