"""Where bcdesk's time goes in a load, a re-send and a verify, sampled by py-spy."""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks.speed.ledger import Ledger
from tests.benchmarks.speed.loads import PEERS, install_peers
from tests.benchmarks.speed.measuring import database_maker, measure, write_project, wrong_values
from tests.benchmarks.speed.server import Server

STEPS = {
    "start": r"importlib",
    "http": r"httpcore/",
    "digests": r"replication/scratch",
    "json": r"decode(_json)? \(bcdesk/bc/[^;]*$",
    "convert": r"bcdesk/bc/(connector/|odata/)?(codec|columns)",
    "publish": r"publish \(|index_ids \(",
    "write": r"write \(bcdesk/destinations/writing/table_rows",
    "read": r"scan \(bcdesk/destinations/writing/table_rows",
    "other": "",
}
"""A sample counts for the first step whose pattern its stack has."""
_WAITING = re.compile(r"^$|/threading\.py:[^;]*$")
"""Sampling wakes such a thread, which then looks busy."""


def _shares(folder, command):
    samples, counts = folder / "samples", Counter()
    spy = (PEERS / "bin" / "py-spy", "record", "--rate=80", "--format=raw", "--full-filenames", "-o", samples)
    measure(
        "sh", "-c", '"$@"; test -s samples', "sh", *spy, "--", sys.executable, "-m", "bcdesk", command, folder=folder
    )
    for line in samples.read_text().splitlines():
        stack, _, times = re.sub(r"\([^(;]*/bcdesk/", "(bcdesk/", line).rpartition(" ")
        if not _WAITING.search(stack):
            counts[next(step for step, pattern in STEPS.items() if re.search(pattern, stack))] += int(times)
    return "".join(f"{counts[step] / counts.total():9.0%}" for step in STEPS)


def run(options):
    install_peers()
    server, is_right = Server(Ledger(options.rows)), True
    server.changes_are_recent = False
    print(f"\n{'Shares of the samples':30}" + "".join(f"{step:>9}" for step in STEPS))
    for source in options.sources:
        server.prepare(source == "odata")
        for kind in options.databases:
            with (
                server.serving(),
                database_maker(kind) as new_database,
                tempfile.TemporaryDirectory() as name,
                new_database(folder := Path(name)) as database,
            ):
                write_project(folder, server.url, database.connect, source)
                for server.edition, work in ((0, "load"), (1, "re-send"), (1, "verify")):
                    shares = _shares(folder, "verify" if work == "verify" else "load")
                    print(f"{f'{source}, {kind}, {work}':30}{shares}", flush=True)
                is_right &= not wrong_values(database, server)
    return is_right
