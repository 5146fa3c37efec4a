"""The tables that reports usually need beside a given one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from bcdesk.mapping.standard_tables import detail_tables
from bcdesk.model.names import join_first
from bcdesk.model.tables import Table, TableSummary

_HEADER_WORDS = ("header", "hdr.")


@dataclass(frozen=True)
class RelatedTable:
    table: TableSummary
    reason: str
    is_companion: bool = False
    """One is of little use without the other, as with a header and its lines."""


def related_tables(table: Table, offered: Mapping[int, TableSummary]) -> list[RelatedTable]:
    """Companions come first, then what its totals are summed from, then what its fields refer to, by number."""
    if table.endpoint:
        return []
    others = {number: other for number, other in offered.items() if number != table.id and not other.endpoint}
    referring: dict[int, list[str]] = {}
    for field in table.fields:
        if field.related_table in others and not field.why_unavailable:
            referring.setdefault(field.related_table, []).append(field.name)
    found = [
        *_companions(table.name, others.values()),
        *(
            RelatedTable(others[no], "Holds the amounts behind its totals")
            for no in detail_tables(table.id)
            if no in others
        ),
        *(RelatedTable(others[no], f"For {join_first(referring[no], ', ', 2)}") for no in sorted(referring)),
    ]
    first: dict[int, RelatedTable] = {}
    for related in found:
        first.setdefault(related.table.id, related)
    return list(first.values())


def _companions(name: str, others: Iterable[TableSummary]) -> Iterator[RelatedTable]:
    """BC's naming is followed by most apps, so this also finds the pairs of a customer's own tables."""
    own = _words(name)
    lines, details = _lines_of(own), _details_of(own)
    for other in others:
        words = _words(other.name)
        if words == lines:
            yield RelatedTable(other, "Its lines", True)
        elif words == details:
            yield RelatedTable(other, "Its detailed entries, with the amounts", True)
        elif _lines_of(words) == own:
            yield RelatedTable(other, "Its header", True)
        elif _details_of(words) == own:
            yield RelatedTable(other, "Its ledger", True)


def _words(name: str) -> list[str]:
    return name.casefold().replace("ledg.", "ledger").split()


def _lines_of(words: list[str]) -> list[str] | None:
    lines = ["line" if word in _HEADER_WORDS else word for word in words]
    return None if lines == words else lines


def _details_of(words: list[str]) -> list[str] | None:
    if words == ["item", "ledger", "entry"]:
        return ["value", "entry"]
    return ["detailed", *words] if words[-2:] == ["ledger", "entry"] else None
