"""The writer's messages, as docs/reference/write-protocol.md describes them."""

from enum import StrEnum
from typing import Any

import msgspec

from bcdesk.model.values import digest
from bcdesk.model.writing import ABSENT, Batch, BatchResult

VERSION = 1
SERVICE = "bcdeskWriter"


class Operation(StrEnum):
    WRITE = "Write"
    PREVIEW = "Preview"
    RESULT = "Result"


class ResultReply(msgspec.Struct):
    result: BatchResult | None = None


def batch_request(batch: Batch, company_id: str) -> dict[str, Any]:
    content = {
        "table": batch.table,
        "action": batch.action,
        "validateOnInsert": batch.validate_on_insert,
        "validateOnModify": batch.validate_on_modify,
        "validateOnDelete": batch.validate_on_delete,
        "columns": list(batch.columns),
        "rows": [[{} if cell is ABSENT else cell for cell in row] for row in batch.rows],
    }
    return {"batch": batch.id, "digest": digest(company_id + msgspec.json.encode(content).decode()), **content}
