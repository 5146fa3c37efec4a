"""An agent's memory, threads and open files over thousands of cycles, on Linux: python -m tests.benchmarks.agent

Each second it syncs on several schedules, and takes a task from the demo, whose data keeps changing and which now and
then fails.
"""

import argparse
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

from bcdesk.agent.control import agent_command, stop_agent
from bcdesk.demo.server import DemoServer
from bcdesk.model.control import RunControl
from bcdesk.project import ScheduleSettings
from tests.support.databases import sqlite_database
from tests.support.site import Site, modify

TABLES = {"Customer": 18, "GL_Entry": 17, "Vendor": 23, "Item": 27}


def main(cycles):
    with tempfile.TemporaryDirectory() as name, DemoServer(rows=1000) as bc, sqlite_database(Path(name)) as database:
        site = Site(bc, database, Path(name, "site"))
        site.copy(*(site.table(number, output) for output, number in TABLES.items()), site.table(15, "Account"))
        site.change(schedules=tuple(ScheduleSettings(name=table, every="1s", tables=(table,)) for table in TABLES))
        site.change("agent", take_tasks=True, poll_seconds=1)
        site.change("source", retries=0)
        site.steps({"do": "service_task", "code": "A", "table": "Account", "automation": True})
        done = []
        bc.before_request = lambda operation, _: done.append(None) if operation == "Info" else None
        with subprocess.Popen(agent_command(site.project.folder), stdout=subprocess.DEVNULL) as agent:
            print(f"{'Runs':>8}{'MiB':>8}{'Threads':>9}{'Files':>7}{'In logs':>9}")
            process, shown = Path("/proc", str(agent.pid)), 0
            for turn in count():
                site.steps(modify(18, ["10000"], {2: f"Name {turn}"}), {"do": "job_queue"})
                bc.faults([{"kind": "status", "status": 503, "times": 2}] if turn % 60 == 30 else [])
                time.sleep(1)
                if len(done) >= shown + cycles // 10:
                    shown += cycles // 10
                    memory = int((process / "statm").read_text().split()[1]) / 256
                    threads, files, logs = (
                        len(list(p.iterdir())) for p in (process / "task", process / "fd", site.project.logs)
                    )
                    print(f"{len(done):8,}{memory:8.1f}{threads:9}{files:7}{logs:9}", flush=True)
                if shown >= cycles or agent.poll() is not None:
                    break
            stop_agent(site.project.folder, RunControl())
        site.sync()
        if agent.returncode or site.differences():
            raise SystemExit("The agent failed, or the copy is wrong.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=5000)
    main(parser.parse_args().cycles)
