"""A report of how a live BC answered the contract checks, and how fast, for a user to send to bcdesk's maintainers.

It must hold no business data. So no text from BC or from the project is copied into it: every value is a number, a
Boolean, a version made of digits, or a word from bcdesk's own code.
"""

import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from bcdesk import __version__
from bcdesk.al_apps.apps import Version
from bcdesk.al_apps.contract.runner import MALFORMED_REPLY_ERRORS, CheckResult, cause_of
from bcdesk.al_apps.folder import json_text
from bcdesk.bc.clients import TRANSFER, Transfer
from bcdesk.bc.connector.client import Connector
from bcdesk.bc.connector.protocol import SERVICE, Operation
from bcdesk.bc.connector.reader import ConnectorReader
from bcdesk.bc.http import BcHttp, is_online
from bcdesk.files.writing import require_writable, write_text
from bcdesk.mapping import build_layout
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.layout import version_range
from bcdesk.model.tables import Company, Table
from bcdesk.project import SourceSettings
from bcdesk.replication.row_version.reading import pages_by_key

FORMAT = 1

_PAGES = 3
# G/L Entry, Item Ledger Entry, Cust. Ledger Entry, Item and Customer.
_TABLES_TO_TIME = (17, 32, 21, 27, 18)


@dataclass(frozen=True)
class _Exchange:
    operation: Operation
    status: int
    seconds: float
    sent_bytes: int
    """The size on the network, which is smaller than the unpacked size if the reply was compressed."""
    unpacked_bytes: int
    is_gzip: bool


class TimedHttp(BcHttp):
    """Notes the time and size of each of the connector's replies. Pauses between retries do not count."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.exchanges: list[_Exchange] = []

    def _send(self, request: httpx.Request) -> httpx.Response:
        started = time.perf_counter()
        response = super()._send(request)
        seconds = time.perf_counter() - started
        for operation in Operation:
            if request.url.path.endswith(f"/{SERVICE}_{operation}"):
                transfer: Transfer = response.extensions[TRANSFER]
                is_gzip = transfer.encoding == "gzip"
                sizes = transfer.size, len(response.content)
                self.exchanges.append(_Exchange(operation, response.status_code, seconds, *sizes, is_gzip))
        return response


def require_report_path(path: Path) -> None:
    """A slip of the shell's completion must not cost the project's settings or its database."""
    require_writable(path)
    if path.is_file() and path.suffix.lower() != ".json" and path.stat().st_size:
        what = f"{path} exists and is not a .json file, so the report will not replace it."
        raise InputError("file.unwritable", what, "Name a new file, such as report.json.")


def write_report(
    path: Path, settings: SourceSettings, http: TimedHttp, company: Company, checks: Sequence[CheckResult]
) -> None:
    """`http` has made the checks' requests. This adds a few of its own, to time reading and counting."""
    requests = _summarize_requests(http.exchanges)
    source = Connector(http, settings.page_rows)
    info = source.call(Operation.INFO, company.id, {})
    report = {
        "format": FORMAT,
        "bcdesk": __version__,
        "system": sys.platform,
        "online": is_online(settings.address),
        "auth": settings.auth,
        "connector": str(Version.parse(info.get("connector")) or ""),
        "application": str(Version.parse(info.get("application")) or ""),
        "checks": [{"name": check.name, "outcome": check.outcome, "cause": check.cause} for check in checks],
        "requests": requests,
        "speed": _measure_speed(source, http, company),
    }
    write_text(path, json_text(report))


def _summarize_requests(exchanges: Sequence[_Exchange]) -> dict[str, object]:
    summary: dict[str, object] = {}
    for operation in Operation:
        if matching := [exchange for exchange in exchanges if exchange.operation is operation]:
            summary[operation] = {
                "statuses": dict(sorted(Counter(exchange.status for exchange in matching).items())),
                "median_seconds": round(statistics.median(exchange.seconds for exchange in matching), 4),
                "longest_seconds": round(max(exchange.seconds for exchange in matching), 4),
            }
    return summary


def _measure_speed(source: Connector, http: TimedHttp, company: Company) -> dict[str, object]:
    """Times the first readable table that has rows. After an error, it keeps what was measured until then."""
    speed: dict[str, object] = {}
    try:
        described = source.describe(company, _TABLES_TO_TIME)
        for number in _TABLES_TO_TIME:
            table = described[number]
            if not (isinstance(table, Table) and table.readable):
                continue
            if reading := _time_reading(source, http, company, table):
                speed |= {"table": number, "version_key": table.has_version_key, "reading": reading}
                reader = ConnectorReader(source, company, build_layout(table, "")[0], "", None)
                _time_sync(reader, http, speed)
                return speed
        speed["cause"] = "no_table_with_rows"
    except Cancelled:
        raise
    except (BcdeskError, *MALFORMED_REPLY_ERRORS) as error:
        speed["cause"] = cause_of(error)
    return speed


def _time_reading(source: Connector, http: TimedHttp, company: Company, table: Table) -> dict[str, object] | None:
    """Reads the first pages with the fields that a load takes by default. Returns None if the table is empty."""
    fields = [field.no for field in table.fields if not field.why_left_out]
    request: dict[str, object] = {"table": table.id, "fields": fields, "maxRows": source.page_rows}
    rows, pages = 0, []
    for _ in range(_PAGES):
        reply = source.call(Operation.ROWS, company.id, request)
        rows += len(reply["rows"])
        pages.append(http.exchanges[-1])
        if not reply["more"]:
            break
        request["cursor"] = reply["cursor"]
    if not rows:
        return None
    seconds = sum(page.seconds for page in pages)
    return {
        "fields": len(fields),
        "pages": len(pages),
        "rows": _round_to_two_digits(rows),
        "rows_per_second": _round_to_two_digits(rows / seconds),
        "bytes_per_second": _round_to_two_digits(sum(page.unpacked_bytes for page in pages) / seconds),
        "sent_bytes_per_second": _round_to_two_digits(sum(page.sent_bytes for page in pages) / seconds),
        "gzip": all(page.is_gzip for page in pages),
    }


def _time_sync(reader: ConnectorReader, http: TimedHttp, speed: dict[str, object]) -> None:
    """Adds the times of the requests by which a sync finds a large table's changes and deletions."""

    @contextmanager
    def timed(name: str) -> Iterator[dict[str, object]]:
        first, figures = len(http.exchanges), dict[str, object]()
        yield figures
        seconds = [round(exchange.seconds, 4) for exchange in http.exchanges[first:]]
        speed[name] = figures | {
            "requests": len(seconds),
            "seconds": round(sum(seconds), 4),
            "longest_seconds": max(seconds),
        }

    with timed("count") as figures:
        (rows,), watermark = reader.count([()])
        figures["rows"] = _round_to_two_digits(rows)
    with timed("count_by_version") as figures:
        (rows,), _ = reader.count([[version_range(below=watermark.version)]])
        figures["rows"] = _round_to_two_digits(rows)
    with timed("read_changes") as figures:
        pages = pages_by_key(reader, [version_range(watermark.version)])
        figures["rows"] = _round_to_two_digits(sum(len(page.rows) for page in pages))
    if reader.layout.table.has_version_key:
        with timed("count_by_subtraction") as figures:
            figures["counts_agreed"] = reader.count_by_subtraction(watermark.version) is not None


def _round_to_two_digits(number: float) -> int:
    """Two digits say how large a table is, without giving its exact number of entries."""
    return int(float(f"{number:.2g}"))
