from dataclasses import replace

import pytest

from bcdesk.mapping import MappingEntry, MappingError, MappingFile, build_layout, check_mapping
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import SYSTEM_ID, Field, Table

KEY = MappingEntry(1, "No.", "Number")


def mapping_of(*entries: MappingEntry, table: str = "Customer") -> MappingFile:
    """As read from a file, where the entries start on lines 3, 9, 15 and so on."""
    return MappingFile.parse(MappingFile(table, list(entries)).dumps(), "customer.json")


def with_field(table: Table, field: Field) -> Table:
    return replace(table, fields=(field, *(other for other in table.fields if other.no != field.no)))


def test_without_a_mapping_the_stored_fields_are_copied(customer):
    layout, warnings = build_layout(customer, "Kunde")
    assert layout.output == "Kunde"
    assert layout.names == [
        *("No", "Name", "Search_Name", "Credit_Limit_LCY", "Größe", "SystemId", "SystemCreatedAt"),
        *("SystemCreatedBy", "SystemModifiedAt", "SystemModifiedBy", "SystemRowVersion"),
    ]
    assert warnings == []


def test_a_key_field_is_copied_even_if_its_type_is_usually_left_out(customer):
    table = replace(with_field(customer, Field(4, "Image", "Media")), key=(1, 4))
    assert "Image" in build_layout(table, "C")[0].names


def test_a_mapping_gives_order_and_names(customer):
    layout, warnings = build_layout(customer, "C", mapping_of(MappingEntry(89, "Picture", "Logo"), KEY), {1: "No"})
    assert (layout.names, warnings) == (["Logo", "Number", "SystemId", "SystemRowVersion"], [])


def test_the_system_id_keeps_a_name_that_was_chosen_for_it(customer):
    expected = ["Number", "Id", "SystemRowVersion"]
    assert build_layout(customer, "C", mapping_of(KEY, MappingEntry(SYSTEM_ID, "SystemId", "Id")))[0].names == expected
    assert build_layout(customer, "C", mapping_of(KEY), {SYSTEM_ID: "Id"})[0].names == expected
    assert build_layout(customer, "C", mapping_of(KEY), {SYSTEM_ID: "number"})[0].names[1] == "SystemId"


@pytest.mark.parametrize(
    ("entry", "code", "says"),
    [
        (MappingEntry(4, "Name 2", "B"), "unknown_field", "bcdesk fields 18"),
        (MappingEntry(22, "Name", "B"), "unknown_field", '"Name" is field 2'),
        (MappingEntry(3, "Name", "B"), "name_differs", "change FieldNo to 2"),
        (MappingEntry(50000, "Credit Rating", "B"), "name_differs", 'is "Größe"'),
        (MappingEntry(1, "No.", "B"), "field_twice", "line 3"),
        (MappingEntry(2, "Name", "NUMBER"), "column_twice", "field 1 on line 3"),
        (MappingEntry(2, "Name", " "), "bad_name", '"MappedName": "Name"'),
        (MappingEntry(2, "Name", "A\nB"), "bad_name", "control character"),
        (MappingEntry(2, "Name", "_Company"), "reserved_name", "another MappedName"),
        (MappingEntry(2, "Name", "systemid"), "reserved_name", "another MappedName"),
    ],
)
def test_a_wrong_entry_stops_the_table_with_its_line(customer, entry, code, says):
    with pytest.raises(MappingError) as raised:
        build_layout(customer, "C", mapping_of(KEY, entry))
    assert raised.value.code == f"mapping.{code}"
    assert str(raised.value).startswith("customer.json, line 9: ")
    assert says in str(raised.value)


def test_an_unmapped_key_is_refused_with_the_entry_to_add(customer):
    with pytest.raises(MappingError, match=r'"FieldNo": 1, "FieldName": "No\.", "MappedName": "No"'):
        build_layout(customer, "C", mapping_of(MappingEntry(2, "Name", "Name")))


def test_a_mapping_of_another_table_is_refused(customer):
    with pytest.raises(MappingError, match='line 2: It is a mapping of "Vendor"'):
        build_layout(customer, "C", mapping_of(KEY, table="Vendor"))


@pytest.mark.parametrize("name", ["G/L Entry", "g_l_entry", "GL_Entry", "18"])
def test_the_table_may_be_spelt_as_its_sql_name(customer, name):
    assert check_mapping(mapping_of(KEY, table=name), replace(customer, name="G/L Entry")) == []


@pytest.mark.parametrize("name", ["credit limit  (lcy)", "Credit_Limit_LCY", "Kreditmaksimum (RV)", ""])
def test_a_field_may_be_spelt_loosely(customer, name):
    assert check_mapping(mapping_of(KEY, MappingEntry(20, name, "Limit")), customer) == []


def test_punctuation_counts_where_it_tells_two_fields_apart(customer):
    table = with_field(customer, Field(4, "Name %", "Decimal"))
    assert [each.code for each in check_mapping(mapping_of(KEY, MappingEntry(4, "Name", "A")), table)] == [
        "mapping.name_differs"
    ]


def test_every_finding_is_listed_with_its_entry(customer):
    mapping = mapping_of(
        MappingEntry(9, "Gone", "A"),
        MappingEntry(720, "Coupled to CRM", "a"),
        MappingEntry(58, "Balance", "B"),
        table="Lost",
    )
    assert [
        (each.level, each.code.removeprefix("mapping."), each.index) for each in check_mapping(mapping, customer)
    ] == [
        ("error", "other_table", None),
        ("error", "key_unmapped", None),
        ("error", "unknown_field", 0),
        ("warning", "field_gone", 1),
        ("error", "column_twice", 1),
        ("warning", "flow_field", 2),
    ]
    with pytest.raises(MappingError, match="first of 4 errors"):
        build_layout(customer, "C", mapping)


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        (MappingEntry(720, "Coupled to CRM", "Old"), "removed from Business Central"),
        (MappingEntry(730, "Old Code", "Old"), "disabled"),
        (MappingEntry(55, "Date Filter", "Old"), "FlowFilter"),
        (MappingEntry(999, "Add-on Code", "Old"), "no longer in table 18"),
    ],
)
@pytest.mark.parametrize("mapped", [True, False])
def test_a_field_that_an_update_took_away_is_reported_and_the_rest_carry_on(customer, entry, says, mapped):
    mapping = mapping_of(KEY, entry) if mapped else None
    layout, [warning] = build_layout(customer, "C", mapping, {1: "Number", entry.no: "Old"})
    assert "Number" in layout.names
    assert "Old" not in layout.names
    assert says in warning


def test_a_field_that_an_update_renamed_carries_on(customer):
    layout, [warning] = build_layout(
        customer, "C", mapping_of(KEY, MappingEntry(50000, "Groesse", "Size")), {50000: "Size"}
    )
    assert "Size" in layout.names
    assert 'is "Größe", not "Groesse"' in warning


def test_a_column_is_reported_when_its_field_has_become_a_flow_field(customer):
    _, [warning] = build_layout(customer, "C", None, {58: "Balance"})
    assert '"Balance" of C is no longer updated' in warning


def test_flow_fields_are_copied_with_one_warning(customer):
    layout, [warning] = build_layout(
        customer, "C", mapping_of(KEY, MappingEntry(58, "", "A"), MappingEntry(59, "", "B"))
    )
    assert layout.has_flow_fields
    assert "Balance, Balance (LCY)" in warning


def test_a_field_of_an_unknown_type_is_reported_not_hidden(customer):
    table = with_field(customer, Field(9, "Embedding", "Vector"))
    layout, [warning] = build_layout(table, "C")
    assert "Embedding" not in layout.names
    assert "(Embedding) of table 18 (Customer) is of the unsupported type Vector" in warning
    with pytest.raises(MappingError, match="unsupported type Vector"):
        build_layout(table, "C", mapping_of(KEY, MappingEntry(9, "Embedding", "E")))


@pytest.mark.parametrize("key", [Field(1, "No.", "Code", state="Removed"), Field(1, "No.", "Vector")])
@pytest.mark.parametrize("mapping", [None, mapping_of(KEY)])
def test_an_unusable_key_stops_the_table(customer, key, mapping):
    with pytest.raises(BcdeskError, match="Key field 1"):
        build_layout(with_field(customer, key), "C", mapping, {1: "Number"})
