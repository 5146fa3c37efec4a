"""The contract checks of the figures that BC works out itself."""

from decimal import Decimal, localcontext

from bcdesk.al_apps.contract.probe import (
    UNUSED_NUMBER,
    Json,
    NoTestData,
    Row,
    ServerProbe,
    TableSample,
    has_json_form,
    require,
    stored_types,
    value_range,
    version_range,
)
from bcdesk.bc.connector.protocol import Operation
from bcdesk.model.errors import BcdeskError

_DIGITS = 18
"""AL rounds a decimal to this many."""
_CUSTOMER, _NO, _DATE_FILTER, _NET_CHANGE = 18, 1, 55, 61
_DETAILS, _POSTING_DATE, _AMOUNT, _CUSTOMER_NO, _EXCLUDED = 379, 4, 8, 9, 7_000_004
_LAST_DAY = "9999-12-31"
_NOT_READABLE = ("connector.no_table", "connector.no_permission", "connector.security_filter")


def sums(probe: ServerProbe) -> str:
    cases: list[tuple[TableSample, Json, list[Row]]] = []
    for sample in probe.samples:
        decimals = [no for no, kind in sample.types.items() if kind == "Decimal"]
        if filled := [no for no in decimals if any(Decimal(sample.value(row, no)) for row in sample.rows)][:3]:
            ordered = sorted(sample.rows, key=sample.version)
            for count in (len(ordered), len(ordered) // 2, 0):
                older = version_range(0, sample.version(ordered[count - 1]) if count else 0)
                cases.append((sample, sample.selection(older) | {"fields": filled}, ordered[:count]))
    if not cases:
        raise NoTestData("No sampled table has a Decimal field that is not zero.")

    selections = [selection for _, selection, _ in cases]
    wrong = [{"table": UNUSED_NUMBER, "fields": []}, selections[0] | {"fields": [0]}]
    missing, no_decimal, *items = _sum_items(probe, [*wrong, *selections])
    require("bcdesk[no_table]" in missing.get("error", ""), "A missing table must give an item with its error.")
    require("bcdesk[no_field]" in no_decimal.get("error", ""), "A sum of a field that is no decimal must be refused.")
    for (sample, selection, rows), item in zip(cases, items, strict=True):
        require("sums" in item, f"A sum of {sample} failed: {item.get('error')}")
        for no, total in zip(selection["fields"], item["sums"], strict=True):
            require(has_json_form("Decimal", total), f"The sum of field {no} of {sample} is {total!r:.60}.")
            is_right = _is_sum_of(Decimal(total), [Decimal(sample.value(row, no)) for row in rows])
            require(is_right, f"The sum of field {no} of {sample} is not that of the selection's rows.")
    require(_sum_items(probe, selections[:3], maxMs=1) == items[:3], "Sums differ when time is short.")
    return f"{len(cases)} selections in one request."


def flow_filters(probe: ServerProbe) -> str:
    """The first detailed entry's customer has a net change on that day, and none on the last day that there is."""
    try:
        entries = probe.rows({"table": _DETAILS, "fields": [_CUSTOMER_NO, _POSTING_DATE], "maxRows": 1})
        probe.rows({"table": _CUSTOMER, "fields": [_NO], "maxRows": 1})
    except BcdeskError as error:
        if error.code not in _NOT_READABLE:
            raise
        raise NoTestData("This user cannot read all customers and their detailed entries.") from None
    if not entries:
        raise NoTestData("No customer has an entry.")
    [(customer, day)] = entries
    ranges = [value_range(_CUSTOMER_NO, customer, customer), value_range(_POSTING_DATE, day, day)]
    if _EXCLUDED in stored_types(probe.call(Operation.FIELDS, {"tables": [_DETAILS]})["tables"][0]):
        ranges.append(value_range(_EXCLUDED, False, False))
    [item] = _sum_items(probe, [{"table": _DETAILS, "fields": [_AMOUNT], "ranges": ranges}])
    posted = Decimal(item["sums"][0])
    request = {"table": _CUSTOMER, "fields": [_NET_CHANGE], "ranges": [value_range(_NO, customer, customer)]}
    if not posted or not probe.rows(request):
        raise NoTestData("The first customer entry has no customer, or its day has no net change.")

    for operation, members in ((Operation.ROWS, {}), (Operation.LOOKUP, {"by": [_NO], "values": [[customer]]})):
        for date, expected in ((day, posted), (_LAST_DAY, Decimal(0))):
            dated = {"flowFilters": [value_range(_DATE_FILTER, date, date)]}
            [[found]] = probe.call(operation, request | members | dated)["rows"]
            require(Decimal(found) == expected, f"In {operation}, a net change does not keep to its Date Filter.")
    stored = request | {"flowFilters": [value_range(_NO, customer, customer)]}
    probe.require_refusal("no_field", "A stored field among the FlowFilters", Operation.ROWS, stored)
    return "A customer's net change on one day is the sum of that day's entries."


def _is_sum_of(total: Decimal, amounts: list[Decimal]) -> bool:
    with localcontext(prec=60):
        return abs(total - sum(amounts)) <= sum(map(abs, amounts), Decimal(0)).scaleb(1 - _DIGITS)


def _sum_items(probe: ServerProbe, selections: list[Json], **options: object) -> list[Json]:
    found: list[Json] = []
    while rest := selections[len(found) :]:
        items = probe.call(Operation.SUMS, {"selections": rest, **options})["sums"]
        require(0 < len(items) <= len(rest), f"Sums gave {len(items)} items for {len(rest)} selections.")
        found += items
    return found
