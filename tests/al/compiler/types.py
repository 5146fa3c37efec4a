"""AL's types, and which of them convert to which."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Type:
    kind: str
    length: int = 0
    """Of a Text, Code or array. A Text or Code of length 0 has no limit."""
    name: str = ""
    """Of the object that a Record, Codeunit or Enum stands for."""
    items: tuple = ()
    """The types that a List, Dictionary or array holds."""
    members: tuple = ()
    """The ordinals and names of an Option or Enum."""
    captions: tuple = ()
    is_temporary: bool = False

    def __str__(self):
        if self.items:
            return f"{self.kind} of [{', '.join(map(str, self.items))}]"
        return f'{self.kind} "{self.name}"' if self.name else self.kind


def _platform_enum(name, members):
    return Type(name, members=tuple(enumerate(members.split())))


NUMBERS = ("Integer", "BigInteger", "Decimal", "Duration", "Char", "Option")
TEXTS = ("Text", "Code")
ORDERED = (*NUMBERS, *TEXTS, "Enum", "Boolean", "Date", "Time", "DateTime", "Guid")
JSON = ("JsonObject", "JsonArray", "JsonToken", "JsonValue")
FIELD_KINDS = (*(kind for kind in ORDERED if kind != "Char"), "DateFormula", "RecordId")
STORED_ONLY = ("Blob", "Media", "MediaSet", "TableFilter")
# A Variant, and what FieldRef.Value gives, carry their type at run time.
DYNAMIC = ("Variant", "FieldValue")

PLATFORM_ENUMS = {
    each.kind.lower(): each
    for each in (
        _platform_enum(
            "FieldType",
            "Boolean Integer BigInteger Decimal Option Text Code DateTime Time Date DateFormula Duration Guid "
            "RecordID TableFilter Blob Media MediaSet",
        ),
        _platform_enum("FieldClass", "Normal FlowField FlowFilter"),
        _platform_enum("IsolationLevel", "Default ReadUncommitted ReadCommitted RepeatableRead UpdLock"),
        _platform_enum("TextEncoding", "MSDos UTF8 UTF16 Windows"),
        _platform_enum("SecurityFilter", "Validated Filtered Ignored Disallowed"),
    )
}
_OTHERS = (
    "Variant",
    "RecordRef",
    "FieldRef",
    "KeyRef",
    "ModuleInfo",
    "Version",
    "InStream",
    "OutStream",
    "TextBuilder",
)
SIMPLE = PLATFORM_ENUMS | {
    kind.lower(): Type(kind) for kind in (*FIELD_KINDS, "Char", *JSON, *_OTHERS) if kind != "Enum"
}

NOTHING = Type("None")
FIELD_VALUE = Type("FieldValue")
INTEGER, BIG_INTEGER, DECIMAL, BOOLEAN = map(Type, ("Integer", "BigInteger", "Decimal", "Boolean"))
TEXT, CODE, CHAR, GUID, VARIANT = map(Type, ("Text", "Code", "Char", "Guid", "Variant"))
DATE, TIME, DATE_TIME, DURATION = map(Type, ("Date", "Time", "DateTime", "Duration"))


def ordinal(kind, member):
    return next(number for number, name in kind.members if name == member)


def is_same(source, target):
    """Lengths and an option's members do not make another type."""
    same_items = all(map(is_same, source.items, target.items))
    return (source.kind, source.name) == (target.kind, target.name) and same_items


def converts(source, target):
    """Whether the compiler lets a value be assigned or passed. It may still fail at run time."""
    if is_same(source, target):
        return True
    if target.kind == "Variant":
        return source.kind not in ("None", "Array")
    if source.kind in DYNAMIC:
        return target.kind not in ("List", "Dictionary", "Array")
    if source.kind in NUMBERS and target.kind in NUMBERS:
        return True
    if "Enum" in (source.kind, target.kind):
        return bool({source.kind, target.kind} & {"Integer", "Option"})
    if source.kind in (*TEXTS, "Char", "Guid") and target.kind in TEXTS:
        return True
    return source.kind in TEXTS and target.kind == "Guid"
