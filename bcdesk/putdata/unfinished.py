"""Which rows of a file have gone in. It is kept until the file is finished, so that the same request continues.

Rows are known by a digest of their values. So a corrected file continues too, although its rows may have moved.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import filelock
from platformdirs import user_data_path

from bcdesk.model.errors import BcdeskError, Busy, HeldBack
from bcdesk.model.names import join_first
from bcdesk.model.values import digest
from bcdesk.model.writing import Batch, BatchResult, Outcome, RecordWriter
from bcdesk.putdata.batches import RowBatch
from bcdesk.putdata.checked_rows import CheckedRows
from bcdesk.putdata.request import WriteRequest

_RESULTS_KEPT = timedelta(days=29)
"""BC forgets a batch after 30 days."""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS written (file TEXT, row INTEGER, digest TEXT, is_numbered INTEGER, outcome TEXT);
CREATE INDEX IF NOT EXISTS by_digest ON written (digest);
CREATE TABLE IF NOT EXISTS sent (file TEXT, row INTEGER, digest TEXT, is_numbered INTEGER, batch TEXT, at TEXT);
CREATE INDEX IF NOT EXISTS sent_by_digest ON sent (digest);
"""
_RESTART = "remove the rows that went in, and add --restart"


@contextmanager
def open_unfinished(request: WriteRequest, environment: str, is_dry_run: bool) -> Iterator["UnfinishedFile"]:
    """A dry run works on a copy, and so changes nothing."""
    folder = user_data_path("bcdesk", appauthor=False) / "unfinished"
    company = request.company.id if request.table.per_company else ""
    name = digest(f"{environment}\n{company}\n{request.table.id}")
    file = f"{request.action} {os.path.normcase(request.path.resolve())}"
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(folder / f"{name}-{digest(file)}.lock", timeout=0))
            database = stack.enter_context(closing(sqlite3.connect(folder / f"{name}.db", timeout=60)))
            database.executescript(_SCHEMA)
            if is_dry_run:
                copy = stack.enter_context(closing(sqlite3.connect("")))
                database.backup(copy)
                database = copy
        except filelock.Timeout:
            raise Busy("putdata.busy", f"Another run is writing {request.path}.", "Wait until it has ended.") from None
        except (OSError, sqlite3.Error) as error:
            raise unwritable_error(error, folder) from None
        yield UnfinishedFile(database, file, request.path.name)


def unwritable_error(error: Exception, folder: Path | None = None) -> BcdeskError:
    what = f"The record of which rows went in cannot be kept{f' in {folder}' if folder else ''}: {error}."
    return BcdeskError(
        "file.unwritable", what, "Check the free space, and that this account may write its data folder."
    )


class UnfinishedFile:
    def __init__(self, database: sqlite3.Connection, file: str, name: str) -> None:
        self._database, self._file, self._name = database, file, name

    def forget(self) -> None:
        with self._database:
            self._database.execute("DELETE FROM written WHERE file = ?", (self._file,))
            self._forget_sent()

    def resume(self, rows: CheckedRows, writer: RecordWriter) -> None:
        """Gives the rows that have gone in their outcomes."""
        self._ask_about_sent(writer)
        missing = []
        query = "SELECT row, digest, is_numbered, outcome FROM written WHERE file = ? ORDER BY rowid"
        for earlier_row, row_digest, is_numbered, outcome in self._database.execute(query, (self._file,)):
            if row := rows.find_pending(row_digest):
                rows.set_outcome(row, Outcome(outcome))
            elif is_numbered:
                missing.append(earlier_row)
        self._refuse_second_numbers(rows, missing)

    def before_sending(self, batch: RowBatch) -> Batch:
        """Returns the batch under the id that it had before, if BC may still be about to carry it out."""
        query = "SELECT digest, batch FROM sent WHERE file = ? ORDER BY rowid"
        sent = self._database.execute(query, (self._file,)).fetchall()
        is_same = [name for name, _ in sent] == [row.digest for row in batch.rows]
        batch_id = sent[0][1] if is_same else batch.batch.id
        now = datetime.now(UTC).isoformat()
        with self._database:
            self._forget_sent()
            self._database.executemany(
                "INSERT INTO sent VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (self._file, row.checked.row, row.digest, row.checked.is_numbered, batch_id, now)
                    for row in batch.rows
                ),
            )
        return replace(batch.batch, id=batch_id)

    def record(self, result: BatchResult) -> None:
        """Records what became of the batch that was sent last. A batch that failed has no rows in its result."""
        query = "SELECT file, row, digest, is_numbered FROM sent WHERE file = ? ORDER BY rowid"
        with self._database:
            sent = self._database.execute(query, (self._file,)).fetchall()
            written = ((*row, outcome.outcome) for row, outcome in zip(sent, result.rows, strict=False))
            self._database.executemany("INSERT INTO written VALUES (?, ?, ?, ?, ?)", written)
            self._forget_sent()

    def _forget_sent(self) -> None:
        self._database.execute("DELETE FROM sent WHERE file = ?", (self._file,))

    def _ask_about_sent(self, writer: RecordWriter) -> None:
        query = "SELECT batch, at, min(row), max(row), max(is_numbered) FROM sent WHERE file = ? GROUP BY batch, at"
        for batch_id, at, first, last, is_numbered in self._database.execute(query, (self._file,)).fetchall():
            if result := writer.result_of(batch_id):
                self.record(result)
            elif is_numbered and datetime.now(UTC) - datetime.fromisoformat(at) > _RESULTS_KEPT:
                what = f"Rows {first} to {last} of {self._name} were sent on {at[:10]}, and BC no longer knows whether "
                what += "they went in. All rows before them did."
                raise HeldBack("putdata.unfinished", what, f"Look for them in BC, {_RESTART}.")

    def _refuse_second_numbers(self, rows: CheckedRows, missing: list[int]) -> None:
        query = """SELECT file FROM written WHERE digest = :digest AND file != :file
            UNION ALL SELECT file FROM sent WHERE digest = :digest AND file != :file"""
        for row in rows:
            if row.is_done or not row.checked.is_numbered:
                continue
            if missing:
                listed = join_first([str(number) for number in missing], ", ", 20)
                raise HeldBack(
                    "putdata.unfinished",
                    f"{self._name} was left unfinished, and rows that went in then have since been changed or "
                    f"removed: {listed}. A changed row would be inserted again, under a new number.",
                    f"Put those rows back as they were, or {_RESTART}.",
                )
            if other := self._database.execute(query, {"digest": row.digest, "file": self._file}).fetchone():
                raise HeldBack(
                    "putdata.unfinished",
                    f"Row {row.checked.row} of {self._name} was already sent from {other[0].partition(' ')[2]}, which "
                    "was left unfinished. It would be inserted again, under a new number.",
                    f"Save the file under that name to continue, or {_RESTART}.",
                )
