"""What a table's history says of one key: each record that has had it, and what changed from version to version."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

from bcdesk.destinations.writing.history import VALID_FROM, VALID_TO, HistoryTable, Version, find_history
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.model.layout import Layout, Row
from bcdesk.model.numbers import number_text
from bcdesk.model.particulars import NumberText, key_names, value_text
from bcdesk.model.tables import SYSTEM_FIELDS
from bcdesk.model.verdict import cells_of

MOST_VERSIONS = 500
MOST_RECORDS = 20
_BLANKS = (None, "", 0, "0", "00000000-0000-0000-0000-000000000000")
_SYSTEM_NUMBERS = frozenset(field.no for field in SYSTEM_FIELDS)

EventKind = Literal["first", "changed", "renamed", "deleted", "returned", "unrecorded", "resumed"]
EVENT_WORDS: dict[EventKind, str] = {
    "first": "First kept",
    "changed": "Changed",
    "renamed": "Renamed",
    "deleted": "Deleted",
    "returned": "Came back",
    "unrecorded": "Not recorded",
    "resumed": "Recorded again",
}


@dataclass(frozen=True)
class FieldChange:
    field: str
    """BC's name for the field."""
    column: str
    type: str
    before: str | None
    after: str | None
    before_name: str | None
    after_name: str | None
    """These two are the names of an option's values."""

    def texts(self, number: NumberText = number_text) -> tuple[str, str]:
        """The values before and after, as BC would show them."""
        pairs = ((self.before, self.before_name), (self.after, self.after_name))
        before, after = (value_text(text, self.type, name, number) or "" for text, name in pairs)
        return before, after


@dataclass(frozen=True)
class TimelineEvent:
    """A version, or a time without one: `deleted` from BC or the filter, or `unrecorded` while history was off."""

    kind: EventKind
    valid_from: str
    valid_to: str | None
    key: tuple[str, ...]
    """Its options are given by name."""
    changes: tuple[FieldChange, ...] = ()
    """The first version that is kept lists every field that is not blank."""


@dataclass(frozen=True)
class Timeline:
    system_id: str
    had_key_earlier: bool
    """It is another record than the one that has the key, or had it last."""
    events: tuple[TimelineEvent, ...]
    """The newest comes first."""
    has_older: bool = False
    """It has more than `MOST_VERSIONS`, and the older ones are left out."""

    @property
    def title(self) -> str:
        return "An earlier record with this key" if self.had_key_earlier else "This record"


def read_timelines(table: SqlTable, company: str, key: Row, system_id: str | None) -> list[Timeline] | None:
    """Returns None if the table has no history. `system_id` is that of the record which has the key now."""
    session, target = table.session, table.target

    def work() -> list[Timeline] | None:
        history = find_history(session, table.location)
        if not history or not all(map(history.schema.find, (*target.key, *target.identity))):
            return None
        is_recorded = cache(partial(_has_versions_at, history, company))
        ids = list(dict.fromkeys(filter(None, (system_id, *history.ids_with_key(target, company, key)))))
        found = ((each, history.versions(target, company, each, MOST_VERSIONS + 1)) for each in ids[:MOST_RECORDS])
        return [
            Timeline(
                each, each != ids[0], tuple(_events(table.layout, versions, is_recorded)), len(versions) > MOST_VERSIONS
            )
            for each, versions in found
            if versions
        ]

    return session.read(work)


def _has_versions_at(history: HistoryTable, company: str, moment: str) -> bool:
    """Turning history off ends all versions at once, which must not be taken for the deletion of every record."""
    has_begun = history.session.column(history.schema, VALID_FROM) <= moment
    ends_later = history.session.column(history.schema, VALID_TO) > moment
    return history.has_rows(history.of_company(company), has_begun, history.is_current | ends_later)


def _events(layout: Layout, versions: Sequence[Version], is_recorded: Callable[[str], bool]) -> Iterator[TimelineEvent]:
    for at, version in enumerate(versions[:MOST_VERSIONS]):
        key = key_names(layout, layout.key_of(version.row))
        next_start = versions[at - 1].valid_from if at else None
        if version.valid_to and (next_start is None or version.valid_to < next_start):
            yield TimelineEvent(
                "deleted" if is_recorded(version.valid_to) else "unrecorded", version.valid_to, next_start, key
            )
        earlier = versions[at + 1] if at + 1 < len(versions) else None
        changes = _changes(layout, earlier.row if earlier else None, version.row)
        kind = _kind(layout, earlier, version, is_recorded)
        yield TimelineEvent(kind, version.valid_from, version.valid_to, key, changes)


def _kind(layout: Layout, earlier: Version | None, version: Version, is_recorded: Callable[[str], bool]) -> EventKind:
    if earlier is None:
        return "first"
    if earlier.valid_to and earlier.valid_to < version.valid_from:
        return "returned" if is_recorded(earlier.valid_to) else "resumed"
    return "changed" if layout.key_of(earlier.row) == layout.key_of(version.row) else "renamed"


def _changes(layout: Layout, before: Row | None, after: Row) -> tuple[FieldChange, ...]:
    """The system's fields are left out, since they change with every version."""
    skipped = {at for at, column in enumerate(layout.columns) if column.field.no in _SYSTEM_NUMBERS}
    changed = [at for at, value in enumerate(after) if (value != before[at] if before else value not in _BLANKS)]
    cells = cells_of(layout, before or (None,) * len(after), after, (at for at in changed if at not in skipped))
    return tuple(
        FieldChange(cell.label, cell.column, cell.type, cell.bc, cell.sql, cell.bc_name, cell.sql_name)
        for cell in cells
    )
