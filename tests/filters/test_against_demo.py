"""The demo has a view parser of its own, so these tests show that both sides read a resolved view alike."""

from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from bcdesk.bc.http import BcHttp
from bcdesk.bc.source import BusinessCentral
from bcdesk.filters import resolve_view
from bcdesk.mapping import build_layout
from bcdesk.model.tables import SYSTEM_ID, SYSTEM_MODIFIED_AT
from bcdesk.project import SourceSettings
from tests.al.server import AlServer

NOW = datetime(2024, 12, 31, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def demo():
    with AlServer(rows=300) as server:
        yield server


@pytest.fixture(scope="module")
def select(demo):
    """Gives the SystemIds that a view selects."""

    def select(number, view):
        table = connector.table(company, number)
        layout, _ = build_layout(table, "Selected")
        page = connector.table_reader(company, layout, resolve_view(view, table, NOW, UTC).text).page()
        assert not page.more
        return {layout.id_of(row) for row in page.rows}

    with closing(BcHttp(SourceSettings(url=demo.url, auth="basic", user="demo"), "demo")) as http:
        connector = BusinessCentral(http)
        company = next(each for each in connector.companies() if each.name == demo.companies[0])
        yield select


@pytest.mark.parametrize(
    ("table", "conditions", "field", "wanted"),
    [
        (18, "No.=FILTER(10000|k*)", 1, lambda no: no == "10000" or no.startswith("K")),
        (18, "Name=FILTER(@*DENTAL*&<>Ash*)", 2, lambda name: "Dental" in name and not name.startswith("Ash")),
        (18, "Name=FILTER('* & *'|'*(Zuid)'|O'Hara*)", 2, lambda name: any(sign in name for sign in "&('")),
        (18, "Blocked=FILTER(Ship|All)", 39, lambda blocked: blocked in (1, 3)),
        (18, "Blocked=CONST()", 39, lambda blocked: blocked == 0),
        (18, "Credit Limit (LCY)=FILTER(0|>7500&<=50000)", 20, lambda n: not Decimal(n) or 7500 < Decimal(n) <= 50000),
        (18, "SystemModifiedAt=FILTER(..{today})", SYSTEM_MODIFIED_AT, lambda at: at is None or at < "2025"),
        (18, "Field2000000003=1({minutes(-30M)}..)", SYSTEM_MODIFIED_AT, lambda at: at and at >= "2024-12-31T11:30"),
        (18, "SystemModifiedAt=CONST('')", SYSTEM_MODIFIED_AT, lambda at: at is None),
        (17, "Entry No.=FILTER(..10|290..),Entry No.=FILTER(5..295)", 1, lambda n: 5 <= n <= 10 or 290 <= n <= 295),
        (17, "Posting Date=CONST(C2023-12-31)", 4, lambda day: day == "C2023-12-31"),
        (17, "Posting Date=FILTER(..{today(-1Y)})", 4, lambda day: day.startswith("2023")),
        (21, "Open=CONST(Yes)", 36, lambda is_open: is_open),
    ],
)
def test_a_resolved_view_selects_the_right_rows(demo, select, table, conditions, field, wanted):
    rows = demo.rows(table, [SYSTEM_ID, field])
    expected = {system_id for system_id, value in rows if wanted(value)}
    assert 0 < len(expected) < len(rows)
    assert select(table, f"WHERE({conditions})") == expected


def test_a_row_is_found_by_its_name_or_id_whatever_they_hold(demo, select):
    for system_id, name in demo.rows(18, [SYSTEM_ID, 2]):
        quoted = name.replace("'", "''")
        assert select(18, f"WHERE(Name=CONST('{quoted}'),SystemId=CONST({system_id}))") == {system_id}


def test_an_option_whose_name_is_another_members_ordinal_selects_the_right_member(demo, select):
    position = {"field": 2, "name": "Position", "type": "Option", "members": [[n, str(n + 1)] for n in range(12)]}
    fields = [{"field": 1, "name": "No.", "type": "Integer"}, position]
    table = {"do": "add_table", "table": 725, "name": "Lines", "key": [1], "fields": fields}
    demo.steps([table, *({"do": "insert", "table": 725, "fields": {"2": ordinal}} for ordinal in range(12))])
    ids = [system_id for (system_id,) in demo.rows(725, [SYSTEM_ID])]
    assert select(725, "WHERE(Position=CONST('3'))") == select(725, "WHERE(Field2=0(2))") == {ids[2]}
    all_but_the_sixth = "|".join(f"'{name}'" for name in range(1, 13) if name != 6)
    assert select(725, f"WHERE(Position=FILTER({all_but_the_sixth}))") == set(ids) - {ids[5]}
    assert not any("view" in request for _, request in demo.requests)
