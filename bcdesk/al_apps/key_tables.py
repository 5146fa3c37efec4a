"""The tables that are to get a key on the row version. AL extends a table by its name, so each needs one."""

import re
from collections.abc import Callable, Mapping, Sequence

from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source
from bcdesk.project import Project

STANDARD = {
    17: "G/L Entry",
    21: "Cust. Ledger Entry",
    25: "Vendor Ledger Entry",
    32: "Item Ledger Entry",
    110: "Sales Shipment Header",
    111: "Sales Shipment Line",
    112: "Sales Invoice Header",
    113: "Sales Invoice Line",
    114: "Sales Cr.Memo Header",
    115: "Sales Cr.Memo Line",
    120: "Purch. Rcpt. Header",
    121: "Purch. Rcpt. Line",
    122: "Purch. Inv. Header",
    123: "Purch. Inv. Line",
    169: "Job Ledger Entry",
    254: "VAT Entry",
    271: "Bank Account Ledger Entry",
    379: "Detailed Cust. Ledg. Entry",
    380: "Detailed Vendor Ledg. Entry",
    480: "Dimension Set Entry",
    5601: "FA Ledger Entry",
    5802: "Value Entry",
    7312: "Warehouse Entry",
}
"""The large tables of the Base Application."""

FIRST_SYSTEM_TABLE = 2_000_000_000
_MAX_NAME = 30
_CHOICE = re.compile(r'\s*(?P<number>[0-9]{1,10})\s*(?:=\s*(?P<quote>"?)(?P<name>.*?)(?P=quote)\s*)?', re.DOTALL)


def name_tables(choices: Sequence[str], look_up: Callable[[], Mapping[int, str]]) -> dict[int, str]:
    """Takes `17` or `17=G/L Entry`. Calls `look_up` only if a name is neither given nor standard."""
    given: dict[int, str | None] = {}
    for number, name in map(_parsed, choices):
        known = given.get(number) or STANDARD.get(number)
        if known and name and known.casefold() != name.casefold():
            raise _wrong(f'Table {number} is "{known}", not "{name}".', "Check the number with `bcdesk tables`.")
        given[number] = known or name
    missing = [number for number, name in given.items() if name is None]
    found = _looked_up(missing, look_up) if missing else {}
    tables = {number: name or _checked(number, found[number]) for number, name in given.items()}
    if len({name.casefold() for name in tables.values()}) < len(tables):
        raise _wrong("Two of the tables have the same name.", "Check their numbers with `bcdesk tables`.")
    return tables


def is_quotable(name: str) -> bool:
    """Only a quotation mark or a line break could end a quoted name, and so turn the rest into code."""
    return bool(name.strip()) and len(name) <= _MAX_NAME and '"' not in name and name.isprintable()


def names_in(project: Project, secret: str | None = None) -> dict[int, str]:
    with open_source(project, secret=secret) as source:
        return {table.id: table.name for table in source.tables(browsing_company(project, source.companies()))}


def _parsed(choice: str) -> tuple[int, str | None]:
    found = _CHOICE.fullmatch(choice)
    if found is None:
        raise _wrong(
            f"--version-keys takes one table's number, not {choice!r}.",
            'Write --version-keys 17 or --version-keys 17="G/L Entry", once for each table.',
        )
    number = int(found["number"])
    if not 0 < number < FIRST_SYSTEM_TABLE:
        raise _wrong(f"Table {number} cannot be extended.", f"Choose tables from 1 to {FIRST_SYSTEM_TABLE - 1}.")
    return number, None if found["name"] is None else _checked(number, found["name"])


def _checked(number: int, name: str) -> str:
    if not is_quotable(name):
        raise _wrong(
            f"{name!r} cannot be written as the name of table {number}.",
            f"Give its name, not its caption: 1 to {_MAX_NAME} characters on one line, with no quotation mark.",
        )
    return name


def _looked_up(numbers: Sequence[int], look_up: Callable[[], Mapping[int, str]]) -> Mapping[int, str]:
    try:
        found = look_up()
    except Cancelled:
        raise
    except BcdeskError as error:
        raise (InputError if isinstance(error, InputError) else BcdeskError)(
            error.code,
            f"The name of table {numbers[0]} could not be looked up. {error.what}",
            sentences(f'Give it as --version-keys {numbers[0]}="Its Name". Otherwise:', error.step),
        ) from error
    for number in numbers:
        if number not in found:
            raise _wrong(f"Business Central has no table {number}.", Remedy.LIST_TABLES)
    return found


def _wrong(what: str, next_step: Wording) -> InputError:
    return InputError("connector.version_keys", what, next_step)
