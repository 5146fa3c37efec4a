"""Contract checks of values, pages and orders. Each returns what it covered, or raises."""

import math

from bcdesk.al_apps.contract.probe import (
    ID_FIELD,
    TYPES,
    NoTestData,
    Row,
    ServerProbe,
    TableSample,
    has_json_form,
    is_usable,
    require,
    version_range,
)
from bcdesk.bc.connector.protocol import Operation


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
