"""What it costs when little or nothing has changed: many tables, the customer's BC, and starting up."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.demo.tables.catalog import catalog
from bcdesk.project import TableSettings
from tests.benchmarks.speed.measuring import BCDESK, measure

TABLES, SAMPLE = 60, 6
_NOT_COPIED = (405, 5200)
_LOGGED = (15, 18, 23, 27, 36, 37)


def _project(folder, demo, numbers, companies, **source):
    project = write_project(Path(folder), demo.url, companies)
    tables = tuple(TableSettings(table=number, output=f"T{number}") for number in numbers)
    project.save(
        project.settings.model_copy(
            update={"tables": tables, "source": project.settings.source.model_copy(update=source)}
        )
    )


def small_tables(options):
    print(f"\n{TABLES} small tables with 150 ms a request: wall seconds with one request at a time, and with five")
    with DemoServer(rows=100, profile="large") as demo:
        demo.faults([{"kind": "latency", "ms": 150, "perRowUs": 50}])
        walls = []
        for requests in (1, 5):
            with tempfile.TemporaryDirectory() as folder:
                _project(folder, demo, _numbers(), demo.companies[:1], max_requests=requests)
                walls.append(measure(BCDESK, "load", folder=folder).wall)
    print(f"  {walls[0]:.1f} and {walls[1]:.1f}, {walls[0] / walls[1]:.1f}x")
    return True


def _numbers():
    numbers = [number for number, table in catalog().items() if table.per_company and number not in _NOT_COPIED]
    return [*numbers, *range(60000, 60000 + TABLES - len(numbers))]


def quiet(options):
    numbers = _numbers()
    with DemoServer(rows=1000, profile="large") as demo, tempfile.TemporaryDirectory() as folder:
        _project(folder, demo, numbers, demo.companies)
        demo.limits(rate=None)
        measure(BCDESK, "load", folder=folder)
        measure(BCDESK, "sync", folder=folder)
        demo.faults([{"kind": "latency", "ms": 150}])
        demo.requests.clear()
        sync, requests = measure(BCDESK, "sync", folder=folder), len(demo.requests)
        bccl, walls = Path(BCDESK).with_name("bccl"), []
        for number in _LOGGED[:SAMPLE]:
            for task, field in (("getdata", "SystemModifiedAt"), ("changelog", "DateTime")):
                view = f"view=WHERE({field}=FILTER({{minutes(-30M)}}..))"
                line = ("-t", task, "-s", f"table={number}", view, "-f", "sql", "-o", f"T{number}")
                walls.append(measure(bccl, *line, "--company", demo.companies[0], folder=folder).wall)
        commands = 2 * len(numbers) * len(demo.companies)
    whole = statistics.mean(walls) * commands
    print(f"\n{len(numbers)} tables in 8 companies, with 150 ms a request")
    print(f"  A sync with nothing changed: {requests} requests, {sync.wall:.1f} s, {sync.cpu:.1f} s of CPU")
    print(
        f"  {commands} bccl commands, from a sample of {len(walls)}: {whole:,.0f} s, {whole / sync.wall:.0f}x as long"
    )
    return True


def scans(options):
    changes = [{"do": "modify", "table": 17, "view": "WHERE(Field1=1(1..100))", "fields": {"7": "Changed"}}]
    print(f"\nRows that BC would scan, for {options.rows:,} G/L entries")
    with DemoServer(rows=options.rows) as demo, tempfile.TemporaryDirectory() as folder:
        _project(folder, demo, [17], demo.companies[:1])

        def scanned(command, steps=()):
            demo.steps(steps)
            before = demo.scanned_rows
            measure(BCDESK, command, folder=folder)
            return f"{demo.scanned_rows - before:,}"

        print(f"  A load: {scanned('load')}")
        for steps, words in (([], "without"), ([{"do": "add_version_key", "table": 17}], "with")):
            idle, busy = scanned("sync", steps), scanned("sync", changes)
            print(f"  A sync {words} a version key: {idle}; after 100 changes, {busy}")
    return True


def start(options):
    def wall(*command):
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    pairs = [
        (wall(sys.executable, "-c", "pass"), wall(sys.executable, "-S", "-c", "pass"), wall(BCDESK, "--help"))
        for _ in range(15)
    ]
    python, bare, ours = map(statistics.median, zip(*pairs, strict=True))
    print(f"\nbcdesk --help: {ours * 1000:.0f} ms, {ours / python:.1f}x `python -c pass` ({ours / bare:.1f}x with -S)")
    return True
