"""What the names in an app stand for: its own objects, the platform's, and the demo's tables."""

import re

from bcdesk.demo.tables.catalog import catalog
from bcdesk.demo.tables.schema import BcField, BcTable
from tests.al.compiler import types
from tests.al.compiler.library import METHODS
from tests.al.compiler.objects import located
from tests.al.compiler.syntax import CompileError, name_of, parse, split, text_of, unknown
from tests.al.compiler.types import Type
from tests.al.runtime.tables import TableType

_LONGEST_FIELD = 2048
_NOT_IN_COLLECTIONS = ("Variant", "FieldRef", "RecordRef", "Record", "KeyRef", "Codeunit")


class Symbols:
    def __init__(self, objects, platform=None):
        self.objects = dict(platform.objects) if platform else {}
        self.tables = dict(platform.tables) if platform else _base_application()
        for each in objects:
            with located(each.file, each.line):
                self._add(each)
        for kind, declare in (("table", self._declare_table), (None, self._declare_code)):
            for each in objects:
                if kind in (None, each.kind):
                    with located(each.file, each.line):
                        declare(each)

    def find(self, kind, name):
        if (kind, name_of(name).lower()) not in self.objects:
            raise unknown(f"The {kind} {name}")
        return self.objects[kind, name_of(name).lower()]

    def table(self, name):
        if name_of(name).lower() not in self.tables:
            raise unknown(f"The table {name}")
        return self.tables[name_of(name).lower()]

    def has_object(self, kind, name):
        return (kind, name.lower()) in self.objects

    def enum(self, name):
        owner = self.find("enum", name)
        values = owner.all_of("value")
        members = tuple((int(each.arguments[0]), name_of(each.arguments[1])) for each in values)
        if len(dict(members)) < len(members) or len({name.lower() for _, name in members}) < len(members):
            raise CompileError("AL0155", f"Two values of {name} have one ordinal or one name.")
        captions = tuple(
            text_of(split(each.properties["caption"], ",")[0]) if "caption" in each.properties else name
            for each, (_, name) in zip(values, members, strict=True)
        )
        return Type("Enum", name=owner.name, members=members, captions=captions)

    def type_of(self, node):
        first, *rest = node.children
        word = str(first).lower()
        match node.data, word:
            case "option_type", _:
                return _option(name_of(each or "") for each in node.children)
            case "simple_type", _ if word in types.SIMPLE:
                return types.SIMPLE[word]
            case "sized_type", "text" | "code":
                return Type(word.title(), int(rest[0]))
            case "label_type", "label":
                return types.TEXT
            case "array_type", "array":
                return Type("Array", int(rest[0]), items=(self.type_of(rest[1]),))
            case "collection_type", "list" | "dictionary" if len(rest) == (1 if word == "list" else 2):
                items = tuple(map(self.type_of, rest))
                if any(item.kind in _NOT_IN_COLLECTIONS for item in items):
                    raise CompileError("AL0408", f"A {word} cannot hold that type.")
                return Type(word.title(), items=items)
            case "object_type", "record":
                return Type("Record", name=self.table(rest[0]).name)
            case "temporary_type", "record":
                return Type("Record", name=self.table(rest[0]).name, is_temporary=True)
            case "object_type", "enum":
                return self.enum(rest[0])
            case "object_type", "codeunit":
                # The System Application's codeunits are written in Python, and listed with the platform's methods.
                name = name_of(rest[0])
                if any(owner == f"codeunit {name.lower()}" for owner, _ in METHODS):
                    return Type(f"Codeunit {name}")
                return Type("Codeunit", name=self.find("codeunit", name).name)
        raise unknown(f"The type {first}")

    def _add(self, new):
        for old in self.objects.values():
            if old.kind == new.kind and old.id == new.id:
                raise CompileError("AL0264", f"{old.name} and {new.name} have one id.")
        if self.has_object(new.kind, new.name):
            raise CompileError("AL0197", f"There is already a {new.kind} named {new.name}.")
        self.objects[new.kind, new.name.lower()] = new

    def _declare_table(self, owner):
        fields, declared, initial = {}, {}, {}
        for section in owner.all_of("field"):
            with located(owner.file, section.line):
                number, name = int(section.arguments[0]), name_of(section.arguments[1])
                if number in fields or name.lower() in (each.name.lower() for each in fields.values()):
                    raise CompileError("AL0155", f"Two fields have the number {number} or the name {name}.")
                kind = declared[number] = self._field_type(section)
                stored = "Option" if kind.kind == "Enum" else kind.kind
                fields[number] = BcField(number, name, stored, kind.length, members=kind.members)
                if "initvalue" in section.properties:
                    initial[number] = name_of(section.properties["initvalue"])
        # Without a key of its own, a table has its first field as the key.
        table = TableType(BcTable(owner.id, owner.name, (min(fields),), fields), declared)
        keys = [key_fields(table, section) for section in owner.all_of("key")] or table.keys
        definition = BcTable(owner.id, owner.name, keys[0], fields, owner.is_set("datapercompany", True))
        counted = next((int(each.arguments[0]) for each in owner.all_of("field") if each.is_set("autoincrement")), None)
        owner.table = self.tables[owner.name.lower()] = TableType(definition, declared, keys, initial, counted, owner)

    def _field_type(self, section):
        written = section.arguments[2]
        if stored := next((kind for kind in types.STORED_ONLY if kind.lower() == written.lower()), None):
            return Type(stored)
        if written.lower() == "option":
            return _option(map(name_of, split(section.properties.get("optionmembers", ""), ",")))
        kind = self.type_of(parse(written, "type"))
        if kind.kind in types.TEXTS and not 0 < kind.length <= _LONGEST_FIELD:
            raise CompileError("AL0154", f"A field's length must lie between 1 and {_LONGEST_FIELD}.")
        if kind.kind not in types.FIELD_KINDS:
            raise unknown(f"A field of type {kind}")
        return kind

    def _declare_code(self, owner):
        if source := owner.properties.get("sourcetable") or owner.properties.get("tableno"):
            owner.table = self.table(source)
        for variable in owner.variables:
            variable.type = self.type_of(variable.declaration)
        signatures = {("run",)} if owner.kind == "codeunit" else set()
        for section in owner.walk():
            for each in section.procedures:
                with located(owner.file, each.line):
                    for variable in filter(None, [*each.parameters, *each.variables, each.result]):
                        variable.type = self.type_of(variable.declaration)
                    each.function = re.sub(r"\W", "_", f"{owner.kind}{owner.id}_{each.line}_{each.name}_{id(each)}")
                    signature = (each.name.lower(), *(str(parameter.type) for parameter in each.parameters))
                    if section is owner and signature in signatures:
                        raise CompileError("AL0440", f"There is already a procedure {each.name} with these types.")
                    signatures.add(signature if section is owner else ())


def _base_application():
    """The demo's other tables belong to a customer's apps, whose symbols the compiler would not have."""
    return {each.name.lower(): TableType(each) for each in catalog().values() if each.id < 50_000}


def column_of(table, name):
    if name_of(name).lower() not in table.named:
        raise CompileError("AL0132", f"The table {table.name} has no field {name}.")
    return table.named[name_of(name).lower()]


def key_fields(table, section):
    columns = [column_of(table, name) for name in split(section.arguments[1], ",")]
    if any(column.type.kind == "Blob" for column in columns):
        raise CompileError("AL0325", "A key cannot hold a Blob.")
    return tuple(column.no for column in columns)


def _option(names):
    members = tuple(enumerate(names))
    return Type("Option", members=members if members != ((0, ""),) else ())
