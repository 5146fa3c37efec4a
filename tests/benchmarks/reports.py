"""The trial balance and a reconcile on a large G/L in PostgreSQL: python -m tests.benchmarks.reports [--rows N].

It exits with 1 if either misses its target. An index of sums stops growing at about 20,000 rows, so the reconcile's
target can be met only by a ledger of about a million entries or more.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from tests.benchmarks.speed.measuring import BCDESK, measure
from tests.support.databases import postgres_database, postgres_server

MOST_TIMES_A_GROUP_BY, MOST_SCANNED_SHARE = 2, 0.1
YEAR = 2024
TRIAL_BALANCE = f"SELECT * FROM rpt_trial_balance WHERE month BETWEEN '{YEAR}-01-01' AND '{YEAR}-12-01'"
GROUP_BY = """
    SELECT _company, "GL_Account_No", date_trunc('month', "Posting_Date"::timestamp), sum("Amount")
    FROM "GL_Entry" GROUP BY 1, 2, 3
"""


def seconds_of(database, query):
    started = time.perf_counter()
    database.sql(query)
    return time.perf_counter() - started


def require_same_figures(database):
    """A view that is quick because it leaves entries out must not pass."""
    expected = {
        (company, account, month.month): amount
        for company, account, month, amount in database.sql(GROUP_BY)
        if month.year == YEAR and amount
    }
    found = {
        (row["company"], row["account_no"], row["month"].month): amount
        for row in database.records(TRIAL_BALANCE)
        if (amount := row["net_change"] + row["closing_entries"])
    }
    if not found or found != expected:
        raise SystemExit("The trial balance differs from the table's sums.")


def trial_balance(database, repeats):
    database.sql("VACUUM ANALYZE")
    require_same_figures(database)
    pairs = [(seconds_of(database, TRIAL_BALANCE), seconds_of(database, GROUP_BY)) for _ in range(repeats)]
    view, bare = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"The trial balance of {YEAR}: {view:.2f} s, {view / bare:.2f}x a bare GROUP BY ({bare:.2f} s). "
        f"The target is at most {MOST_TIMES_A_GROUP_BY}x.",
        flush=True,
    )
    return view <= MOST_TIMES_A_GROUP_BY * bare


def reconcile(bc, folder, rows):
    before, requests = bc.scanned_rows, len(bc.requests)
    cost = measure(BCDESK, "reconcile", folder=folder)
    scanned = bc.scanned_rows - before
    print(
        f"A reconcile: BC would scan {scanned:,} rows, {scanned / rows:.3f} of the G/L, in "
        f"{len(bc.requests) - requests} requests and {cost.wall:.1f} s. The target is under {MOST_SCANNED_SHARE}.",
        flush=True,
    )
    return scanned < MOST_SCANNED_SHARE * rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="G/L entries")
    parser.add_argument("--repeats", type=int, default=5, help="of each query, whose median counts")
    options = parser.parse_args()
    with (
        DemoServer(rows=options.rows) as bc,
        postgres_server() as port,
        postgres_database(port) as database,
        tempfile.TemporaryDirectory() as name,
    ):
        bc.limits(rate=None)
        project = write_project(Path(name), bc.url, bc.companies[:1])
        project.save(project.settings.with_destination(connect=database.connect))
        created = measure(BCDESK, "reports", "create", folder=project.folder)
        print(f"{options.rows:,} G/L entries. `reports create` took {created.wall:.0f} s.", flush=True)
        is_quick = trial_balance(database, options.repeats)
        is_light = reconcile(bc, project.folder, options.rows)
    if not (is_quick and is_light):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
