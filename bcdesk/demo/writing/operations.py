"""The operations of the writer's protocol."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct

from bcdesk.demo.connector import Json, parse_message
from bcdesk.demo.errors import ConnectorError
from bcdesk.demo.messages import Guid
from bcdesk.demo.storage.state import BatchRecord, BcCompany, DatabaseState, Transaction
from bcdesk.demo.tables.values import timestamp
from bcdesk.demo.writer import TransactionWriter
from bcdesk.demo.writing.base_application import BaseApplication
from bcdesk.demo.writing.rows import BatchRequest, BatchRows, RowFailed

PROTOCOL = 1
WRITER_OPERATIONS = ("Write", "Preview", "Result")

_KEPT_FOR = timedelta(days=30)


class _Version(Struct):
    protocol: int


class _Named(Struct):
    batch: Guid


class _Identity(_Named):
    digest: Annotated[str, Meta(max_length=64)]


@dataclass(frozen=True)
class WriterApp:
    state: DatabaseState
    company: BcCompany
    now: datetime
    new_id: Callable[[], str]

    def answer(self, operation: str, request: Json) -> Json:
        if (protocol := parse_message(request, _Version).protocol) != PROTOCOL:
            raise ConnectorError("protocol", f"This app speaks protocol {PROTOCOL}, not {protocol}.")
        return {"Write": self._write, "Preview": self._preview, "Result": self._result}[operation](request)

    def _write(self, request: Json) -> Json:
        identity = parse_message(request, _Identity)
        if stored := self.state.batches.get(identity.batch.lower()):
            if stored.digest != identity.digest:
                raise ConnectorError("batch_reused", "Another batch has already been sent with this id.")
            return dict(stored.reply)
        transaction = Transaction()
        rows, count = self._open(request, transaction, is_preview=False)
        reply: Json
        try:
            reply = {"rows": [rows.apply(index) for index in range(count)]}
        except RowFailed as failure:
            reply = {"failures": [failure.as_json()]}
        else:
            self.state.commit(transaction)
        kept = {name: each for name, each in self.state.batches.items() if each.written >= self.now - _KEPT_FOR}
        self.state.batches = kept | {identity.batch.lower(): BatchRecord(identity.digest, self.now, reply)}
        return dict(reply)

    def _preview(self, request: Json) -> Json:
        rows, count = self._open(request, Transaction(), is_preview=True)
        results, failures = [], []
        for index in range(count):
            try:
                results.append(rows.apply(index))
            except RowFailed as failure:
                results.append({"outcome": "failed"})
                failures.append(failure.as_json())
        return {"rows": results, "failures": failures}

    def _result(self, request: Json) -> Json:
        stored = self.state.batches.get(parse_message(request, _Named).batch.lower())
        return {"result": stored.reply} if stored else {}

    def _open(self, request: Json, transaction: Transaction, is_preview: bool) -> tuple[BatchRows, int]:
        batch = parse_message(request, BatchRequest)
        writer = TransactionWriter(self.state, self.company, transaction, timestamp(self.now), True, self.new_id)
        return BatchRows(BaseApplication(writer), batch, is_preview), len(batch.rows)
