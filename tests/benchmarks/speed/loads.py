"""A full load, and a re-send with a tenth changed: bcdesk from both sources, and its peers, in turn."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.speed.ledger import Ledger
from tests.benchmarks.speed.measuring import BCDESK, database_maker, measure, server_cpu, write_project, wrong_values
from tests.benchmarks.speed.server import Server

ROOT = Path(__file__).parents[3]
PEERS = ROOT / ".tools" / "peers"
PACKAGES = ["dlt[postgres,parquet,sqlalchemy]", "adbc-driver-postgresql", "pandas", "msgspec", "py-spy"]
TARGETS = {"sqlite": {"driver": 2.5, "dlt": 4, "pandas": 2.5}, "postgres": {"driver": 4, "dlt": 3, "pandas": 8}}
TARGET_WITH_SERVER = 2
"""How many times less than dlt, when PostgreSQL's own CPU is counted on both sides."""
SOURCES = ("connector", "odata")


def install_peers():
    if not (PEERS / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", PEERS], check=True)
        subprocess.run([PEERS / "bin" / "python", "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
        (PEERS / "installed").touch()


class Result(NamedTuple):
    """The CPU seconds are those of the load and of the re-send."""

    client: list
    server: list
    wrong: int
    peak: float


def _once(tool, server, new_database):
    peak, in_server = 0, [0, 0]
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
                before = server_cpu(database)
                cost = measure(*command, folder=folder)
                in_server[server.edition] = server_cpu(database) - before
                seconds, peak = [*seconds, cost.cpu], max(peak, cost.mebibytes)
        return Result(seconds, in_server, wrong_values(database, server), peak)


def _medians(pairs):
    return [statistics.median(column) for column in zip(*pairs, strict=True)]


def _print_ratios(source, ratios, words, target, is_met):
    verdict = f"target {target}x" if is_met else f"target {target}x, MISSED"
    print(f"  {source}: {ratios[0]:.1f}x and {ratios[1]:.1f}x {words} ({verdict})", flush=True)


def _report(kind, results):
    cpu = {tool: _medians(run.client for run in runs) for tool, runs in results.items()}
    in_server = {tool: _medians(run.server for run in runs) for tool, runs in results.items()}
    for tool, runs in results.items():
        wrong, peak = max(run.wrong for run in runs), max(run.peak for run in runs)
        memory = f", {peak:.0f} MiB" if peak else ""
        server = "; the server {:.1f} and {:.1f}".format(*in_server[tool]) if any(in_server[tool]) else ""
        print(f"  {tool:10}{cpu[tool][0]:7.1f}{cpu[tool][1]:7.1f}   {wrong:,} wrong values{memory}{server}")
    for source in (tool for tool in results if tool in SOURCES):
        for other in (tool for tool in results if tool not in SOURCES):
            target = TARGETS[kind][other]
            if other == "driver":
                ratios = [cpu[source][at] / cpu[other][at] for at in (0, 1)]
                _print_ratios(source, ratios, "the driver's", target, max(ratios) <= target)
            else:
                ratios = [cpu[other][at] / cpu[source][at] for at in (0, 1)]
                _print_ratios(source, ratios, f"less than {other}", target, min(ratios) >= target)
        if kind == "postgres" and "dlt" in results:
            ours, theirs = ([cpu[tool][at] + in_server[tool][at] for at in (0, 1)] for tool in (source, "dlt"))
            ratios = [theirs[at] / ours[at] for at in (0, 1)]
            words = "less than dlt, with the server's CPU"
            _print_ratios(source, ratios, words, TARGET_WITH_SERVER, min(ratios) >= TARGET_WITH_SERVER)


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
        print(f"\n{kind}, {options.rows:,} rows: CPU seconds of the load and of the re-send")
        _report(kind, results)
        is_right &= not any(run.wrong for source in options.sources for run in results[source])
    return is_right
