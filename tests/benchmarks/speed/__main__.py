"""bcdesk's speed and memory, beside the driver alone, dlt and pandas: python -m tests.benchmarks.speed [PART]..."""

import argparse

from tests.benchmarks.speed import columns, history, idling, loads, many_tables, profiles, scaling, sql_server

PARTS = {
    "loads": loads.run,
    "sqlserver": sql_server.run,
    "tables": many_tables.run,
    "profiles": profiles.run,
    "sizes": scaling.sizes,
    "latency": scaling.latency,
    "small": idling.small_tables,
    "quiet": idling.quiet,
    "scans": idling.scans,
    "columns": columns.run,
    "history": history.run,
    "start": idling.start,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
parser.add_argument("--rows", type=int, default=200_000)
parser.add_argument("--repeats", type=int, default=3, help="of bcdesk and the driver, whose median counts")
parser.add_argument("--databases", nargs="+", choices=loads.TARGETS, default=list(loads.TARGETS))
parser.add_argument("--sources", nargs="+", choices=loads.SOURCES, default=loads.SOURCES)
parser.add_argument("--no-peers", action="store_true", help="leave out dlt and pandas, which are installed for this")
options = parser.parse_args()
if unknown := set(options.parts) - PARTS.keys():
    parser.error(f"there is no part {unknown.pop()}")
if not all([PARTS[name](options) for name in options.parts or PARTS]):  # noqa: C419 - every part runs
    raise SystemExit("bcdesk stored a wrong value.")
