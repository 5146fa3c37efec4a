import pytest

from bcdesk.model.tables import Field, Table, TableSummary
from bcdesk.planning.related import related_tables

NAMES = {
    3: "Payment Terms",
    18: "Customer",
    21: "Cust. Ledger Entry",
    32: "Item Ledger Entry",
    36: "Sales Header",
    37: "Sales Line",
    124: "Purch. Cr. Memo Hdr.",
    125: "Purch. Cr. Memo Line",
    379: "Detailed Cust. Ledg. Entry",
    5107: "Sales Header Archive",
    5108: "Sales Line Archive",
    5802: "Value Entry",
    50000: "Rental Header",
    50001: "Rental Line",
}
OFFERED = {number: TableSummary(number, name, name, True) for number, name in NAMES.items()}


def related(number, *fields):
    return related_tables(Table(number, NAMES[number], (), fields), OFFERED)


@pytest.mark.parametrize("pair", [(36, 37), (124, 125), (5107, 5108), (50000, 50001), (21, 379), (32, 5802)])
def test_companions_suggest_each_other(pair):
    for own, other in (pair, pair[::-1]):
        assert [each.table.id for each in related(own) if each.is_companion] == [other]


def test_a_table_that_fields_refer_to_is_suggested_once_if_bc_has_it():
    found = related(
        36,
        Field(2, "Sell-to Customer No.", "Code", related_table=18),
        Field(4, "Bill-to Customer No.", "Code", related_table=18),
        Field(5, "Old Terms", "Code", state="Removed", related_table=3),
        Field(6, "Location Code", "Code", related_table=14),
        Field(7, "Quote No.", "Code", related_table=36),
    )

    assert [(each.table.id, each.reason) for each in found] == [
        (37, "Its lines"),
        (18, "For Sell-to Customer No., Bill-to Customer No."),
    ]


def test_a_card_suggests_the_entries_behind_its_totals():
    assert [each.table.id for each in related(18)] == [379, 21, 37]
