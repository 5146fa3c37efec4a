"""What the contract checks work with: a server, and small samples of whatever tables it happens to have."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from bcdesk.bc.connector.protocol import Operation
from bcdesk.model.errors import BcdeskError

# These patterns are stricter than the client's decoder and share nothing with it, so one mistake cannot hide in both.
_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,3})?"
_GUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TEXT_PATTERNS = {
    "Text": r".*",
    "Code": r".*",
    "BigInteger": r"-?\d+",
    "Decimal": r"-?\d+(\.\d+)?",
    "Date": rf"C?{_DATE}",
    "Time": _TIME,
    "DateTime": rf"{_DATE}T{_TIME}Z",
    "Duration": r"-?\d+",
    "Guid": _GUID,
    "Media": _GUID,
    "MediaSet": _GUID,
    "DateFormula": r"[-+0-9CDWMQY]*",
    "RecordId": r".*",
    "TableFilter": r".*",
    "Blob": r"[A-Za-z0-9+/]+={0,2}",
}
_SCALAR_TYPES = {"Integer": int, "Option": int, "Boolean": bool}
_NULL_WHEN_BLANK = {"Date", "Time", "DateTime", "Blob"}

TYPES = frozenset(_TEXT_PATTERNS) | frozenset(_SCALAR_TYPES)

Json = dict[str, Any]
Row = list[Any]
Call = Callable[[Operation, Json], Json]

VERSION_FIELD = 0
ID_FIELD = 2_000_000_000
SYSTEM_TYPES = {
    VERSION_FIELD: "BigInteger",
    ID_FIELD: "Guid",
    ID_FIELD + 1: "DateTime",
    ID_FIELD + 2: "Guid",
    ID_FIELD + 3: "DateTime",
    ID_FIELD + 4: "Guid",
}
# Microsoft gives this number to nobody, either for a table or for a field.
UNUSED_NUMBER = 1_999_999_998

MAX_ROWS = 40
MAX_REQUESTS = 600
_MAX_SAMPLES = 8
_MAX_TRIED = 24
# These standard tables usually hold rows and have different kinds of key. Any may be missing, empty or unreadable.
_USUAL_TABLES = (17, 18, 37, 330, 3, 27)


def has_json_form(kind: str, value: object) -> bool:
    """Whether the value is written as the protocol prescribes for that type of field."""
    if value is None:
        return kind in _NULL_WHEN_BLANK
    if kind in _SCALAR_TYPES:
        return type(value) is _SCALAR_TYPES[kind]
    return isinstance(value, str) and re.fullmatch(_TEXT_PATTERNS[kind], value, re.DOTALL | re.ASCII) is not None


def comparable_value(kind: str, value: object) -> object:
    """A value without the differences that a database may ignore: case, trailing spaces and trailing zeros."""
    if kind in ("Text", "Code"):
        return str(value).rstrip().casefold()
    return Decimal(str(value)) if kind == "Decimal" else value


class ProtocolViolation(Exception):
    """The server does not do what the protocol says."""


class NoTestData(Exception):
    """The server has no data on which the check could tell right from wrong."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ProtocolViolation(complaint)


def value_range(field: int, low: object, high: object) -> Json:
    return {"field": field, "from": low, "to": high}


def version_range(low: int | str, high: int | str) -> Json:
    return value_range(VERSION_FIELD, str(low), str(high))


def is_usable(field: Json) -> bool:
    return bool(field["enabled"]) and field["state"] != "Removed" and field["class"] != "FlowFilter"


def stored_types(table: Json) -> dict[int, str]:
    """The type of each field that is read with the row itself."""
    normal = [field for field in table["fields"] if is_usable(field) and field["class"] == "Normal"]
    return SYSTEM_TYPES | {field["no"]: field["type"] for field in normal if field["type"] in TYPES - {"Blob"}}


@dataclass(frozen=True)
class TableSample:
    """A table's first rows in key order, and ranges that select exactly those, however large the table is."""

    table: Json
    types: dict[int, str]
    rows: list[Row]
    ranges: list[Json]

    def __str__(self) -> str:
        return f"table {self.table['id']}"

    def selection(self, *ranges: Json) -> Json:
        return {"table": self.table["id"], "ranges": [*self.ranges, *ranges]}

    def request(self, *ranges: Json, **options: object) -> Json:
        return self.selection(*ranges) | {"fields": list(self.types)} | options

    def value(self, row: Row, field: int) -> Any:
        return row[list(self.types).index(field)]

    def key(self, row: Row) -> Row:
        return [self.value(row, field) for field in self.table["key"]]

    def version(self, row: Row) -> int:
        return int(self.value(row, VERSION_FIELD))


class ServerProbe:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._requests = 0
        self._samples: list[TableSample] | None = None

    def call(self, operation: Operation, request: Json) -> Json:
        """Makes a request, and checks the keys that every reply must have."""
        self._requests += 1
        require(self._requests <= MAX_REQUESTS, f"The checks have used up their {MAX_REQUESTS} requests.")
        reply = self._call(operation, request)
        require(has_json_form("BigInteger", reply.get("bound")), f"{operation} gave no bound as a string of digits.")
        require(reply.get("now") and has_json_form("DateTime", reply["now"]), f"{operation} gave no time in UTC.")
        require(isinstance(reply.get("connector"), str), f"{operation} gave no version of the connector.")
        require(("marker" in reply) == ("owner" in request), f"{operation} must give a marker to an owner only.")
        return reply

    def rows(self, request: Json) -> list[Row]:
        return list(self.call(Operation.ROWS, {"maxRows": MAX_ROWS} | request)["rows"])

    def require_refusal(self, code: str, what: str, operation: Operation, request: Json) -> None:
        try:
            self.call(operation, request)
        except BcdeskError as error:
            require(error.code == f"connector.{code}", f"{what} must give bcdesk[{code}], not: {error}")
        else:
            raise ProtocolViolation(f"{what} must give bcdesk[{code}], but it was answered.")

    @cached_property
    def tables(self) -> list[Json]:
        return list(self.call(Operation.TABLES, {})["tables"])

    @cached_property
    def described_tables(self) -> list[Json]:
        """The fields of some standard tables and of some from extensions, which bring the rarer types."""
        ids = [table["id"] for table in self.tables if table["id"] < ID_FIELD]
        extension_ids = [number for number in ids if 50_000 <= number < 100_000]
        wanted = dict.fromkeys([*(number for number in _USUAL_TABLES if number in ids), *extension_ids[:10], *ids[:30]])
        return [item for item in self.call(Operation.FIELDS, {"tables": list(wanted)})["tables"] if "error" not in item]

    @property
    def samples(self) -> list[TableSample]:
        if self._samples is None:
            self._samples = list(self._choose_samples())
        if not self._samples:
            raise NoTestData("No table was found with three rows that this user may read.")
        return self._samples

    def resample(self) -> bool:
        """Reads the samples again, and says whether somebody has changed their rows meanwhile."""
        before = self._samples or []
        after = [self._sample(sample.table) for sample in before]
        if after == before:
            return False
        self._samples = [sample for sample in after if sample]
        return True

    def _choose_samples(self) -> Iterator[TableSample]:
        """Takes only tables that add a type of field or a kind of key, so that few requests cover many cases."""
        covered: set[object] = set()
        tried = chosen = 0
        for table in self.described_tables:
            types = stored_types(table)
            traits = {*(field["type"] for field in table["fields"]), tuple(types.get(no) for no in table["key"])}
            if tried == _MAX_TRIED or chosen == _MAX_SAMPLES:
                return
            if table["readable"] and not traits <= covered and set(table["key"]) <= set(types):
                tried += 1
                if sample := self._sample(table):
                    covered |= traits
                    chosen += 1
                    yield sample

    def _sample(self, table: Json) -> TableSample | None:
        types = stored_types(table)
        try:
            page = self.call(Operation.ROWS, {"table": table["id"], "fields": list(types), "maxRows": MAX_ROWS})
        except BcdeskError as error:
            if error.code == "connector.security_filter":
                return None
            raise
        sample = TableSample(table, types, page["rows"], [])
        require(len(sample.rows) <= MAX_ROWS, f"A page of {sample} has more rows than maxRows allows.")
        require(all(len(row) == len(types) for row in sample.rows), f"A row of {sample} has too few or many values.")
        keys = [tuple(sample.key(row)) for row in sample.rows]
        require(len(set(keys)) == len(keys), f"A page of {sample} holds the same key twice.")
        if len(keys) < 3:
            return None

        # Find the first key field that varies. Rows that share its last value may go on beyond the page.
        depth = next(index for index, value in enumerate(keys[0]) if value != keys[-1][index])
        selected = [key for key in keys if key[depth] != keys[-1][depth]] if page["more"] else keys
        if len(selected) < 3:
            return None
        ranges = list(map(value_range, table["key"][: depth + 1], keys[0], selected[-1]))
        return TableSample(table, types, sample.rows[: len(selected)], ranges)
