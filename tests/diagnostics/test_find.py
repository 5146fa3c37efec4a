"""Finding a number on both sides, the link to BC, and how differences read."""

import json
from decimal import Decimal
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest

from bcdesk.diagnostics.find import find
from bcdesk.diagnostics.trace import trace
from bcdesk.diagnostics.web_client import record_query, web_link
from bcdesk.model import numbers
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError, InvalidValue
from bcdesk.model.particulars import Particulars
from bcdesk.model.tables import Field, Table
from bcdesk.model.verdict import Verdict
from bcdesk.project.address import web_client_address
from bcdesk.project.settings import SourceSettings, TableSettings
from tests.support.databases import on
from tests.support.site import delete, insert, modify

FIELDS = (1, 3, 4, 5, 6, 17)


def entry(number, document, amount="1234.5"):
    return insert(17, {1: number, 3: "6110", 4: "2025-03-04", 5: 2, 6: document, 17: amount})


def statuses(found):
    return {match.key[0]: match.status for match in found.matches}


@on("sqlite", "postgres")
def test_a_document_is_found_on_either_side(site, cli):
    site.steps(*(entry(number, "D-1") for number in range(9998, 10003)), entry(10003, "D-2"), insert(18, {1: "D-1"}))
    site.copy(site.entries(FIELDS), site.customers())
    site.sync()
    site.sql('DELETE FROM "GL_Entry" WHERE "Entry_No" = 9999')
    site.sql("""UPDATE "GL_Entry" SET "Document_No" = 'D-1' WHERE "Entry_No" = 10003""")
    site.sql('UPDATE "GL_Entry" SET "Entry_No" = 20000 WHERE "Entry_No" = 10002')
    site.steps(modify(17, [10000], {17: "1"}), delete(18, ["D-1"]))

    found = find(site.project, " d-1 ")
    printed = cli("find", "D-1", "--project", site.project.folder)

    assert list(statuses(found).items()) == [
        *[("9998", "equal"), ("9999", "missing"), ("10000", "pending"), ("10001", "equal"), ("10002", "missing")],
        *[("10003", "different"), ("20000", "only_in_sql"), ("D-1", "pending")],
    ]
    assert found.matches[1].particulars == Particulars("2025-03-04", "D-1", "6110", "1234.5")
    assert printed.exit_code == 3
    assert "8 records in 2 tables, of which 4 differ." in printed.stdout
    assert "1,234.50  Missing in SQL" in printed.stdout


@pytest.mark.through_al
@on("sqlite")
def test_the_number_is_text_and_with_one_table_also_a_key(site, cli):
    odd = ["A*", "A..B", "A|AB", "O'B%1", "@<>A"]
    site.steps(entry(9000, "AB"), *(entry(9001 + at, text) for at, text in enumerate(odd)))
    site.copy(site.entries(FIELDS))
    site.sync()

    for at, text in enumerate(odd):
        assert statuses(find(site.project, text)) == {str(9001 + at): "equal"}
    assert not find(site.project, "9000").matches
    assert not find(site.project, "X" * 30).matches
    result = json.loads(cli("find", "9000", "--table", "17", "--json", "--project", site.project.folder).stdout)
    assert [match["particulars"]["document"] for match in result["matches"]] == ["AB"]
    for text in (" ", "X" * 501, "A\0"):
        with pytest.raises(InputError):
            find(site.project, text)


@on("sqlite")
def test_matches_are_limited_and_a_filter_explains_an_absent_row(site):
    site.steps(*(entry(9000 + at, "MANY") for at in range(105)))
    site.copy(site.entries(FIELDS, view="WHERE(Entry No.=FILTER(..9103))"))
    site.sync()
    site.bc.requests.clear()

    found = find(site.project, "MANY")

    assert list(statuses(found)) == [str(number) for number in range(9005, 9105)]
    assert statuses(found)["9104"] == "filtered_out"
    assert "more than 100 matches" in found.notes[0]
    assert [request["maxRows"] for request in site.requests("Rows", 17)] == [101, 101]


@on("sqlite")
def test_bc_is_not_made_to_read_a_large_table_whole(site):
    site.steps(insert(37, {1: 1, 3: "S-1", 4: 10000, 6: "BOLT"}), insert(37, {1: 1, 3: "S-1", 4: 20000}))
    site.copy(site.table(37, "Lines", (1, 3, 4, 6)))
    site.sync()
    site.limit(scan_rows=1)
    site.bc.requests.clear()

    found = find(site.project, "BOLT", control=RunControl(limits=site.limits))

    assert [(match.key_names, match.status) for match in found.matches] == [(("Order", "S-1", "10000"), "equal")]
    assert "only SQL was searched by No." in found.notes[0]
    assert [request["ranges"][0]["field"] for request in site.requests("Rows", 37)] == [3]


@on("sqlite")
def test_a_search_that_times_out_is_not_repeated_and_sql_still_answers(site):
    site.steps(entry(9000, "D-1"))
    site.copy(site.entries(FIELDS))
    site.sync()
    site.bc.faults([{"kind": "timeout", "above": 12, "operation": "Rows"}])
    site.bc.requests.clear()

    found = find(site.project, "D-1")

    assert statuses(found) == {"9000": "equal"}
    assert "a row missing in SQL may not show" in found.notes[0]
    assert len(site.requests("Rows", 17)) == 1


@on("sqlite")
def test_an_endpoint_is_searched_too(site):
    site.copy(TableSettings(endpoint="api/v2.0/customers"))
    site.sync()
    site.sql("DELETE FROM customers WHERE number = '10000'")

    assert [match.particulars.account for match in find(site.project, "10000").matches if match.status != "equal"] == [
        "10000"
    ]
    assert not find(site.project, "1*").matches


@on("sqlite")
def test_the_run_that_wrote_a_record_is_named_while_its_log_is_kept(site):
    site.copy(site.customers())
    first = site.run("sync")
    assert trace(site.project, "18", ["10000"]).written_by.run == first.run
    site.steps(modify(18, ["20000"], {2: "Changed"}))
    second = site.run("sync")
    assert trace(site.project, "18", ["20000"]).written_by.run == second.run
    (site.project.folder / "logs" / f"{first.run}.jsonl").unlink()
    assert trace(site.project, "18", ["10000"]).written_by is None


@on("sqlite")
def test_differences_read_as_in_bc_and_come_in_key_order(site, cli, monkeypatch):
    site.steps(entry(9999, "D-1"), entry(10000, "D-2"))
    site.copy(site.entries(FIELDS))
    site.sync()
    site.sql('UPDATE "GL_Entry" SET "Document_Type" = 1 WHERE "Entry_No" = 10000')
    site.sql('DELETE FROM "GL_Entry" WHERE "Entry_No" = 9999')
    monkeypatch.setattr(numbers, "system_separators", lambda: (".", ","))
    report = site.project.folder / "proof.html"

    printed = cli("verify", "--report", report, "--project", site.project.folder).stdout

    assert printed.index("missing: 9999  2025-03-04  D-1  6110  1.234,50") < printed.index("different: 10000")
    for text in (printed, report.read_text("utf-8")):
        assert all(words in text for words in ("Document Type", "Invoice", "Payment", "D-1", "-1.234,50"))


def test_a_verdict_of_the_first_release_still_reads():
    cells = [{"column": "Limit", "bc": "1", "sql": "2"}]
    differences = [{"kind": "different", "key": [key], "cells": cells} for key in ("513", "60")]
    totals = [{"column": "Amount", "bc": ["5", "-5"], "sql": ["5", "-3.5"]}]
    verdict = msgspec.convert({"differences": differences, "totals": totals}, Verdict)

    assert [(row.label, row.cells[0].label) for row in verdict.in_key_order] == [("60", "Limit"), ("513", "Limit")]
    assert verdict.total_lines[-1] == ("Amount, net", 0, Decimal("1.5"), Decimal("1.5"))


def test_links_for_online_and_on_premises():
    fields = (Field(1, "Document Type", "Option"), Field(3, "No.", "Code"))
    query = record_query(Table(36, "Sales Header", (1, 3), fields), "A & B", (1, "O'B&1"))
    online = SourceSettings(url="https://businesscentral.dynamics.com/contoso.com/Live", client_id="x")
    server = {"url": "https://bc:7048/BC?tenant=t1", "auth": "windows"}

    link = urlsplit(web_link(online, query))

    assert link[:3] == ("https", "businesscentral.dynamics.com", "/contoso.com/Live/")
    assert parse_qs(link.query) == {
        "company": ["A & B"],
        "page": ["42"],
        "mode": ["View"],
        "filter": ["'Document Type' IS '1' AND 'No.' IS '''O''''B&1'''"],
    }
    assert web_link(SourceSettings(**server), query) == ""
    on_premises = SourceSettings(**server, web_client="https://web/BC/?company=Other")
    assert web_link(on_premises, query) == f"https://web/BC/?{query}&tenant=t1"
    assert "table=50100" in record_query(Table(50100, "Own", (3,), fields), "A", ("1",))
    for address in ("file:///c:/x", "javascript:alert(1)", "web/BC", "https://user:word@web/BC"):
        with pytest.raises(InvalidValue):
            web_client_address(address)
