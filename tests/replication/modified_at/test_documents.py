"""Documents with more lines than a page holds, and the APIs that stand in for posted documents."""

from decimal import Decimal

import pytest

from bcdesk.project import TableSettings
from tests.support.databases import on
from tests.support.site import insert, problem

pytestmark = on("sqlite")

LINES, ID, ORDER = "api/v2.0/salesOrderLines", 2000000000, 1


@pytest.fixture
def long_order(site):
    number = next(no for kind, no in site.bc.rows(36, [1, 3]) if kind == ORDER)
    site.steps(*(insert(37, {1: ORDER, 3: number, 4: 900_000 + at, 15: str(at % 2)}) for at in range(130)))
    site.configure("source", page_rows=40, retries=1)


def copied(site):
    return sorted(id for (id,) in site.sql('SELECT "id" FROM "T"'))


def in_bc(site, least=0):
    return sorted(id for id, kind, n in site.bc.rows(37, [ID, 1, 15]) if kind == ORDER and Decimal(n) >= least)


@pytest.mark.parametrize(("view", "least"), [("", 0), ("WHERE(quantity=FILTER(>=1))", 1)])
def test_a_long_document_arrives_whole(site, copy, long_order, view, least):
    copy(LINES, view=view)

    site.load()

    assert copied(site) == in_bc(site, least)
    assert sum(sent["endpoint"] == LINES for sent in site.requests("Entities")) >= 2
    assert site.verify().is_equal


def test_a_link_to_more_lines_that_fails_deletes_none(site, copy, long_order):
    copy(LINES)
    site.load()
    site.bc.faults([{"kind": "status", "status": 404, "operation": "Entities", "table": 37, "after": 1}])

    site.sync(expect=1)

    assert copied(site) == in_bc(site)


@pytest.mark.parametrize(
    ("table", "step"), [(112, "WHERE(status=FILTER("), (123, "join them to api/v2.0/purchaseInvoices")]
)
def test_the_api_that_is_offered_for_posted_documents_comes_with_its_gaps(site, table, step):
    site.copy(TableSettings(table=table))

    said = problem(site.load(expect=1)).next_step

    for words in ("unposted documents", "may not read", "cloud migration", step):
        assert words in said
