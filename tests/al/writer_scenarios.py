"""What the AL of the writer must do. Each function is one scenario on a new server."""

from bcdesk.demo.storage.state import SHARED
from bcdesk.demo.storage.store import RowStore
from tests.al.calling import ONE, TWO, code_of
from tests.al.runtime import system_methods
from tests.al.runtime.values import AlError

DAY = 86_400
NAME = {"field": 2, "validate": True}
TERMS = {"field": 27, "validate": True}
AREA = {"field": 480, "dimension": "area"}
DEPARTMENT = {"field": 480, "dimension": "DEPARTMENT", "validate": True}
RESULTS = "bcdesk Batch Result"
AREAS = [
    {"do": "insert", "table": 348, "fields": {"1": "OLD", "6": True}},
    {"do": "insert", "table": 349, "fields": {"1": "AREA", "2": "SHUT", "12": 900, "6": True}},
    {"do": "insert", "table": 349, "fields": {"1": "AREA", "2": "ALL", "12": 901, "4": "Total"}},
    {"do": "modify", "table": 349, "key": ["AREA", "SOUTH"], "fields": {"4": "Begin-Total"}},
]
SAMPLE = {
    2: " Müller 😀 ",
    3: "A*B|C",
    4: -2147483647,
    5: "9007199254740993",
    6: "-76543.21",
    7: True,
    8: 5048250,
    9: "C2024-12-31",
    10: "14:30:25.12",
    11: "2024-03-05T14:30:25.12Z",
    12: "-3456000000",
    13: "8b491ef8-452d-4620-b9ff-778108b96402",
    14: "1M+CM",
    15: "Customer: 10000",
}
BLANK_SAMPLE = ["", "", 0, "0", "0", False, 0, None, None, None, "0", "00000000-0000-0000-0000-000000000000", "", ""]


def a_put_inserts_or_changes_the_record_with_that_key(bc):
    rows = [["New name", "k1", "Leeds"], ["Renamed", "10000", {}], [{}, "20000", {}]]
    assert bc.batch(18, [NAME, 1, 7], rows)["rows"] == [
        {"outcome": "inserted", "key": ["K1"]},
        {"outcome": "modified", "key": ["10000"], "changed": [0]},
        {"outcome": "unchanged", "key": ["20000"]},
    ]
    assert bc.row(18, ["K1"], [2, 3, 7]) == ["New name", "NEW NAME", "Leeds"]
    assert bc.row(18, ["10000"], [7]) != [""]
    version = bc.row(18, ["K1"], [0])
    assert bc.outcomes(18, [NAME, 1, 7], rows) == ["unchanged"] * 3
    assert bc.row(18, ["K1"], [0]) == version


def validation_and_triggers_run_only_where_asked(bc):
    bc.outcomes(18, [1, 2, 27], [["K1", "Plain", "NEVER"]])
    assert bc.row(18, ["K1"], [3, 27, 54]) == ["", "NEVER", None]
    bc.outcomes(18, [1, 2, TERMS], [["K1", "Other", "NEVER"]], validateOnModify=True)
    assert bc.row(18, ["K1"], [54]) != [None]
    # A later column overwrites what the validation of an earlier one filled in, and not the other way round.
    sell_to = {"field": 2, "validate": True}
    bc.outcomes(36, [1, 3, sell_to, 4], [[1, "A", "10000", "20000"]])
    bc.outcomes(36, [1, 3, 4, sell_to], [[1, "B", "20000", "10000"]])
    assert [bc.row(36, [1, number], [4]) for number in "AB"] == [["20000"], ["10000"]]
    assert bc.failure(5404, [2, {"field": 1, "validate": True}], [["PCS", "NO ITEM"]])[:2] == (0, 1)


def a_blank_key_takes_the_number_series(bc):
    reply = bc.batch(36, [1, 3, 11], [[1, "", "first"], [1, {}, "second"]], validateOnInsert=True)
    assert [row["key"] for row in reply["rows"]] == [[1, "S00001"], [1, "S00002"]]
    assert bc.row(36, [1, "S00002"], [11]) == ["second"]
    assert bc.batch(23, [2], [["Supplier"]], validateOnInsert=True)["rows"][0]["key"] == ["V00010"]
    row, column, message = bc.failure(18, [1, 2], [["", "One"], ["", "Two"]])
    assert (row, column, "got no number" in message) == (1, None, True)
    assert bc.outcomes(98, [71], [["XXX"]]) == ["modified"]


def a_new_record_gets_both_triggers(bc):
    bc.outcomes(18, [1, 2], [["K1", "New"], ["10000", "Old"]], validateOnInsert=True)
    assert bc.row(18, ["K1"], [54]) != [None]
    bc.steps({"do": "modify", "table": 18, "key": ["K1"], "fields": {"54": "2020-01-01"}})
    bc.outcomes(18, [1, 2], [["K1", "Changed"]], validateOnInsert=True)
    assert bc.row(18, ["K1"], [2, 54]) == ["Changed", "2020-01-01"]


def a_budget_entry_has_its_fields_when_it_is_inserted(bc):
    bc.steps({"do": "truncate", "table": 96})
    rows = [["2025", "8110", day] for day in ("2026-01-01", "2026-02-01")]
    reply = bc.batch(96, [2, 3, 4], rows, validateOnInsert=True)
    assert reply["rows"] == [{"outcome": "inserted", "key": [1]}, {"outcome": "inserted", "key": [2]}]
    assert bc.row(96, [2], [4]) == ["2026-02-01"]
    assert bc.failure(96, [2, 3, 4], [["2025", "8110", None]], validateOnInsert=True)[:2] == (0, None)


def every_type_is_written_and_blanked(bc):
    columns = [1, *SAMPLE]
    assert bc.outcomes(50102, columns, [[900, *SAMPLE.values()]]) == ["inserted"]
    assert bc.row(50102, [900], list(SAMPLE)) == list(SAMPLE.values())
    assert bc.outcomes(50102, columns, [[900, *SAMPLE.values()]]) == ["unchanged"]
    assert bc.outcomes(50102, [1, 6, 3], [[900, "-76543.2100", "a*b|c"]]) == ["unchanged"]
    assert bc.batch(50102, columns, [[900, *BLANK_SAMPLE]])["rows"][0]["changed"] == list(range(1, len(columns)))
    assert bc.row(50102, [900], list(SAMPLE)) == BLANK_SAMPLE


def keys_of_any_type_come_back(bc):
    kinds = ["Boolean", "Date", "Time", "DateTime", "Guid", "BigInteger", "Decimal"]
    fields = [{"field": no, "name": kind, "type": kind} for no, kind in enumerate(kinds, 1)]
    bc.steps({"do": "add_table", "table": 80000, "name": "Time Entry", "key": [*range(1, 8)], "fields": fields})
    keys = [
        [True, "2024-01-31", SAMPLE[10], SAMPLE[11], SAMPLE[13], "5", "1.5"],
        [False, None, None, None, ONE, "0", "0"],
    ]
    assert [row["key"] for row in bc.batch(80000, range(1, 8), keys)["rows"]] == keys
    assert bc.outcomes(80000, range(1, 8), keys, action="delete") == ["deleted"] * 2


def a_value_that_does_not_fit_fails_its_cell(bc):
    wrong = [(2, 5), (2, "x" * 251), (3, "x" * 21), (4, "7"), (4, 1.5), (4, 2**31), (5, "1.0"), (6, ""), (6, 1), (7, 1)]
    wrong += [
        (8, 3),
        (9, "2024-02-30"),
        (9, ""),
        (9, "C"),
        (10, "25:00:00"),
        (11, "soon"),
        (13, "x"),
        (2, None),
        (2, []),
    ]
    for field, value in wrong:
        assert bc.failure(50102, [1, field], [[900, {}], [901, value]])[:2] == (1, 1), (field, value)
    assert bc.row(50102, [900], [1]) is None


def a_failed_row_rolls_back_the_whole_batch(bc):
    bc.server.on_session = lambda session: setattr(session, "on_trigger", lambda _: system_methods.commit(session))
    before = bc.server.rows(18, [0]), bc.server.rows(405, [1])
    rows = [["", "One", ""], ["10000", "Two", {}], ["", "Three", "NEVER"]]
    row, column, message = bc.failure(18, [1, NAME, TERMS], rows, validateOnInsert=True, batch=ONE)
    assert (row, column, "related table (Payment Terms)" in message) == (2, 2, True)
    assert (bc.server.rows(18, [0]), bc.server.rows(405, [1])) == before
    # The batch stays failed even when its cause is gone.
    bc.steps({"do": "insert", "table": 3, "fields": {"1": "NEVER"}})
    assert bc.batch(18, [1, NAME, TERMS], rows, validateOnInsert=True, batch=ONE) == bc.result(ONE)
    assert bc.result(ONE) == {"failures": [{"row": 2, "column": 2, "message": message}]}


def deleting(bc):
    order = bc.server.rows(37, [1, 3])[0]
    assert bc.outcomes(36, [1, 3, 20, AREA], [[*order, "no date", 5]] * 2, action="delete") == ["deleted", "absent"]
    assert order in bc.server.rows(37, [1, 3])
    bc.outcomes(36, [1, 3], [order])
    assert bc.batch(36, [1, 3], [order], action="delete", validateOnDelete=True)["rows"][0]["key"] == order
    assert order not in bc.server.rows(37, [1, 3])
    (customer,) = bc.server.rows(21, [3])[0]
    row, column, message = bc.failure(18, [1], [["NONE"], [customer]], action="delete", validateOnDelete=True)
    assert (row, column, "ledger entries" in message) == (1, None, True)


def dimensions_are_gathered_into_a_set(bc):
    def stored(number):
        set_id, shortcut = bc.row(36, [1, number], [480, 29])
        return {code: value for each, code, value in bc.server.rows(480, [1, 2, 3]) if each == set_id}, shortcut

    bc.steps(*AREAS)
    bc.outcomes(
        36, [1, 3, AREA, DEPARTMENT], [[1, "A", "north", "SALES"], [1, "B", "NORTH", "SALES"], [1, "C", "", {}]]
    )
    assert stored("A") == ({"AREA": "NORTH", "DEPARTMENT": "SALES"}, "SALES")
    assert bc.row(36, [1, "A"], [480]) == bc.row(36, [1, "B"], [480]) != bc.row(36, [1, "C"], [480]) == [0]
    reply = bc.batch(36, [1, 3, AREA], [[1, "A", "SOUTH"], [1, "B", "NORTH"]])
    assert [row.get("changed") for row in reply["rows"]] == [[2], None]
    assert stored("A") == ({"AREA": "SOUTH", "DEPARTMENT": "SALES"}, "SALES")
    bc.outcomes(36, [1, 3, DEPARTMENT, AREA], [[1, "A", "", {}], [1, "B", "", ""]])
    assert (stored("A"), stored("B")) == (({"AREA": "SOUTH"}, ""), ({}, ""))


def a_dimension_value_must_be_usable(bc):
    bc.steps(*AREAS)
    causes = [("AREA", "WEST", "no value"), ("AREA", "SHUT", "blocked"), ("AREA", "ALL", "total")]
    causes += [
        ("OLD", "X", "blocked"),
        ("NONE", "X", "no dimension"),
        ("AREA", "NORTH" * 5, "NORTH"),
        ("AREA", 1, "valid"),
    ]
    for dimension, value, cause in causes:
        row, column, message = bc.failure(36, [1, 3, {"field": 480, "dimension": dimension}], [[1, "A", value]])
        assert (row, column, cause in message) == (0, 2, True), message


def each_set_of_a_table_has_its_own_copies(bc):
    names = ["Global Dimension 1 Code", "New Shortcut Dimension 1 Code", "Shortcut Dimension 1 Code"]
    fields = [{"field": no, "name": name, "type": "Code", "length": 20} for no, name in enumerate(names, 1)]
    names = ["Dimension Set ID", "New Dimension Set ID", "Other", "Long Prefix Dimension Set ID"]
    fields += [{"field": no, "name": name, "type": "Integer"} for no, name in enumerate(names, 4)]
    bc.steps({"do": "add_table", "table": 80000, "name": "Moves", "key": [1], "fields": fields})
    columns = [1, *({"field": no, "dimension": "DEPARTMENT"} for no in range(4, 8))]
    bc.outcomes(80000, columns, [["KEY", "ADM", "PROD", "SALES", "SALES"]])
    assert bc.server.rows(80000, [1, 2, 3]) == [["KEY", "PROD", "ADM"]]


def a_preview_writes_nothing(bc):
    bc.steps(*AREAS)
    order = bc.server.rows(36, [1, 3])[0]
    before = bc.call("Info")["lastVersion"]
    rows = [[1, "", "10000", "NORTH"], [*order, {}, "NORTH"], [1, "X", {}, "WEST"], [*order, {}, {}], [9, "", {}, {}]]
    reply = bc.batch(36, [1, 3, NAME, AREA], rows, "Preview", validateOnInsert=True, batch=ONE)
    assert [row["outcome"] for row in reply["rows"]] == ["inserted", "modified", "failed", "unchanged", "failed"]
    assert (reply["rows"][0]["key"], reply["rows"][1]["changed"]) == ([1, ""], [3])
    assert [(failure["row"], failure["column"]) for failure in reply["failures"]] == [(2, 3), (4, 0)]
    assert bc.outcomes(36, [1, 3], [order, [1, "X"]], "Preview", action="delete") == ["deleted", "absent"]
    assert (bc.call("Info")["lastVersion"], bc.result(ONE)) == (before, None)


def a_repeated_batch_gets_its_first_reply(bc):
    rows = [["", f"Größe {number}"] for number in range(80)]
    first = bc.batch(18, [1, 2], rows, batch=ONE, validateOnInsert=True)
    count = bc.count(18)
    assert bc.batch(18, [1, 2], rows, batch=ONE, validateOnInsert=True) == first == bc.result(ONE)
    assert code_of(bc.send_batch(18, [1, 2], rows, batch=ONE, digest="other")) == "batch_reused"
    assert bc.count(18) == count
    assert bc.batch(204, [1], [["MAß😀"]], batch=TWO) == bc.result(TWO)


def a_request_that_overlaps_the_first_gets_its_reply(bc):
    def overlap(session):
        """The first request commits just after this one has looked for its result."""

        def hide_results(record):
            if record.table.name == RESULTS:
                session.cache[SHARED, record.table.id] = RowStore()

        session.on_read = hide_results

    first = bc.batch(18, [2], [["Once"]], batch=ONE, validateOnInsert=True)
    bc.server.on_session = overlap
    assert bc.batch(18, [2], [["Once"]], batch=ONE, validateOnInsert=True) == first
    assert bc.server.rows(18, [2]).count(["Once"]) == 1


def a_failure_outside_the_rows_blames_no_row(bc):
    def time_out_after_a_write(session):
        def read(record):
            if record.table.name == RESULTS and session.first_version:
                raise AlError("The table is locked by another user.")

        session.on_read = read

    # The twin has no locks to wait for.
    bc.server.compare, bc.server.on_session = False, time_out_after_a_write
    assert code_of(bc.send_batch(18, [1], [["K1"]], batch=ONE)) == "busy"
    assert (bc.row(18, ["K1"], [1]), bc.result(ONE)) == (None, None)


def results_are_kept_for_thirty_days(bc):
    bc.batch(18, [1], [], batch=ONE)
    bc.later(29 * DAY)
    bc.batch(18, [1], [], batch=TWO)
    assert bc.result(ONE) == {"rows": []}
    bc.later(31 * DAY)
    bc.batch(18, [1], [])
    assert (bc.result(ONE), bc.result(TWO)) == (None, {"rows": []})


def posted_data_and_system_tables_are_refused(bc):
    refused = {17, 21, 25, 32, 45, 254, 379, 380, 480, 5802, 2000000026, *range(110, 116), *range(122, 126)}
    refused |= {253, 271, 5823, 402, 403, 404, 405, 5200}
    names = {
        60000: "bcdesk Marker",
        60001: "Bonus Ledger Entry",
        60002: "ABC Posted Bonus",
        297: "Issued Reminder Header",
    }
    names |= {
        5772: "Registered Whse. Activity Hdr.",
        5879: "Pstd. Phys. Invt. Order Hdr",
    }
    names |= {57: "G/L Transaction", 86: "Exch. Rate Adjmt. Reg.", 1900: "Cancelled Document"}
    allowed = {60003: "Asset Register", 99000852: "Production Forecast Entry"}
    allowed |= {160: "Res. Capacity Entry", 99000760: "Calendar Absence Entry", 99000848: "Registered Absence"}
    fields = [{"field": 1, "name": "No.", "type": "Integer"}]
    for number, name in (names | allowed).items():
        bc.steps({"do": "add_table", "table": number, "name": name, "key": [1], "fields": fields})
    tables = [table["id"] for table in bc.call("Tables")["tables"]]
    assert {table for table in tables if bc.send_batch(table, [], []).status_code != 200} == refused | names.keys()
    bc.steps({"do": "remove_table", "table": 50100, "how": "obsolete"})
    for table, code in [
        (17, "refused"),
        (60000, "refused"),
        (50100, "refused"),
        (2000000120, "refused"),
        (1, "no_table"),
    ]:
        assert code_of(bc.send_batch(table, [1], [[1]], "Preview")) == code
        assert code_of(bc.send_batch(table, [1], [[1]], action="delete")) == code


def fields_that_store_nothing_are_refused(bc):
    for field in (0, 16, 17, 18, 19, 30, 31, 32, 33, 35, 99, 2000000000, 2000000003):
        assert code_of(bc.send_batch(50102, [1, field], [])) == "no_field", field
    for field in (1, 2):
        assert code_of(bc.send_batch(50102, [{"field": field, "dimension": "AREA"}], [])) == "no_field"


def the_callers_permissions_hold(bc):
    for access in ("deny", "security_filter"):
        bc.steps({"do": "permission", "table": 18, "access": access})
        assert code_of(bc.send_batch(18, [1], [["K1"]])) == "no_permission"
    bc.steps({"do": "permission", "table": 18, "access": "read_only"})
    for row, action, right in [("K1", "put", "Insert"), ("10000", "put", "Modify"), ("10000", "delete", "Delete")]:
        assert right in bc.failure(18, [1, 2], [[row, "Name"]], action=action)[2]


def a_row_that_is_locked_fails(bc):
    change = {"do": "modify", "table": 18, "key": ["10000"], "fields": {"2": "Open"}, "transaction": "t"}
    bc.steps({"do": "begin", "transaction": "t"}, change)
    assert "locked" in bc.failure(18, [1, 2], [["10000", "Ours"]])[2]


def malformed_requests(bc):
    assert code_of(bc.send("bcdeskWriter_Write", "[]")) == "request"
    assert code_of(bc.send_batch(18, [1], [], protocol=2)) == "protocol"
    wrong = [{"batch": "x"}, {"batch": None}, {"digest": "d" * 65}, {"action": "post"}, {"validateOnInsert": "true"}]
    for members in wrong:
        assert code_of(bc.send_batch(18, [1], [], **members)) == "request", members
    shapes = [([1, 1], []), ([1], [["A", "B"]]), ([1], ["A"]), (["1"], []), ([{"field": "1"}], []), ([], [[]] * 1001)]
    for columns, rows in shapes:
        assert code_of(bc.send_batch(18, columns, rows)) == "request", columns
