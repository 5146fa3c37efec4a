"""Rules that make chosen requests go wrong."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from bcdesk.demo.connector import OPERATIONS, Json
from bcdesk.demo.errors import decode_control_body
from bcdesk.demo.messages import DEFAULT_ROWS
from bcdesk.demo.reading.selection import ScanCounter
from bcdesk.demo.web.transport import HttpReply
from bcdesk.demo.writing.operations import WRITER_OPERATIONS

Count = Annotated[int, Meta(ge=0)]
Delay = Annotated[float, Meta(ge=0, le=3_600_000)]

_FAILURES = ("status", "html", "drop", "cut", "timeout", "no_connector")
_ODATA = ("Company", "Metadata", "Entities", "EntityCount")
_MANAGEMENT = ("Apps", "UploadRecord", "Upload", "Deployments", "Users")
_PAGED = ["Rows", "Entities"]
_ONLY_FOR = {"short": _PAGED, "time_up": ["Counts", "Sums", "Lookup"], "no_connector": list(OPERATIONS)}


class FaultRule(Struct, forbid_unknown_fields=True, rename="camel"):
    kind: Literal["status", "html", "drop", "cut", "timeout", "short", "latency", "no_connector", "gzip", "time_up"]
    operation: str | None = None
    table: int | None = None
    after: Count = 0
    times: Count | None = None
    status: Annotated[int, Meta(ge=200, le=599)] | None = None
    retry_after: Count | Annotated[str, Meta(pattern=r"\A[ -~]+\Z")] | float | None = None
    code: str | None = None
    message: str | None = None
    above: Count | None = None
    scanned: Count | None = None
    rows: Count | None = None
    ms: Delay = 0
    per_row_us: Delay = 0
    per_scanned_us: Delay = 0

    def __post_init__(self) -> None:
        if self.operation not in (None, *_ODATA, *_MANAGEMENT, "Poll", *OPERATIONS, *WRITER_OPERATIONS):
            raise ValueError(f"There is no operation {self.operation!r}")
        if self.kind == "status" and self.status is None:
            raise ValueError("A status fault needs `status`")
        if self.kind == "timeout" and (self.above is None) == (self.scanned is None):
            raise ValueError("A timeout fault needs `above` or `scanned`, but not both")

    def matches(self, operation: str, request: Json) -> bool:
        if self.operation not in (None, operation) or operation not in _ONLY_FOR.get(self.kind, [operation]):
            return False
        if self.kind == "timeout" and self.above is not None:
            page_size = request.get("maxRows", DEFAULT_ROWS)
            if operation not in _PAGED or not isinstance(page_size, int) or page_size <= self.above:
                return False
        return self.table is None or self.table in _requested_tables(request)

    def shorten(self, rows: list[Any]) -> list[Any]:
        """Returns the rows that a `short` fault leaves of a page."""
        return rows[: len(rows) // 2 if self.rows is None else self.rows]


@dataclass(frozen=True)
class FiredFaults:
    """The rules that fire on one request: at most one failure, and any of the others."""

    rules: list[FaultRule]
    scanned: ScanCounter = field(default_factory=ScanCounter)

    def rule(self, kind: str) -> FaultRule | None:
        return next((rule for rule in self.rules if rule.kind == kind), None)

    def delay(self, rows: int) -> float:
        return sum(
            rule.ms / 1e3 + (rows * rule.per_row_us + self.scanned.rows * rule.per_scanned_us) / 1e6
            for rule in self.rules
            if rule.kind == "latency"
        )


Work = Callable[[FiredFaults], HttpReply]
"""Answers one request, and heeds those of the faults that change the answer's content."""


class FaultRules:
    def __init__(self) -> None:
        self._rules: list[FaultRule] = []
        self._match_counts: list[int] = []
        self._lock = threading.Lock()

    def replace(self, body: bytes) -> None:
        rules = decode_control_body(body, list[FaultRule], "fault rules")
        with self._lock:
            self._rules, self._match_counts = rules, [0] * len(rules)

    def fire(self, operation: str, request: Json) -> FiredFaults:
        """Counts the request against each rule that matches it, and returns the rules whose turn it is."""
        fired: list[FaultRule] = []
        with self._lock:
            for index, rule in enumerate(self._rules):
                # A request that has failed is hidden from later failures, so a list of them plays in order.
                if rule.kind in _FAILURES and any(earlier.kind in _FAILURES for earlier in fired):
                    continue
                if rule.matches(operation, request):
                    self._match_counts[index] += 1
                    turn = self._match_counts[index] - rule.after
                    if turn > 0 and (rule.times is None or turn <= rule.times):
                        fired.append(rule)
        return FiredFaults(fired)


def _requested_tables(request: Json) -> list[Any]:
    items = [request.get("tables"), request.get("selections")]
    listed = [item for members in items if isinstance(members, list) for item in members]
    return [item.get("table") if isinstance(item, dict) else item for item in (request, *listed)]
