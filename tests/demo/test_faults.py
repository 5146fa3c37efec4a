import httpx
import pytest

from bcdesk.demo.web.faults import FaultRule, FiredFaults


def statuses(bc, count, operation="Rows", **members):
    return [bc.post(operation, **{"table": 18, "fields": [1], **members}).status_code for _ in range(count)]


def test_a_rule_counts_only_the_requests_it_matches(bc):
    bc.faults({"kind": "status", "status": 500, "operation": "Rows", "table": 18, "after": 1, "times": 2})
    assert statuses(bc, 2, "Info") + statuses(bc, 2, table=27) == [200] * 4
    assert statuses(bc, 4) == [200, 500, 500, 200]


def test_failures_play_in_order_until_they_are_replaced(bc):
    bc.faults({"kind": "status", "status": 429, "times": 1}, {"kind": "status", "status": 503})
    assert statuses(bc, 3) == [429, 503, 503]
    bc.server.faults([])
    assert statuses(bc, 1) == [200]


def test_a_table_is_matched_inside_counts_and_fields(bc):
    bc.faults({"kind": "status", "status": 500, "table": 18})
    assert bc.post("Counts", selections=[{"table": 17}, {"table": 18}]).status_code == 500
    assert [bc.post("Fields", tables=[table]).status_code for table in (17, 18)] == [200, 500]


def test_a_status_carries_its_details(bc):
    bc.faults({"kind": "status", "status": 400, "retryAfter": 7, "code": "Busy", "message": "Try later."})
    response = bc.post("Info")
    assert (response.headers["Retry-After"], response.json()["error"]["code"]) == ("7", "Busy")
    assert response.json()["error"]["message"].startswith("Try later.  CorrelationId:")


def test_html_comes_with_status_200(bc):
    bc.faults({"kind": "html", "operation": "Company"})
    response = bc.http.get(f"{bc.server.url}/ODataV4/Company")
    assert (response.status_code, response.text[:15]) == (200, "<!DOCTYPE html>")


@pytest.mark.parametrize(("kind", "complaint"), [("drop", "without sending a response"), ("cut", "complete message")])
def test_the_connection_breaks(bc, kind, complaint):
    bc.faults({"kind": kind, "times": 1})
    with pytest.raises(httpx.RemoteProtocolError, match=complaint):
        bc.post("Info")
    assert statuses(bc, 1) == [200]


def test_only_large_pages_time_out(bc):
    bc.faults({"kind": "timeout", "above": 250})
    assert statuses(bc, 1) + statuses(bc, 1, maxRows=251) + statuses(bc, 1, maxRows=250) == [408, 408, 200]
    assert statuses(bc, 1, "Info") == [200]


def test_a_long_scan_times_out_whatever_the_page_size(bc):
    bc.faults({"kind": "timeout", "scanned": 100})
    first_hundred = [{"field": 1, "from": 1, "to": 100}]
    assert bc.post("Rows", table=17, fields=[1], maxRows=1, order="version").status_code == 408
    assert bc.post("Rows", table=17, fields=[1], maxRows=1, order="version", ranges=first_hundred).status_code == 200
    assert bc.post("Counts", selections=[{"table": 17}]).status_code == 408
    assert bc.call("Counts", selections=[{"table": 17, "ranges": first_hundred}])["counts"] == [{"count": 100}]


@pytest.mark.parametrize(("rule", "received"), [({}, 250), ({"rows": 0}, 200)])
def test_short_ends_the_paging_early(bc, rule, received):
    bc.faults({"kind": "short", "after": 2, **rule})
    assert bc.column(17, 1, maxRows=100) == list(range(1, received + 1))


def test_without_the_connector_only_its_operations_are_missing(bc):
    bc.faults({"kind": "no_connector"})
    response = bc.post("Info")
    assert (response.status_code, response.json()["error"]["code"]) == (404, "BadRequest_ResourceNotFound")
    assert bc.http.get(f"{bc.server.url}/ODataV4/Company").status_code == 200


def test_gzip_and_latency_leave_the_rows_alone(bc):
    bc.faults({"kind": "gzip"}, {"kind": "latency", "ms": 1, "perRowUs": 1})
    assert bc.post("Info").headers["Content-Encoding"] == "gzip"
    assert bc.rows(18, [1, 2]) == bc.server.rows(18, [1, 2])


def test_latency_grows_with_the_rows():
    assert FiredFaults([FaultRule("latency", ms=100, per_row_us=50)]).delay(2000) == pytest.approx(0.2)


def test_time_up_answers_only_the_first_item(bc):
    bc.faults({"kind": "time_up"})
    assert bc.call("Counts", selections=[{"table": 17}, {"table": 18}])["counts"] == [{"count": 1200}]
    assert bc.call("Lookup", table=17, fields=[1], by=[1], values=[[1], [2]])["done"] == 1


@pytest.mark.parametrize(
    "rule",
    [{"kind": "gremlin"}, {"kind": "status"}, {"kind": "drop", "operation": "rows"}, {"kind": "drop", "time": 1}],
)
def test_a_bad_rule_leaves_the_old_ones(bc, rule):
    bc.faults({"kind": "status", "status": 503})
    assert bc.control("faults", [rule]).status_code == 400
    assert statuses(bc, 1) == [503]
