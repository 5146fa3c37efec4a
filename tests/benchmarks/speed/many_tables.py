"""bcdesk's own CPU for many small tables: their first load, a sync with nothing changed, and ten times the tables."""

import statistics
import tempfile
from pathlib import Path

from bcdesk.demo.seed.filler import FIRST_TABLE
from bcdesk.demo.server import DemoServer
from bcdesk.demo.tables.catalog import catalog
from bcdesk.project import TableSettings
from tests.benchmarks.speed.measuring import BCDESK, database_maker, measure
from tests.support.site import Site

TABLES = 60
_NOT_COPIED = (405, 5200)


def _site(demo, database, folder, numbers, companies):
    site = Site(demo, database, folder / "site")
    site.change("source", companies=tuple(companies))
    site.copy(*(TableSettings(table=number, output=f"T{number}") for number in numbers))
    return site


def _cpu(site, command):
    return measure(BCDESK, command, folder=site.project.folder).cpu


def _pairs(demo, new_database, repeats):
    """The demo's own tables, and add-on tables up to `TABLES`, in all eight companies."""
    numbers = [number for number, table in catalog().items() if table.per_company and number not in _NOT_COPIED]
    numbers += range(FIRST_TABLE, FIRST_TABLE + TABLES - len(numbers))
    with tempfile.TemporaryDirectory() as name, new_database(folder := Path(name)) as database:
        site = _site(demo, database, folder, numbers, demo.companies)
        load = _cpu(site, "load")
        quiet = statistics.median(_cpu(site, "sync") for _ in range(repeats))
        rows, wrong = database.value("SELECT sum(row_count) FROM bcdesk_status"), site.differences()
    pairs = len(numbers) * len(demo.companies)
    print(f"  The first load of {pairs} table-company pairs, {rows:,} rows: {load:.1f}; {len(wrong)} differences")
    print(f"  A sync of them with nothing changed: {quiet:.2f}", flush=True)
    return not wrong


def _ten_times(demo, new_database):
    costs, wrong = [], []
    for tables in (TABLES, 10 * TABLES):
        with tempfile.TemporaryDirectory() as name, new_database(folder := Path(name)) as database:
            site = _site(demo, database, folder, range(FIRST_TABLE, FIRST_TABLE + tables), demo.companies[:1])
            costs.append((_cpu(site, "sync"), _cpu(site, "sync")))
            wrong += site.differences()
    for what, few, many in zip(("The first", "A quiet"), *costs, strict=True):
        print(f"  {what} sync of {TABLES} and {10 * TABLES} tables: {few:.2f} and {many:.2f}, {many / few:.1f}x")
    print(f"  {len(wrong)} differences", flush=True)
    return not wrong


def run(options):
    is_right = True
    with DemoServer(rows=1000, profile="large") as demo:
        for kind in options.databases:
            print(f"\nMany small tables into {kind}: CPU seconds of the bcdesk process")
            with database_maker(kind) as new_database:
                is_right &= _pairs(demo, new_database, options.repeats)
                is_right &= _ten_times(demo, new_database)
    return is_right
