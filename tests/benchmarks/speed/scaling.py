"""Memory and time as a table grows, and reading side by side from a slow server."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.speed.ledger import Ledger
from tests.benchmarks.speed.measuring import BCDESK, measure, write_project, wrong_values
from tests.benchmarks.speed.server import Server
from tests.support.databases import sqlite_database

CHANGES = 2000


@contextmanager
def _site(server, source, **options):
    with tempfile.TemporaryDirectory() as name, sqlite_database(folder := Path(name)) as database:
        write_project(folder, server.url, database.connect, source, **options)
        yield database, lambda command: measure(BCDESK, command, folder=folder)


def sizes(options):
    is_right = True
    print(f"\nInto SQLite: wall seconds, CPU seconds and peak MiB. The sync has {CHANGES:,} changes")
    for source in options.sources:
        for rows, columns in ((options.rows, 61), (10 * options.rows, 61), (options.rows // 4, 200)):
            server = Server(Ledger(rows, columns))
            server.prepare(source == "odata")
            server.changed_rows = 10 * CHANGES
            with server.serving(), _site(server, source) as (database, run):
                costs = {"load": run("load")}
                server.edition = 1
                costs |= {command: run(command) for command in ("sync", "verify")}
                is_right &= not (wrong := wrong_values(database, server))
            figures = "; ".join(f"{name} {c.wall:.1f} {c.cpu:.1f} {c.mebibytes:.0f}" for name, c in costs.items())
            print(f"  {source}, {rows:,} x {columns}: {figures}; {wrong} wrong values", flush=True)
    return is_right


def latency(options):
    is_right = True
    print("\nA load with 150 ms a request: wall seconds with one request at a time, and with five")
    for source in options.sources:
        for rows, row_seconds in ((options.rows, 50e-6), (options.rows // 4, 1000e-6)):
            server = Server(Ledger(rows))
            server.prepare(source == "odata")
            server.request_seconds, server.row_seconds, walls = 0.15, row_seconds, []
            for requests in (1, 5):
                with server.serving(), _site(server, source, max_requests=requests) as (database, run):
                    walls.append(run("load").wall)
                    is_right &= not wrong_values(database, server)
            slow, quick = walls
            case = f"{source}, {rows:,} rows at {row_seconds * 1e6:.0f} µs"
            print(f"  {case}: {slow:.1f} and {quick:.1f}, {slow / quick:.1f}x", flush=True)
    return is_right
