"""The names that tables and columns get when nobody has chosen one."""

import re
import unicodedata
from collections.abc import Mapping
from types import MappingProxyType

from bcdesk.model.endpoints import is_property_number
from bcdesk.model.layout import OWN_COLUMNS
from bcdesk.model.tables import SYSTEM_FIELDS, Table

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
    """Equal for names that a database may take for the same: SQL Server ignores case and width."""
    return unicodedata.normalize("NFKC", name).casefold()


def field_label(no: int, name: str = "") -> str:
    """To start a sentence with. Nobody knows an endpoint's property by its number."""
    if is_property_number(no):
        return f"Property {name}" if name else "A property"
    return f"Field {no} ({name})" if name else f"Field {no}"


def default_names(table: Table, known: Mapping[int, str] = NO_COLUMNS) -> dict[int, str]:
    """A distinct name for every field. A name in `known` stays with its field number, even when the field is gone."""
    names, plain = dict(known), str if table.endpoint else sql_name
    taken = {fold_name(name) for name in (*OWN_COLUMNS, *known.values())}
    unnamed = sorted(
        (field for field in table.fields if field.no not in known),
        key=lambda field: (field.no not in _SYSTEM_NUMBERS, bool(field.unavailable), field.no),
    )
    # Plain names go out first, so that a numbered name cannot take one from the field that is really called so.
    for field in unnamed:
        name = plain(field.name)
        if fold_name(name) not in taken:
            names[field.no] = name
            taken.add(fold_name(name))
    for field in unnamed:
        if field.no not in names:
            name = plain(field.name)
            while fold_name(name) in taken:
                name += "_2" if table.endpoint else f"_{field.no}"
            names[field.no] = name
            taken.add(fold_name(name))
    return {field.no: names[field.no] for field in table.fields}
