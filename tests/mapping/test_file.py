import json
import re
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bcdesk.mapping import MappingEntry, MappingError, MappingFile, check_mapping
from bcdesk.mapping.lenient_json import MAX_CHARACTERS, MAX_DEPTH
from bcdesk.model.errors import InputError

SAMPLE = """{
    "Customer": [
    {
        "FieldNo": 1,
        "FieldName": "No.",
        "MappedName": "No",
        "Validate": true
    },
    {
        "FieldNo": 50000,
        "FieldName": "Größe",
        "MappedName": "Shoe Größe",
        "Validate": false
    }
    ],
    "ValidateOnInsert": true,
    "ValidateOnModify": false,
    "ValidateOnDelete": true
}
"""
EXPECTED = MappingFile(
    "Customer", [MappingEntry(1, "No.", "No", True), MappingEntry(50000, "Größe", "Shoe Größe")], True, False, True
)
_KEYS = re.compile(r'"(Field|Mapped|Validate)\w*"')
EDITS = {
    "as generated": SAMPLE,
    "flags as texts": SAMPLE.replace("true", '"true"').replace("false", '"False"'),
    "flags with capitals": SAMPLE.replace("true", "True").replace("false", "FALSE"),
    "numbers as texts": SAMPLE.replace(": 1,", ': "1",'),
    "lower-case keys": _KEYS.sub(lambda match: match[0].lower(), SAMPLE),
    "upper-case keys": _KEYS.sub(lambda match: match[0].upper(), SAMPLE),
    "comments": SAMPLE.replace("[", '[ // "quoted" }').replace("],", "] /* a\n b */,") + "// end",
    "trailing commas": re.sub(r"(true|false|})\n(?= *[]}])", r"\1,\n", SAMPLE),
    "non-breaking spaces": SAMPLE.replace(" ", "\u00a0"),
    "one line": SAMPLE.replace("\n", ""),
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "windows-1252"])
def test_reads_a_file_however_it_was_saved(tmp_path, encoding, line_end):
    path = tmp_path / "customer.json"
    for edit, text in EDITS.items():
        mark = "\ufeff" if encoding == "utf-16-be" else ""
        path.write_bytes((mark + text.replace("\n", line_end)).encode(encoding))
        assert MappingFile.read(path) == EXPECTED, edit


@pytest.mark.parametrize("edit", EDITS)
def test_writes_strict_json_in_bccls_spelling(tmp_path, edit):
    MappingFile.parse(EDITS[edit]).write(tmp_path / "new" / "m.json")
    assert json.loads((tmp_path / "new" / "m.json").read_bytes()) == json.loads(SAMPLE)


def test_entries_know_their_lines():
    assert [entry.line for entry in MappingFile.parse(SAMPLE).entries] == [3, 9]
    assert [entry.line for entry in MappingFile.parse("/*\r\n*/" + SAMPLE).entries] == [4, 10]


def test_an_edit_keeps_order_unknown_members_and_digits():
    mapping = MappingFile.parse(
        '{"Tags": ["a", {"b": null}], "validateonmodify": true, "Item": [{"Scale": 0.12345678901234567890123,'
        '"MappedName": "A", "FieldNo": 2}], "Url": "http://a/*b*/"}'
    )
    mapping.entries[0] = replace(mapping.entries[0], mapped_name="B")
    mapping.table_name = "Vare"
    written = json.loads(mapping.dumps(), parse_float=Decimal)
    assert list(written) == ["Tags", "ValidateOnModify", "Vare", "Url", "ValidateOnInsert", "ValidateOnDelete"]
    assert (written["Tags"], written["Url"]) == (["a", {"b": None}], "http://a/*b*/")
    assert list(written["Vare"][0].items())[:2] == [
        ("Scale", Decimal("0.12345678901234567890123")),
        ("MappedName", "B"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "line", "says"),
    [
        ("    ],", "     .... many more fields\n    ],", 15, "dots that stand for more fields"),
        ('"No.",', '"No."', 6, "comma"),
        ('"No.",', '"No.,', 5, "closing quote"),
        ('"No.",', "“No.”,", 5, "straight double quotes"),
        ('"FieldName": "No."', 'FieldName: "No."', 5, "straight double quotes"),
        ('"FieldName": "No."', '"FieldName" "No."', 5, "colon"),
        ('"No.",', '"N\\o",', 5, "backslash"),
        ('"No.",', '"\\ud800",', 5, "escape"),
        ('"No.",', '"No.", # key', 5, "comment"),
        ('"No.",', '"No.", "FieldNo": 2,', 5, "already given on line 4"),
        ('"No.",', '"No.", "fieldno": 2,', 5, "already given on line 4"),
        ('"FieldNo": 1,', '"FieldNo": 1.5,', 4, "whole number"),
        ('"FieldNo": 1,', '"FieldNo": true,', 4, "whole number"),
        ('"FieldNo": 1,', "", 3, 'no "FieldNo"'),
        ('"No",', "5,", 6, "not a text"),
        ('"Validate": true', '"Validate": "maybe"', 7, "true or false"),
        ("[", "[1,", 2, "other than an object"),
        ("    ],", '], "Vendor": [{"FieldNo": 1}],', 15, "of its own"),
        ("    ],", '], "BCDeskVersion": 2,', 15, "Update bcdesk"),
        ("true\n}\n", "true", 18, "saved whole"),
        ("true\n}\n", "true\n}{}", 19, "end of the file"),
        (SAMPLE, '{"vendors": [{"MappedName": "id"}]}', 1, "names no field"),
        (SAMPLE, "", 1, "is empty"),
        (SAMPLE, f"```json\n{SAMPLE}```", 1, "backticks"),
        (SAMPLE, "[]", 1, "not a JSON object"),
        (SAMPLE, "{}", 1, "no list of fields"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_names_file_line_and_fix(old, new, line, says):
    with pytest.raises(MappingError) as raised:
        MappingFile.parse(SAMPLE.replace(old, new), "customer.json")
    assert str(raised.value).startswith(f"customer.json, line {line}: ")
    assert says in str(raised.value)
    assert raised.value.next_step


def test_version_one_may_be_stated():
    assert MappingFile.parse(SAMPLE.replace("],", '], "bcdeskVersion": 1,')) == EXPECTED


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.json does not exist"):
        MappingFile.read(tmp_path / "gone.json")


def test_limits_on_size_and_nesting():
    with pytest.raises(MappingError, match="longer than"):
        MappingFile.parse(" " * MAX_CHARACTERS + SAMPLE)
    with pytest.raises(MappingError, match="nested"):
        MappingFile.parse("[" * 1_000_000)
    deepest = SAMPLE.replace("],", f'], "Deep": {"[" * (MAX_DEPTH - 1)}{"]" * (MAX_DEPTH - 1)},')
    assert MappingFile.parse(MappingFile.parse(deepest).dumps()) == EXPECTED


def test_a_generated_mapping_has_the_stored_fields_and_no_findings(customer):
    mapping = MappingFile.for_table(customer)
    assert [entry.no for entry in mapping.entries if 0 < entry.no < 2000000000] == [1, 2, 3, 20, 50000]
    assert check_mapping(mapping, customer) == []


def test_a_mapping_can_be_generated_for_chosen_fields(customer):
    assert MappingFile.for_table(customer, [59, 1], {1: "Number"}).entries == [
        MappingEntry(59, "Balance (LCY)", "Balance_LCY"),
        MappingEntry(1, "No.", "Number"),
    ]
    with pytest.raises(InputError, match="no field 4 in table 18"):
        MappingFile.for_table(customer, [4])


_NAMES = st.text(st.characters(exclude_categories=["Cs", "Zs"], exclude_characters="\t\u200b\ufeff"), max_size=8)
_ENTRIES = st.lists(st.builds(MappingEntry, st.integers(0, 2**31), _NAMES, _NAMES, st.booleans()), max_size=4)


@given(st.builds(MappingFile, _NAMES, _ENTRIES, st.booleans(), st.booleans(), st.booleans()))
def test_what_is_written_is_read_back(mapping):
    again = MappingFile.parse(mapping.dumps())
    assert again == mapping
    assert again.dumps() == mapping.dumps()


@given(st.integers(0, len(SAMPLE)), st.integers(0, 12), st.text('{}[]",:/*\\\n 1e-.tu') | st.text(max_size=5))
def test_a_damaged_file_is_read_or_refused_with_a_line(customer, start, length, inserted):
    text = SAMPLE[:start] + inserted + SAMPLE[start + length :]
    try:
        mapping = MappingFile.parse(text)
    except MappingError as error:
        lines = [error.line]
    else:
        lines = [finding.line for finding in check_mapping(mapping, customer)]
        assert MappingFile.parse(mapping.dumps()) == mapping
    assert all(1 <= line <= text.count("\n") + text.count("\r") + 1 for line in lines)
