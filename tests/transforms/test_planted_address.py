"""An address is planted in Business Central, and must then be found in no file, table or message."""

import io
import json
import tempfile
import zipfile

import pytest

from bcdesk.project import ExportSettings
from tests.support.databases import on, quoted
from tests.support.site import delete, insert, modify

WORD = "quillfeather"
ADDRESS, EARLIER = f"ada.{WORD}@example.com", f"old.{WORD}@example.com"
MASKS = {
    18: {"2": "hash", "Search Name": "blank", "5": "blank", "102": "hash"},
    21: {"7": "hash", "Customer Name": "hash"},
    36: {"7": "blank", "172": "hash"},
    405: {"Old Value": "blank", "New Value": "hash"},
}
MAPPED = {36: [1, 3, 7, 172], 405: [1, 2, 5, 7, 10, 11]}
OUTPUTS = {18: "Customer", 21: "Entries", 36: "Orders", 405: "Changes"}


def holds_address(data):
    """Code fields are in capitals, and Windows' files may be UTF-16."""
    if zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            return any(holds_address(packed.read(name)) for name in packed.namelist())
    return WORD.encode() in data.replace(b"\0", b"").lower()


class Search:
    def __init__(self, site, cli, hooks, root):
        self.site, self._cli, self._hooks, self._root = site, cli, hooks, root
        self.printed = []

    def run(self, *arguments, expect=(0,)):
        result = self._cli(*arguments, "--project", self.site.project.folder)
        assert result.exit_code in expect, result.output
        self.printed.append((arguments, result.output))
        return result.stdout

    def forget_messages(self):
        self.printed.clear()
        self._hooks.requests.clear()

    def leaks(self):
        database = self.site.database
        files = [path for path in self._root.rglob("*") if path.is_file()]
        found = [path.relative_to(self._root).as_posix() for path in files if holds_address(path.read_bytes())]
        names = [name for name in database.tables() if not name.startswith(("sys", "sqlite_"))]
        found += [name for name in names if WORD in repr(database.sql(f"SELECT * FROM {quoted(name)}")).lower()]
        found += [" ".join(map(str, arguments)) for arguments, text in self.printed if WORD in text.lower()]
        return found + [request.path for request in self._hooks.requests if WORD in str(request.body).lower()]


@pytest.fixture
def search(site, cli, hooks, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setenv("BCDESK_MASK_SECRET", "a key that is only for tests")
    hooks.add("webhook")
    person = {2: ADDRESS, 3: ADDRESS, 5: ADDRESS, 102: EARLIER}
    site.steps(
        *(insert(18, {1: number, **person}) for number in ("P1", "P2", "P3")),
        modify(18, ["P1"], {102: ADDRESS}),
        insert(21, {1: 900001, 3: "P1", 4: "2025-03-04", 6: "P1", 7: ADDRESS, 8: ADDRESS}),
        insert(36, {1: 1, 3: "P1", 7: ADDRESS, 172: ADDRESS}),
    )
    return Search(site, cli, hooks, tmp_path)


def copy_tables(site, masks):
    kept = {"keep_deleted": True, "history": True}
    site.copy(*(site.table(no, name, MAPPED.get(no), mask=masks.get(no, {}), **kept) for no, name in OUTPUTS.items()))


def use_and_damage(search, number):
    """Changes and deletes records on both sides, so that verify has differences to report on the address."""
    site = search.site
    site.steps(modify(18, ["P1"], {102: f"{number}{ADDRESS}"}), delete(18, [number]))
    search.run("sync")
    site.sql("""UPDATE "Customer" SET "E_Mail" = 'x', "Name" = 'x', "Address" = 'x' WHERE "No" = 'P1'""")
    site.sql('DELETE FROM "Entries" WHERE "Entry_No" = 900001')
    assert "E-Mail" in search.run("trace", "18", "P1", expect=(3,))
    search.run("verify", "--json", expect=(3,))
    search.run("status", "--notify", expect=(0, 1, 3))
    search.run("verify", "--repair", expect=(0, 3))


def use_everything(search):
    site, folder = search.site, search.site.project.folder
    use_and_damage(search, "P3")
    site.sql("""UPDATE "Customer" SET "E_Mail" = 'x' WHERE "No" = 'P1'""")
    search.run("verify", "--table", "18", "--repair", "--report", folder / "verify.html", expect=(0, 3))
    for form in ((), ("--json",)):
        for record in (("18", "P1"), ("18", "P3"), ("21", "900001"), ("36", "Order", "P1")):
            search.run("trace", *record, *form, expect=(0, 3))
        assert "P1" in search.run("find", "P1", *form)
    search.run("drift")
    search.run("mask", "list")
    exports = (ExportSettings(name=kind, table=18, to=f"out/customers.{kind}") for kind in ("csv", "xlsx"))
    site.change(exports=tuple(exports))
    search.run("export")
    search.run("logcheck", "--all", expect=(0, 3))
    search.run("bundle", "--account", "SYSTEM", "--zip", folder.parent / "bundle.zip")
    search.run("support")


def fail_on_the_row(search):
    """The database refuses the customer's next change, in words that quote the row where it can."""
    site = search.site
    site.sql('CREATE UNIQUE INDEX "One_each" ON "Orders" ("Sell_to_E_Mail", "No")')
    site.steps(insert(36, {1: 2, 3: "P1", 7: ADDRESS, 172: ADDRESS}))
    assert "Orders" in search.run("sync", "--json", expect=(1,))
    site.sql(site.database.pick(sqlserver='DROP INDEX "One_each" ON "Orders"', other='DROP INDEX "One_each"'))
    search.run("sync")


@on("sqlite")
def test_an_address_that_is_masked_from_the_start_is_found_nowhere(search):
    site = search.site
    copy_tables(site, MASKS)
    search.run("load")
    use_everything(search)
    fail_on_the_row(search)

    assert search.leaks() == []
    assert site.value("""SELECT "Name" FROM "Customer" WHERE "No" = 'P1'""") == site.value(
        'SELECT "Customer_Name" FROM "Entries" WHERE "Entry_No" = 900001'
    )


def test_an_address_that_was_copied_is_found_nowhere_once_it_is_masked(search):
    site = search.site
    copy_tables(site, {})
    search.run("load")
    use_and_damage(search, "P2")
    fail_on_the_row(search)
    assert EARLIER in search.run("trace", "18", "P1"), "The Change Log must show the earlier value."
    assert {"Customer", "Customer_history", "Entries", "Orders", "Changes", "trace 18 P1"} <= set(search.leaks())

    search.forget_messages()
    copy_tables(site, MASKS)
    assert json.loads(search.run("sync", "--json"))
    assert search.leaks() == []

    use_everything(search)
    assert search.leaks() == []


@on("sqlite")
def test_reports_and_reconciliations_lose_the_address_too(search):
    site = search.site
    site.copy(site.table(18, "Customer"))
    search.run("reports", "create")
    search.run("reconcile", expect=(0, 3))
    assert any(name.startswith("rpt_") for name in search.leaks())

    search.forget_messages()
    search.run("mask", "suggest", "--apply", "--table", "18", "--table", "21")
    search.run("sync")
    search.run("reconcile", "--last", "--json", expect=(0, 3))
    assert search.leaks() == []

    search.run("reconcile", "--report", site.project.folder / "reconcile.xlsx", expect=(0, 3))
    assert search.leaks() == []
