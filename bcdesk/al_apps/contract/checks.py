"""The contract checks. Each is reported under its function's name, and returns what it covered or raises."""

import math
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from bcdesk.al_apps.contract.probe import (
    ID_FIELD,
    SYSTEM_TYPES,
    TYPES,
    UNUSED_NUMBER,
    VERSION_FIELD,
    Json,
    NoTestData,
    Row,
    ServerProbe,
    TableSample,
    comparable_value,
    has_json_form,
    is_usable,
    require,
    stored_types,
    value_range,
    version_range,
)
from bcdesk.al_apps.contract.sum_checks import flow_filters, sums
from bcdesk.bc.connector.protocol import VERSION, Operation
from bcdesk.filters.sending import field_filters
from bcdesk.model.filling import BLANKS
from bcdesk.model.tables import Field, Table
from bcdesk.replication.columns.ranges import not_blank, where_not_blank

# The owner is always the same, so that each run prunes what earlier runs left, and never a project's markers.
OWNER = "6f0b7c1e-52d4-4c0a-9b57-bcde5c7e5700"

_INTEGER_TABLE = 2_000_000_026
_TABLE_KEYS = {"id": int, "name": str, "caption": str, "perCompany": bool}
_FIELD_KEYS = {"no": int, "name": str, "caption": str, "type": str, "length": int, "enabled": bool}


_NOT_IN_RANGES = ("TableFilter", "Media", "MediaSet")
_TEXT_TYPES = ("Text", "Code")
# bcdesk only compares these with a blank, which it writes as two quotes.
_BLANK_ONLY = ("DateFormula", "RecordId")
_ADDRESS_FORMATS, _LINE_POSITION = 725, 2


def _require_keys(item: Json, types: dict[str, type], what: str) -> None:
    for name, kind in types.items():
        require(type(item.get(name)) is kind, f"{what} has no member {name} of type {kind.__name__}.")


def info(probe: ServerProbe) -> str:
    reply = probe.call(Operation.INFO, {})
    texts = ("connector", "application", "apps", "environment", "company", "user")
    _require_keys(reply, {"protocols": list, **dict.fromkeys(texts, str)}, "Info")
    require(VERSION in reply["protocols"], f"The connector speaks {reply['protocols']}, not protocol {VERSION}.")
    require(has_json_form("BigInteger", reply.get("lastVersion")), "Info gave no lastVersion as a string of digits.")
    require(int(reply["bound"]) <= int(reply["lastVersion"]) + 1, "The bound lies beyond the last row version.")
    return f"Connector {reply['connector']} on Business Central {reply['application']}."


def protocol(probe: ServerProbe) -> str:
    future = {"protocol": 999}
    require(VERSION in probe.call(Operation.INFO, future)["protocols"], "Info must answer any protocol number.")
    probe.require_refusal("protocol", "An unknown protocol number", Operation.TABLES, future)
    return "Info answers an unknown version, and Tables refuses it."


def tables(probe: ServerProbe) -> str:
    require(probe.tables, "No tables are listed.")
    for table in probe.tables:
        _require_keys(table, _TABLE_KEYS, f"Table {table.get('id')}")
    ids = [table["id"] for table in probe.tables]
    require(ids == sorted(set(ids)), "Tables are not listed once each, by number.")
    return f"{len(ids):,} tables."


def fields(probe: ServerProbe) -> str:
    described = probe.described_tables
    require(described, "Fields describes none of the tables that were listed.")
    for table in described:
        what = f"Table {table['id']}"
        _require_keys(table, {**_TABLE_KEYS, "readable": bool, "key": list, "fields": list}, what)
        for field in table["fields"]:
            _check_field(field, f"Field {field.get('no')} of table {table['id']}")
        numbers = {ID_FIELD, *(field["no"] for field in table["fields"])}
        require(table["key"] and set(table["key"]) <= numbers, f"{what} has a key that is not among its fields.")

    asked = [described[-1]["id"], UNUSED_NUMBER, described[0]["id"]]
    items = probe.call(Operation.FIELDS, {"tables": asked})["tables"]
    require([item["id"] for item in items] == asked, "Fields must give one item per table, in the order asked.")
    require("bcdesk[no_table]" in items[1].get("error", ""), "A missing table must give an item with its error.")
    require("fields" in items[2], "A missing table must not keep the others from being described.")
    return f"{sum(len(table['fields']) for table in described):,} fields of {len(described)} tables."


def _check_field(field: Json, what: str) -> None:
    _require_keys(field, _FIELD_KEYS, what)
    require(VERSION_FIELD < field["no"] < ID_FIELD, f"{what} is a system field, which must not be listed.")
    require(field["class"] in ("Normal", "FlowField", "FlowFilter"), f"{what} has an unknown class.")
    require(field["state"] in ("No", "Pending", "Removed"), f"{what} has an unknown state.")
    require((field["length"] > 0) == (field["type"] in _TEXT_TYPES), f"{what} has a wrong length.")
    relation = field.get("relation", [0, 0])
    require(list(map(type, relation)) == [int, int], f"{what} has a relation that is not a table and a field.")
    if field["type"] == "Option" and field["enabled"] and field["state"] != "Removed":
        forms = {tuple(map(type, member)) for member in field["members"]}
        require(forms <= {(int, str)}, f"{what} has members that are not pairs of an ordinal and a name.")


def errors(probe: ServerProbe) -> str:
    sample = probe.samples[0]
    window = version_range("0", "1")
    cases = [
        ("no_table", "A missing table", {"table": UNUSED_NUMBER, "fields": [VERSION_FIELD]}),
        ("no_field", "A missing field", sample.request(fields=[UNUSED_NUMBER])),
        ("no_field", "A range on a missing field", sample.request(value_range(UNUSED_NUMBER, 1, 1))),
        ("request", "A request with no table", {"fields": [VERSION_FIELD]}),
        ("request", "A range with one end", sample.request({"field": VERSION_FIELD, "from": "0"})),
        ("request", "A range whose end is no value", sample.request(version_range("0", "many"))),
        ("request", "More than 20 ranges", sample.request(*[window] * 21)),
        ("request", "An unknown order", sample.request(order="sideways")),
    ]
    # One field of each unusable kind is enough.
    unusable = {}
    for other in probe.samples:
        for field in other.table["fields"]:
            if not is_usable(field):
                what = "A FlowFilter" if field["class"] == "FlowFilter" else "A removed or disabled field"
                unusable[what] = other.request(fields=[field["no"]])
    cases += [("no_field", what, request) for what, request in unusable.items()]
    if unreadable := [table["id"] for table in probe.described_tables if not table["readable"]]:
        cases.append(("no_permission", "An unreadable table", {"table": unreadable[0], "fields": [VERSION_FIELD]}))
    for code, what, request in cases:
        probe.require_refusal(code, what, Operation.ROWS, request | {"maxRows": 1})
    return f"{len(cases)} wrong requests were refused with the right code."


def virtual_tables(probe: ServerProbe) -> str:
    """The connector must refuse virtual tables: all their rows have one version, so a sync would see no change."""
    [table] = probe.call(Operation.FIELDS, {"tables": [_INTEGER_TABLE]})["tables"]
    if "bcdesk[no_table]" in table.get("error", "") or table.get("readable") is False:
        raise NoTestData("This user cannot read the virtual table Integer.")
    for what, last in (("A row", 1), ("An empty range", 0)):
        request = {"table": _INTEGER_TABLE, "ranges": [value_range(1, 1, last)], "fields": [1]}
        probe.require_refusal("refused", f"{what} of the virtual table Integer", Operation.ROWS, request)
    selection = {"table": _INTEGER_TABLE, "ranges": [value_range(1, 1, 1)]}
    [item] = probe.call(Operation.COUNTS, {"selections": [selection]})["counts"]
    require("bcdesk[refused]" in item.get("error", ""), "A count of the virtual table Integer must be refused.")
    return "Table Integer is refused."


def markers(probe: ServerProbe) -> str:
    first = probe.call(Operation.INFO, {"owner": OWNER})["marker"]
    second = probe.call(Operation.INFO, {"owner": OWNER, "markers": [first]})["marker"]
    require(has_json_form("Guid", first) and has_json_form("Guid", second), "A marker must be a GUID in lower case.")
    require(first != second, "Each request with an owner must get a new marker.")
    # The table is missing too, which shows that markers are checked before anything is read.
    requests: dict[Operation, Json] = {
        Operation.INFO: {},
        Operation.ROWS: {"table": UNUSED_NUMBER, "fields": [VERSION_FIELD]},
        Operation.LOOKUP: {"table": UNUSED_NUMBER, "fields": [VERSION_FIELD], "by": [ID_FIELD], "values": []},
        Operation.COUNTS: {"selections": []},
        Operation.SUMS: {"selections": []},
    }
    for operation, request in requests.items():
        among_known = request | {"markers": [first, str(uuid4()), second]}
        probe.require_refusal("marker_missing", f"An unknown marker in {operation}", operation, among_known)
    return "A written marker is found, and an unknown one is reported."


def prune(probe: ServerProbe) -> str:
    older, newer = (probe.call(Operation.INFO, {"owner": OWNER})["marker"] for _ in range(2))
    keep_unknown = {"owner": OWNER, "keep": [str(uuid4())]}
    probe.require_refusal("marker_missing", "Keeping an unknown marker", Operation.PRUNE, keep_unknown)
    pruned = probe.call(Operation.PRUNE, {"owner": OWNER, "keep": [newer]}).get("pruned")
    require(type(pruned) is int, "Prune must say how many markers it deleted.")
    probe.call(Operation.INFO, {"markers": [older, newer]})
    return f"New markers were kept, and {pruned} from earlier checks were deleted."


def _list_tables(probe: ServerProbe) -> str:
    return "Tables " + ", ".join(str(sample.table["id"]) for sample in probe.samples) + "."


def _require_forms(sample: TableSample, types: dict[int, str], rows: list[Row]) -> None:
    for row in rows:
        for (no, kind), value in zip(types.items(), row, strict=True):
            require(has_json_form(kind, value), f"Field {no} of {sample} gives the {kind} value {value!r:.60}.")


def values(probe: ServerProbe) -> str:
    for sample in probe.samples:
        _require_forms(sample, sample.types, sample.rows)
        ids = {sample.value(row, ID_FIELD) for row in sample.rows}
        require(len(ids) == len(sample.rows), f"Rows of {sample} share a SystemId.")
    last = int(probe.call(Operation.INFO, {})["lastVersion"])
    for sample in probe.samples:
        require(all(0 < sample.version(row) <= last for row in sample.rows), f"{sample} has an impossible version.")
    return ", ".join(sorted({kind for sample in probe.samples for kind in sample.types.values()})) + "."


def calculated(probe: ServerProbe) -> str:
    checked = 0
    for sample in probe.samples:
        usable = [field for field in sample.table["fields"] if is_usable(field) and field["type"] in TYPES]
        blobs = [field for field in usable if field["type"] == "Blob"]
        flow_fields = [field for field in usable if field["class"] == "FlowField"]
        if types := {field["no"]: field["type"] for field in blobs[:2] + flow_fields[:2]}:
            _require_forms(sample, types, probe.rows(sample.request(fields=list(types), maxRows=3)))
            checked += len(types)
    if not checked:
        raise NoTestData("The sampled tables have no FlowField or Blob.")
    return f"{checked} FlowFields and Blobs."


def _read_in_pages(probe: ServerProbe, sample: TableSample, order: str) -> list[Row]:
    size = math.ceil(len(sample.rows) / 3)
    request = sample.request(order=order, maxRows=size)
    rows: list[Row] = []
    # Even one row per page would end within this many, so a cursor that stands still cannot loop for ever.
    for _ in sample.rows:
        page = probe.call(Operation.ROWS, request)
        require(0 < len(page["rows"]) <= size, f"A page of {sample} is empty, or longer than maxRows.")
        require(not any(row in rows for row in page["rows"]), f"A page of {sample} repeats a row.")
        rows += page["rows"]
        if not page["more"]:
            break
        request = request | {"cursor": page["cursor"]}
    return rows


def key_order(probe: ServerProbe) -> str:
    for sample in probe.samples:
        require(_read_in_pages(probe, sample, "key") == sample.rows, f"Small pages of {sample} differ from one large.")
        if sample.types[sample.table["key"][0]] in ("Integer", "BigInteger", "Option"):
            first_key_values = [int(sample.key(row)[0]) for row in sample.rows]
            require(first_key_values == sorted(first_key_values), f"The rows of {sample} are not in key order.")
    return _list_tables(probe)


def descending_order(probe: ServerProbe) -> str:
    for sample in probe.samples:
        found = _read_in_pages(probe, sample, "keyDescending")
        require(found == sample.rows[::-1], f"Descending pages of {sample} are not its rows in reverse.")
    return _list_tables(probe)


def version_order(probe: ServerProbe) -> str:
    for sample in probe.samples:
        expected = sorted(sample.rows, key=sample.version)
        found = probe.rows(sample.request(order="version"))
        require(found == expected, f"The rows of {sample} are not all there in version order.")
        window = version_range(sample.version(expected[1]), sample.version(expected[-2]))
        found = probe.rows(sample.request(window, order="version"))
        require(found == expected[1:-1], f"A version window on {sample} must hold both its ends and nothing beyond.")
    return _list_tables(probe)


def cursor_without_row(probe: ServerProbe) -> str:
    """The checks delete nothing, so a range hides the cursor's row instead."""
    for sample in probe.samples:
        oldest = min(sample.rows[:-1], key=sample.version)
        position = sample.rows.index(oldest) + 1
        cursor = probe.call(Operation.ROWS, sample.request(maxRows=position))["cursor"]
        newer = version_range(sample.version(oldest) + 1, max(map(sample.version, sample.rows)))
        expected = [row for row in sample.rows[position:] if sample.version(row) > sample.version(oldest)]
        found = probe.rows(sample.request(newer, cursor=cursor))
        require(found == expected, f"A cursor in {sample} must go on with the next row when its own is gone.")
    return _list_tables(probe)


def page_limits(probe: ServerProbe) -> str:
    sample = probe.samples[0]
    page = probe.call(Operation.ROWS, sample.request(maxBytes=1))
    require(page["rows"] == sample.rows[:1], "A page must end with the row that reaches maxBytes.")
    require(page["more"] is True, "A page that ends early must say that there is more.")
    require(probe.rows(sample.request(maxMs=1))[:1] == sample.rows[:1], "A page must hold a row when time is short.")
    page = probe.call(Operation.ROWS, sample.request(maxRows=len(sample.rows)))
    require(page["more"] is False, "A full page that holds the last row must not say that there is more.")
    return f"Rows, bytes and time, on {sample}."


def range_values(probe: ServerProbe) -> str:
    """A value that was read must find its row again: cursors and lookups depend on that."""
    cases = _one_value_of_each_kind(probe)
    for name, (sample, no, value) in cases.items():
        found = probe.rows(sample.request(value_range(no, value, value)))
        _require_exact_match(sample, no, value, found, f"A range on one {name} value in field {no} of {sample}")
    return ", ".join(sorted(cases)) + "."


def filter_values(probe: ServerProbe) -> str:
    """BC must take the value of a placeholder as it is, whatever the session's language and regional format."""
    cases = _one_value_of_each_kind(probe)
    for name, (sample, no, value) in list(cases.items()):
        if sample.types[no] in _BLANK_ONLY or (sample.types[no] in _TEXT_TYPES and not _is_literal(value)):
            del cases[name]
            continue
        found = probe.rows(sample.request(filters=[_filter(no, "%1", value)]))
        _require_exact_match(sample, no, value, found, f"A filter on one {name} value in field {no} of {sample}")
    covered = sorted(cases)
    if _check_numbered_option(probe):
        covered.append("an Option whose names are numbers")
    return ", ".join(covered) + "."


def _require_exact_match(sample: TableSample, no: int, value: object, found: list[Row], what: str) -> None:
    kind = sample.types[no]
    require(all(row in found for row in sample.rows if sample.value(row, no) == value), f"{what} loses a row.")
    others = {comparable_value(kind, sample.value(row, no)) for row in found} - {comparable_value(kind, value)}
    require(not others, f"{what} lets other values through.")


def _one_value_of_each_kind(probe: ServerProbe) -> dict[str, tuple[TableSample, int, Any]]:
    cases: dict[str, tuple[int, TableSample, int, Row]] = {}
    for sample in probe.samples:
        for column, (no, kind) in enumerate(sample.types.items()):
            if kind in _NOT_IN_RANGES:
                continue
            variety = len({row[column] for row in sample.rows})
            for row in sample.rows:
                name = f"blank {kind}" if row[column] in (None, "") else kind
                if kind == "Date" and str(row[column]).startswith("C"):
                    name = "closing Date"
                # The more a field varies, the more rows there are that a wrong filter would let through.
                if name not in cases or variety > cases[name][0]:
                    cases[name] = (variety, sample, no, row)
    return {name: (sample, no, sample.value(row, no)) for name, (_, sample, no, row) in cases.items()}


def range_rules(probe: ServerProbe) -> str:
    for sample in probe.samples:
        ordered = sorted(sample.rows, key=sample.version)
        low, middle, high = (str(sample.version(ordered[index])) for index in (0, 1, -1))
        found = probe.rows(sample.request(version_range(low, middle), version_range(middle, high)))
        require(found == [ordered[1]], f"Two ranges on one field of {sample} must both hold.")
        found = probe.rows(sample.request(version_range(high, low)))
        require(not found, f"A range on {sample} that runs backwards must match nothing.")
        if text_fields := [no for no, kind in sample.types.items() if kind in _TEXT_TYPES]:
            no = text_fields[0]
            found = probe.rows(sample.request(value_range(no, "*", "*")))
            require(all(sample.value(row, no) == "*" for row in found), f"In a range on {sample}, * is a wildcard.")
    return "Ranges combine, may be empty and take * literally."


def views(probe: ServerProbe) -> str:
    cases: dict[str, tuple[TableSample, int, list[int]]] = {}
    for sample in probe.samples:
        for no, kind in sample.types.items():
            if kind in ("Integer", "Option") and kind not in cases:
                distinct = sorted({sample.value(row, no) for row in sample.rows})
                if len(distinct) > 1:
                    cases[kind] = (sample, no, distinct)
    if not cases:
        raise NoTestData("No sampled table has an Integer or Option field with two different values.")
    for sample, no, distinct in cases.values():
        lowest, highest = distinct[0], distinct[-1]
        expected = [row for row in sample.rows if sample.value(row, no) == highest]
        constant, span = f"WHERE(Field{no}=0({highest}))", f"WHERE(Field{no}=1({lowest}..{highest}))"
        what = f"field {no} of {sample}"
        for view, low in ((constant, lowest), (span, highest)):
            found = probe.rows(sample.request(value_range(no, low, highest), view=view))
            require(found == expected, f"A view and a range on {what} must hold.")
        found = probe.rows(sample.request(view=constant, order="version"))
        require(found == sorted(expected, key=sample.version), f"A view on {what} must hold in version order too.")
        require(_counts(probe, [sample.selection() | {"view": constant}]) == [len(expected)], "Counts ignores a view.")
        found = _lookup(probe, sample.request(view=constant), [ID_FIELD], _ids(sample))
        require(found == expected, f"A view on {what} must hold in a lookup too.")
    return " and ".join(cases) + " fields."


def blank_values(probe: ServerProbe) -> str:
    """A fill asks only for the rows in which a new field is not blank, and takes all the others to be blank."""
    covered: list[str] = []
    for sample in probe.samples:
        for no, kind in sample.types.items():
            if kind in covered or kind not in BLANKS or no in SYSTEM_TYPES:
                continue
            blanks = {comparable_value(kind, blank) for blank in (BLANKS[kind], str(BLANKS[kind]))}
            filled = [row for row in sample.rows if comparable_value(kind, sample.value(row, no)) not in blanks]
            if filled:
                field = Field(no, "", kind)
                filters = field_filters(where_not_blank("", field), Table(0, "", key=(), fields=(field,)))
                found = probe.rows(sample.request(filters=filters))
                missed = [row for row in filled if row not in found]
                require(not missed, f"The filter {not_blank(kind)} on the {kind} field {no} of {sample} misses values.")
                covered.append(kind)
    if not covered:
        raise NoTestData("No sampled table has a field that is not blank.")
    return f"{', '.join(sorted(covered))}."


def wrong_views(probe: ServerProbe) -> str:
    """BC silently ignores these, so rows that were meant to be left out would be copied."""
    sample = probe.samples[0]
    cases: list[tuple[str, str, Json]] = [
        ("no_field", "A view on a missing field", {"view": f"WHERE(Field{UNUSED_NUMBER}=0(1))"}),
        ("request", "A view with an unknown name", {"view": "WHERE(No Such Field=CONST(1))"}),
        ("request", "A view with an empty filter", {"view": "WHERE(Field0=1())"}),
        ("request", "A view that names a field twice", {"view": "WHERE(Field0=1(0),Field0=1(>0))"}),
        ("request", "A broken view", {"view": "WHERE(Field1="}),
        ("no_field", "A filter on a missing field", {"filters": [_filter(UNUSED_NUMBER, "1")]}),
        ("request", "An empty filter", {"filters": [_filter(VERSION_FIELD, "")]}),
    ]
    for code, what, options in cases:
        probe.require_refusal(code, what, Operation.ROWS, sample.request(maxRows=1, **options))
    return f"{len(cases)} views and filters that BC would ignore were refused."


def filter_rules(probe: ServerProbe) -> str:
    sample = probe.samples[0]
    first, second, *later = sorted(sample.rows, key=sample.version)
    low, middle, high = (str(sample.version(row)) for row in (first, second, later[-1]))
    all_but_second = [row for row in sample.rows if row is not second]
    cases = [
        ("Parentheses must group", [_filter(VERSION_FIELD, f"({middle}|{low}..{high})&<>{middle}")]),
        ("Two filters must both hold", [_filter(VERSION_FIELD, f"<>{middle}"), _filter(VERSION_FIELD, f"{low}..")]),
        ("Each placeholder must get its value", [_filter(VERSION_FIELD, "%1|>%9&<=%2", low, *[high] * 7, middle)]),
    ]
    for rule, filters in cases:
        require(probe.rows(sample.request(filters=filters)) == all_but_second, f"{rule}, in a filter on {sample}.")

    filters = [_filter(VERSION_FIELD, "<>%1", middle)]
    found = probe.rows(sample.request(filters=filters, order="version"))
    require(found == [first, *later], f"A filter on {sample} must hold in version order too.")
    counted = _counts(probe, [sample.selection() | {"filters": filters}])
    require(counted == [len(all_but_second)], "Counts ignores a filter.")
    found = _lookup(probe, sample.request(filters=filters), [ID_FIELD], _ids(sample))
    require(found == all_but_second, f"A filter on {sample} must hold in a lookup too.")
    return "Filters group, combine, and hold in every operation."


def filter_texts(probe: ServerProbe) -> str:
    for sample in probe.samples:
        for no in (no for no, kind in sample.types.items() if kind in _TEXT_TYPES):
            texts = {sample.value(row, no) for row in sample.rows}
            literals = sorted(text for text in texts if _is_literal(text) and text == text.strip())
            if not literals or len(texts) < 2:
                continue
            # Nothing between quotes is an operator or a placeholder.
            expression = "'{}'|'(%1|#2)'".format(literals[0].replace("'", "''"))
            found = probe.rows(sample.request(filters=[_filter(no, expression)]))
            _require_exact_match(sample, no, literals[0], found, f"A quoted text in a filter on field {no} of {sample}")
            return f"Quotes, parentheses and placeholders, in field {no} of {sample}."
    raise NoTestData("No sampled table has a Text or Code field with two different values.")


def _check_numbered_option(probe: ServerProbe) -> bool:
    """The members of this field are named 1 to 8, at the ordinals 0 to 7. Few companies have rows in its table."""
    [table] = probe.call(Operation.FIELDS, {"tables": [_ADDRESS_FORMATS]})["tables"]
    if not (table.get("readable") and stored_types(table).get(_LINE_POSITION) == "Option"):
        return False
    request = {"table": _ADDRESS_FORMATS, "fields": [_LINE_POSITION]}
    ordinals = [ordinal for (ordinal,) in probe.rows(request) if ordinal]
    if not ordinals:
        return False
    found = probe.rows(request | {"filters": [_filter(_LINE_POSITION, "%1", ordinals[0])]})
    require({ordinal for (ordinal,) in found} == {ordinals[0]}, "An ordinal was taken for another member's name.")
    return True


def _filter(field: int, expression: str, *values: object) -> Json:
    return {"field": field, "expression": expression, "values": list(values)}


def _is_literal(text: str) -> bool:
    """Whether a filter takes the text as it is, which it does unless the text is blank or a pattern."""
    return bool(text) and not any(sign in text for sign in "@*?")


def lookups(probe: ServerProbe) -> str:
    for sample in probe.samples:
        wanted = [[str(uuid4())], *_ids(sample)]
        require(_lookup(probe, sample.request(), [ID_FIELD], wanted) == sample.rows, f"SystemIds miss in {sample}.")
        keys = [sample.key(row) for row in sample.rows]
        newest = max(sample.rows, key=sample.version)
        older = version_range(0, sample.version(newest) - 1)
        found = _lookup(probe, sample.request(older), sample.table["key"], keys)
        expected = [row for row in sample.rows if row is not newest]
        require(found == expected, f"A lookup by key in {sample} must give the rows inside its selection, and no more.")

    sample = probe.samples[0]
    reply = probe.call(Operation.LOOKUP, sample.request(by=[ID_FIELD], values=_ids(sample), maxBytes=1))
    require((reply["rows"], reply["done"]) == (sample.rows[:1], 1), "A lookup that ends early must say how far it got.")
    reply = probe.call(Operation.LOOKUP, sample.request(by=[ID_FIELD], values=[]))
    require((reply["rows"], reply["done"]) == ([], 0), "A lookup of nothing must give nothing.")
    return "By SystemId and by key, whole and in part."


def counts(probe: ServerProbe) -> str:
    selections: list[Json] = [{"table": UNUSED_NUMBER}]
    expected: list[object] = []
    for sample in probe.samples:
        older = version_range(0, max(map(sample.version, sample.rows)) - 1)
        selections += [sample.selection(), sample.selection(older)]
        expected += [len(sample.rows), len(sample.rows) - 1]
    missing, *found = _counts(probe, selections)
    require("bcdesk[no_table]" in str(missing), "A missing table must give an item with its error.")
    require(found == expected, f"The counts are {found}, but the selections hold {expected} rows.")
    require(_counts(probe, selections[1:4], maxMs=1) == expected[:3], "Counts differ when time is short.")
    return f"{len(selections)} selections in one request."


def _ids(sample: TableSample) -> list[Row]:
    return [[sample.value(row, ID_FIELD)] for row in sample.rows]


def _lookup(probe: ServerProbe, request: Json, by: list[int], wanted: list[Row]) -> list[Row]:
    rows: list[Row] = []
    while wanted:
        reply = probe.call(Operation.LOOKUP, request | {"by": by, "values": wanted})
        require(0 < reply["done"] <= len(wanted), f"A lookup of {len(wanted)} rows says {reply['done']} are done.")
        rows += reply["rows"]
        wanted = wanted[reply["done"] :]
    return rows


def _counts(probe: ServerProbe, selections: list[Json], **options: object) -> list[object]:
    found: list[object] = []
    while rest := selections[len(found) :]:
        items = probe.call(Operation.COUNTS, {"selections": rest, **options})["counts"]
        require(0 < len(items) <= len(rest), f"Counts gave {len(items)} items for {len(rest)} selections.")
        found += [item["error"] if "error" in item else item["count"] for item in items]
    return found


CHECKS: dict[str, Callable[[ServerProbe], str]] = {
    check.__name__: check
    for check in (
        info,
        protocol,
        tables,
        fields,
        errors,
        virtual_tables,
        values,
        calculated,
        key_order,
        descending_order,
        version_order,
        cursor_without_row,
        page_limits,
        range_values,
        range_rules,
        filter_values,
        filter_rules,
        filter_texts,
        views,
        blank_values,
        wrong_views,
        lookups,
        counts,
        sums,
        flow_filters,
        markers,
        prune,
    )
}
