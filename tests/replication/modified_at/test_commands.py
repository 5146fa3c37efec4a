"""What a consultant sees in a BC that has no connector."""

import json

import pytest

from bcdesk.demo.project import write_project
from bcdesk.model.errors import InputError
from bcdesk.project import Project, TableSettings, document


@pytest.fixture
def project(bc, tmp_path):
    return write_project(tmp_path / "project", bc.url, bc.companies[:1], connector=False)


@pytest.fixture
def run(cli, project):
    def invoke(*arguments, expect=0):
        result = cli(*arguments, "--json", "--project", project.folder)
        assert result.exit_code == expect, result.output
        return json.loads(result.stdout)

    return invoke


def set_tables(project, *tables):
    project.save(project.settings.model_copy(update={"tables": tables}))


def test_a_project_of_endpoints_is_checked_loaded_proved_and_bundled_without_the_connector(bc, run):
    checks = run("check")["checks"]
    assert {line["status"] for line in checks} == {"ok"}
    assert "Every value is compared at each sync" in next(c["detail"] for c in checks if c["name"] == "Item")
    assert run("sync")["status"] == run("verify", "--quick")["status"] == "done"
    assert run("drift")["drift"] == []
    assert run("trace", "Cust_Ledger_Entry", "1")["status"] == "equal"
    assert run("ddl", "--all")["statements"]
    assert run("bundle")["files"]
    assert "is an endpoint" in run("bundle", "--style", "classic", expect=2)["problem"]["what"]


def test_endpoints_of_every_kind_are_listed(run):
    listed = {each["endpoint"]: each["in_project"] for each in run("tables")["tables"]}

    assert listed["api/v2.0/items"]
    assert {"api/cronus/reporting/v1.0/ledgerEntries", "ODataV4/G_LEntries"} <= listed.keys()
    assert "api/v2.0/companies" not in listed


def test_a_table_by_number_names_the_closest_api_and_stops_no_endpoint(project, run):
    set_tables(project, TableSettings(table=18), TableSettings(endpoint="api/v2.0/items"))

    results = {each["output"]: each for each in run("load", expect=1)["tables"]}

    assert results["items"]["status"] == "done"
    for problem in (results["Table 18"]["problem"], run("fields", "18", expect=1)["problem"]):
        assert problem["code"] == "bc.no_connector"
        assert "api/v2.0/customers" in problem["next_step"]
        assert "bcdesk connector install" in problem["next_step"]


def test_a_property_of_an_unknown_type_is_listed_as_unsupported(bc, project, run):
    bc.steps([{"do": "publish", "endpoint": "ODataV4/Samples", "table": 50102}])
    set_tables(project, TableSettings(endpoint="ODataV4/Samples"))

    reasons = {each["left_out"] for each in run("fields", "ODataV4/Samples")["fields"]}

    assert "of the unsupported type NAV.Binary" in reasons
    assert any("unsupported type NAV.Binary" in warning for warning in run("load")["warnings"])


def test_a_mapping_goes_by_names_whatever_numbers_it_has(project, run):
    path = project.path(run("mapping", "api/v2.0/items")["path"])
    assert "FieldNo" not in path.read_text()
    entries = [{"FieldNo": 7, "FieldName": name, "MappedName": f"My{name}"} for name in ("id", "UnitPrice")]
    path.write_text(json.dumps({"items": entries}))

    statements = run("ddl", "--all", "--table", "Item")["statements"]

    assert any('"MyUnitPrice"' in each and "displayName" not in each for each in statements)
    path.write_text(json.dumps({"items": [*entries, {"FieldNo": 1, "FieldName": "gtn", "MappedName": "G"}]}))
    assert 'Did you mean "gtin"' in run("load", "--table", "Item", expect=2)["tables"][0]["problem"]["next_step"]


def test_a_mistyped_or_forbidden_endpoint_says_what_to_do(bc, project, run):
    bc.steps([{"do": "permission", "table": 23, "access": "deny"}])
    paths = ["api/v2.0/item", "api/x/y/v1.0/z", "api/v2.0/vendors"]
    set_tables(project, *(TableSettings(endpoint=path) for path in paths))

    problems = [each["problem"] for each in run("load", expect=1)["tables"]]

    assert [each["code"] for each in problems] == ["endpoint.unknown", "bc.not_found", "bc.forbidden"]
    assert 'Did you mean "items"' in problems[0]["next_step"]
    assert "connector" not in problems[2]["next_step"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("/api/v2.0/items/", "api/v2.0/items"),
        ("api/v2.0/companies(70c0c603-f4f9-ef11-9344-6045bdc8c234)/items", "api/v2.0/items"),
        ("https://h:7048/BC/odatav4/Company('M%C3%BCller A%2FS (x)')/Kunden?tenant=t", "ODataV4/Kunden"),
        ("https://api.businesscentral.dynamics.com/v2.0/t.com/API/api/me/bi/beta/rows", "api/me/bi/beta/rows"),
    ],
)
def test_an_endpoint_may_be_pasted_as_an_address(written, meant):
    assert TableSettings(endpoint=written).endpoint == meant


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"endpoint": "items"}, "is not an endpoint"),
        ({"endpoint": "api/v2.0/../x"}, "is not an endpoint"),
        ({"endpoint": "api/v2.0/items?$filter=a eq 1"}, "query options"),
        ({"endpoint": "api/v2.0/items", "table": 27}, "both"),
        ({"output": "T"}, "needs table"),
        ({"table": 27, "scan_every": "1h"}, "only an endpoint"),
        ({"endpoint": "api/v2.0/items", "scan_every": "often"}, "is not a time"),
    ],
)
def test_a_wrong_entry_is_refused(project, entry, said):
    with pytest.raises(InputError, match=said):
        document.validate(project.settings.model_dump() | {"tables": [entry]}, "The project")


def test_saving_keeps_an_endpoints_comment(project):
    path = project.path("bcdesk.toml")
    path.write_text(project.text.replace('output = "Item"', 'output = "Item"  # for stock'))
    opened = Project.open(project.folder)

    set_tables(opened, *opened.settings.tables[::-1])

    assert 'items"\noutput = "Item"  # for stock' in path.read_text()
