"""Running a command as a process of its own, and checking what it has stored."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from bcdesk.project import Project, Settings
from tests.support import databases

BCDESK = str(Path(sys.executable).with_name("bcdesk"))
TABLE = "entries"
_LAUNCHER = (
    "import os,subprocess,sys;p=subprocess.Popen(sys.argv[1:]);_,s,u=os.wait4(p.pid,0);"
    "print();print(u.ru_utime+u.ru_stime,u.ru_maxrss);sys.exit(os.waitstatus_to_exitcode(s))"
)
"""A child's peak memory starts at its parent's, and this process holds the server's pages."""
_PARENT, _TIMES = 1, slice(11, 15)
"""The places in Linux's /proc/PID/stat, after the name. The times include those of children that have ended."""


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    mebibytes: float
    said: str = ""


def measure(*command, folder=None):
    environment = os.environ | {"BCDESK_SOURCE_SECRET": "demo", "BCDESK_DESTINATION_SECRET": databases.PASSWORD}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    started = time.monotonic()
    arguments = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{command} ended with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-3000:]}")
    said, _, last = done.stdout.rstrip().rpartition("\n")
    cpu, peak = map(float, last.split())
    return Cost(cpu, time.monotonic() - started, peak / (2**20 if sys.platform == "darwin" else 2**10), said.strip())


def server_cpu(database):
    """The CPU seconds that PostgreSQL's processes have used so far, once the measured command's own have ended."""
    if database.kind != "postgres":
        return 0
    others = "SELECT 1 FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
    while database.sql(f"{others} AND datname = current_database()"):
        time.sleep(0.05)
    time.sleep(0.2)  # A process that has ended counts only once its parent has waited for it.
    parent = _status_of(database.value("SELECT pg_backend_pid()"))[_PARENT]
    ticks = 0
    for process in (parent, *Path(f"/proc/{parent}/task/{parent}/children").read_text().split()):
        with suppress(FileNotFoundError, ProcessLookupError):
            ticks += sum(map(int, _status_of(process)[_TIMES]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _status_of(process):
    return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()


@contextmanager
def database_maker(kind):
    if kind == "sqlite":
        yield databases.sqlite_database
    else:
        with databases.postgres_server() as port:
            with databases.postgres_database(port) as first:
                first.sql("CREATE ROLE peer SUPERUSER LOGIN PASSWORD 'peer'")  # dlt cannot spell the tests' password.
            yield lambda _: databases.postgres_database(port)


def write_project(folder, url, connect, source, history=False, **options):
    entry = {"table": 17} if source == "connector" else {"endpoint": "ODataV4/Entries"}
    settings = {
        "source": {"url": url, "auth": "basic", "user": "demo"} | options,
        "destination": {"connect": connect},
        "tables": [entry | {"output": TABLE, "history": history}],
    }
    Project.create(folder, Settings.model_validate(settings))


def _plain(kind, value):
    """Each tool stores a value in its own type. What it means must be the same."""
    if kind == "Decimal":
        return Decimal(str(value))
    if kind == "DateTime":
        return datetime.fromisoformat(str(value)).replace(tzinfo=None)
    if kind == "Date":
        return None if value is None or str(value).startswith("0001") else str(value)[:10]
    return str(value).lower() if kind == "Guid" else value


def wrong_values(database, server, table=TABLE):
    """Compares every value with the ledger's. A missing row counts as one for each column."""
    ledger = server.ledger
    first_row = database.pick(sqlserver=f"SELECT TOP 1 * FROM {table}", other=f"SELECT * FROM {table} LIMIT 1")
    stored = {name.replace("_", "").lower(): name for name in database.records(first_row)[0]}
    names = [f'"{stored[name.replace("_", "").lower()]}"' for _, name, _ in ledger.fields]
    wrong = abs(database.value(f"SELECT count(*) FROM {table}") - ledger.rows) * len(names)
    for low in range(1, ledger.rows + 1, 20_000):
        rows = database.sql(f"SELECT {', '.join(names)} FROM {table} WHERE {names[0]} BETWEEN {low} AND {low + 19_999}")
        expected = [ledger.row(row[0], server.edition_of(row[0])) for row in rows]
        for (_, _, kind), ours, theirs in zip(ledger.fields, zip(*rows), zip(*expected)):  # noqa: B905 - empty if no rows
            if ours != theirs:
                differing = {
                    pair
                    for pair in set(zip(ours, theirs, strict=True))
                    if _plain(kind, pair[0]) != _plain(kind, pair[1])
                }
                wrong += (differing and sum(pair in differing for pair in zip(ours, theirs, strict=True))) or 0
    return wrong
