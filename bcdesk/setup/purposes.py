"""Choosing a project's tables by what they are for."""

from collections.abc import Iterable, Mapping, Sequence

from bcdesk.mapping.standard_tables import closest_api, presets
from bcdesk.model.endpoints import Endpoint
from bcdesk.model.tables import TableSummary
from bcdesk.planning.browsing import new_entry
from bcdesk.project import TableSettings


def tables_for(purposes: Iterable[str], offered: Mapping[int, TableSummary]) -> list[TableSummary]:
    """The presets' tables among those that BC offers, or else the APIs that stand in for them."""

    def find(number: int) -> TableSummary | None:
        path = closest_api(number)
        return offered.get(number) or (offered.get(Endpoint.parse(path).number) if path else None)

    found = (find(number) for purpose in purposes for number in presets().get(purpose, ()))
    return list(dict.fromkeys(filter(None, found)))


def with_tables(
    listed: Sequence[TableSettings], added: Iterable[TableSummary], removed: Iterable[TableSummary] = ()
) -> tuple[TableSettings, ...]:
    """An entry that stays keeps its settings. A table that is both added and removed stays."""
    added = list(added)
    gone = {table.id for table in removed} - {table.id for table in added}
    entries = [entry for entry in listed if entry.number not in gone]
    for table in added:
        if all(entry.number != table.id for entry in entries):
            entries.append(new_entry(table, entries))
    return tuple(entries)
