"""Calling the procedures of the app bcdesk writer."""

from dataclasses import dataclass
from typing import Any, TypeVar

from bcdesk.bc import failures
from bcdesk.bc.connector.client import Connector, post_action
from bcdesk.bc.decoding import decode_json
from bcdesk.bc.http import BcHttp
from bcdesk.bc.writing.protocol import SERVICE, VERSION, Operation, ResultReply, batch_request
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.model.tables import Company
from bcdesk.model.writing import UNKNOWN_OUTCOME, Batch, BatchResult, RecordWriter

T = TypeVar("T")

NO_WRITER = "writer.no_app"

_INSTALL = "An administrator can install it with `bcdesk connector install --writer`."
_OTHER_VERSION = "The app bcdesk writer may be of another version. Run `bcdesk connector install --writer`."
# The app gives these before it writes, and only after it has found no earlier result of the batch.
_REFUSALS: dict[str, tuple[type[BcdeskError], Wording]] = {
    "protocol": (BcdeskError, _OTHER_VERSION),
    "request": (BcdeskError, _OTHER_VERSION),
    "no_table": (InputError, Remedy.LIST_TABLES),
    "refused": (InputError, "Write to a journal, a document or a card instead, and post it in BC."),
    "no_field": (InputError, "Leave that field out of the mapping or the file."),
    "no_permission": (BcdeskError, "In BC, give the user or application a permission set that writes to it."),
    "batch_reused": (BcdeskError, "Send the rows as a new batch."),
}


def open_writer(source: Connector, company: Company) -> RecordWriter:
    return _Writer(source.http, company)


@dataclass
class _Writer:
    http: BcHttp
    company: Company
    _has_answered: bool = False

    def write(self, batch: Batch) -> BatchResult:
        if not self._has_answered:
            # A failed write may have been carried out, so a missing app or permission is best met in a read.
            self.result_of(batch.id)
        request = batch_request(batch, self.company.id)
        self.http.control.check()
        try:
            result = self._call(Operation.WRITE, request, BatchResult)
            is_complete = not result.rows if result.failures else len(result.rows) == len(batch.rows)
            return _checked(result, batch, is_complete)
        except BcdeskError as error:
            if error.code.removeprefix("writer.") in _REFUSALS:
                raise
            return self._result_after(error, batch)

    def preview(self, batch: Batch) -> BatchResult:
        result = self._call(Operation.PREVIEW, batch_request(batch, self.company.id), BatchResult)
        return _checked(result, batch, len(result.rows) == len(batch.rows))

    def result_of(self, batch_id: str) -> BatchResult | None:
        return self._call(Operation.RESULT, {"batch": batch_id}, ResultReply).result

    def _result_after(self, error: BcdeskError, batch: Batch) -> BatchResult:
        """A batch that has no result yet may still be waiting in BC's queue, so its outcome stays unknown."""
        if not isinstance(error, Cancelled) and error.code != failures.UNREADABLE:
            try:
                if result := self.result_of(batch.id):
                    return result
            except BcdeskError as later:
                self.http.control.info(f"The batch's result could not be read either. {later.what}")
        what = f"{error.what} It is not known whether Business Central wrote the batch {batch.id}."
        unknown = BcdeskError(UNKNOWN_OUTCOME, what, error.step)
        unknown.exit_code = error.exit_code
        raise unknown from None

    def _call(self, operation: Operation, request: dict[str, Any], reply_type: type[T]) -> T:
        try:
            text = post_action(self.http, f"{SERVICE}_{operation}", self.company.id, {"protocol": VERSION, **request})
        except BcdeskError as error:
            raise _reworded(error) from None
        self._has_answered = True
        return decode_json(text, reply_type, _OTHER_VERSION)


def _checked(result: BatchResult, batch: Batch, is_complete: bool) -> BatchResult:
    columns = [failure.column for failure in result.failures if failure.column is not None]
    columns += [column for row in result.rows for column in row.changed]
    has_known_rows = all(0 <= failure.row < len(batch.rows) for failure in result.failures)
    if not (is_complete and has_known_rows and all(0 <= column < len(batch.columns) for column in columns)):
        raise failures.unreadable("it does not fit the rows that were sent", _OTHER_VERSION)
    return result


def _reworded(error: BcdeskError) -> BcdeskError:
    """The transport words its errors for the connector."""
    if isinstance(error, failures.NoSuchService):
        what = "Writing needs the app bcdesk writer, which is not installed in this environment, or not published."
        return BcdeskError(NO_WRITER, what, _INSTALL)
    if error.code == "bc.forbidden":
        step = "In BC, give the user or application the permission set bcdesk Writer, and what this names."
        return BcdeskError(error.code, error.what, step)
    if error.code.startswith("connector."):
        code = error.code.removeprefix("connector.")
        error_type, next_step = _REFUSALS.get(code, (BcdeskError, "Run again."))
        return error_type(f"writer.{code}", error.what, next_step)
    return error
