"""The names that tables and columns get when nobody has chosen one."""

import re
import unicodedata
from collections.abc import Mapping
from types import MappingProxyType

from bcdesk.model.endpoints import is_property_number
from bcdesk.model.layout import OWN_COLUMNS
from bcdesk.model.tables import SYSTEM_FIELDS, Table, is_dimension_number

NO_COLUMNS: Mapping[int, str] = MappingProxyType({})

_SYSTEM_NUMBERS = frozenset(field.no for field in SYSTEM_FIELDS)
_WORD = re.compile(r"[^\W_]+")
_ABBREVIATION = re.compile(r"\b[^\W\d_](?:/[^\W\d_])+\b")


def sql_name(name: str) -> str:
    """The words of a name, joined by underscores. It never starts with one, as bcdesk's own columns do."""
    text = unicodedata.normalize("NFC", name).replace("%", " Percent ")
    text = _ABBREVIATION.sub(lambda match: match[0].replace("/", ""), text)
    return "_".join(_WORD.findall(text)) or "Field"


def fold_name(name: str) -> str:
    """A form that is equal for names that a database may confuse. SQL Server ignores case and width."""
    return unicodedata.normalize("NFKC", name).casefold()


def field_label(no: int, name: str = "") -> str:
    """Names a field at the start of a sentence. Nobody knows an endpoint's property by its number."""
    if is_dimension_number(no):
        return name or "A dimension"
    if is_property_number(no):
        return f"Property {name}" if name else "A property"
    return f"Field {no} ({name})" if name else f"Field {no}"


def default_names(table: Table, known: Mapping[int, str] = NO_COLUMNS) -> dict[int, str]:
    """A distinct name for every field.

    `known` has the columns that the database already has, by field number. Those names stay with their numbers, even
    when the field is gone.
    """
    names = dict(known)
    taken = {fold_name(name) for name in (*OWN_COLUMNS, *known.values())}
    unnamed = sorted(
        (field for field in table.fields if field.no not in known),
        key=lambda field: (field.no not in _SYSTEM_NUMBERS, bool(field.why_unavailable), field.no),
    )
    plain = {field.no: field.name if table.endpoint else sql_name(field.name) for field in unnamed}
    # Plain names go out first, so that a numbered name cannot take one from the field that is really called so.
    for no, name in plain.items():
        if fold_name(name) not in taken:
            names[no] = name
            taken.add(fold_name(name))
    for no, name in plain.items():
        if no not in names:
            names[no] = claim_name(name, "_2" if table.endpoint else f"_{no}", taken)
    return {field.no: names[field.no] for field in table.fields}


def claim_name(name: str, suffix: str, taken: set[str]) -> str:
    """Appends the suffix until the name is free, and adds the result to the folded names in `taken`."""
    while fold_name(name) in taken:
        name += suffix
    taken.add(fold_name(name))
    return name
