"""The tables and fields that the writer may write to."""

from bcdesk.demo.errors import ConnectorError
from bcdesk.demo.storage.state import BcCompany, DatabaseState
from bcdesk.demo.tables.schema import BcField, BcTable
from bcdesk.demo.tables.values import BLANKS

_SYSTEM_TABLES = 2_000_000_000
_CUSTOMERS_OWN = range(50_000, 100_000)
_CAPACITY_AND_ABSENCE = (160, 99_000_760, 99_000_848)
# These are the posted documents and links, the Change Log and the dimension sets, whose names do not give them away.
_POSTED_RANGES = (
    (57, 57),
    (86, 86),
    (110, 115),
    (120, 125),
    (275, 276),
    (402, 405),
    (480, 481),
    (1900, 1900),
    (5744, 5747),
    (5823, 5823),
    (5852, 5857),
    (5989, 5995),
    (6650, 6651),
    (6660, 6661),
)
_TYPES = BLANKS.keys() - {"Blob", "Media", "MediaSet", "TableFilter"}


def writable_table(state: DatabaseState, company: BcCompany, number: int) -> BcTable:
    if number >= _SYSTEM_TABLES:
        raise ConnectorError("refused", f"Table {number} is a system table.")
    if (table := state.tables.get(number)) is None:
        raise ConnectorError("no_table", f"Table {number} does not exist.")
    if table.removed:
        raise ConnectorError("refused", f"Table {number} ({table.name}) is removed, temporary or external.")
    if table.name.startswith("bcdesk "):
        raise ConnectorError("refused", f"Table {number} ({table.name}) belongs to one of bcdesk's apps.")
    if _is_posted(table):
        raise ConnectorError(
            "refused", f"Table {number} ({table.name}) holds posted or logged data, which only BC itself may write."
        )
    if state.access(company, number) in ("deny", "security_filter"):
        raise ConnectorError("no_permission", f"You may not read all of table {number} ({table.name}).")
    return table


def writable_field(table: BcTable, no: int) -> BcField:
    field = table.fields.get(no)
    if field is None or not field.stored or field.type not in _TYPES:
        raise ConnectorError("no_field", f"Table {table.id} has no field {no} that can be written.")
    return field


def _is_posted(table: BcTable) -> bool:
    name = f"{table.name} "
    if any(first <= table.id <= last for first, last in _POSTED_RANGES):
        return True
    if any(part in name for part in ("Ledger Entr", "Ledg. Entr", "Posted ", "Pstd. ")):
        return True
    if (
        table.id in _CUSTOMERS_OWN
        or table.id in _CAPACITY_AND_ABSENCE
        or "Budget Entry" in name
        or "Forecast Entry" in name
    ):
        return False
    return " Entry " in name or name.endswith(" Register ") or name.startswith(("Issued ", "Registered "))
