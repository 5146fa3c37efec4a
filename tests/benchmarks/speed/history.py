"""What `history = true` costs: a sync of 2,000 changes, and a re-send with a tenth changed."""

import statistics
import tempfile
from pathlib import Path

from tests.benchmarks.speed.ledger import Ledger
from tests.benchmarks.speed.measuring import (
    BCDESK,
    TABLE,
    database_maker,
    measure,
    server_cpu,
    write_project,
    wrong_values,
)
from tests.benchmarks.speed.server import Server

CHANGES = 2000
TARGET_PERCENT = 30


def _once(server, new_database, command, history):
    """The CPU seconds of the first load and of the command, each as bcdesk's and the server's, and if all is right."""
    costs = []
    with tempfile.TemporaryDirectory() as name, new_database(folder := Path(name)) as database:
        write_project(folder, server.url, database.connect, "connector", history=history)
        for server.edition, each in enumerate(("load", command)):
            before = server_cpu(database)
            cpu = measure(BCDESK, each, folder=folder).cpu
            if database.kind == "postgres" and not costs:
                # This counts as part of the load. Left to the server, it would fall into the next command at random.
                database.sql("VACUUM ANALYZE")
            costs.append((cpu, server_cpu(database) - before))
        is_right = not wrong_values(database, server)
        if history:
            counts = database.sql(f"SELECT count(*), count(_valid_to) FROM {TABLE}_history")[0]
            is_right &= counts == (server.ledger.rows + server.changed_rows // 10, server.changed_rows // 10)
    return costs, is_right


def _report(label, costs, has_target):
    without, with_history = ([statistics.median(part) for part in zip(*costs[on], strict=True)] for on in (False, True))
    more = 100 * (sum(with_history) / sum(without) - 1)
    verdict = f" (target {TARGET_PERCENT}%{', MISSED' if more > TARGET_PERCENT else ''})" if has_target else ""
    figures = "{:.2f} ({:.2f}) without history, {:.2f} ({:.2f}) with it".format(*without, *with_history)
    print(f"  {label}: {figures}, {more:.0f}% more{verdict}", flush=True)


def run(options):
    server = Server(Ledger(options.rows))
    server.prepare(False)
    changes = min(CHANGES, options.rows // 10)
    cases = {f"a sync of {changes:,} changes": ("sync", 10 * changes), "a re-send": ("load", options.rows)}
    is_right = True
    for kind in options.databases:
        print(f"\n{kind}, {options.rows:,} rows: CPU seconds, with the server's in brackets", flush=True)
        first_loads = {False: [], True: []}
        with server.serving(), database_maker(kind) as new_database:
            for label, (command, server.changed_rows) in cases.items():
                costs = {False: [], True: []}
                for history in [False, True] * options.repeats:
                    (first, second), was_right = _once(server, new_database, command, history)
                    first_loads[history].append(first)
                    costs[history].append(second)
                    is_right &= was_right
                _report(label, costs, has_target=True)
        _report("the first load", first_loads, has_target=False)
    return is_right
