"""Choosing a project's tables from a list."""

from collections.abc import Iterable, Mapping

from bcdesk.model.tables import TableSummary
from bcdesk.planning.browsing import new_entry
from bcdesk.project import TableSettings


class TableChoice:
    """Ticks and unticks tables. An entry that is ticked again comes back whole, and in its old place."""

    def __init__(self) -> None:
        self._aside: dict[int, list[TableSettings]] = {}
        self._places: dict[TableSettings, int] = {}

    def untick(self, listed: Iterable[TableSettings], number: int) -> tuple[TableSettings, ...]:
        listed = self._placed(listed)
        if entries := [entry for entry in listed if entry.number == number]:
            self._aside[number] = entries
        return tuple(entry for entry in listed if entry.number != number)

    def tick(
        self, listed: Iterable[TableSettings], table: TableSummary, catalog: Mapping[int, TableSummary]
    ) -> tuple[TableSettings, ...]:
        listed = self._placed(listed)
        if any(entry.number == table.id for entry in listed):
            return listed
        entries = self._aside.pop(table.id, None)
        if not entries:
            others = (*listed, *(entry for each in self._aside.values() for entry in each))
            # An entry with no output goes by its table's name, which is then taken as well.
            named = (e if e.output or e.number not in catalog else new_entry(catalog[e.number], ()) for e in others)
            entries = [new_entry(table, named)]
        return tuple(sorted(self._placed((*listed, *entries)), key=self._places.__getitem__))

    def _placed(self, listed: Iterable[TableSettings]) -> tuple[TableSettings, ...]:
        listed = tuple(listed)
        for entry in listed:
            self._places.setdefault(entry, len(self._places))
        return listed
