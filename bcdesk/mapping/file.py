"""A mapping file in BCCL's format. Reading one needs no table, so it opens even when its fields are gone."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bcdesk.files.reading import read_text
from bcdesk.files.writing import write_text
from bcdesk.mapping import lenient_json
from bcdesk.mapping.lenient_json import MappingError, Members, Number, Value
from bcdesk.mapping.names import NO_COLUMNS, default_names
from bcdesk.model.endpoints import is_property_number, property_number
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Remedy
from bcdesk.model.tables import Field, Table, dimension_field

VERSION = 1

_FLAGS = ("ValidateOnInsert", "ValidateOnModify", "ValidateOnDelete")
_FILE_MEMBERS = (*_FLAGS, "bcdeskVersion")
_ENTRY_MEMBERS = ("FieldNo", "FieldName", "MappedName", "Validate")
_DIMENSION_FROM_SET = re.compile(r"DimensionFromSet\s*\((.*)\)", re.IGNORECASE)
_EXAMPLE = 'A mapping looks like {"Customer": [{"FieldNo": 1, "FieldName": "No.", "MappedName": "No"}]}.'


@dataclass(frozen=True)
class MappingEntry:
    no: int
    field_name: str
    mapped_name: str
    validate: bool = False
    line: int = field(default=0, compare=False)
    """Where the entry starts in its file, or 0 if it was not read from one."""
    members: Mapping[str, Value] = field(default_factory=dict, compare=False, repr=False)
    """The entry as it was read, which keeps unknown members and their order."""
    function: str = field(init=False)
    """BCCL's `Function` member, which makes the column hold something other than the field's value."""

    def __post_init__(self) -> None:
        values = (value for name, value in self.members.items() if name.strip().lower() == "function")
        texts = (value.strip() if isinstance(value, str) else lenient_json.dumps(value) for value in values if value)
        object.__setattr__(self, "function", next(filter(None, texts), ""))

    @property
    def dimension(self) -> str:
        """The code in `DimensionFromSet(CODE)`, in capitals. It is empty for any other entry."""
        found = _DIMENSION_FROM_SET.fullmatch(self.function)
        return dimension_code(found[1]) if found else ""

    @property
    def column_no(self) -> int:
        """The number under which a layout has this entry's column. A dimension has its own."""
        return dimension_field(self.no, self.dimension).no if self.dimension else self.no

    @classmethod
    def for_dimension(cls, set_field: Field, code: str, mapped_name: str) -> "MappingEntry":
        members: dict[str, Value] = dict.fromkeys(_ENTRY_MEMBERS[:3])
        return cls(
            set_field.no, set_field.name, mapped_name, members=members | {"Function": f"DimensionFromSet({code})"}
        )


@dataclass
class MappingFile:
    table_name: str
    entries: list[MappingEntry] = field(default_factory=list)
    validate_on_insert: bool = False
    validate_on_modify: bool = False
    validate_on_delete: bool = False
    source_name: str = field(default="The mapping", compare=False)
    """The name of the file in messages."""
    line: int = field(default=0, compare=False)
    """The line on which the table's name stands."""
    members: Mapping[str, Value] = field(default_factory=dict, compare=False, repr=False)
    """The members beside the list of fields, as they were read."""
    list_position: int = field(default=0, compare=False, repr=False)
    """Where the list of fields stood among those members."""

    @classmethod
    def read(cls, path: Path) -> "MappingFile":
        return cls.parse(read_text(path, "mapping file", Remedy.WRITE_MAPPING), str(path))

    @classmethod
    def parse(cls, text: str, source_name: str = "The mapping") -> "MappingFile":
        document = lenient_json.loads(text, source_name)
        if not isinstance(document, Members):
            raise MappingError("mapping.form", source_name, 1, "It is not a JSON object.", _EXAMPLE)
        top = _ObjectReader(document, _FILE_MEMBERS, source_name)
        # The version comes first, because a later format may have another structure.
        if (version := top.number("bcdeskVersion", VERSION)) > VERSION:
            what = f"It has version {version}, and this bcdesk reads version {VERSION}."
            raise MappingError("mapping.version", source_name, top.lines["bcdeskVersion"], what, "Update bcdesk.")
        name, items = _field_list(top)
        insert, modify, delete = map(top.flag, _FLAGS)
        numbered = any(map(_has_field_number, items))
        return cls(
            _clean_name(name),
            [_read_entry(item, top, name, numbered) for item in items],
            insert,
            modify,
            delete,
            source_name,
            top.lines[name],
            {key: value for key, value in top.members.items() if key != name},
            list(top.members).index(name),
        )

    @classmethod
    def for_table(
        cls, table: Table, fields: Iterable[int] | None = None, known: Mapping[int, str] = NO_COLUMNS
    ) -> "MappingFile":
        """A mapping of these fields, or of those that are copied by default, under their default names."""
        names = default_names(table, known)
        numbers = default_fields(table) if fields is None else list(dict.fromkeys(fields))
        for no in numbers:
            if no not in names:
                what = f"There is no field {no} in {table}."
                raise InputError("mapping.unknown_field", what, Remedy.LIST_FIELDS.of(table.ref))
        return cls(table.name, [MappingEntry(no, table.by_number[no].name, names[no]) for no in numbers])

    def numbered_for(self, table: Table | None) -> "MappingFile":
        """Numbers an endpoint's properties by their names, whatever numbers the file gives them."""
        if not (table and table.endpoint):
            return self
        numbers = {field.name.casefold(): field.no for field in table.fields}
        numbers |= {field.name: field.no for field in table.fields}  # An exact spelling wins over one in another case.

        def number(name: str) -> int:
            return numbers.get(name, numbers.get(name.casefold(), property_number(name)))

        return replace(self, entries=[replace(entry, no=number(entry.field_name)) for entry in self.entries])

    def dumps(self) -> str:
        """Strict JSON with BCCL's own spelling of its members, whatever was tolerated in reading."""
        flags = (self.validate_on_insert, self.validate_on_modify, self.validate_on_delete)
        others: dict[str, Value] = {**self.members, **dict(zip(_FLAGS, flags, strict=True))}
        members = [(name, value) for name, value in others.items() if name != self.table_name]
        members.insert(self.list_position, (self.table_name, [_entry_members(entry) for entry in self.entries]))
        return lenient_json.dumps(dict(members)) + "\n"

    def write(self, path: Path) -> None:
        write_text(path, self.dumps())


def dimension_code(text: str) -> str:
    """BC changes each letter into exactly one capital, so ß stays ß."""
    return "".join(letter.upper() if len(letter.upper()) == 1 else letter for letter in text.strip())


def default_fields(table: Table) -> list[int]:
    fields = (field for field in table.fields if field not in table.added_fields)
    return [field.no for field in fields if not field.why_left_out or field.no in table.key]


def _entry_members(entry: MappingEntry) -> Value:
    values: tuple[Value, ...] = (Number(str(entry.no)), entry.field_name, entry.mapped_name, entry.validate)
    members: dict[str, Value] = {**entry.members, **dict(zip(_ENTRY_MEMBERS, values, strict=True))}
    if is_property_number(entry.no):
        del members["FieldNo"]
    return members


def _clean_name(name: str) -> str:
    """A name without the invisible differences that pasting brings."""
    return re.sub("[\u00a0\u2007\u202f]", " ", name).strip(" \t\u200b\ufeff")


class _ObjectReader:
    """Typed access to the members of an object. Those in `spellings` are recognised in any case."""

    def __init__(self, read: Members, spellings: Iterable[str], source: str) -> None:
        self.source = source
        self.line = read.line
        self.members: dict[str, Value] = {}
        self.lines: dict[str, int] = {}
        proper = {spelling.lower(): spelling for spelling in spellings}
        for written, value in read.items():
            name = proper.get(written.strip().lower(), written)
            if name in self.members:
                what = f'"{name}" was already given on line {self.lines[name]}.'
                raise MappingError("mapping.form", source, read.lines[written], what, "Remove one of the two.")
            self.members[name], self.lines[name] = value, read.lines[written]

    def error(self, name: str, what: str, fix: str) -> MappingError:
        return MappingError("mapping.form", self.source, self.lines.get(name, self.line), what, fix)

    def _as_word(self, name: str) -> str:
        value = self.members[name]
        return value.strip().lower() if isinstance(value, str) else lenient_json.dumps(value)

    def number(self, name: str, default: int | None = None) -> int:
        if name not in self.members:
            if default is None:
                raise self.error(name, f'This entry has no "{name}".', f'Add it, as in "{name}": 1.')
            return default
        if not (whole := re.fullmatch(r"([0-9]{1,10})(?:\.0+)?", self._as_word(name))):
            raise self.error(name, f'"{name}" is not a whole number.', f'Write it as in "{name}": 1.')
        return int(whole[1])

    def flag(self, name: str) -> bool:
        word = self._as_word(name) if name in self.members else "false"
        if word not in ("true", "1", "yes", "false", "0", "no", "null", ""):
            raise self.error(name, f'"{name}" is neither true nor false.', "Write true or false.")
        return word in ("true", "1", "yes")

    def text(self, name: str) -> str:
        value = self.members.get(name)
        if value is not None and not isinstance(value, str):
            raise self.error(name, f'"{name}" is not a text.', "Write the name between double quotes.")
        return _clean_name(value or "")


def _field_list(top: _ObjectReader) -> tuple[str, list[Value]]:
    """The member that is named after the table. Unknown members may be lists too."""
    lists = {name: value for name, value in top.members.items() if isinstance(value, list)}
    of_fields = [name for name, items in lists.items() if any(map(_has_field_number, items))]
    if len(of_fields) > 1:
        what = f'It lists the fields of both "{of_fields[0]}" and "{of_fields[1]}".'
        raise top.error(of_fields[1], what, "Give each table a mapping file of its own.")
    if not lists:
        raise MappingError("mapping.form", top.source, top.line, "It has no list of fields.", _EXAMPLE)
    name = of_fields[0] if of_fields else min(lists, key=lambda name: len(lists[name]))
    return name, lists[name]


def _has_field_number(item: Value) -> bool:
    return isinstance(item, dict) and any(name.strip().lower() == "fieldno" for name in item)


def _read_property_number(read: _ObjectReader) -> int:
    if not (name := read.text("FieldName")):
        step = 'Give a table\'s field its "FieldNo", or an endpoint\'s property its "FieldName".'
        raise read.error("FieldName", "This entry names no field.", step)
    return property_number(name)


def _read_entry(item: Value, top: _ObjectReader, list_name: str, numbered: bool) -> MappingEntry:
    """A mapping that is not `numbered` anywhere is an endpoint's."""
    if not isinstance(item, Members):
        raise top.error(list_name, "The list of fields holds something other than an object.", _EXAMPLE)
    read = _ObjectReader(item, _ENTRY_MEMBERS, top.source)
    return MappingEntry(
        read.number("FieldNo") if numbered else _read_property_number(read),
        read.text("FieldName"),
        read.text("MappedName"),
        read.flag("Validate"),
        item.line,
        read.members,
    )
