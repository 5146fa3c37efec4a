"""Contract checks of ranges, filters, views, lookups and counts. Each returns what it covered, or raises."""

from typing import Any
from uuid import uuid4

from bcdesk.al_apps.contract.probe import (
    ID_FIELD,
    UNUSED_NUMBER,
    VERSION_FIELD,
    Json,
    NoTestData,
    Row,
    ServerProbe,
    TableSample,
    comparable_value,
    require,
    stored_types,
    value_range,
    version_range,
)
from bcdesk.bc.connector.protocol import Operation

_NOT_IN_RANGES = ("TableFilter", "Media", "MediaSet")
_TEXT_TYPES = ("Text", "Code")
# bcdesk only compares these with a blank, which it writes as two quotes.
_BLANK_ONLY = ("DateFormula", "RecordId")
_ADDRESS_FORMATS, _LINE_POSITION = 725, 2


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
