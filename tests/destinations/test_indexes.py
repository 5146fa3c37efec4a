"""Indexes are made after the rows, and nothing that they guard is lost by that."""

import threading

from bcdesk.destinations.sqlite import SqliteConnection
from bcdesk.destinations.tables import Index
from bcdesk.model.errors import ExitCode
from bcdesk.planning.connect import open_destination
from tests.support.databases import on
from tests.support.site import modify, rename

ROLES = ("id", "version")


def indexes(site):
    with open_destination(site.project) as destination:
        return [role for role in ROLES if destination.has_index(destination.location("Customer"), Index(role, ()))]


def test_a_record_that_is_read_under_two_keys_is_loaded_once(site):
    site.copy(site.customers())
    site.configure("source", page_rows=10)
    first = site.bc.rows(18, [1])[0]
    site.before("Rows", lambda: site.steps(rename(18, first, ["ZZZ"])), number=2)

    assert site.load().row_counts.inserted == 40
    assert site.differences() == []
    assert indexes(site) == list(ROLES)


def test_a_table_from_before_the_version_index_gets_it_at_its_next_sync(site):
    site.copy(site.customers())
    site.load()
    site.sql('DROP INDEX "bcdesk_version_Customer"' + site.database.pick(sqlserver=' ON "Customer"', other=""))
    site.steps(modify(18, site.bc.rows(18, [1])[0], {2: "Changed"}))

    assert site.sync().row_counts.updated == 1
    assert indexes(site) == list(ROLES)


@on("sqlite")
def test_a_first_load_builds_the_index_of_ids_once(site, monkeypatch):
    site.copy(site.customers())
    site.configure("source", page_rows=10)
    statements, sql = [], SqliteConnection.sql
    monkeypatch.setattr(
        SqliteConnection, "sql", lambda self, text, *more: statements.append(text) or sql(self, text, *more)
    )

    site.load()

    assert len([text for text in statements if text.startswith("CREATE UNIQUE INDEX")]) == 1
    assert indexes(site) == list(ROLES)


def test_a_first_load_that_stopped_after_its_index_does_not_stop_another_company(site):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second), page_rows=10)
    site.copy(site.customers())
    stop = threading.Event()
    site.before("Rows", stop.set, when=lambda request: request.get("order") == "version")
    site.load(stop=stop, companies=(first,), expect=ExitCode.CANCELLED)

    site.load(companies=(second,))
    site.sync()

    assert site.differences() == []
    assert indexes(site) == list(ROLES)


@on("sqlite")
def test_a_view_of_a_table_that_is_not_there_yet_does_not_stop_its_first_load(site):
    site.sql('CREATE VIEW report AS SELECT "Name" FROM "Customer"')
    site.copy(site.customers())

    site.load()

    assert site.value("SELECT count(*) FROM report") == 40
