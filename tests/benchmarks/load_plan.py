"""Compares `load --dry-run` with the load that follows it: python -m tests.benchmarks.load_plan [--rows N].

The demo takes a set time for each request and row, as a stand-in for BC's. Sizes are polled while the load runs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from tests.support.databases import postgres_database, postgres_server, sqlite_database

CASES = {"1 company": (1, True), "all companies": (None, True), "endpoints": (1, False)}


def size_of(database, folder, with_log=False):
    if database.kind == "postgres":
        return database.value("SELECT pg_database_size(current_database())")
    size = 0
    for path in (folder / "copy.db", folder / "copy.db-wal")[: 2 if with_log else 1]:
        try:
            size += path.stat().st_size
        except FileNotFoundError:
            continue
    return size


def kept_size(database, folder):
    """A SQLite file keeps the pages of a dropped staging table for later use."""
    unused = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    return size_of(database, folder) - (database.value(unused) if database.kind == "sqlite" else 0)


def compare(bc, database, folder, case):
    companies, connector = CASES[case]
    project = write_project(folder / "project", bc.url, bc.companies[:companies], connector)
    project.save(project.settings.with_destination(connect=database.connect))
    command = [sys.executable, "-m", "bcdesk", "load", "--json", "--project", str(project.folder)]
    environment = os.environ | {"BCDESK_DESTINATION_SECRET": database.password}
    started = time.monotonic()
    plan = json.loads(subprocess.run([*command, "--dry-run"], env=environment, capture_output=True, check=True).stdout)
    planning, before, peak = time.monotonic() - started, size_of(database, folder), 0
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(command, env=environment, stdout=output) as load:
            while load.poll() is None:
                peak = max(peak, size_of(database, folder, with_log=True) - before)
                time.sleep(0.05)
        output.seek(0)
        done = json.load(output)
    assert plan["rows"] == sum(table["rows"] for table in done["tables"])
    planned_peak = plan["peak_bytes"] + (plan["log_bytes"] if database.kind == "sqlite" else 0)
    print(
        f"{database.kind:9}{case:14}{plan['rows']:8,} rows, planned in {planning:4.1f} s. Planned/real: "
        f"{plan['seconds']:.1f} ({plan['longest_seconds']:.1f})/{done['seconds']:.1f} s, "
        f"{plan['bytes'] / 2**20:.1f}/{(kept_size(database, folder) - before) / 2**20:.1f} MiB, "
        f"at the peak {planned_peak / 2**20:.1f}/{peak / 2**20:.1f} MiB",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--row-us", type=int, default=500, help="the demo's microseconds for each row")
    options = parser.parse_args()
    with DemoServer(rows=options.rows) as bc, postgres_server() as port:
        bc.limits(rate=None)
        bc.faults([{"kind": "latency", "ms": 100, "perRowUs": options.row_us}])
        for case in CASES:
            for open_database in (sqlite_database, lambda _: postgres_database(port)):
                with tempfile.TemporaryDirectory() as name, open_database(Path(name)) as database:
                    compare(bc, database, Path(name), case)


if __name__ == "__main__":
    main()
