"""What it costs when little or nothing has changed: many tables, the customer's BC, and starting up."""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.demo.tables.catalog import catalog
from bcdesk.mapping import MappingFile
from bcdesk.planning.connect import open_source
from bcdesk.project import Project, TableSettings
from tests.benchmarks.speed.measuring import BCDESK, measure

TABLES, SAMPLE = 60, 6
SCANNED_ENTRIES = 1_200_000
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
    """Prints the rows that the demo's model says BC would scan, as a share of the ledger."""
    print(f"\nRows that BC would scan, as a share of {SCANNED_ENTRIES:,} G/L entries, and the most in one request")
    with DemoServer(rows=SCANNED_ENTRIES) as demo, tempfile.TemporaryDirectory() as folder:
        # One request at a time shows what each of them scans. The copy has few columns, since they change no scan.
        _project(folder, demo, [17], demo.companies[:1], max_requests=1)
        _map_fields(Project.open(folder), [1, 4, 7, 17])
        demo.limits(rate=None)
        entries = itertools.count(1, 1000)

        def change():
            first = next(entries)
            view = f"WHERE(Field1=1({first}..{first + 99}))"
            return {"do": "modify", "table": 17, "view": view, "fields": {"7": "New"}}

        def delete():
            return {"do": "delete", "table": 17, "key": [600_000 + next(entries)], "logged": False}

        def report(title, command, steps=(), meanwhile=()):
            demo.steps(steps)
            totals, meanwhile = [demo.scanned_rows], list(meanwhile)

            def before_request(operation, request):
                totals.append(demo.scanned_rows)
                if meanwhile and "ranges" in str(request):
                    demo.steps([meanwhile.pop()])

            demo.before_request = before_request
            measure(BCDESK, *command.split(), folder=folder)
            totals.append(demo.scanned_rows)
            most = max(after - before for before, after in itertools.pairwise(totals))
            print(f"    {title:52}{(totals[-1] - totals[0]) / SCANNED_ENTRIES:6.3f}{most:11,}", flush=True)

        for steps, words in (([], "Without"), ([{"do": "add_version_key", "table": 17}], "With")):
            print(f"  {words} a version key")
            report("A load", "load", steps)
            report("A quiet sync", "sync")
            report("status", "status")
            report("A sync of 100 changes", "sync", [change()])
            report("A sync that finds an unlogged deletion", "sync", [delete()])
            report("A sync of both", "sync", [change(), delete()])
            report("A sync during which 100 entries are changed", "sync", meanwhile=[change()])
            report("A sync after that", "sync")
            demo.steps([{"do": "clock", "offset": 86_400 * (1 + len(steps))}])
            report("The first quiet sync of a day", "sync")
            report("A quick verify", "verify --quick")
    return True


def _map_fields(project, fields):
    with open_source(project) as source:
        table = source.table(source.companies()[0], 17)
    project.path("ledger.json").write_text(MappingFile.for_table(table, fields).dumps())
    entry = TableSettings(table=17, output="T17", mapping="ledger.json")
    project.save(project.settings.model_copy(update={"tables": (entry,)}))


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
