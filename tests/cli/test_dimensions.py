import json

import pytest

from bcdesk.project import Project, TableSettings
from tests.support.databases import on
from tests.support.site import insert


@pytest.fixture
def run(site, cli):
    def run(*arguments, expect=0):
        result = cli("dimensions", *arguments, "--project", site.project.folder)
        assert result.exit_code == expect, result.output
        site.project = Project.open(site.project.folder)
        return result

    return run


def files(site):
    paths = [*site.project.folder.glob("*.toml"), *site.project.folder.glob("mapping/*")]
    return {path: path.read_bytes() for path in paths}


@on("sqlite")
def test_loaded_tables_keep_their_columns_and_gain_the_dimensions_without_a_load(site, run):
    site.steps(insert(348, {1: "AMOUNT", 2: "Named like a field"}))
    site.copy(site.entries(), site.customers(), TableSettings(table=36, output="Orders"))
    site.sync()
    before = [layout.names for layout in site.layouts()]

    tables = json.loads(run("add", "department", "AMOUNT", "--json").stdout)["tables"]
    site.sync()

    new = ["AMOUNT_Dimension", "DEPARTMENT"]
    assert [(table["output"], table["columns"]) for table in tables] == [("GL_Entry", new), ("Orders", new)]
    gained = [set(layout.names) ^ set(old) for layout, old in zip(site.layouts(), before, strict=True)]
    assert gained == [{*new, "Dimension_Set_ID"}, set(), set(new)]
    assert site.differences() == []
    assert site.value('SELECT count(*) FROM "GL_Entry" WHERE "DEPARTMENT" = ?', "PROD") > 0
    assert not any(3 in request["fields"] and not request.get("ranges") for request in site.requests("Rows", 17))
    written = files(site)
    assert "Nothing was changed" in run("add", "DEPARTMENT").output
    assert files(site) == written


@on("sqlite")
def test_all_takes_the_dimensions_of_every_company_before_any_load(site, run):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.steps(insert(348, {1: "ZONE", 2: "Zone"}, company=site.bc.companies[1]))
    site.copy(TableSettings(table=17), TableSettings(table=21, mapping="gone.json"))
    codes = [each["code"] for each in json.loads(run("list", "--json").stdout)["dimensions"]]

    output = run("add", "--all").output

    assert {"DEPARTMENT", "ZONE"} <= set(codes)
    mapping = site.project.mapping(site.project.settings.tables[0].mapping)
    assert [entry.dimension for entry in mapping.entries if entry.dimension] == codes
    assert "Cust_Ledger_Entry was left as it is" in output


@on("sqlite")
@pytest.mark.parametrize(
    ("table", "arguments", "said"),
    [
        (17, ["DEPARTMENT", "DEPARTMNT"], 'a dimension "DEPARTMNT"'),
        (17, [], "either the codes"),
        (17, ["DEPARTMENT", "--all"], "either the codes"),
        (18, ["--all"], "No table of the project"),
    ],
)
def test_a_mistake_changes_nothing(site, run, table, arguments, said):
    site.copy(TableSettings(table=table))
    before = files(site)

    assert said in run("add", *arguments, expect=2).output
    assert files(site) == before
