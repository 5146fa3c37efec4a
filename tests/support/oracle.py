"""What a database should hold for the demo's rows, worked out without bcdesk's codec."""

import base64
from datetime import date, datetime, time
from decimal import Decimal

from tests.support.databases import quoted

BLANK = datetime.fromisoformat("1753-01-01")


def expected_value(kind, value, in_key):
    if kind in ("Date", "Time", "DateTime") and value is None:
        return BLANK if in_key else None
    match kind:
        case "Date" if in_key:
            return datetime.fromisoformat(f"{value[1:]} 23:59:59" if value[0] == "C" else value)
        case "Date":
            return datetime.fromisoformat(value.lstrip("C"))
        case "Time":
            return datetime.fromisoformat(f"1754-01-01 {value}") if in_key else time.fromisoformat(value)
        case "DateTime":
            return datetime.fromisoformat(value.rstrip("Z"))
        case "Decimal":
            return Decimal(value)
        case "BigInteger" | "Duration":
            return int(value)
        case "Blob":
            return value and base64.b64decode(value)
    return value


def stored_value(kind, value, in_key):
    if value is None:
        return None
    assert not isinstance(value, float), "a value passed through a float"
    if kind == "Time" and not in_key:
        return time.fromisoformat(value) if isinstance(value, str) else value
    if kind in ("Date", "Time", "DateTime"):
        return datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value)
    if kind == "Decimal":
        return Decimal(value)
    return str(value).lower() if kind in ("Guid", "Media", "MediaSet") else value


def bc_rows(bc, layout, company):
    fields = [column.field for column in layout.columns]
    rows = bc.rows(layout.table.id, [field.source_no for field in fields], company)
    if not layout.dimensions:
        return rows
    values = {(set_id, code): value for set_id, code, value in bc.rows(480, [1, 2, 3], company)}
    return [
        [values.get((cell, f.dimension), "") if f.dimension else cell for f, cell in zip(fields, row, strict=True)]
        for row in rows
    ]


def both_sides(bc, database, layout, company, stored_name, schema="", keep=None, where=""):
    """BC's rows and the database's, by key. `keep` picks BC's rows, given their values by field number."""
    fields = [column.field for column in layout.columns]
    numbers = [field.no for field in fields]
    key = [numbers.index(no) for no in layout.table.key]
    dates = [at for at, field in enumerate(fields) if field.type == "Date"]

    def keyed(rows, convert):
        converted = [
            [convert(field.type, value, at in key) for at, (field, value) in enumerate(zip(fields, row, strict=False))]
            + ([bool(row[-1])] if dates else [])
            for row in rows
        ]
        by_key = {tuple(row[at] for at in key): dict(zip(layout.names, row, strict=True)) for row in converted}
        assert len(by_key) == len(rows), "two rows share a key"
        return by_key

    theirs = [row for row in bc_rows(bc, layout, company) if not keep or keep(dict(zip(numbers, row, strict=True)))]
    theirs = [[*row, any((row[at] or "").startswith("C") for at in dates)] for row in theirs]
    table = quoted(layout.output)
    if schema:
        table = quoted(f"{schema}_{layout.output}") if database.kind == "sqlite" else f"{quoted(schema)}.{table}"
    columns = ", ".join(map(quoted, layout.names))
    ours = database.sql(f'SELECT {columns} FROM {table} WHERE "_company" = ? {where}', stored_name)
    return keyed(theirs, expected_value), keyed(ours, stored_value)


def differences(theirs, ours):
    found = [f"missing {key}" for key in theirs.keys() - ours.keys()]
    found += [f"extra {key}" for key in ours.keys() - theirs.keys()]
    for key in theirs.keys() & ours.keys():
        found += [
            f"{key} {name}: {value!r} became {ours[key][name]!r}"
            for name, value in theirs[key].items()
            if value != ours[key][name]
        ]
    return sorted(found)
