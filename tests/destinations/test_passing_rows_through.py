"""PostgreSQL gets a reply's plain rows undecoded. The values and the errors must be the same as through the codec."""

import json
import random
import re
from dataclasses import replace
from datetime import date, timedelta

import msgspec
import pytest

from bcdesk.bc.connector.codec import RowCodec
from bcdesk.destinations.schema.target import target_of
from bcdesk.destinations.tables import TableSchema
from bcdesk.mapping import build_layout
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import column_of
from bcdesk.model.tables import ROW_VERSION, SYSTEM_FIELDS, SYSTEM_ID, Field, FieldType, Table
from bcdesk.planning.connect import open_destination
from tests.support.databases import on
from tests.support.site import modify

GUID = "5f0c1b52-7d0e-4c57-9d0b-2f6f4a1c8e11"
TEXTS = ["", "null", " a,b ", "Łódź 😀", "],[", "[1]", "'", "\x7f\u2028", "t"]
CLOCKS = ["00:00:00", "23:59:59.999", "14:30:25.1", "14:30:25.12"]
DAYS = ["2024-12-31", "1753-01-01", "9999-12-31", "2023-02-28"]
PLAIN = {
    "Integer": [0, -1, 2147483647, -2147483648],
    "Boolean": [True, False],
    "BigInteger": ["0", "-0", "007", "-" + "9" * 18],
    "Decimal": ["0", "-0.000", "007.50", "-12.345", "9" * 18 + "." + "9" * 20, "0." + "0" * 19 + "1"],
    "Date": [*DAYS, None],
    "Time": [*CLOCKS, None],
    "DateTime": [*(f"{day}T{clock}Z" for day, clock in zip(DAYS, CLOCKS, strict=True)), None],
    "Guid": [GUID, "00000000-0000-0000-0000-000000000000"],
    "Blob": [None],
}
UNUSUAL = {
    "Text": ["a\\b", '","', '"', "\\N", "\\.", "\n\\.\n", "a\r\n\tb", "\\"],
    "BigInteger": [str(2**63 - 1), str(-(2**63))],
    "Decimal": ["1.", "0" * 20 + "1", "1." + "0" * 25],
    "Date": ["C2024-12-31", "2024-02-29", "0001-01-01"],
    "DateTime": ["2024-02-29T00:00:00Z", "0001-01-01T00:00:00Z"],
    "Blob": ["", "AAEC"],
}
SUSPECT = [
    *(None, True, 1, 1.0, 1.5, 1e30, 2**31, 2**70, [], ["1"], {}, "", "1", "true", "null", "a\0b", "\ud83d"),
    *("1e3", "NaN", "Infinity", " 1", "+1", ".5", "1_0", "٣", "1" * 19, "0." + "1" * 21, str(2**63)),
    *("2023-02-29", "2024-04-31", "0000-01-01", "20240305", "today", "24:00:00", "14:30:60", "14:30", "14:30:25.1234"),
    *("2024-03-05T14:30:25", "2024-03-05T14:30:25+01:00", "2024-03-05T23:59:60Z", GUID.upper(), GUID.replace("-", "")),
]
SAME_AS = {"Option": "Integer", "Duration": "BigInteger", "Media": "Guid", "MediaSet": "Guid"}
COMPANIES = ["CRONUS", "", 'A "B", \\C', "null"]


def random_layout(chance):
    """The first field numbers the rows. The second is in the key too, and may be of any type."""
    kinds = ["Integer", chance.choice([kind for kind in FieldType if kind != "Blob"]), *chance.sample([*FieldType], 6)]
    fields = [Field(no, f"F{no}", kind, length=50) for no, kind in enumerate(kinds, 1)]
    fields.append(Field(20, "Average", "Decimal", kind="FlowField"))
    table = Table(1, "T", (1, 2), (*fields, *SYSTEM_FIELDS))
    layout = build_layout(table, "T")[0]
    column = layout.columns[0]
    others = [replace(column, name=field.name, field=field) for field in fields if field.no not in layout.positions]
    return replace(layout, columns=(*layout.columns, *others))


def random_page(chance, layout):
    def value(field):
        kind = SAME_AS.get(field.type, field.type)
        kind = kind if kind in PLAIN else "Text"
        return chance.choice(UNUSUAL[kind] if kind in UNUSUAL and chance.random() < 0.04 else PLAIN.get(kind, TEXTS))

    rows = [[number, *(value(column.field) for column in layout.columns[1:])] for number in range(chance.randint(1, 6))]
    row, at = chance.choice(rows), chance.randrange(1, len(layout.columns))
    match chance.randrange(8):
        case 0 | 1:
            row[at] = chance.choice(SUSPECT)
        case 2 | 3 if isinstance(text := row[at], str):
            start = chance.randint(0, len(text))
            row[at] = text[:start] + chance.choice(["", *"0369-.:TZCg "]) + text[start + chance.randint(0, 1) :]
        case 4:
            row[at:] = chance.choice([row[at + 1 :], [row[at], *row[at:]]])
    separators = (", ", ":") if chance.random() < 0.05 else (",", ":")
    text = json.dumps(rows, ensure_ascii=chance.random() < 0.1, separators=separators)
    return msgspec.Raw(text.encode(errors="backslashreplace"))


def codec_after_a_page(layout):
    codec = RowCodec(layout)
    first = [PLAIN.get(SAME_AS.get(column.field.type, column.field.type), TEXTS)[0] for column in layout.columns]
    codec.decode(msgspec.Raw(json.dumps([first]).encode())).as_csv(b"")
    return codec


def outcome(session, company, schema, layout, codec, page):
    """All that a load takes from the page, or the error. The second value is the number of undecoded rows."""

    def work():
        session.connection.sql(f"DELETE FROM {session.dialect.name_of(schema)}")
        count = session.connection.insert_for(company, schema, rows)
        return count, session.connection.sql(f'SELECT t::text FROM {session.dialect.name_of(schema)} t ORDER BY "F1"')

    try:
        rows = codec.decode(page)
        identities = [list(column_of(rows, layout.positions[no])) for no in (1, 2, SYSTEM_ID, ROW_VERSION)]
        return (len(rows), identities, session.write(work), list(rows)), len(rows) - len(rows.as_csv(b"")[1])
    except BcdeskError as error:
        return (error.code, re.sub(r"line \d+", "line", error.what), error.next_step), None


@on("postgres")
def test_any_page_is_stored_or_refused_as_through_the_codec(site):
    passed_through = decoded = refused = 0
    with open_destination(site.project) as destination:
        session = destination.session
        for seed in range(40):
            chance = random.Random(seed)
            layout, company = random_layout(chance), chance.choice(COMPANIES)
            schema = target_of(session.dialect, layout, TableSchema("public", f"t{seed}")).staging
            schema = replace(schema, primary_key=())  # Ids are drawn from a short list, so they repeat.
            session.write(lambda: session.connection.sql(session.dialect.create_table(schema)[0]))  # noqa: B023
            codec = codec_after_a_page(layout)
            for _ in range(60):
                page = random_page(chance, layout)

                expected, _ = outcome(session, company, schema, layout, RowCodec(layout), page)
                found, plain = outcome(session, company, schema, layout, codec, page)

                assert found == expected, (seed, bytes(page))
                if plain is None:
                    refused += 1
                else:
                    passed_through, decoded = passed_through + plain, decoded + found[0] - plain

    assert min(passed_through, decoded, refused) > 500


@pytest.mark.parametrize("year", [2023, 2024])
def test_only_real_days_are_passed_through(year):
    layout = build_layout(Table(1, "T", (1,), (Field(1, "Day", "Date"), *SYSTEM_FIELDS)), "T")[0].with_fields(1)
    codec, passed = codec_after_a_page(layout), []

    for text in (f"{year}-{month:02}-{day:02}" for month in range(20) for day in range(40)):
        try:
            passed += [text] if codec.decode(msgspec.Raw(f'[["{text}"]]'.encode())).as_csv(b"")[0] else []
        except BcdeskError:
            continue

    assert passed == [f"{year}-{date(2023, 1, 1) + timedelta(days):%m-%d}" for days in range(365)]


def test_a_transform_gets_every_page():
    class Hide:
        def apply(self, column, values):
            return ["hidden"] * len(values)

    table = Table(1, "T", (1,), (Field(1, "No", "Integer"), Field(2, "Name", "Text"), *SYSTEM_FIELDS))
    codec = codec_after_a_page(replace(build_layout(table, "T")[0].with_fields(1, 2), transforms=(Hide(),)))

    lines, others = codec.decode(msgspec.Raw(b'[[1,"secret"]]')).as_csv(b"")

    assert (lines, list(others)) == (b"", [(1, "hidden")])


@on("postgres")
def test_a_load_of_many_pages_with_unusual_rows_is_exact(site):
    site.change("source", page_rows=50)
    site.copy(site.table(17, "GL_Entry"))
    site.steps(
        modify(17, [120], {7: 'a\\b "c"\n'}), modify(17, [121], {4: "C2024-12-31"}), modify(17, [170], {7: "null"})
    )

    site.load()

    assert site.differences() == []
