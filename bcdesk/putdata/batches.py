"""Cutting checked rows into batches, and naming the row and column of a failure in one."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bcdesk.model.writing import ABSENT, Batch, RowFailure
from bcdesk.putdata.checked_rows import CheckedRows, StoredRow
from bcdesk.putdata.request import WriteRequest

_MOST_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class RowBatch:
    batch: Batch
    rows: list[StoredRow]
    names: list[str]
    """What the file calls each of the batch's columns."""

    def locate(self, failure: RowFailure) -> tuple[int, str, str]:
        """The row in the file, the column's name, and BC's message."""
        column = "" if failure.column is None else self.names[failure.column]
        return self.rows[failure.row].checked.row, column, failure.message


def batches_of(
    request: WriteRequest, rows: CheckedRows, chosen: Iterable[StoredRow], most_rows: int
) -> Iterator[RowBatch]:
    group: list[StoredRow] = []
    characters = 0
    for row in chosen:
        group.append(row)
        characters += sum(len(value) for value in row.checked.values.values() if isinstance(value, str))
        if len(group) == most_rows or characters > _MOST_CHARACTERS:
            yield _batch(request, rows, group)
            group, characters = [], 0
    if group:
        yield _batch(request, rows, group)


def _batch(request: WriteRequest, rows: CheckedRows, group: list[StoredRow]) -> RowBatch:
    used = sorted({at for row in group for at in row.checked.values})
    columns = [rows.columns.targets[at].column for at in used]
    cells = [[row.checked.values.get(at, ABSENT) for at in used] for row in group]
    batch = Batch(str(uuid.uuid4()), request.table.id, request.action, columns, cells, *request.triggers)
    return RowBatch(batch, group, [rows.names[at] for at in used])
