"""What a new field and a mapped FlowField cost Business Central, beside a load of the same table."""

import tempfile
from collections import Counter
from pathlib import Path

from bcdesk.demo.server import DemoServer
from bcdesk.health.status import check_status
from tests.support.databases import sqlite_database
from tests.support.site import Site, modify

LEDGER, ACCOUNT_NAME, NEW = 17, 76, 50000
_MOST_ROWS = 100_000
"""The demo makes each entry as it is read, which is slow. All the figures grow in proportion to the rows."""


class _CountingDemo(DemoServer):
    def __init__(self, rows):
        super().__init__(rows=rows)
        self.replies = []

    def _respond(self, request):
        reply = super()._respond(request)
        self.replies.append(Counter(rows=reply.row_count, bytes=len(reply.body)))
        return reply


def run(options):
    rows = min(options.rows, _MOST_ROWS)
    with _CountingDemo(rows) as demo, tempfile.TemporaryDirectory() as name, sqlite_database(Path(name)) as database:
        site = Site(demo, database, Path(name) / "site")
        site.copy(site.table(LEDGER, "GL_Entry"))
        fields = [column.field.no for column in site.layouts()[0].columns]
        entries = len(demo.rows(LEDGER, [1]))
        print(f"\nA G/L of {entries:,} entries and {len(fields)} fields: what BC sends, and the rows that it scans")

        def measure(case, command="sync"):
            demo.replies.clear()
            scanned = demo.scanned_rows
            site.run(command)
            sent, scanned = sum(demo.replies, Counter()), demo.scanned_rows - scanned
            figures = f"{sent['rows']:,} rows and {sent['bytes']:,} bytes sent, {scanned:,} rows scanned"
            print(f"  {case}: {figures} ({scanned / entries:.1f}x), {len(demo.replies)} requests", flush=True)
            return check_status(site.project, ask_bc=False).is_healthy

        def copy(*more):
            site.copy(site.table(LEDGER, "GL_Entry", [*fields, *more]))

        copy()
        results = [measure("A load", "load"), measure("A sync with nothing changed")]
        for no in (NEW, NEW + 1):
            site.steps({"do": "add_field", "table": LEDGER, "field": no, "name": f"New {no}", "type": "Decimal"})
        site.steps(modify(LEDGER, f"WHERE(Field1=1(1..{entries // 100}))", {NEW + 1: "1.5"}))
        site.sync()
        copy(NEW)
        results.append(measure("A sync with a new field that is blank"))
        copy(NEW, NEW + 1)
        results.append(measure("A sync with a new field that has a value in 1% of the rows"))
        copy(NEW, NEW + 1, ACCOUNT_NAME)
        site.sync()
        results.append(measure("A sync with a FlowField"))
        results.append(not site.differences())
        measure("A load with that FlowField", "load")
    return all(results)
