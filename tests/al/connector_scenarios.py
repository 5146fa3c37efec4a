"""What the connector's AL must do. Each function is one scenario on a new server, and raises if the AL does wrong."""

from datetime import timedelta
from decimal import Decimal

from bcdesk.demo.storage.apps import BASE_APPLICATION
from bcdesk.demo.storage.state import Transaction
from tests.al.calling import ONE, TWO, code_of
from tests.al_apps.contract.test_checks import calling, not_passed
from tests.support.site import delete, insert, modify

ID, SAMPLES, OWN = 2_000_000_000, 50102, 80_000
WEEK = 7 * 86_400


def contract_checks(bc):
    with calling(bc.server) as call:
        assert not_passed(call) == {}


def values_of_every_type(bc):
    assert bc.row(SAMPLES, [2], list(range(1, 20))) == [
        *(2, "Müller & Co", "A-1", -567, "9007199254740993", "-76543.21", True, 1, "2024-03-05", "14:30:25.12"),
        *("2024-03-05T14:30:25.12Z", "3456000000", "ffffffff-0000-4abc-8def-0123456789ab", "1M+CM", "Customer: 10000"),
        *("Customer: No.=10000..30000", "AAEC", "0b7e3a52-6f1d-4e88-9c35-7a41d2e6f901"),
        "c41f9d06-28ab-4b73-b5e2-93d80c7a1f44",
    ]
    assert bc.row(SAMPLES, [1], [2, 6, 9, 10, 11, 17]) == ["", "0", None, None, None, None]
    assert bc.column(SAMPLES, 9)[4:6] == ["C2024-12-31", "2024-12-31"]
    assert bc.row(SAMPLES, [4], [10]) == ["00:00:00"]
    assert [bool(blob) for blob in bc.column(SAMPLES, 17)[:4]] == [False, True, True, False]
    assert bc.refusal("Rows", table=SAMPLES, fields=[35]) == "no_field"


def a_decimal_that_format_refuses(bc):
    bc.steps(modify(SAMPLES, [1], {6: "-12345678901234567.8"}), modify(SAMPLES, [2], {6: "1000000000000000"}))
    assert bc.column(SAMPLES, 6)[:3] == ["-12345678901234567.8", "1000000000000000.0", "999999999999999.99"]


def flow_fields_and_partial_reads(bc):
    assert any(float(balance) for balance in bc.column(18, 59))
    assert bc.server.session.late_loads == set()
    loaded = []
    bc.server.on_session = lambda session: setattr(session, "on_read", lambda record: loaded.append(record.loaded))
    bc.rows(SAMPLES, [2, 17, 0])
    assert bc.server.session.late_loads == set()
    assert 20 not in loaded[-1]
    bc.row(SAMPLES, [2], [2])
    assert 20 not in loaded[-1]


def a_cursor_on_a_key_of_each_type(bc):
    keys = {
        "Text": ["a*", "b|c"],
        "BigInteger": ["-9007199254740993", "9007199254740993"],
        "Decimal": ["-0.5", "1.25"],
        "Boolean": [False, True],
        "Date": [None, "2024-12-31", "C2024-12-31"],
        "Time": [None, "00:00:00", "10:00:00.003"],
        "DateTime": [None, "1924-03-05T14:30:25Z", "2024-03-05T14:30:25Z", "2024-03-05T14:30:25.003Z"],
        "Duration": ["-1", "86400000000"],
        "Guid": [ONE, TWO],
        "DateFormula": ["", "1M+CM"],
        "RecordId": ["", "Customer: 10000"],
    }
    for table, (kind, values) in enumerate(keys.items(), OWN):
        field = {"field": 1, "name": "Key", "type": kind, "length": 9 if kind == "Text" else None}
        bc.steps({"do": "add_table", "table": table, "name": kind, "key": [1], "fields": [field]})
        bc.steps(*(insert(table, {1: value}) for value in values))
        assert bc.column(table, 1, maxRows=1) == values
        assert bc.column(table, 1, maxRows=1, order="keyDescending") == values[::-1]
        assert [bc.row(table, [value], [1]) for value in values] == [[value] for value in values]


def a_cursor_whose_row_is_gone(bc):
    expected = bc.rows(50101, [1, 2, 3, 4, 5])
    page = bc.call("Rows", table=50101, fields=[1, 2, 3, 4, 5], maxRows=3)
    bc.steps(delete(50101, page["rows"][-1]))
    assert bc.call("Rows", table=50101, fields=[1, 2, 3, 4, 5], cursor=page["cursor"])["rows"] == expected[3:]


def version_order(bc):
    bc.steps(modify(17, [3], {7: "Changed"}), modify(17, [2], {7: "Changed"}))
    page = {"order": "version", "view": "SORTING(Field1) ORDER(1) WHERE(Field1=1(1..4))"}
    assert bc.column(17, 1, **page) == [1, 4, 3, 2]
    assert bc.column(17, 1, view=page["view"]) == [1, 2, 3, 4]


def more_fields_than_are_fetched_at_once(bc):
    fields = [{"field": no, "name": f"F{no}", "type": "Integer"} for no in range(1, 503)]
    bc.steps({"do": "add_table", "table": OWN, "name": "Wide", "key": [1], "fields": fields})
    bc.steps(*(insert(OWN, {no: no + shift for no in range(1, 503)}) for shift in (0, 1000)))
    assert bc.rows(OWN, list(range(1, 503))) == [list(range(1, 503)), list(range(1001, 1503))]


def limits_of_a_page(bc):
    assert bc.call("Rows", table=17, fields=[1], maxBytes=9)["rows"] == [[1], [2], [3]]
    assert [len(bc.call("Rows", table=17, fields=[ID], maxBytes=size)["rows"]) for size in (80, 81)] == [2, 3]
    assert not bc.call("Rows", table=18, fields=[1], maxRows=bc.count(18))["more"]
    assert len(bc.call("Rows", table=17, fields=[1], maxRows=20_001)["rows"]) == bc.count(17)
    bc.server.compare, bc.server.tick = False, timedelta(seconds=1)
    assert bc.call("Rows", table=17, fields=[1], maxMs=2500)["rows"] == [[1], [2], [3]]
    assert bc.call("Lookup", table=17, fields=[1], by=[1], values=[[1], [2], [3]], maxMs=2000)["done"] == 2
    assert len(bc.call("Counts", selections=[{"table": 17}] * 3, maxMs=2000)["counts"]) == 2
    assert len(bc.call("Sums", selections=[{"table": 17, "fields": [17]}] * 3, maxMs=2000)["sums"]) == 2


def sums_keep_to_their_selections(bc):
    days = (("2030-12-31", "10.01"), ("C2030-12-31", "-0.02"), ("2031-01-01", "999999999999999.99"))
    entries = [{1: no, 3: "9*", 4: day, 17: amount, 53: "1"} for no, (day, amount) in enumerate(days, 900_000)]
    bc.steps(*(insert(17, entry) for entry in entries), {"do": "begin", "transaction": "T"})
    bc.steps(insert(17, entries[0] | {1: 999_999}, transaction="T", logged=False))

    def between(first, last, **members):
        ranges = [{"field": 3, "from": "9*", "to": "9*"}, {"field": 4, "from": first, "to": last}]
        return {"table": 17, "fields": [17, 53], "ranges": ranges} | members

    selections = [
        between(None, "2030-12-31"),
        between("C2030-12-31", "C2030-12-31"),
        between("2030-12-01", "2031-01-31"),
        between("2032-01-01", "2032-01-31"),
        between(None, "9999-12-31", filters=[{"field": 17, "expression": "<%1", "values": ["11"]}]),
        between(None, "9999-12-31", view="WHERE(Field1=0(900001))", fields=[53, 53]),
    ]
    found = [list(map(Decimal, item["sums"])) for item in bc.call("Sums", selections=selections)["sums"]]
    expected = ["10.01 1", "-0.02 1", "1000000000000009.98 3", "0 0", "9.99 2", "1 1"]
    assert found == [list(map(Decimal, each.split())) for each in expected]


def flow_fields_keep_to_their_flow_filters(bc):
    days = (
        ("2030-11-30", "100", "A"),
        ("2030-12-31", "-20", "B"),
        ("C2030-12-31", "3", "A"),
        ("2031-01-01", "0.4", "A"),
    )
    bc.steps(insert(15, {1: "X1"}))
    for number, (day, amount, department) in enumerate(days, 900_000):
        side = {54: amount[1:]} if amount[0] == "-" else {53: amount}
        bc.steps(insert(17, {1: number, 3: "X1", 4: day, 17: amount, 23: department} | side))

    def figures(*flow_filters):
        """Net Change, Debit Amount, Credit Amount, Balance at Date and Balance."""
        members = {"fields": [32, 47, 48, 31, 36], "flowFilters": list(flow_filters)}
        [row] = bc.rows(15, ranges=[{"field": 1, "from": "X1", "to": "X1"}], **members)
        assert bc.call("Lookup", table=15, by=[1], values=[["X1"]], **members)["rows"] == [row]
        return list(map(float, row))

    december = {"field": 28, "from": "2030-12-01", "to": "2030-12-31"}
    assert figures() == [83.4, 103.4, 20, 83.4, 83.4]
    assert figures(december) == [-20, 0, 20, 80, 83.4]
    assert figures(december | {"from": None, "to": "C2030-12-31"}) == [83, 103, 20, 83, 83.4]
    assert figures(december, {"field": 29, "from": "A", "to": "A"}) == [0, 0, 0, 100, 103.4]
    wrong = [([december | {"field": no}], "no_field") for no in (1, 32, 0, 99_999)]
    wrong += [(listed, "request") for listed in ([december] * 2, [december | {"to": "soon"}], [{"field": 28}], 1)]
    for flow_filters, code in wrong:
        assert bc.refusal("Rows", table=15, fields=[32], flowFilters=flow_filters) == code


def sums_that_are_refused(bc):
    bc.steps({"do": "permission", "table": 21, "access": "security_filter"})
    wrong = [(17, [17, 7]), (17, [1]), (18, [59]), (17, [99_999]), (17, None), (99_999, []), (21, [18]), (5200, [])]
    items = bc.call("Sums", selections=[{"table": table, "fields": fields} for table, fields in wrong])["sums"]
    codes = [*["no_field"] * 4, "request", "no_table", "security_filter", "no_permission"]
    assert [item["error"].split()[0] for item in items] == [f"bcdesk[{code}]" for code in codes]


def lookups_keep_to_the_selection(bc):
    selection = {
        "table": 17,
        "fields": [1],
        "view": "WHERE(Field1=1(2..))",
        "ranges": [{"field": 1, "from": 1, "to": 3}],
    }
    assert bc.call("Lookup", by=[1], values=[[1], [2], [3], [4], [999_999]], **selection)["rows"] == [[2], [3]]
    ids = bc.rows(17, [ID])[:4]
    assert bc.call("Lookup", by=[ID], values=ids, **selection)["rows"] == [[2], [3]]
    for by in ([3], [1, 3], [ID, 1], []):
        assert bc.refusal("Lookup", by=by, values=[], **selection) == "request"
    assert bc.refusal("Lookup", by=[1], values=[[1, 2]], **selection) == "request"


def ranges_filters_and_a_view_all_hold(bc):
    ranges = [{"field": 1, "from": 2, "to": 9}, {"field": 1, "from": 1, "to": 7}]
    filters = [{"field": 1, "expression": "<>3"}, {"field": 1, "expression": "<>%1", "values": [4]}]
    assert bc.column(17, 1, ranges=ranges, filters=filters, view="WHERE(Field1=1(<>6))") == [2, 5, 7]
    assert bc.count(18, ranges=[{"field": 1, "from": "1*", "to": "1*"}]) == 0
    for size in range(1, 11):
        expression = "|".join(f"%{number}" for number in range(1, size + 1))
        values = list(range(11, 11 + size))
        assert bc.column(17, 1, filters=[{"field": 1, "expression": expression, "values": values}]) == values


def the_most_ranges_and_filters_on_one_field(bc):
    ranges = [{"field": 1, "from": 2, "to": 59}, *[{"field": 1, "from": 1, "to": 60}] * 19]
    filters = [{"field": 1, "expression": f"<>{number}"} for number in (3, *range(10, 58), *range(100, 251))]
    selection = {"table": 17, "fields": [1], "ranges": ranges, "filters": filters}
    expected = [[number] for number in (2, 4, 5, 6, 7, 8, 9, 58, 59)]
    assert bc.call("Rows", **selection)["rows"] == expected
    assert bc.call("Lookup", by=[1], values=[[number] for number in range(1, 61)], **selection)["rows"] == expected


def rows_that_a_sync_could_not_follow(bc):
    """A bookmark would skip rows if BC gave them out of order, or without a version."""
    bc.steps(modify(17, [2], {7: "Changed"}))

    def ignore_the_sorting(record):
        record.key = record.table.keys[0]

    def drop_the_versions(session):
        place = session.company.id, 3
        rows = {key: row | {0: "0"} for key, row in session.state.store(place).written.items()}
        session.state.commit(Transaction({place: rows}))

    bc.server.compare, bc.server.on_session = False, lambda session: setattr(session, "on_read", ignore_the_sorting)
    assert bc.refusal("Rows", table=17, fields=[1], order="version") == "refused"
    bc.server.on_session = drop_the_versions
    assert bc.refusal("Rows", table=3, fields=[1]) == "refused"


def an_option_whose_names_are_other_ordinals(bc):
    members = [[ordinal, str(ordinal + 1)] for ordinal in range(3)]
    bc.steps({"do": "add_field", "table": SAMPLES, "field": 90, "name": "Line", "type": "Option", "members": members})
    bc.steps(modify(SAMPLES, [1], {90: "2"}), modify(SAMPLES, [2], {90: "3"}))
    assert bc.column(SAMPLES, 1, filters=[{"field": 90, "expression": "%1", "values": [2]}]) == [2]


def views_that_bc_would_cut_short(bc):
    bc.steps(modify(SAMPLES, [1], {2: 'O\'Brien (UK), "A"'}))
    for view in ("WHERE(Field2=1('O''Brien (UK), \"A\"'))", 'where (field2 = 0("O\'Brien (UK), ""A"""))'):
        assert bc.column(SAMPLES, 1, view=f"VERSION(1) {view}") == [1]
    assert bc.column(SAMPLES, 1, view="WHERE(Field2=1(O'B*|')'),Field1=1((1|2)&<>2))") == [1]
    refused = {
        "WHERE(Field99=1(x))": "no_field",
        "WHERE(Field1=0(1),Field32=0(a))": "no_field",
        "WHERE(Field31=1(2024-01-01))": "no_field",
        "WHERE(Field2=1())": "request",
        "WHERE(Field1=1(>1),Field1=1(<5))": "request",
        "WHERE(Nothing=CONST(a))": "request",
        "WHERE(Field1=0(1)) more": "request",
        "WHERE(Field2=1('open))": "request",
    }
    assert {view: bc.refusal("Rows", table=SAMPLES, fields=[1], view=view) for view in refused} == refused


def wrong_requests(bc):
    def point(field, value):
        return {"ranges": [{"field": field, "from": value, "to": value}]}

    assert code_of(bc.send("bcdesk_Rows", "[]")) == code_of(bc.send("bcdesk_Info", "{")) == "request"
    for operation in ("Tables", "Fields", "Rows", "Lookup", "Counts", "Sums", "Prune"):
        assert bc.refusal(operation, protocol=2) == "protocol"
    assert bc.call("Info", protocol=2)["protocols"] == [1]
    assert 'The member "fields" is missing' in bc.error("Rows", table=SAMPLES)["message"]
    wrong = [
        *({"table": table} for table in ("17", 17.5, None)),
        *({"cursor": cursor} for cursor in ("x", "[1, 2]", 5)),
        {"order": "name"},
        {"order": "version", "cursor": "[1]"},
        {"fields": 1},
        {"ranges": [1]},
        {"ranges": [{"field": 1, "from": 1, "to": 1}] * 21},
        {"filters": [{"field": 1, "expression": "1"}] * 201},
        {"filters": [{"field": 1, "expression": " "}]},
        {"filters": [{"field": 1, "expression": "%1", "values": [1] * 11}]},
        *map(point, (2, 5, 5, 6, 7, 9, 9, 10, 11, 13), (1, 1, "1.5", "1,5", 1, "", "CC2024-12-31", "x", "x", "x")),
    ]
    for members in wrong:
        assert bc.refusal("Rows", **{"table": SAMPLES, "fields": [1]} | members) == "request", members
    for field in (31, 32, 33, 99):
        assert bc.refusal("Rows", table=SAMPLES, fields=[field]) == "no_field"
    assert bc.call("Rows", table=SAMPLES, fields=[1], cursor=None, view=None, maxRows=None)["more"] is False


def descriptions(bc):
    (table, missing, denied) = bc.call("Fields", tables=[SAMPLES, 99_999, 5200])["tables"]
    fields = {field["no"]: field for field in table["fields"]}
    assert (table["key"], table["readable"], denied["readable"], max(fields)) == ([1], True, False, 47)
    assert missing["error"].startswith("bcdesk[no_table]")
    bc.steps({"do": "add_version_key", "table": 17})
    assert [each["versionKey"] for each in bc.call("Fields", tables=[17, 18])["tables"]] == [True, False]
    assert [fields[no]["length"] for no in (1, 2, 3)] == [0, 250, 20]
    relations = {field["no"]: field.get("relation") for field in bc.call("Fields", tables=[17])["tables"][0]["fields"]}
    assert [relations[no] for no in (3, 23, 17)] == [[15, 0], [349, 2], None]
    assert fields[8]["members"][-1][0] == 5_048_250
    assert [fields[no]["class"] for no in (30, 31)] == ["FlowField", "FlowFilter"]
    assert [fields[no]["state"] for no in (32, 33, 34)] == ["Removed", "No", "Pending"]
    bc.steps({"do": "remove_table", "table": 18, "how": "obsolete"})
    listed = {each["id"]: each["perCompany"] for each in bc.call("Tables")["tables"]}
    assert (18 in listed, listed[17], listed[50100]) == (False, True, False)
    assert bc.refusal("Rows", table=18, fields=[1]) == "refused"


def tables_that_cannot_be_copied(bc):
    nothing = {"table": 2_000_000_026, "ranges": [{"field": 1, "from": 2, "to": 1}]}
    assert bc.refusal("Rows", fields=[1], **nothing) == "refused"
    assert "bcdesk[refused]" in bc.call("Counts", selections=[nothing])["counts"][0]["error"]

    def make_odd(session):
        """The twin has no such tables."""
        session.table_metadata = {3: {"TableType": "Temporary"}, 4: {"LinkedObject": True}}
        session.on_premises_only = {9}

    bc.server.compare, bc.server.on_session = False, make_odd
    assert [bc.refusal("Rows", table=table, fields=[1]) for table in (3, 4, 9)] == ["refused"] * 3
    assert 3 not in [each["id"] for each in bc.call("Tables")["tables"]]


def permissions(bc):
    bc.steps({"do": "permission", "table": 18, "access": "security_filter"})
    assert [bc.refusal("Rows", table=table, fields=[1]) for table in (18, 5200)] == ["security_filter", "no_permission"]
    assert bc.call("Fields", tables=[18])["tables"][0]["readable"]
    counts = bc.call("Counts", selections=[{"table": 18}, {"table": 3}])["counts"]
    assert "bcdesk[security_filter]" in counts[0]["error"]
    assert counts[1]["count"] > 0


def a_security_filter_that_arrives_after_the_check(bc):
    def restrict(record):
        """The check is the first read, and it has been allowed by now."""
        record.session.state.permissions["", 18] = "security_filter"

    bc.server.compare, bc.server.on_session = False, lambda session: setattr(session, "on_read", restrict)
    assert bc.post("Rows", table=18, fields=[1]).status_code == 400


def uncommitted_rows_are_not_read(bc):
    before, bound = bc.rows(18, [1, 2]), int(bc.call("Info")["bound"])
    bc.steps({"do": "begin", "transaction": "T"}, insert(18, {1: "NEW"}, transaction="T", logged=False))
    bc.steps(modify(18, [before[0][0]], {2: "Not yet"}, transaction="T"), modify(3, "", {5: "Committed"}))
    assert (bc.rows(18, [1, 2]), bc.count(18), bc.row(18, ["NEW"], [1])) == (before, len(before), None)
    info = bc.call("Info")
    assert int(info["bound"]) == bound < int(info["lastVersion"])


def the_servers_cache_is_not_used(bc):
    assert bc.row(17, [1], [7]) != ["Changed on another server"]
    bc.steps(modify(17, [1], {7: "Changed on another server"}))
    assert bc.row(17, [1], [7]) == ["Changed on another server"]


def the_bound_is_taken_before_the_rows(bc):
    """A transaction commits just after the rows were read. The bound must not claim that its row was among them."""
    bc.steps({"do": "begin", "transaction": "T"}, insert(17, {1: 999_999}, transaction="T", logged=False))
    bound = bc.call("Info")["bound"]

    def commit_after_reading(session):
        def clock():
            if session.cache and session.state.transactions:
                session.state.fork()
                session.state.commit(session.state.transactions.pop("T"))
            return read_clock()

        read_clock, session.clock = session.clock, clock

    bc.server.compare, bc.server.on_session = False, commit_after_reading
    reply = bc.call("Counts", selections=[{"table": 17, "ranges": [{"field": 1, "from": 999_999, "to": 999_999}]}])
    assert (reply["counts"], reply["bound"]) == ([{"count": 0}], bound)
    assert bc.call("Info")["bound"] > bound


def markers_show_a_restore(bc):
    first = bc.call("Info", owner=ONE)["marker"]
    bc.steps({"do": "backup"})
    second = bc.call("Rows", table=18, fields=[1], owner=ONE, markers=[first])["marker"]
    assert {table for table, _ in bc.server.session.written} == {"bcdesk Marker"}
    assert "marker" not in bc.call("Tables", markers=[first, second.upper()])
    assert bc.server.session.written == []
    bc.steps({"do": "restore"})
    assert bc.refusal("Rows", table=18, fields=[1], markers=[first, second]) == "marker_missing"


def pruning(bc):
    old, foreign = (bc.call("Info", owner=owner)["marker"] for owner in (ONE, TWO))
    bc.later(60)
    kept = bc.call("Info", owner=ONE)["marker"]
    bc.later(WEEK - 60)
    assert bc.call("Prune", owner=ONE, keep=[])["pruned"] == 0
    bc.later(WEEK + 120)
    newest = bc.call("Info", owner=ONE)["marker"]
    assert bc.call("Prune", owner=ONE, keep=[newest, kept])["pruned"] == 1
    assert bc.post("Info", markers=[foreign, kept, newest]).status_code == 200
    assert bc.refusal("Prune", owner=ONE, keep=[old]) == "marker_missing"


def who_answers(bc):
    info = bc.call("Info", bc.server.companies[1])
    assert (info["company"], info["environment"]) == (bc.server.companies[1], "Production")
    digests = {info["apps"]}
    for version in ("1.0.0.0", "1.0.0.1", "1.0.1.0", "1.1.0.0", "2.0.0.0"):
        bc.steps({"do": "install_app", "id": ONE, "name": "Payroll", "publisher": "Partner", "version": version})
        digests.add(bc.call("Info")["apps"])
    assert len(digests) == 6

    def on_premises(session):
        session.environment = ""
        del session.state.apps[BASE_APPLICATION]

    bc.server.compare, bc.server.on_session = False, on_premises
    info = bc.call("Info")
    assert (info["application"], info["environment"]) == ("", "")
