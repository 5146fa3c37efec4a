"""A health's tables as a grid: a line for each table, and a column for each company."""

from dataclasses import dataclass
from datetime import UTC, datetime

from bcdesk.health.concerns import STATES, Health, TableHealth

_OLDEST = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class TableLine:
    name: str
    parts: tuple[TableHealth | None, ...]
    """One for each company. None where the table is not copied for it."""

    @property
    def worst(self) -> TableHealth:
        return min(filter(None, self.parts), key=lambda part: (STATES.index(part.state), part.as_of or _OLDEST))


def lines_of(health: Health) -> list[TableLine]:
    """Worst first. A table that all companies share stands in every column."""
    by_output: dict[str, dict[str, TableHealth]] = {}
    for table in health.tables:
        by_output.setdefault(table.output, {})[table.company] = table
    lines = [
        TableLine(output, tuple(parts.get("") or parts.get(company) for company in health.companies))
        for output, parts in by_output.items()
    ]
    return sorted(lines, key=lambda line: STATES.index(line.worst.state))
