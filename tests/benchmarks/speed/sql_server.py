"""What a first load and a re-send ask of the SQL Server in BCDESK_TEST_SQLSERVER, and how long they take there."""

import multiprocessing
import os
import re
import select
import socket
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from bcdesk.cli import bcdesk
from bcdesk.destinations.sqlserver.connection_string import ConnectionString
from tests.benchmarks.speed.ledger import Ledger
from tests.benchmarks.speed.measuring import write_project, wrong_values
from tests.benchmarks.speed.server import Server
from tests.support.databases import sql_server_database

ROWS = 100_000
FIGURES = ("statements", "round trips", "rows written", "seconds")
_PROCESSES = multiprocessing.get_context("spawn")


class _Counted:
    """A connection or cursor of pyodbc's. An INSERT with an array of rows counts as one statement."""

    def __init__(self, real, counts):
        vars(self).update(_real=real, _counts=counts)

    def __getattr__(self, name):
        return getattr(self._real, name)

    def __setattr__(self, name, value):
        setattr(self._real, name, value)

    def cursor(self):
        return _Counted(self._real.cursor(), self._counts)

    def execute(self, text, *parameters):
        self._real.execute(text, *parameters)
        self._counts["statements"] += 1
        if text.startswith(("INSERT", "UPDATE")):
            self._counts["rows written"] += max(0, self._real.rowcount)
        return self

    def executemany(self, text, rows):
        self._real.executemany(text, rows)
        self._counts.update({"statements": 1, "rows written": len(rows)})


def _pass_on(client, address, round_trips):
    """A round trip is counted whenever the client sends after the server has answered."""
    last_sender = None
    with client, socket.create_connection(address) as server, suppress(ConnectionError):
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := (sender := select.select([client, server], [], [])[0][0]).recv(2**20):
            if sender is client and last_sender is not client:
                with round_trips.get_lock():
                    round_trips.value += 1
            (server if sender is client else client).sendall(data)
            last_sender = sender


def _accept(listener, address, round_trips):
    while True:
        threading.Thread(target=_pass_on, args=(listener.accept()[0], address, round_trips)).start()


@contextmanager
def _relay(address, round_trips):
    """Yields a local port that leads to the server. It needs a process, since pyodbc can wait while holding the GIL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        relay = _PROCESSES.Process(target=_accept, args=(listener, address, round_trips), daemon=True)
        relay.start()
        try:
            yield listener.getsockname()[1]
        finally:
            relay.kill()


def _load(folder, password, round_trips):
    import pyodbc

    connect, output, counts = pyodbc.connect, StringIO(), Counter()
    round_trips.value = 0
    started = time.monotonic()
    with (
        patch.dict(os.environ, BCDESK_SOURCE_SECRET="demo", BCDESK_DESTINATION_SECRET=password),
        patch.object(pyodbc, "connect", lambda *given, **named: _Counted(connect(*given, **named), counts)),
        redirect_stdout(output),
        redirect_stderr(output),
    ):
        try:
            exit_code = bcdesk(["load", "--project", str(folder)], standalone_mode=False)
        except SystemExit as ended:
            exit_code = ended.code
    if exit_code:
        raise SystemExit(f"The load ended with {exit_code}:\n{output.getvalue()[-3000:]}")
    return {**counts, "round trips": round_trips.value, "seconds": round(time.monotonic() - started)}


def run(options):
    text = os.environ.get("BCDESK_TEST_SQLSERVER")
    if not text:
        print("\nSQL Server is skipped, because BCDESK_TEST_SQLSERVER names none.")
        return True
    string = ConnectionString.parse(text)
    address = re.fullmatch(r"(?:tcp:)?([^,\\]+)(?:,(\d+))?", string.options.get("Server", ""))
    if not address:
        raise SystemExit("To count round trips, BCDESK_TEST_SQLSERVER must have Server=<host>,<port>.")
    server, round_trips = Server(Ledger(min(options.rows, ROWS))), _PROCESSES.Value("q")
    server.prepare(False)
    with (
        server.serving(),
        sql_server_database(string) as database,
        _relay((address[1], int(address[2] or 1433)), round_trips) as port,
        tempfile.TemporaryDirectory() as name,
    ):
        connect = database.connect.replace(f"Server={{{address[0]}}}", f"Server=127.0.0.1,{port}")
        write_project(folder := Path(name), server.url, connect, "connector")
        title = f"{'Babelfish' if database.is_babelfish else 'SQL Server'}, {server.ledger.rows:,} rows"
        print(f"\n{title:26}" + "".join(f"{figure:>14}" for figure in FIGURES))
        for server.edition, work in enumerate(("first load", "re-send")):
            counts = _load(folder, database.password, round_trips)
            print(f"  {work:24}" + "".join(f"{counts[figure]:14,}" for figure in FIGURES), flush=True)
        wrong = wrong_values(database, server)
    print(f"  {wrong:,} wrong values")
    return not wrong
