from contextlib import closing
from datetime import UTC, datetime

import pytest

from bcdesk.diagnostics.catalog import Catalog
from bcdesk.filters import resolve_view
from bcdesk.filters.ledgers import balance_warning, is_ledger
from bcdesk.filters.lines import carry_to_lines, lines_of
from bcdesk.model.errors import InputError

NOW = datetime(2026, 1, 15, tzinfo=UTC)


@pytest.fixture
def catalog(project):
    with closing(Catalog(project)) as catalog:
        yield catalog


def carry(catalog, ref, view, lines_view=""):
    header = catalog.table(ref)
    return carry_to_lines(view, header, catalog.table(lines_of(header)), lines_view)


def test_the_number_of_a_document_is_carried_to_its_lines_document_number(catalog):
    for header in (36, 38, 110, 112, 114, 122, 124):
        carried = carry(catalog, header, "WHERE(No.=FILTER(1..2))")
        assert (carried.view, carried.cautions) == ("WHERE(Document No.=FILTER(1..2))", [])
    assert lines_of(catalog.table(18)) is None


def test_carrying_keeps_the_other_conditions_of_the_lines_and_names_what_it_cannot_carry(catalog):
    view = "WHERE(Field1=1(1),Status=CONST(Released),Location Code=CONST(BLUE))"

    carried = carry(catalog, 36, view, "WHERE(Type=CONST(Item),Document Type=CONST(Quote))")

    assert carried.view == "WHERE(Document Type=FILTER(Order),Type=CONST(Item))"
    assert carried.cautions == [
        "Status cannot be carried, because the lines have no such field.",
        "Location Code cannot be carried, because a line may differ from its header there.",
        "The lines of documents that are left out for that reason are still copied, with no header.",
    ]
    assert not carried.is_applied
    assert carry(catalog, 36, view, carried.view).is_applied
    assert "FlowField" in carry(catalog, 36, "WHERE(Posting Date=FILTER(2024-01-01..))").cautions[0]
    assert carry(catalog, 36, "", carried.view).cautions == [
        "Only the lines are filtered on Document Type, so some headers will have none."
    ]
    with pytest.raises(InputError):
        carry(catalog, 36, view, "WHERE(Typ=CONST(Item))")


def test_the_lines_of_an_endpoint_have_only_the_documents_id(catalog):
    carried = carry(catalog, "api/v2.0/salesOrders", "WHERE(number=FILTER(1*))")
    assert (carried.carried, [field.name for field in carried.missing]) == ((), ["number"])


def test_a_filter_on_a_ledger_says_what_it_does_to_balances(catalog):
    ledgers = [17, 21, 25, 32, 254, 271, 379, 380, 5802, "api/v2.0/generalLedgerEntries"]
    assert [ref for ref in (*ledgers, 18, 36, 253, 405, 480) if is_ledger(catalog.table(ref))] == ledgers

    def warning(view):
        return balance_warning(resolve_view(view, catalog.table(17), NOW), catalog.table(17))

    assert "makes balances wrong" in warning("WHERE(Posting Date=FILTER(2024-01-01..))")[0]
    assert "only the entries that match" in warning("WHERE(Amount=FILTER(>0))")[0]
    assert warning("") is None
