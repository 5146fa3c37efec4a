"""A full load, and a re-send with a tenth changed: bcdesk from both sources, and its peers, in turn."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.speed.ledger import Ledger
from tests.benchmarks.speed.measuring import BCDESK, database_maker, measure, write_project, wrong_values
from tests.benchmarks.speed.server import Server

ROOT = Path(__file__).parents[3]
PEERS = ROOT / ".tools" / "peers"
PACKAGES = ["dlt[postgres,parquet,sqlalchemy]", "adbc-driver-postgresql", "pandas", "msgspec", "py-spy"]
TARGETS = {"sqlite": {"driver": 2.5, "dlt": 5, "pandas": 2.5}, "postgres": {"driver": 4, "dlt": 2.5, "pandas": 8}}
SOURCES = ("connector", "odata")


def install_peers():
    if not (PEERS / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", PEERS], check=True)
        subprocess.run([PEERS / "bin" / "python", "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
        (PEERS / "installed").touch()


def _once(tool, server, new_database):
    """The CPU seconds of the two runs, how many values are then wrong, and the peak MiB."""
    peak = 0
    with tempfile.TemporaryDirectory() as name, new_database(folder := Path(name)) as database:
        if tool == "driver":
            command = (sys.executable, "-m", "tests.benchmarks.speed.floor", database.connect, server.ledger.rows)
            seconds, server.edition = list(map(float, measure(*command, folder=ROOT).said.split())), 1
        else:
            command = (
                PEERS / "bin" / "python",
                "-P",
                Path(__file__).with_name("peers.py"),
                tool,
                server.url,
                database.connect,
            )
            if tool in SOURCES:
                write_project(folder, server.url, database.connect, tool)
                command = (BCDESK, "load")
            seconds = []
            for server.edition in (0, 1):
                cost = measure(*command, folder=folder)
                seconds, peak = [*seconds, cost.cpu], max(peak, cost.mebibytes)
        return seconds, wrong_values(database, server), peak


def run(options):
    peers = [] if options.no_peers else ["dlt", "pandas"]
    if peers:
        install_peers()
    server = Server(Ledger(options.rows))
    server.changes_are_recent = False
    server.prepare(False)
    server.prepare(True)
    is_right = True
    for kind in options.databases:
        results = {tool: [] for tool in ("driver", *options.sources, *peers)}
        with server.serving(), database_maker(kind) as new_database:
            for turn in range(options.repeats):
                for tool in (tool for tool in results if not (turn and tool in peers)):
                    results[tool].append(_once(tool, server, new_database))
        cpu = {tool: [statistics.median(run[0][at] for run in runs) for at in (0, 1)] for tool, runs in results.items()}
        print(f"\n{kind}, {options.rows:,} rows: CPU seconds of the load and of the re-send")
        for tool, (full, again) in cpu.items():
            wrong, peak = (max(run[at] for run in results[tool]) for at in (1, 2))
            is_right &= not (wrong and tool in SOURCES)
            memory = f", {peak:.0f} MiB" if peak else ""
            print(f"  {tool:10}{full:7.1f}{again:7.1f}   {wrong:,} wrong values{memory}")
        for source in options.sources:
            for other in ("driver", *peers):
                ours, theirs, target = cpu[source], cpu[other], TARGETS[kind][other]
                ratios = [a / b if other == "driver" else b / a for a, b in zip(ours, theirs, strict=True)]
                is_met = max(ratios) <= target if other == "driver" else min(ratios) >= target
                words = "the driver's" if other == "driver" else f"less than {other}"
                verdict = f"target {target}x" if is_met else f"target {target}x, MISSED"
                print(f"  {source}: {ratios[0]:.1f}x and {ratios[1]:.1f}x {words} ({verdict})", flush=True)
    return is_right
