"""The steps of a write: check the file, compare it with BC, and send it in batches."""

import sqlite3
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bcdesk.bc.source import BusinessCentral
from bcdesk.bc.writing import open_writer
from bcdesk.model.control import RunControl
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import BcdeskError, Cancelled, ExitCode
from bcdesk.model.events import Message, Planned, Progress, TableCompany, TableFinished
from bcdesk.model.remedies import sentences
from bcdesk.model.writing import (
    MOST_BATCH_ROWS,
    UNKNOWN_OUTCOME,
    Absent,
    Action,
    Batch,
    BatchResult,
    Outcome,
    RecordWriter,
    RowResult,
    Value,
)
from bcdesk.putdata.batches import RowBatch, batches_of
from bcdesk.putdata.checked_rows import CheckedRow, CheckedRows, describe_ranges
from bcdesk.putdata.checking import checked_file
from bcdesk.putdata.mistakes import MOST_LISTED, Mistakes, describe
from bcdesk.putdata.request import WriteRequest
from bcdesk.putdata.unfinished import UnfinishedFile, open_unfinished, unwritable_error

UNFINISHED = "putdata.unfinished"
STOPPED = "putdata.stopped"
"""The code of the message that says which rows had gone in when a write was cancelled."""
_GO_ON = "To go on, run the same line again: it leaves out the rows that went in."


@dataclass(frozen=True)
class RowChange:
    """What writing a row would do."""

    row: int
    outcome: Outcome
    key: tuple[Value, ...]
    """It is empty for a record that has yet to get its number."""
    values: dict[str, Value]
    """For a modified record, the new value of each column that differs."""


def write_file(source: BusinessCentral, request: WriteRequest, control: RunControl) -> Counter[Outcome]:
    """Returns the outcomes of all the file's rows, with those that went in before it was left unfinished."""
    with _prepared(source, request, control, is_dry_run=False) as run:
        run.compare()
        return run.write()


def preview_file(
    source: BusinessCentral, request: WriteRequest, control: RunControl, show: Callable[[RowChange], None]
) -> Counter[Outcome]:
    """Makes the same checks as `write_file`, and writes nothing. `show` gets each row that has yet to go in."""
    with _prepared(source, request, control, is_dry_run=True) as run:
        return run.compare(show)


@contextmanager
def _prepared(
    source: BusinessCentral, request: WriteRequest, control: RunControl, is_dry_run: bool
) -> Iterator["_Run"]:
    writer = open_writer(source, request.company)
    # An empty batch meets a missing app or a refused table before a long file has been read.
    writer.preview(Batch(str(uuid.uuid4()), request.table.id, request.action, (), ()))
    with (
        checked_file(request, control) as (rows, mistakes),
        open_unfinished(request, source.environment, is_dry_run) as unfinished,
    ):
        run = _Run(request, control, writer, rows, mistakes, unfinished)
        control.report(Planned(request.path.name, source.environment, (run.name,)))
        yield run


@dataclass
class _Run:
    request: WriteRequest
    control: RunControl
    writer: RecordWriter
    rows: CheckedRows
    mistakes: Mistakes
    unfinished: UnfinishedFile

    @property
    def name(self) -> TableCompany:
        table = self.request.table
        return TableCompany(table.name, self.request.company.name if table.per_company else "")

    def compare(self, show: Callable[[RowChange], None] | None = None) -> Counter[Outcome]:
        """Has BC check what only it can, such as the values of dimensions, and refuses a file with any mistake."""
        if not (self.mistakes.count or self.request.restart):
            self.unfinished.resume(self.rows, self.writer)
        outcomes: Counter[Outcome] = Counter()
        total = len(self.rows)
        compared = (row for row in self.rows if not (row.is_done and row.checked.is_numbered))
        for batch in batches_of(self.request, self.rows, compared, MOST_BATCH_ROWS):
            if self.mistakes.count > MOST_LISTED:
                break
            self.control.check()
            self.control.report(Progress(self.name, "comparing", outcomes.total(), total))
            result = self.writer.preview(batch.batch)
            for failure in result.failures:
                self.mistakes.add(*batch.locate(failure))
            for index, (row, found) in enumerate(zip(batch.rows, result.rows, strict=True)):
                if row.is_done and found.outcome in (Outcome.UNCHANGED, Outcome.ABSENT):
                    continue
                if row.is_done:
                    # Its record has been changed or deleted since it went in.
                    self.rows.set_outcome(row.checked.row, None)
                self._check_key(row.checked, found.outcome)
                outcomes[found.outcome] += 1
                if show and not self.mistakes.count:
                    show(_change(batch, index, found))
        self.mistakes.refuse_file()
        if self.rows.outcomes():
            text = (
                f"{self.request.path.name} was left unfinished. What went in then is not written again: "
                f"{self.rows.describe(done=True)}. --restart would write all rows."
            )
            self.control.report(Message("warning", text, code=UNFINISHED))
        return outcomes

    def _check_key(self, row: CheckedRow, outcome: Outcome) -> None:
        if row.damaged_key and outcome in (Outcome.INSERTED, Outcome.ABSENT):
            self.mistakes.add(row.row, self.rows.names[row.damaged_key[0]], row.damaged_key[1])
        if row.blank_key is not None and outcome in (Outcome.INSERTED, Outcome.ABSENT):
            cause = "It is empty, and the key needs it"
            if self.request.action == Action.PUT and self.rows.columns.targets[row.blank_key].field.name == "No.":
                cause += '. A number series supplies it only with a mapping that has "ValidateOnInsert": true'
            self.mistakes.add(row.row, self.rows.names[row.blank_key], cause)
        elif row.is_numbered and outcome == Outcome.MODIFIED:
            self.mistakes.add(row.row, "", "It has no number, and would overwrite a record in BC that has none either")

    def write(self) -> Counter[Outcome]:
        if self.request.restart:
            self.unfinished.forget()
        done, total = self.rows.outcomes().total(), len(self.rows)
        self.control.report(Progress(self.name, "writing", done, total))
        pending = (row for row in self.rows if not row.is_done)
        for batch in batches_of(self.request, self.rows, pending, self.control.limits.written_rows):
            result = self._send(batch)
            done += len(result.rows)
            self.control.info(f"Gone in: {_rows_of(batch)}.")
            self.control.report(Progress(self.name, "writing", done, total))
            self._report_numbers(batch, result)
        self.unfinished.forget()
        outcomes = self.rows.outcomes()
        kinds = (Outcome.INSERTED, Outcome.MODIFIED, Outcome.UNCHANGED, Outcome.DELETED)
        self.control.report(TableFinished(self.name, "done", total, RowCounts(*(outcomes[kind] for kind in kinds))))
        return outcomes

    def _send(self, batch: RowBatch) -> BatchResult:
        try:
            self.control.check()
            result = self.writer.write(self.unfinished.before_sending(batch))
            for row, written in zip(batch.rows, result.rows, strict=False):
                self.rows.set_outcome(row.checked.row, written.outcome)
            self.unfinished.record(result)
        except sqlite3.Error as error:
            raise self._stopped(unwritable_error(error), batch) from None
        except BcdeskError as error:
            raise self._stopped(error, batch) from None
        if result.failures:
            what = f"Business Central refused a row of {self.request.path.name}. "
            what += describe(*batch.locate(result.failures[0]))
            raise self._stopped(BcdeskError("putdata.refused", what, "Correct that row, or the data in BC."), batch)
        return result

    def _stopped(self, error: BcdeskError, batch: RowBatch) -> BcdeskError:
        """Adds which rows went in, and how to go on."""
        progress = f"Gone in: {self.rows.describe(done=True)}. "
        if error.code == UNKNOWN_OUTCOME:
            progress += f"Gone in either all or not at all: {_rows_of(batch)}. No later row was sent."
        else:
            progress += f"Not gone in: {self.rows.describe(done=False)}."
        if error.exit_code == ExitCode.CANCELLED:
            self.control.report(Message("warning", f"{progress} {_GO_ON}", code=STOPPED))
            return Cancelled()
        return BcdeskError(error.code, f"{error.what} {progress}", sentences(error.step, _GO_ON))

    def _report_numbers(self, batch: RowBatch, result: BatchResult) -> None:
        for row, written in zip(batch.rows, result.rows, strict=True):
            if row.checked.is_numbered and written.key[-1] in ("", 0, "0"):
                self.control.warn(f"Row {row.checked.row} got no number from BC, so its record has a blank key.")
            elif row.checked.is_numbered:
                self.control.info(f"Row {row.checked.row} got the number {written.key[-1]}.")


def _rows_of(batch: RowBatch) -> str:
    return describe_ranges([[batch.rows[0].checked.row, batch.rows[-1].checked.row]])


def _change(batch: RowBatch, index: int, result: RowResult) -> RowChange:
    row, cells = batch.rows[index].checked, batch.batch.rows[index]
    changed = {batch.names[at]: cell for at in result.changed if not isinstance(cell := cells[at], Absent)}
    return RowChange(row.row, result.outcome, () if row.is_numbered else result.key, changed)
