"""The optional app that gives chosen tables a key on the row version."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from bcdesk.al_apps.apps import CUSTOMER_IDS, VERSION_KEYS, refuse_other_app
from bcdesk.al_apps.folder import FolderUpdate, al_files, earlier_id_base, read_export_record
from bcdesk.al_apps.generated import (
    MAX_TABLE_NAME,
    GeneratedExport,
    dependency_note,
    is_quotable,
    plan_generated,
)
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.planning.version_keys import FIRST_SYSTEM_TABLE, NeededKey

STANDARD_TABLES = {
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
"""The large tables of the Base Application. AL extends a table by its name, and these need no look-up in BC."""

_CHOICE = re.compile(r'\s*(?P<number>[0-9]{1,10})\s*(?:=\s*(?P<quote>"?)(?P<name>.*?)(?P=quote)\s*)?', re.DOTALL)

ID_COUNT = 40

_DESCRIPTIONS = {
    "brief": "Lets bcdesk find changed rows without reading whole tables.",
    "description": "Adds a key on SystemRowVersion to chosen tables. It holds no code and no data.",
}
_WITH_KEY = """\
// Lets SQL Server find the changed rows of table {table} without reading the others.
tableextension {id} "bcdesk Version Key {table}" extends {target}
{{
    keys
    {{
        key(bcdeskRowVersion; SystemRowVersion)
        {{
        }}
    }}
}}
"""
_WITHOUT_KEY = """\
// Table {table} no longer has the key. This stays, because an upgrade may not delete a published table extension.
tableextension {id} "bcdesk Version Key {table}" extends {target}
{{
}}
"""
_DECLARATION = re.compile(
    r'tableextension\s+([0-9]{1,9})\s+"bcdesk Version Key ([0-9]{1,10})"\s+extends\s+("[^"\n]+"|\w+)'
)
_FILE_NAME = re.compile(r"VersionKey([0-9]{1,10})\.TableExt\.al$")


NEEDED = "needed"
"""The choice that stands for all the project's tables that need a key."""


def choose_key_tables(
    directory: Path,
    choices: Sequence[str],
    dropped: Sequence[int],
    look_up: Callable[[], Mapping[int, str]],
    find_needed: Callable[[], Sequence[NeededKey]],
) -> tuple[dict[int, str], list[str]]:
    """Returns the tables that are to have a key, and notes on them. Those that have one in `directory` keep it."""
    named = resolve_key_tables([choice for choice in choices if choice != NEEDED], look_up)
    _, targets, keyed = _read_earlier_export(directory, 0)
    for table in dropped:
        if table in named:
            raise _input_error(f"Table {table} cannot both get its key and lose it.", "Name it only once.")
        if table not in targets:
            raise _input_error(f"The app in {directory} gives table {table} no key.", "Check the number.")
    kept = {table: targets[table].strip('"') for table in keyed if table not in dropped}
    tables, notes = kept | named, []
    for key in find_needed() if NEEDED in choices else ():
        if key.table in dropped:
            continue
        if len({*targets, *tables, key.table}) > ID_COUNT:
            notes.append(f"{key.name} gets no key, because the app has room for only {ID_COUNT} tables.")
        else:
            tables[key.table] = _validate_name(key.table, key.name)
            notes.append(str(key))
    return tables, notes


def resolve_key_tables(choices: Sequence[str], look_up: Callable[[], Mapping[int, str]]) -> dict[int, str]:
    """Takes `17` or `17=G/L Entry`. Calls `look_up` only if a name is neither given nor standard."""
    given: dict[int, str | None] = {}
    for number, name in map(_parse_choice, choices):
        earlier = given.get(number) or STANDARD_TABLES.get(number)
        if earlier and name and earlier.casefold() != name.casefold():
            raise _input_error(
                f'Table {number} is "{earlier}", not "{name}".', "Check the number with `bcdesk tables`."
            )
        given[number] = earlier or name
    missing = [number for number, name in given.items() if name is None]
    names_in_bc = _look_up_names(missing, look_up) if missing else {}
    tables = {number: name or _validate_name(number, names_in_bc[number]) for number, name in given.items()}
    if len({name.casefold() for name in tables.values()}) < len(tables):
        raise _input_error("Two of the tables have the same name.", "Check their numbers with `bcdesk tables`.")
    return tables


def _parse_choice(choice: str) -> tuple[int, str | None]:
    match = _CHOICE.fullmatch(choice)
    if match is None:
        raise _input_error(
            f"--version-keys takes one table's number, not {choice!r}.",
            'Write --version-keys 17 or --version-keys 17="G/L Entry", once for each table.',
        )
    number = int(match["number"])
    if not 0 < number < FIRST_SYSTEM_TABLE:
        raise _input_error(f"Table {number} cannot be extended.", f"Choose tables from 1 to {FIRST_SYSTEM_TABLE - 1}.")
    return number, None if match["name"] is None else _validate_name(number, match["name"])


def _validate_name(number: int, name: str) -> str:
    if not is_quotable(name):
        raise _input_error(
            f"{name!r} cannot be written as the name of table {number}.",
            f"Give its name, not its caption: 1 to {MAX_TABLE_NAME} characters on one line, with no quotation mark.",
        )
    return name


def _look_up_names(numbers: Sequence[int], look_up: Callable[[], Mapping[int, str]]) -> Mapping[int, str]:
    try:
        names = look_up()
    except Cancelled:
        raise
    except BcdeskError as error:
        error_class = InputError if isinstance(error, InputError) else BcdeskError
        raise error_class(
            error.code,
            f"The name of table {numbers[0]} could not be looked up. {error.what}",
            sentences(f'Give it as --version-keys {numbers[0]}="Its Name". Otherwise:', error.step),
        ) from error
    for number in numbers:
        if number not in names:
            raise _input_error(f"Business Central has no table {number}.", Remedy.LIST_TABLES)
    return names


def _input_error(what: str, next_step: Wording) -> InputError:
    return InputError("connector.version_keys", what, next_step)


class _Record(msgspec.Struct):
    offsets: dict[int, int] = msgspec.field(name="slots", default_factory=dict)


def keys_folder(connector: Path) -> Path:
    """The folder lies beside the connector's, because the compiler takes in every .al file below a project."""
    if connector.name in ("", ".."):
        connector = Path(os.path.normpath(connector.absolute()))
    return connector.parent / f"{connector.name}-keys"


def plan_version_keys(
    directory: Path, connector_ids: range, tables: Mapping[int, str], id_base: int | None, force: bool
) -> tuple[GeneratedExport, FolderUpdate]:
    """A table that had the key in an earlier export loses it unless it is in `tables`."""
    refuse_other_app(directory, VERSION_KEYS)
    earlier_base = earlier_id_base(directory, VERSION_KEYS.id)
    ids = _object_ids(earlier_base if id_base is None else id_base, connector_ids)
    earlier_offsets, targets, _ = _read_earlier_export(directory, earlier_base or ids.start)
    # A table that kept its key may be known only by its number, which AL takes without quotation marks.
    targets |= {table: name if name == str(table) else f'"{name}"' for table, name in tables.items()}
    offsets = _assign_offsets(sorted(targets), earlier_offsets)

    sources, notes = {}, []
    for table, offset in offsets.items():
        template = _WITH_KEY if table in tables else _WITHOUT_KEY
        text = template.format(table=table, id=ids[offset], target=targets[table])
        if table not in tables:
            notes.append(f"Table {table} has no key in this version.")
        elif table not in STANDARD_TABLES:
            notes.append(dependency_note(table, tables[table]))
            text = f"// {notes[-1]}\n{text}"
        sources[f"src/bcdeskVersionKey{table}.TableExt.al"] = text
    update = plan_generated(directory, VERSION_KEYS, ids, _DESCRIPTIONS, sources, {"slots": offsets}, force)
    return GeneratedExport(directory, ids[0], ids[-1], list(update.changes), dict(tables), notes), update


def _read_earlier_export(directory: Path, id_base: int) -> tuple[dict[int, int], dict[int, str], list[int]]:
    """Returns each table's offset in the id range, what follows `extends` in its file, and the tables with a key.

    A published extension must keep its id. The files count as well as the record, since either may have been lost.
    """
    try:
        offsets = msgspec.convert(read_export_record(directory), _Record, str_keys=True).offsets
    except msgspec.ValidationError:
        offsets = {}
    targets, keyed = {}, []
    for name, content in al_files(directory).items():
        if declared := _DECLARATION.search(content.decode(errors="replace")):
            table = int(declared[2])
            offsets.setdefault(table, int(declared[1]) - id_base)
            targets[table] = declared[3]
        elif (named := _FILE_NAME.search(name)) and int(named[1]) in offsets:
            # The file was edited beyond recognition, so only its name says which table it extends.
            table = int(named[1])
            targets[table] = f'"{STANDARD_TABLES[table]}"' if table in STANDARD_TABLES else str(table)
        else:
            continue
        if b"systemrowversion" in content.lower():
            keyed.append(table)
    return {table: offset for table, offset in offsets.items() if offset in range(ID_COUNT)}, targets, keyed


def _object_ids(base: int | None, taken: range) -> range:
    """By default the ids follow the connector's, which are `taken`, or precede them if there is no room."""
    if base is None:
        base = taken.stop if taken.stop + ID_COUNT <= CUSTOMER_IDS.stop else taken.start - ID_COUNT
    ids = range(base, base + ID_COUNT)
    if ids[0] not in CUSTOMER_IDS or ids[-1] not in CUSTOMER_IDS or set(ids) & set(taken):
        raise InputError(
            "connector.id_base",
            f"The version keys need {ID_COUNT} object ids between 50000 and 99999, apart from the connector's "
            f"{taken[0]} to {taken[-1]}, so they cannot start at {base}.",
            "Choose a --keys-id-base that no other extension uses.",
        )
    return ids


def _assign_offsets(tables: list[int], earlier: Mapping[int, int]) -> dict[int, int]:
    if len(tables) > ID_COUNT:
        raise _input_error(
            f"The app has room for {ID_COUNT} tables, not {len(tables)}, counting those that once had the key.",
            "Choose the largest ones: a small table gains nothing from the key.",
        )
    # The offset of a deleted file is given out last, so that BC does not see one extension change its table.
    kept = {table: earlier[table] for table in tables if table in earlier}
    unused = set(range(ID_COUNT)) - set(kept.values())
    free = iter(sorted(unused, key=lambda offset: (offset in earlier.values(), offset)))
    return {table: kept[table] if table in kept else next(free) for table in tables}
