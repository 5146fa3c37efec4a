"""Contract checks of the catalog, the errors and the markers. Each returns what it covered, or raises."""

from uuid import uuid4

from bcdesk.al_apps.contract.probe import (
    ID_FIELD,
    UNUSED_NUMBER,
    VERSION_FIELD,
    Json,
    NoTestData,
    ServerProbe,
    has_json_form,
    is_usable,
    require,
    value_range,
    version_range,
)
from bcdesk.bc.connector.protocol import VERSION, Operation

# The owner is always the same, so that each run prunes what earlier runs left, and never a project's markers.
OWNER = "6f0b7c1e-52d4-4c0a-9b57-bcde5c7e5700"

_INTEGER_TABLE = 2_000_000_026
_TABLE_KEYS = {"id": int, "name": str, "caption": str, "perCompany": bool}
_FIELD_KEYS = {"no": int, "name": str, "caption": str, "type": str, "length": int, "enabled": bool}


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
    require((field["length"] > 0) == (field["type"] in ("Text", "Code")), f"{what} has a wrong length.")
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
