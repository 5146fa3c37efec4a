"""The tables that fields refer to. The demo knows a relation by the field's name."""

from collections.abc import Mapping

from bcdesk.demo.tables.schema import BcField, BcTable

# A rename in each of these tables cascades to the fields with these names.
REFERRING_FIELDS = {
    3: ("Payment Terms Code",),
    4: ("Currency Code",),
    9: ("Country/Region Code",),
    13: ("Salesperson Code", "Purchaser Code", "Salespers./Purch. Code"),
    14: ("Location Code",),
    15: ("G/L Account No.",),
    18: ("Customer No.", "Sell-to Customer No.", "Bill-to Customer No."),
    23: ("Vendor No.", "Buy-from Vendor No.", "Pay-to Vendor No."),
    27: ("Item No.",),
    204: ("Base Unit of Measure", "Unit of Measure Code"),
}
# The demo's renames leave these alone. The second number is the related field, or 0 where BC names only the table.
_OTHER_FIELDS = {
    (15, 0): ("Receivables Account", "Payables Account", "Inventory Account", "Inventory Account (Interim)"),
    (21, 0): ("Cust. Ledger Entry No.",),
    (25, 0): ("Vendor Ledger Entry No.",),
    (32, 0): ("Item Ledger Entry No.",),
    (92, 0): ("Customer Posting Group",),
    (93, 0): ("Vendor Posting Group",),
    (270, 0): ("Bank Account No.",),
    (277, 0): ("Bank Acc. Posting Group",),
    (348, 0): ("Dimension Code",),
    (349, 2): ("Global Dimension 1 Code", "Global Dimension 2 Code", "Dimension Value Code"),
    (480, 0): ("Dimension Set ID",),
    (570, 0): ("Account Subcategory Entry No.",),
}
_BY_NAME = {name: (table, 0) for table, names in REFERRING_FIELDS.items() for name in names} | {
    name: target for target, names in _OTHER_FIELDS.items() for name in names
}
_GENERAL_LEDGER_SETUP = 98
_DIMENSION = 348
_DIMENSION_VALUE = 349


def relation_of(tables: Mapping[int, BcTable], table: BcTable, field: BcField) -> tuple[int, int] | None:
    """Returns the related table and field. A relation that depends on another field's value is left out."""
    target = _BY_NAME.get(field.name)
    if target is None or not field.stored or target[0] == table.id or target[0] not in tables:
        return None
    # The setup names the global dimensions themselves, where other tables hold their values.
    return (_DIMENSION, 0) if (table.id, target[0]) == (_GENERAL_LEDGER_SETUP, _DIMENSION_VALUE) else target
