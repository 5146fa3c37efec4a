"""Load, sync and each kind of verify, on the far side of every size at which the code takes another path."""

import pytest

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.model.limits import DEFAULT_LIMITS
from bcdesk.project import TableSettings
from tests.support.databases import on, quoted
from tests.support.site import delete, insert, modify, rename

ROWS = 300
CHANGED = 12
"""How many rows a test changes in each way."""

LOWERED_LIMITS = {
    "bc.connector.client._COUNTS_PER_REQUEST": 7,
    "bc.columns._ROWS_IN_CACHE": 8,
    "bc.connector.client._TABLES_PER_REQUEST": 2,
    "bc.odata.reader._LONGEST_QUERY": 10,
    "bc.odata.reader._LOOKUP_KEYS": 4,
    "bc.odata.reader.PAGE_CELLS": 400,
    "bc.connector.reader._LOOKUP_IDS": 7,
    "bc.connector.reader.PAGE_BYTES": 6000,
    "destinations.session._BATCH_CELLS": 400,
    "destinations.sqlserver.connection.BATCH_BYTES": 20_000,
    "model.verdict.LISTED_DIFFERENCES": 5,
    "replication.scratch.BATCH": 10,
}


@pytest.fixture
def bc():
    with DemoServer(rows=ROWS) as server:
        yield server


@pytest.fixture
def lowered_limits(site, monkeypatch):
    site.limit(small_endpoint_rows=50, deleted_rows=5, count_rows=50, list_rows=10, endpoint_lookup_rows=5)
    site.limit(endpoint_change_reads=1, large_table_rows=50, partition_rows=60, parallel_rows=50)
    site.limit(counted_together_rows=50, scan_rows=100)
    for name, value in LOWERED_LIMITS.items():
        monkeypatch.setattr(f"bcdesk.{name}", value)


def test_the_demo_at_its_default_size_is_loaded_synced_and_verified(cli, tmp_path):
    with DemoServer() as bc:
        folder = write_project(tmp_path, bc.url, bc.companies[:1]).folder

        def run(*command):
            result = cli(*command, "--project", folder, "--table", 17)
            assert result.exit_code == 0, result.output
            return result.output

        run("load")
        bc.steps([modify(17, [5], {7: "Edited"}), delete(17, [19_000]), insert(17, {7: "Added"})])
        run("sync")

        assert len(bc.rows(17, [1])) >= max(DEFAULT_LIMITS.parallel_rows, DEFAULT_LIMITS.large_table_rows)
        assert "equal" in run("verify", "--quick")
        assert "equal" in run("verify")


class Copied:
    """One table in BC and its copy, whose rows a test picks by position."""

    def __init__(self, site, table, key, text, columns):
        """`text` is a text field. `columns` has the copy's names for the key fields and for that one."""
        self.site, self.table, self.text, self.columns = site, table, text, columns
        self.fields = [*key, text]
        self.keys = [list(row) for row in site.bc.rows(table, key)]

    def spread(self, start):
        """Keys from all over the table. Different values of `start` give different keys."""
        return self.keys[start :: len(self.keys) // CHANGED][:CHANGED]

    def is_equal(self):
        ours = self.site.sql(f'SELECT {", ".join(map(quoted, self.columns))} FROM "T"')
        return sorted(ours) == sorted(map(tuple, self.site.bc.rows(self.table, self.fields)))

    def in_sql(self, statement, keys):
        where = " AND ".join(f"{quoted(name)} = ?" for name in self.columns[:-1])
        for key in keys:
            self.site.sql(f"{statement} WHERE {where}", *key)


def entries(site):
    site.copy(site.table(17, "T", [1, 4, 7, 17]))
    return Copied(site, 17, [1], 7, ["Entry_No", "Description"])


def filtered_entries(site):
    site.copy(site.table(17, "T", [1, 4, 7, 17], view="WHERE(Entry No.=FILTER(>0))"))
    return Copied(site, 17, [1], 7, ["Entry_No", "Description"])


def customers(site):
    site.steps(*(insert(18, {1: f"K{number}", 2: "Added"}) for number in range(100)))
    site.copy(site.table(18, "T", [1, 2, 20]))
    return Copied(site, 18, [1], 2, ["No", "Name"])


def dimension_sets(site):
    """A key of two fields, where one value of the first has more rows than are ever listed at once."""
    site.steps(*(insert(480, {1: 1000 + number // 20, 2: f"D{number}", 3: "V"}) for number in range(100)))
    site.copy(site.table(480, "T", [1, 2, 3]))
    return Copied(site, 480, [1, 2], 3, ["Dimension_Set_ID", "Dimension_Code", "Dimension_Value_Code"])


def published(site, path, table, fields, **more):
    site.steps({"do": "publish", "endpoint": path, "table": table, "fields": fields} | more)
    site.copy(TableSettings(endpoint=path, output="T", scan_every="always"))


def page_of_entries(site):
    published(site, "ODataV4/Entries", 17, {"No": 1, "Text": 7, "SystemModifiedAt": 2000000003})
    return Copied(site, 17, [1], 7, ["No", "Text"])


def query_of_entries(site):
    published(site, "ODataV4/Entries", 17, {"No": 1, "Text": 7}, query=True)
    return Copied(site, 17, [1], 7, ["No", "Text"])


def api_of_entries(site):
    site.copy(TableSettings(endpoint="api/v2.0/generalLedgerEntries", output="T", scan_every="always"))
    return Copied(site, 17, [1], 7, ["entryNumber", "description"])


SOURCES = [entries, filtered_entries, customers, dimension_sets, page_of_entries, query_of_entries, api_of_entries]


def check_every_command(site, copied):
    table, text = copied.table, copied.text
    assert site.load().row_counts.inserted == len(copied.keys)
    assert copied.is_equal()
    assert site.sync().row_counts.updated == 0

    site.steps(*(modify(table, key, {text: "EDITED"}) for key in copied.spread(0)))
    site.steps(*(delete(table, key) for key in copied.spread(1)))
    figures = site.sync().row_counts
    assert (figures.updated, figures.deleted) == (CHANGED, CHANGED)
    assert copied.is_equal()

    for quick in (True, False):
        verdict = site.verify(quick=quick)
        assert (str(verdict), verdict.bc_rows) == ("equal", len(copied.keys) - CHANGED)

        copied.in_sql('DELETE FROM "T"', copied.spread(2))
        verdict = site.verify(quick=quick, expect=3)
        assert (verdict.missing, len(verdict.differences)) == (CHANGED, 5)
        assert site.run("verify", quick=quick, repair=True).row_counts.inserted == CHANGED
        assert copied.is_equal()

    copied.in_sql(f"""UPDATE "T" SET {quoted(copied.columns[-1])} = 'WRONG'""", copied.spread(3))
    assert site.verify(expect=3).different == CHANGED
    assert site.run("verify", repair=True).row_counts.updated == CHANGED

    site.steps(*(delete(table, key) for key in copied.spread(4)))
    assert site.load().row_counts.deleted == CHANGED
    assert copied.is_equal()


@on("sqlite")
@pytest.mark.parametrize("source", SOURCES)
def test_every_kind_of_source_beyond_every_limit(site, lowered_limits, source):
    site.configure("source", page_rows=60)

    check_every_command(site, source(site))


@on("postgres", "sqlserver")
def test_every_database_beyond_every_limit(site, lowered_limits):
    check_every_command(site, entries(site))


@on("sqlite")
@pytest.mark.parametrize(("rows_in_a_part", "parts"), [(1000, 5), (30, 10), (1, 60)])
def test_a_quick_verify_reads_a_large_table_in_key_ranges(site, rows_in_a_part, parts):
    """A part for each of five readers, or more in a larger table, but at most 64: here 60 parts of five keys."""
    site.limit(parallel_rows=ROWS, partition_rows=rows_in_a_part)
    entries(site)
    site.load()

    verdict = site.verify(quick=True)

    assert (str(verdict), verdict.bc_rows) == ("equal", ROWS)
    assert len([sent for sent in site.requests("Rows", 17) if sent["maxRows"] > 1]) == parts


@on("sqlite")
@pytest.mark.parametrize("source", [entries, page_of_entries])
def test_changes_in_a_large_table_are_pending_for_each_kind_of_verify(site, lowered_limits, source):
    copied = source(site)
    site.load()
    site.steps(*(modify(17, key, {7: "Edited"}) for key in copied.spread(0)))

    assert [str(site.verify(quick=quick)) for quick in (True, False)] == [f"equal; {CHANGED} pending"] * 2


@on("sqlite")
def test_more_large_tables_than_are_read_at_once(site, lowered_limits):
    tables = 7
    site.copy(*(site.entries().model_copy(update={"output": f"T{number}"}) for number in range(tables)))

    assert site.load().row_counts.inserted == tables * ROWS
    site.steps(delete(17, [7]))
    assert site.sync().row_counts.deleted == tables
    for quick in (True, False):
        assert [str(unit.verdict) for unit in site.run("verify", quick=quick).tables.values()] == ["equal"] * tables


@on("sqlite")
def test_more_tables_than_one_request_describes_or_counts(site, lowered_limits):
    numbers = (3, 4, 9, 15, 18)
    site.copy(*(site.table(number, f"T{number}", [1]) for number in numbers))
    site.load()
    site.steps(insert(18, {1: "NEW"}))

    assert site.sync().row_counts.inserted == 1
    assert site.differences() == []


@on("sqlite")
def test_a_chain_of_renames_that_is_too_long_to_follow_is_loaded_afresh(site):
    codes = [f"K{number:03}" for number in range(60)]
    site.steps(*(insert(18, {1: code, 2: code}) for code in codes[:-1]))
    site.copy(site.customers())
    site.load()
    site.steps(*(rename(18, [codes[at]], [codes[at + 1]]) for at in reversed(range(len(codes) - 1))))
    site.configure("source", page_rows=2)

    site.sync()

    assert any("renumbered" in getattr(event, "text", "") for event in site.events)
    assert site.differences() == []
