import pytest

from bcdesk.demo.errors import StepError

ID, MODIFIED_AT = 2000000000, 2000000003
INSERT = {"do": "insert", "table": 18, "fields": {"1": "c1", "2": "Alpha", "20": "1000.50"}}


def test_a_row_keeps_its_id_and_gets_a_new_version_at_each_change(bc):
    bc.steps(INSERT)
    limit, system_id, inserted = bc.row(18, ["C1"], [20, ID, 0])
    bc.steps(
        {"do": "modify", "table": 18, "key": ["C1"], "fields": {"2": "Beta", "39": "Ship"}},
        {"do": "rename", "table": 18, "key": ["C1"], "to": ["C2"]},
    )
    *values, renamed = bc.row(18, ["C2"], [2, 39, ID, 0])
    assert (limit, values) == ("1000.50", ["Beta", 1, system_id])
    assert int(renamed) > int(inserted)
    bc.steps({"do": "delete", "table": 18, "key": ["C2"], "logged": False})
    assert not {"C1", "C2"} & set(bc.column(18, 1))


def test_a_json_number_keeps_its_digits(bc):
    body = b'[{"do": "modify", "table": 18, "key": ["10000"], "fields": {"20": 999999999999999.990}}]'
    bc.http.post(f"{bc.server.url}/demo/steps", content=body).raise_for_status()
    assert bc.row(18, ["10000"], [20]) == ["999999999999999.990"]


def test_a_step_changes_one_company_unless_the_table_is_shared(bc):
    second = bc.server.companies[1]
    bc.steps({**INSERT, "company": second}, {"do": "delete", "table": 50100, "key": ["DEHAM"], "company": second})
    assert bc.row(18, ["C1"], [2], second) == ["Alpha"]
    assert bc.row(18, ["C1"], [2]) is None
    assert bc.row(50100, ["DEHAM"], [1]) is None


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ({"do": "explode"}, "must be one of"),
        (INSERT, "already has a row"),
        ({**INSERT, "company": "Nobody"}, "no company"),
        ({**INSERT, "table": 99}, "no table 99"),
        ({**INSERT, "loged": False}, "unknown field `loged`"),
        ({**INSERT, "transaction": "t"}, "not open"),
        ({**INSERT, "fields": {"Name": "x"}}, "Fields go by number"),
        ({**INSERT, "fields": {"59": "1"}}, "stores nothing"),
        ({**INSERT, "fields": {"2": "🚀" * 51}}, "longer than the 100 characters"),
        ({**INSERT, "fields": {"20": "1e5"}}, "not a valid Decimal"),
        ({**INSERT, "fields": {"39": 77}}, "not a member"),
        ({"do": "delete", "table": 18, "key": ["NONE"]}, "no row"),
        ({"do": "delete", "table": 18}, "either"),
        ({"do": "delete", "table": 18, "view": "WHERE("}, "not a WHERE clause"),
        ({"do": "modify", "table": 18, "key": ["C1"], "fields": {"1": "C2"}}, "Use a rename"),
        ({"do": "rename", "table": 18, "key": ["C1"], "to": ["10000"]}, "already has a row"),
        ({"do": "restore"}, "no such backup"),
        ({"do": "copy_company", "to": "Müller & Söhne GmbH"}, "already a company"),
        ({"do": "add_field", "table": 18, "field": 50000, "name": "X", "type": "Text"}, "length"),
        ({"do": "alter_field", "table": 18, "field": 2, "length": 3}, "longer than"),
        ({"do": "alter_field", "table": 17, "field": 17, "type": "Integer"}, "computed on demand"),
    ],
)
def test_a_bad_step_undoes_the_whole_list(bc, step, complaint):
    before = bc.rows(18, [1, 0]), bc.count(405), bc.call("Info")["lastVersion"]
    response = bc.control("steps", [INSERT, step])
    assert response.status_code == 400
    assert response.json()["error"]["message"].startswith("Step 2 ")
    assert complaint in response.json()["error"]["message"]
    assert (bc.rows(18, [1, 0]), bc.count(405), bc.call("Info")["lastVersion"]) == before


def test_steps_from_python_raise(bc):
    with pytest.raises(StepError, match="JSON list"):
        bc.server.steps({"do": "backup"})


def test_a_system_id_can_be_given_once_it_is_free(bc):
    [system_id] = bc.row(17, [4], [ID])
    insert = {"do": "insert", "table": 17, "fields": {"1": 5000}, "systemId": system_id}
    assert "SystemId" in bc.control("steps", [insert]).text
    bc.steps({"do": "delete", "table": 17, "key": [4]}, insert)
    assert bc.call("Lookup", table=17, fields=[1], by=[ID], values=[[system_id]])["rows"] == [[5000]]


def test_a_modify_can_leave_the_stamp_alone(bc):
    stamp, version = bc.row(17, [1200], [MODIFIED_AT, 0])
    bc.steps({"do": "modify", "table": 17, "key": [1200], "fields": {"7": "Moved"}, "stamp": False})
    assert bc.row(17, [1200], [MODIFIED_AT]) == [stamp]
    assert bc.row(17, [1200], [0]) != [version]


def test_a_view_picks_many_rows(bc):
    bc.steps({"do": "delete", "table": 17, "view": "WHERE(Field1=1(3..))"})
    assert bc.column(17, 1) == [1, 2]


@pytest.mark.parametrize("stamped", [True, False])
def test_a_rename_cascades_to_referring_rows(bc, stamped):
    customer = bc.column(21, 3)[0]
    [balance], watermark = bc.row(18, [customer], [59]), int(bc.call("Info")["bound"])
    entries = bc.rows(17, [1, MODIFIED_AT], view=f"WHERE(Field57=0(1),Field58=0({customer}))")
    vendor_entries = bc.rows(17, [1, 58, 0], view="WHERE(Field57=0(2))")
    bc.steps({"do": "rename", "table": 18, "key": [customer], "to": ["C-1"], "stampReferring": stamped})
    moved = bc.rows(17, [1, MODIFIED_AT], view=f"WHERE(Field58=0(C-1),Field0=1({watermark}..))")
    assert [entry for entry, _ in moved] == [entry for entry, _ in entries] != []
    assert (moved != entries) == stamped
    assert customer not in bc.column(21, 3) + bc.column(112, 2)
    assert bc.row(18, ["C-1"], [59]) == [balance]
    assert bc.rows(17, [1, 58, 0], view="WHERE(Field57=0(2))") == vendor_entries


def test_a_rename_cascades_into_a_primary_key(bc):
    ids = bc.column(5404, ID, view="WHERE(Field1=0(1000))")
    bc.steps({"do": "rename", "table": 27, "key": ["1000"], "to": ["DESK"]})
    assert bc.column(5404, ID, view="WHERE(Field1=0(DESK))") == ids != []


def test_a_renamed_company_keeps_its_id(bc):
    def companies():
        return {each["Id"]: each["Name"] for each in bc.http.get(f"{bc.server.url}/ODataV4/Company").json()["value"]}

    first = next(iter(companies()))
    bc.steps({"do": "rename_company", "to": "New Name"})
    assert companies()[first] == bc.call("Info", first)["company"] == "New Name"


def test_a_copied_company_keeps_ids_and_stamps_under_new_versions(bc):
    watermark = int(bc.call("Info")["bound"])
    bc.steps({"do": "delete", "table": 17, "key": [2]}, {"do": "copy_company", "to": "Copy"})
    for table in (17, 18):
        assert bc.rows(table, [1, ID, MODIFIED_AT], "Copy") == bc.rows(table, [1, ID, MODIFIED_AT])
        assert all(
            watermark <= int(version) < int(bc.call("Info")["bound"]) for version in bc.column(table, 0, "Copy")[-3:]
        )
    bc.steps({"do": "delete", "table": 17, "key": [3], "company": "Copy"})
    assert bc.row(17, [3], [1]) == [3]


def test_permissions_apply_to_all_companies_or_to_one(bc):
    second = bc.server.companies[1]
    bc.steps(
        {"do": "permission", "table": 5200, "access": "allow"},
        {"do": "permission", "table": 18, "access": "security_filter"},
        {"do": "permission", "table": 18, "access": "deny", "company": second},
    )
    assert bc.count(5200, second) > 0
    assert bc.refusal("Rows", table=18, fields=[1]) == "security_filter"
    assert bc.refusal("Rows", second, table=18, fields=[1]) == "no_permission"


def test_the_clock_moves_replies_and_stamps(bc):
    year = int(bc.call("Info")["now"][:4])
    bc.steps({"do": "clock", "offset": 86400 * 800 + 0.5}, INSERT)
    assert int(bc.call("Info")["now"][:4]) >= int(bc.row(18, ["C1"], [MODIFIED_AT])[0][:4]) >= year + 2


def test_fields_are_added_and_altered_without_new_versions(bc):
    versions = bc.column(18, 0)
    bc.steps(
        {"do": "add_field", "table": 18, "field": 50000, "name": "Region", "type": "Text", "length": 5},
        {"do": "alter_field", "table": 18, "field": 50000, "length": 10},
        {"do": "alter_field", "table": 18, "field": 39, "members": [[5048250, "On Hold"]]},
        {"do": "alter_field", "table": 50102, "field": 4, "type": "Decimal"},
    )
    assert set(bc.column(18, 50000)) == {""}
    assert bc.column(18, 0) == versions
    assert bc.column(50102, 4)[:2] == ["0", "-567"]
    bc.steps({"do": "modify", "table": 18, "key": ["10000"], "fields": {"50000": "North-East", "39": "On Hold"}})
    assert bc.row(18, ["10000"], [50000, 39]) == ["North-East", 5048250]


@pytest.mark.parametrize(
    ("how", "listed"), [("obsolete", [("Removed", True)]), ("disable", [("No", False)]), ("delete", [])]
)
def test_a_removed_field_cannot_be_read(bc, how, listed):
    bc.steps({"do": "remove_field", "table": 18, "field": 7, "how": how})
    fields = bc.call("Fields", tables=[18])["tables"][0]["fields"]
    assert [(field["state"], field["enabled"]) for field in fields if field["no"] == 7] == listed
    assert bc.refusal("Rows", table=18, fields=[7]) == "no_field"


@pytest.mark.parametrize(("how", "code"), [("obsolete", "refused"), ("delete", "no_table")])
def test_a_removed_table_is_not_listed(bc, how, code):
    bc.steps({"do": "remove_table", "table": 27, "how": how})
    assert 27 not in [table["id"] for table in bc.call("Tables")["tables"]]
    assert bc.refusal("Rows", table=27, fields=[1]) == code
