"""Real metadata and replies of Business Central, which lie outside the repository, and links that lead elsewhere."""

import json
import re
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from bcdesk.bc.odata.metadata import parse_metadata
from bcdesk.destinations.schema.changes import plan_changes
from bcdesk.destinations.schema.target import location_of
from bcdesk.destinations.sqlserver.dialect import SqlServerDialect
from bcdesk.filters import resolve_view
from bcdesk.mapping import build_layout
from bcdesk.mapping.standard_tables import closest_api, closest_api_gaps
from bcdesk.model.errors import BcdeskError
from bcdesk.planning.connect import open_destination
from bcdesk.project import TableSettings
from tests.bc.conftest import serving
from tests.support.databases import on
from tests.support.site import problem
from tests.support.tsql import parser_is_installed, syntax_errors

DATA = Path(__file__).parents[4] / "shared" / "data" / "bc"
FILES = {"api/v2.0": ("api-v2.0.edmx.xml", 87), "ODataV4": ("odatav4-pages.edmx.xml", 167)}
COMPANY = {"id": "70c0c603-f4f9-ef11-9344-6045bdc8c234", "name": "CRONUS International Ltd."}
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs ../shared")


def tables_of(service):
    return parse_metadata(service, (DATA / "metadata" / FILES[service][0]).read_bytes())


def recorded(name):
    return (DATA / "responses" / name).read_text("utf-8")


def statements(dialect, table):
    layout, _ = build_layout(table, table.name)
    changes = plan_changes(dialect, layout, location_of(dialect, "", "", table.name), None, None, lambda _: [])
    return [each for step in (*changes.steps, changes.view) for each in step(dialect)]


@on("sqlite", "postgres")
@pytest.mark.parametrize("service", FILES)
def test_every_entity_set_becomes_a_table(site, service):
    tables = tables_of(service)
    with open_destination(site.project) as destination:
        dialect = destination.session.dialect
    for table in tables.values():
        for statement in statements(dialect, table):
            site.sql(statement)

    assert len(tables) == FILES[service][1]
    assert set(tables) <= set(site.database.tables())


@pytest.mark.parametrize("service", FILES)
def test_every_entity_set_becomes_valid_t_sql(service):
    if not parser_is_installed():
        pytest.skip("needs ScriptDom")
    listed = [each for table in tables_of(service).values() for each in statements(SqlServerDialect(), table)]

    assert len(listed) >= 2 * FILES[service][1]
    assert not syntax_errors(listed)


def test_types_lengths_keys_and_enums_come_from_the_metadata():
    api, pages = tables_of("api/v2.0"), tables_of("ODataV4")
    fields = {field.name: field for field in api["customers"].fields}
    ledger = {field.name: field for field in pages["G_LEntries"].fields}

    assert [fields[name].type_name for name in ("id", "number", "balanceDue")] == ["Guid", "Text[20]", "Decimal"]
    assert fields["blocked"].members == ((0, " "), (1, "Ship"), (2, "Invoice"), (3, "All"))
    assert api["customers"].key == (fields["id"].no,)
    assert (api["customers"].per_company, api["companies"].per_company) == (True, False)
    assert ledger["Document_Type"].length >= len("Finance Charge Memo")


@pytest.mark.parametrize("document", [b"", b"<html>", b"<a/>", b'<!DOCTYPE a [<!ENTITY b "c">]><a/>'])
def test_what_is_not_metadata_is_refused(document):
    with pytest.raises(BcdeskError, match="the metadata of ODataV4"):
        parse_metadata("ODataV4", document)


@pytest.fixture
def replay(site):
    """Points the project at a server with the real metadata, whose entity sets `answer` serves."""

    def start(endpoint, answer, tenant=""):
        def respond(request):
            path = urlsplit(request.path).path
            if path.endswith("$metadata"):
                return 200, (DATA / "metadata" / FILES["api/v2.0"][0]).read_text("utf-8")
            if path.endswith("$count"):
                return 404, recorded("error-404-resource-not-found.json")
            return (200, {"value": [COMPANY]}) if path.endswith("/companies") else answer(request)

        server = stack.enter_context(serving(respond))
        site.change("source", url=f"{server.url}/BC{tenant}", retries=0)
        site.copy(TableSettings(endpoint=f"api/v2.0/{endpoint}", output="T"))
        return server

    with ExitStack() as stack:
        yield start


def customers(request):
    return 200, recorded(f"customers-{'last' if 'skiptoken' in request.path else 'first'}-page.json")


def test_recorded_customers_are_read_across_a_link_to_another_host(site, replay):
    server = replay("customers", customers, "?tenant=one")

    site.load()

    rows = site.database.records('SELECT * FROM "T" ORDER BY "number"')
    assert [(row["displayName"], row["blocked"], float(row["balanceDue"])) for row in rows] == [
        ("Adatum Corporation", " ", 0),
        ("Trey Research", " ", 3036.6),
    ]
    assert str(rows[1]["lastModifiedDateTime"]).startswith("2025-03-05 19:19:22.370")
    assert any(
        each.path.endswith("customers?aid=FIN&$skiptoken=5de545bc-f6f9-ef11-9344-6045bdc8c234&tenant=one")
        for each in server.requests
    )
    assert site.sync().row_counts.deleted == 0


@on("sqlite")
def test_credentials_never_follow_a_link_to_another_server(site, replay):
    with serving(lambda request: (200, {"value": []})) as other:
        replay("customers", lambda request: (200, customers(request)[1].replace("http://127.0.0.1/BC", other.url)))
        assert site.load().row_counts.inserted == 2

    assert other.requests == []


@on("sqlite")
def test_recorded_balance_sheets_have_no_stamp_and_are_compared_in_full(site, replay):
    refusal = 400, recorded("error-400-unknown-property.json")
    replay(
        "balanceSheets",
        lambda request: refusal if "filter=" in request.path else (200, recorded("balance-sheets.json")),
    )
    site.load()
    site.sync()

    assert site.sql('SELECT "balance" FROM "T" ORDER BY "lineNumber"') == [("0",), ("97163.24",), ("0",)]


@on("sqlite")
@pytest.mark.parametrize(
    ("status", "name", "code", "said"),
    [
        (400, "error-400-unknown-property.json", "endpoint.no_property", "no property lastModifiedDateTime"),
        (404, "error-404-resource-not-found.json", "bc.not_found", "the segment 'contact'"),
        (404, "error-404-no-environment.xml", "bc.environment", "no environment of that name"),
    ],
)
def test_recorded_errors_get_their_own_messages(site, replay, status, name, code, said):
    replay("customers", lambda request: (status, recorded(name)))

    found = problem(site.load(expect=1))

    assert (found.code, said in found.what, bool(found.next_step)) == (code, True, True)


@on("sqlite")
@pytest.mark.parametrize(
    ("sent", "stored"), [("1E-17", "0.00000000000000001"), ("1.50", "1.5"), ("-0.0", "0"), ('"12.5"', "12.5")]
)
def test_a_decimal_is_exact_in_any_spelling(site, replay, sent, stored):
    replay("customers", lambda request: (200, customers(request)[1].replace("3036.6", sent)))
    site.load()

    assert site.value("""SELECT "balanceDue" FROM "T" WHERE "number" = '20000'""") == stored


@on("sqlite")
@pytest.mark.parametrize(
    ("old", "new"), [("3036.6", "1E+30"), ("3036.6", '"NaN"'), ('"city": "Chicago",', ""), ("value", "v")]
)
def test_a_reply_that_cannot_be_stored_is_an_error(site, replay, old, new):
    replay("customers", lambda request: (200, customers(request)[1].replace(old, new)))

    assert problem(site.load(expect=1)).code == "bc.unreadable"


@on("sqlite")
def test_links_that_lead_in_a_circle_end_the_read(site, replay):
    def circle(request):
        return 200, {"value": [], "@odata.nextLink": f"?$skiptoken={'b' if request.path.endswith('=a') else 'a'}"}

    replay("customers", circle)

    assert "lead in a circle" in problem(site.load(expect=1)).what


def test_the_recorded_flow_filters_are_left_out_and_stored_filters_are_not():
    tables = [table for service in FILES for table in tables_of(service).values()]
    named = [field for table in tables for field in table.fields if field.name.endswith("Filter")]

    assert {(field.name, field.type) for field in named if not field.why_left_out} == {
        ("ApprovalCodeFilter", "Text"),
        ("ApprovalFilter", "Text"),
        ("AssigningFilter", "Text"),
        ("DocumentTypeFilter", "Text"),
        ("PurchRespCenterFilter", "Text"),
        ("TableIDFilter", "Text"),
        ("periodLengthFilter", "Text"),
        ("dateFilter", "Date"),
    }
    assert {"Date_Filter", "dateFilter", "Global_Dimension_1_Filter"} <= {
        each.name for each in named if each.why_left_out
    }


@pytest.mark.parametrize("number", [112, 114, 122, 124])
def test_the_view_that_is_advised_for_posted_documents_fits_their_api(number):
    table = tables_of("api/v2.0")[closest_api(number).rpartition("/")[2]]
    view = str(closest_api_gaps(number)).split('"')[1]

    resolved = resolve_view(view, table, datetime.now(UTC), None).text

    assert set(re.findall(r"status eq \S*?'(\w+)'", resolved)) == {"Open", "Paid", "Canceled", "Corrective"}


def long_invoice(link, last_link=None):
    def line(number):
        return {"id": f"00000000-0000-0000-0000-{number:012}", "sequence": number}

    def answer(request):
        if "/salesInvoices(d1)/salesInvoiceLines?$skiptoken=1" in request.path:
            return 200, {"value": [line(2)], "@odata.nextLink": last_link}
        return 200, {"value": [{"id": "d1", "salesInvoiceLines": [line(1)], "salesInvoiceLines@odata.nextLink": link}]}

    return answer


@on("sqlite")
@pytest.mark.parametrize("start", ["{other}/BC/api/v2.0/companies({id})/", "{other}/elsewhere/", ""])
def test_a_link_inside_a_document_is_followed_on_the_projects_own_server(site, replay, start):
    with serving(lambda request: (200, {"value": []})) as other:
        link = start.format(other=other.url, id=COMPANY["id"]) + "salesInvoices(d1)/salesInvoiceLines?$skiptoken=1"
        replay("salesInvoiceLines", long_invoice(link))
        entries = [{"FieldName": name, "MappedName": name} for name in ("id", "sequence")]
        site.project.path("lines.json").write_text(json.dumps({"salesInvoiceLines": entries}), "utf-8")
        site.copy(site.project.settings.tables[0].model_copy(update={"mapping": "lines.json"}))
        site.load()

    assert site.sql('SELECT "sequence" FROM "T" ORDER BY 1') == [(1,), (2,)]
    assert other.requests == []


@on("sqlite")
def test_links_inside_a_document_that_repeat_are_refused(site, replay):
    link = "salesInvoices(d1)/salesInvoiceLines?$skiptoken=1"
    replay("salesInvoiceLines", long_invoice(link, link))

    assert "go in a circle" in problem(site.load(expect=1)).what
