"""A getdata line stages its rows on this machine, so it reads in parallel and goes on after it was stopped."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from random import Random

import pytest
import sqlalchemy as sa

from bcdesk.demo.server import DemoServer
from bcdesk.model.destination import RowCounts
from bcdesk.sinks import SINKS
from bcdesk.sinks.base import LocallyStagedSink, staging_folder
from tests.support.databases import on
from tests.support.site import delete, insert, modify, rename

TO_FILE = "-t getdata -s table=17 -m entries.json -o entries.out.json"
TO_SQL = "-t getdata -s table=17 -m entries.json -o Entries"


@pytest.fixture
def ledger(here):
    here.change("source", page_rows=100, retries=0)
    here.project.path(here.table(17, "x", [1, 7], {1: "No", 7: "Text"}).mapping).rename("entries.json")
    return here


def in_file(name="entries.out.json"):
    (rows,) = json.loads(Path(name).read_bytes()).values()
    return [list(row.values()) for row in rows]


def in_bc(site, table=17, fields=(1, 7)):
    return [list(row) for row in site.bc.rows(table, list(fields))]


def staging_files():
    return list(staging_folder().glob("*.sqlite*"))


def pages_read(site):
    return [sent for sent in site.requests("Rows", 17) if sent["order"] == "key" and 7 in sent["fields"]]


def fail_after_seven_pages(site, bccl, line):
    site.bc.faults([{"kind": "status", "status": 503, "operation": "Rows", "after": 7}])
    bccl(line, expect=1)
    site.bc.faults([])
    site.bc.requests.clear()


@on("sqlite")
def test_a_table_that_is_read_in_parallel_is_written_in_key_order(ledger, bccl):
    ledger.steps(insert(17, {1: -5}))

    bccl(TO_FILE, parallel_rows=500)

    assert len({sent["ranges"][0]["from"] for sent in pages_read(ledger)}) > 2
    assert in_file() == in_bc(ledger)
    assert staging_files() == []


@on("sqlite")
def test_a_row_that_changes_during_the_read_keeps_its_place(here, bccl):
    here.change("source", page_rows=10)
    here.project.path(here.table(18, "x", [1, 2]).mapping).rename("map.json")
    here.before("Rows", lambda: here.steps(modify(18, ["10000"], {2: "Changed"})), number=3)

    bccl("-t getdata -s table=18 -m map.json -o out.json")

    assert ["10000", "Changed"] in in_file("out.json")
    assert in_file("out.json") == in_bc(here, 18, (1, 2))


@on("sqlite", "postgres", "sqlserver")
@pytest.mark.parametrize("line", [TO_FILE, TO_SQL], ids=["file", "table"])
def test_a_line_goes_on_after_a_fault_with_what_has_changed_since(ledger, bccl, line):
    fail_after_seven_pages(ledger, bccl, line)
    assert not Path("entries.out.json").exists()
    ledger.steps(modify(17, [1], {7: "Edited"}), delete(17, [2]), insert(17, {7: "Added"}))

    assert "Resuming the load" in bccl(f"{line} -v").out

    assert len(pages_read(ledger)) <= 4
    written = in_file() if line == TO_FILE else ledger.sql('SELECT "No", "Text" FROM "Entries" ORDER BY 1')
    assert list(map(list, written)) == in_bc(ledger)
    assert staging_files() == []


@on("sqlite")
def test_a_killed_line_is_resumed(ledger, bccl):
    reached, killed = threading.Event(), threading.Event()
    ledger.before("Rows", lambda: reached.set() or killed.wait(60), number=9)
    with subprocess.Popen([sys.executable, "-m", "bcdesk", *TO_FILE.split()]) as line:
        assert reached.wait(60)
        line.kill()
    killed.set()
    ledger.bc.requests.clear()

    bccl(TO_FILE)

    assert len(pages_read(ledger)) <= 5
    assert in_file() == in_bc(ledger)


@on("sqlite")
def test_a_restore_of_bc_starts_the_load_again(ledger, bccl):
    ledger.steps({"do": "backup"}, modify(17, [1], {7: "Lost in the restore"}))
    fail_after_seven_pages(ledger, bccl, TO_FILE)
    ledger.steps({"do": "restore"})

    assert "restored" in bccl(TO_FILE).err
    assert in_file() == in_bc(ledger)


@on("sqlite")
def test_a_line_with_other_columns_does_not_take_the_staged_rows(ledger, bccl):
    fail_after_seven_pages(ledger, bccl, TO_FILE)
    ledger.project.path(ledger.table(17, "x", [1, 3]).mapping).replace("entries.json")

    bccl(TO_FILE)

    assert in_file() == in_bc(ledger, fields=(1, 3))


class DemoForAnyUser(DemoServer):
    def _is_signed_in(self, request):
        return True


@on("sqlite")
@pytest.mark.parametrize("demo_type", [DemoForAnyUser])
def test_a_line_of_another_bc_user_does_not_take_the_staged_rows(ledger, bccl):
    fail_after_seven_pages(ledger, bccl, TO_FILE)

    assert "Resuming" not in bccl(f"{TO_FILE} -u other -p demo -v").out


@on("sqlite")
def test_staged_rows_are_removed_after_a_week(ledger, bccl):
    fail_after_seven_pages(ledger, bccl, TO_FILE)
    (left,) = staging_files()
    if sys.platform != "win32":
        assert left.parent.stat().st_mode & 0o077 == 0
    os.utime(left, (0, 0))

    bccl("-t getdata -s table=18 -o customers.csv")

    assert staging_files() == []


@on("sqlite")
def test_rows_that_the_sink_refuses_are_not_left_on_disk(ledger, bccl):
    ledger.sql('CREATE TABLE "Entries" ("No" integer, "Text" text CHECK ("Text" = \'\'))')

    bccl(TO_SQL, expect=1)

    assert staging_files() == []


@on("sqlite")
def test_batches_are_not_joined_on_the_system_id_which_has_no_index_there(ledger, bccl):
    """The time of such a join grows with the square of the table's rows."""
    statements = []

    def note(statement, **_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note, named=True)
    try:
        bccl(TO_SQL)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)

    with_batches = [statement for statement in statements if "bcdesk_batch" in statement]
    assert with_batches
    assert not any('"bcdesk_staged"."SystemId" = ' in statement for statement in with_batches)


@on("sqlite")
def test_a_damaged_staging_file_is_replaced(ledger, bccl):
    fail_after_seven_pages(ledger, bccl, TO_FILE)
    staging_files()[0].write_bytes(b"not a database" * 100)

    bccl(TO_FILE)

    assert in_file() == in_bc(ledger)
    assert staging_files() == []


@on("sqlite")
def test_the_same_line_can_run_twice_at_once(ledger, bccl):
    exit_codes = []
    command = [sys.executable, "-m", "bcdesk", *TO_FILE.split()]
    ledger.before("Rows", lambda: exit_codes.append(subprocess.call(command)), number=5)

    bccl(TO_FILE)

    assert exit_codes == [0]
    assert in_file() == in_bc(ledger)


@on("sqlite")
def test_old_restore_markers_are_pruned_once_a_day(ledger, bccl):
    bccl(TO_FILE)
    bccl(TO_FILE)

    assert len(ledger.requests("Prune")) == 1


@on("sqlite")
def test_restore_markers_are_pruned_although_there_can_be_no_staging_folder(ledger, bccl):
    staging_folder().parent.mkdir(parents=True, exist_ok=True)
    staging_folder().write_text("A file is in the folder's way.")

    bccl(TO_FILE)

    assert in_file() == in_bc(ledger)
    assert len(ledger.requests("Prune")) == 1


@pytest.mark.parametrize("key_type", ["Integer", "Code"])
@pytest.mark.parametrize("seed", range(6))
@on("sqlite")
def test_a_file_equals_bc_whatever_changed_while_earlier_tries_were_reading(here, bccl, key_type, seed):
    random, table, mutex = Random(seed), 80802, threading.Lock()
    keys = [number if key_type == "Integer" else f"K{number}" for number in range(10, 40)]
    fields = [{"field": 1, "name": "No", "type": key_type}, {"field": 2, "name": "Amount", "type": "Integer"}]
    if key_type == "Code":
        fields[0]["length"] = 20
    here.steps({"do": "add_table", "table": table, "name": "Samples", "key": [1], "fields": fields})
    present = random.sample(keys, 20)
    here.steps(*(insert(table, {1: key}) for key in present))
    here.project.path(here.table(table, "x", [1, 2]).mapping).rename("map.json")
    here.change("source", page_rows=3, retries=0)
    line = f"-t getdata -s table={table} -m map.json -o out.json"
    limits = {"parallel_rows": 0, "count_rows": 4, "list_rows": 2, "pieces": 3}

    def change_a_row(*_):
        with mutex:
            old, new = random.choice(present), random.choice([key for key in keys if key not in present])
            if random.random() < 0.3:
                here.steps(modify(table, [old], {2: random.randrange(1000)}))
                return
            replacement = [delete(table, [old]), insert(table, {1: new})]
            here.steps(*random.choice([[rename(table, [old], [new])], replacement]))
            present[present.index(old)] = new

    here.bc.before_request = change_a_row
    for _ in range(2):
        here.bc.faults([{"kind": "status", "status": 503, "operation": "Rows", "after": random.randint(3, 5)}])
        bccl(line, expect=1, **limits)
    here.bc.before_request = None
    here.bc.faults([])
    bccl(line, **limits)

    assert sorted(in_file("out.json")) == sorted(in_bc(here, table, (1, 2)))


@on("sqlite")
def test_a_new_sink_needs_one_class_and_one_registration(ledger, bccl, monkeypatch):
    class KeysSink(LocallyStagedSink):
        def __init__(self, request, stack):
            super().__init__(request, stack, request.plan.layout_with_names({})[0])

        def write(self, batches):
            keys = [str(row[0]) for rows in batches for row in rows]
            Path(self.request.plan.output).write_text(" ".join(keys))
            return RowCounts(inserted=len(keys))

        def summary(self, written):
            return f"{written.inserted} keys"

    monkeypatch.setitem(SINKS, "keys", KeysSink)

    assert bccl("-t getdata -s table=17 -m entries.json -o entries.keys").out == "1000 keys\n"
    assert Path("entries.keys").read_text().split() == [str(number) for number, _ in in_bc(ledger)]
