from contextlib import closing, contextmanager

import pytest

from bcdesk.al_apps.contract.checks import CHECKS
from bcdesk.al_apps.contract.probe import MAX_REQUESTS, MAX_ROWS, UNUSED_NUMBER
from bcdesk.al_apps.contract.runner import CheckStatus, run_checks
from bcdesk.bc.connector.client import Connector
from bcdesk.bc.http import BcHttp
from bcdesk.demo.server import DemoServer
from bcdesk.model.errors import BcdeskError
from bcdesk.project import SourceSettings


@contextmanager
def calling(server, company=0):
    with closing(BcHttp(SourceSettings(url=server.url, auth="basic", user="demo"), "demo")) as http:
        connector = Connector(http)
        company_id = connector.companies()[company].id
        yield lambda operation, request: connector.call(operation, company_id, request)


@pytest.fixture(scope="module")
def shared_call():
    with DemoServer(rows=500) as server, calling(server) as call:
        server.limits(rate=None)
        yield call


def not_passed(call):
    return {result.name: result for result in run_checks(call) if result.outcome is not CheckStatus.PASS}


@pytest.mark.parametrize("company", [0, 1])
def test_the_demo_passes_every_check(bc, company):
    with calling(bc, company) as call:
        assert [(item.name, item.outcome) for item in run_checks(call)] == [(name, CheckStatus.PASS) for name in CHECKS]


def test_the_demo_gives_the_checks_the_awkward_values(shared_call):
    details = {result.name: result.detail for result in run_checks(shared_call)}
    assert all(kind in details["range_values"] for kind in ("closing Date", "blank Date", "Duration", "RecordId"))


def test_an_option_whose_names_are_numbers_is_checked_where_it_has_rows(bc):
    position = {"field": 2, "name": "Line Position", "type": "Option", "members": [[n, str(n + 1)] for n in range(8)]}
    fields = [{"field": 1, "name": "Line No.", "type": "Integer"}, position]
    table = {"do": "add_table", "table": 725, "name": "Custom Address Format", "key": [1], "fields": fields}
    bc.steps([table, *({"do": "insert", "table": 725, "fields": {"2": ordinal}} for ordinal in range(3))])

    def ordinals_as_text(request):
        if request.get("table") == 725 and "filters" in request:
            return request | {"filters": [{"field": 2, "expression": str(request["filters"][0]["values"][0])}]}
        return request

    with calling(bc) as call:
        [right] = run_checks(call, ["filter_values"])
        [wrong] = run_checks(lambda operation, request: call(operation, ordinals_as_text(request)), ["filter_values"])
    assert "an Option whose names are numbers" in right.detail
    assert "another member's name" in wrong.detail


def test_a_huge_table_is_only_touched_at_its_start():
    with DemoServer(rows=5_000_000) as server, calling(server) as call:
        sizes = []

        def measuring(operation, request):
            reply = call(operation, request)
            sizes.extend([len(reply.get("rows", [])), *(item.get("count", 0) for item in reply.get("counts", []))])
            return reply

        assert not_passed(measuring) == {}
        assert max(sizes) <= MAX_ROWS
        assert len(server.requests) < MAX_REQUESTS / 2


def test_closed_tables_and_an_open_transaction_are_no_failure(bc):
    bc.steps(
        [
            {"do": "permission", "table": 17, "access": "deny"},
            {"do": "permission", "table": 37, "access": "security_filter"},
            {"do": "begin", "transaction": "posting"},
            {"do": "insert", "table": 18, "fields": {"1": "0001"}, "transaction": "posting"},
        ]
    )
    with calling(bc) as call:
        assert not_passed(call) == {}


def test_rows_that_change_meanwhile_are_no_failure(bc):
    with calling(bc) as call:
        outcomes = set()
        for number, result in enumerate(run_checks(call)):
            outcomes.add(result.outcome)
            bc.steps([{"do": "insert", "table": 18, "fields": {"1": f"10000-{number}"}}])
    assert outcomes == {CheckStatus.PASS}


def test_an_empty_company_skips_the_checks_that_need_rows(shared_call):
    def empty(operation, request):
        return shared_call(operation, request) | ({"rows": [], "more": False} if operation == "Rows" else {})

    results = not_passed(empty)
    assert set(CHECKS) - set(results) == {"info", "protocol", "tables", "fields", "virtual_tables", "markers", "prune"}
    assert {result.outcome for result in results.values()} == {CheckStatus.SKIP}


def test_a_server_without_the_connector_is_one_error():
    def absent(operation, request):
        raise BcdeskError("bc.no_connector", "The connector is not installed.")

    with pytest.raises(BcdeskError, match="not installed"):
        list(run_checks(absent))


def ignoring(member, only=None):
    def wrong(call, operation, request):
        return call(operation, {k: v for k, v in request.items() if k != member or only not in (None, operation)})

    return wrong


def changing_requests(change):
    return lambda call, operation, request: call(operation, change(request))


def changing_replies(only, change):
    def wrong(call, operation, request):
        reply = call(operation, request)
        return reply | change(reply) if operation == only else reply

    return wrong


def changing_values(change):
    return changing_replies("Rows", lambda reply: {"rows": [[change(value) for value in row] for row in reply["rows"]]})


def with_ranges(change):
    return changing_requests(lambda request: request | {"ranges": change(request.get("ranges", []))})


def with_expressions(change):
    def changed(request):
        filters = [item | {"expression": change(item["expression"])} for item in request.get("filters", [])]
        return request | {"filters": filters}

    return changing_requests(changed)


def with_rows_of(table):
    return changing_requests(lambda request: request | {"table": table})


def without_closing_mark(item):
    return item | {end: item[end][1:] for end in ("from", "to") if str(item.get(end)).startswith("C20")}


def without_the_top_version(item):
    return item | {"to": str(int(item["to"]) - 1)} if item["field"] == 0 else item


def range_replaces_view(request):
    replaced = any(f"Field{item['field']}=" in request.get("view", "") for item in request.get("ranges", []))
    return request | {"view": ""} if replaced else request


def cursor_needs_its_row(call, operation, request):
    hidden = "cursor" in request and any(item["field"] == 0 for item in request["ranges"])
    return call(operation, request) | ({"rows": []} if hidden else {})


def later_pages_skip_a_row(call, operation, request):
    reply = call(operation, request)
    return reply | {"rows": reply["rows"][1:]} if "cursor" in request else reply


def one_code_for_all(call, operation, request):
    try:
        return call(operation, request)
    except BcdeskError as error:
        raise BcdeskError("connector.request", error.what) from None


def prunes_everything(call, operation, request):
    if operation == "Info" and len(request.get("markers", [])) == 2:
        raise BcdeskError("connector.marker_missing", "The marker does not exist.")
    return call(operation, request)


def known_tables(request):
    return request | {"tables": [no for no in request.get("tables", []) if no != UNUSED_NUMBER]}


def counting_without_views(request):
    return request | {"selections": [item | {"view": ""} for item in request.get("selections", [])]}


def calculated_twice(reply):
    return {"rows": [row * 2 if len(row) < 5 else row for row in reply["rows"]]}


def counts_one_more(reply):
    return {"counts": [{"count": item["count"] + 1} if "count" in item else item for item in reply["counts"]]}


def summing_without_versions(request):
    selections = [item | {"ranges": item.get("ranges", [])[:-1]} for item in request.get("selections", [])]
    return request | {"selections": selections}


def sums_as_numbers(reply):
    return {"sums": [{"sums": list(map(float, item["sums"]))} if "sums" in item else item for item in reply["sums"]]}


def selecting_blanks(request):
    filters = [each | {"expression": each["expression"].replace("<>", "")} for each in request.get("filters", ())]
    return request | {"filters": filters}


WRONG_SERVERS = [
    ("info", "no bound", changing_replies("Info", lambda reply: {"bound": int(reply["bound"])})),
    ("info", "beyond the last", changing_replies("Info", lambda reply: {"bound": str(int(reply["bound"]) + 9)})),
    ("info", "no time in UTC", changing_replies("Info", lambda reply: {"now": "2024-03-05T14:30:25+01:00"})),
    ("protocol", "was answered", ignoring("protocol")),
    ("tables", "by number", changing_replies("Tables", lambda reply: {"tables": reply["tables"][::-1]})),
    ("tables", "shape", changing_replies("Tables", lambda _: {"tables": None})),
    ("fields", "one item per table", changing_requests(known_tables)),
    ("errors", "must give bcdesk[no_table]", one_code_for_all),
    ("values", "value", changing_values(lambda value: 0.0 if value == "0" else value)),
    ("values", "Guid value", changing_values(lambda value: f"{{{value}}}" if str(value).count("-") == 4 else value)),
    ("values", "value ''", changing_values(lambda value: "" if value is None else value)),
    ("calculated", "shape", changing_replies("Rows", calculated_twice)),
    ("key_order", "repeats a row", ignoring("cursor")),
    ("key_order", "differ", later_pages_skip_a_row),
    ("key_order", "more rows than maxRows", ignoring("maxRows")),
    ("descending_order", "in reverse", ignoring("order")),
    ("version_order", "in version order", ignoring("order")),
    ("version_order", "both its ends", with_ranges(lambda ranges: list(map(without_the_top_version, ranges)))),
    ("cursor_without_row", "its own is gone", cursor_needs_its_row),
    ("page_limits", "maxBytes", ignoring("maxBytes")),
    ("page_limits", "must not say", changing_replies("Rows", lambda _: {"more": True})),
    ("range_values", "loses a row", with_ranges(lambda ranges: list(map(without_closing_mark, ranges)))),
    ("range_values", "other values", with_ranges(lambda ranges: ranges[:1])),
    ("range_rules", "both hold", with_ranges(lambda ranges: list({item["field"]: item for item in ranges}.values()))),
    ("range_rules", "wildcard", with_ranges(lambda ranges: [item for item in ranges if item["from"] != "*"])),
    ("views", "A view and a range", changing_requests(range_replaces_view)),
    ("views", "Counts ignores", changing_requests(counting_without_views)),
    ("views", "in a lookup", ignoring("view", only="Lookup")),
    ("blank_values", "misses values", changing_requests(selecting_blanks)),
    ("wrong_views", "A view on a missing field", ignoring("view")),
    ("wrong_views", "A filter on a missing field", ignoring("filters")),
    ("filter_values", "other values", ignoring("filters")),
    ("filter_rules", "Parentheses", with_expressions(lambda text: text.replace("(", "").replace(")", ""))),
    (
        "filter_rules",
        "both hold",
        changing_requests(lambda request: request | {"filters": request.get("filters", [])[-1:]}),
    ),
    ("filter_rules", "its value", with_expressions(lambda text: text.replace("%9", "%8"))),
    ("filter_rules", "in a lookup", ignoring("filters", only="Lookup")),
    ("filter_texts", "other values", ignoring("filters")),
    ("virtual_tables", "was answered", with_rows_of(17)),
    ("virtual_tables", "A count", changing_replies("Counts", lambda _: {"counts": [{"count": 1}]})),
    ("tables", "no version of the connector", changing_replies("Tables", lambda _: {"connector": None})),
    ("lookups", "inside its selection", ignoring("ranges", only="Lookup")),
    ("lookups", "are done", changing_replies("Lookup", lambda _: {"done": 0})),
    ("lookups", "how far", ignoring("maxBytes", only="Lookup")),
    ("counts", "The counts are", changing_replies("Counts", counts_one_more)),
    ("counts", "0 items", changing_replies("Counts", lambda _: {"counts": []})),
    ("sums", "not that of the selection's rows", changing_requests(summing_without_versions)),
    ("sums", "The sum of field", changing_replies("Sums", sums_as_numbers)),
    ("sums", "0 items", changing_replies("Sums", lambda _: {"sums": []})),
    ("flow_filters", "In Rows", ignoring("flowFilters", only="Rows")),
    ("flow_filters", "In Lookup", ignoring("flowFilters", only="Lookup")),
    ("markers", "was answered", ignoring("markers", only="Counts")),
    (
        "markers",
        "was answered",
        changing_requests(lambda request: request | {"markers": request.get("markers", [])[:1]}),
    ),
    ("markers", "to an owner", ignoring("owner")),
    ("prune", "does not exist", prunes_everything),
]


@pytest.mark.parametrize(("name", "complaint", "wrong"), WRONG_SERVERS, ids=[f"{n}: {c}" for n, c, _ in WRONG_SERVERS])
def test_a_wrong_server_fails(shared_call, name, complaint, wrong):
    (result,) = run_checks(lambda operation, request: wrong(shared_call, operation, request), [name])
    assert result.outcome is CheckStatus.FAIL
    assert complaint in result.detail


def test_every_check_has_been_seen_to_fail():
    assert {name for name, _, _ in WRONG_SERVERS} == set(CHECKS)
