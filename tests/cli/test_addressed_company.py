"""Wherever an address names a company, the result is that company's rows or a refusal."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from bcdesk.cli.bccl import run_line
from bcdesk.demo.server import DemoServer
from bcdesk.planning.connect import open_source
from bcdesk.profiles.saving import save_profile
from bcdesk.project import Project
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.profiles import draft_from_profile

ENDPOINTS = [
    "{url}/ODataV4/Company('{name}')/Customer_Card",
    "{url}/ODataV4/Company({id})/Customer_Card",
    "{url}/ODataV4/Company(Id={id})/Customer_Card",
    "{url}/api/v2.0/companies({id})/customers",
    "{url}/api/v2.0/customers?company={id}",
    "{url}/ODataV4/Customer_Card?company='{name}'",
]
ADDRESSES = [
    *ENDPOINTS,
    "{url}/OData/Company('{name}')/Customers",
    "{url}/WS/{name}/Codeunit/bccl",
    "{url}/WS/{name}/Page/Customer",
    "{url}/?company={name}&page=22",
]
BY_NAME_AND_ID = [ENDPOINTS[0], ENDPOINTS[3]]


@pytest.fixture(scope="module")
def bc():
    with DemoServer(rows=20) as server:
        server.limits(rate=None)
        yield server


@pytest.fixture(autouse=True)
def _signed_in(monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "demo")


@pytest.fixture
def second(bc, project):
    """The company that the demo's project does not copy."""
    with open_source(project) as source:
        company = next(each for each in source.companies() if each.name == bc.companies[1])
    return SimpleNamespace(
        name=company.name, address=lambda form: form.format(url=bc.url, name=quote(company.name), id=company.id)
    )


def copied_companies(folder):
    with closing(sqlite3.connect(folder / "replica.db")) as database:
        (table,) = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'bcdesk%'")
        return {name for (name,) in database.execute(f'SELECT _company FROM "{table[0]}"')}


def write(project, url, companies, table):
    (project.folder / "bcdesk.toml").write_text(
        f'[source]\nurl = "{url}"\nauth = "basic"\nuser = "demo"\ncompanies = {companies!r}\n'
        f'[destination]\nconnect = "sqlite:///replica.db"\n\n# Mine\n[[tables]]\noutput = "C"\n{table}\n',
        "utf-8",
    )


def save_again(project):
    opened = Project.open(project.folder)
    opened.save(opened.settings.model_copy(update={"name": "Renamed"}))


@pytest.mark.parametrize("form", ADDRESSES)
def test_a_bccl_line_reads_the_company_of_its_address(project, second, monkeypatch, form):
    monkeypatch.chdir(project.folder)

    assert run_line(["-w", second.address(form), "-t", "getdata", "-s", "table=18", "-o", "C"]) == 0
    assert copied_companies(project.folder) == {second.name}


@pytest.mark.parametrize("form", BY_NAME_AND_ID)
def test_a_remembered_address_keeps_its_company(second, tmp_path, monkeypatch, vault, form):
    monkeypatch.chdir(tmp_path)
    assert run_line(["-w", second.address(form), "-u", "demo", "-p", "demo", "--remember"]) == 0

    assert run_line(["-t", "getdata", "-s", "table=18", "-o", "C", "--sqlconnect", "sqlite:///replica.db"]) == 0
    assert copied_companies(tmp_path) == {second.name}


@pytest.mark.parametrize("form", ADDRESSES)
def test_init_takes_the_company_of_its_url(cli, bc, second, tmp_path, form):
    folder = tmp_path / "new"
    cli("init", folder, "--url", second.address(form), "--user", "demo", "--table", 18)

    assert cli("sync", "--project", folder).exit_code == 0
    assert copied_companies(folder) == {second.name}
    assert f'url = "{bc.url}"' in (folder / "bcdesk.toml").read_text("utf-8")


def test_inits_own_company_replaces_that_of_its_url(cli, bc, second, tmp_path):
    folder, url = tmp_path / "new", second.address(ADDRESSES[-1])
    cli("init", folder, "--url", url, "--company", bc.companies[0], "--user", "demo", "--table", 18)

    assert cli("sync", "--project", folder).exit_code == 0
    assert copied_companies(folder) == {bc.companies[0]}


@pytest.mark.parametrize(("form", "listed"), [*((form, 0) for form in ENDPOINTS), (ENDPOINTS[0], 2)])
def test_init_takes_the_company_of_an_endpoint(cli, bc, second, tmp_path, form, listed):
    folder = tmp_path / "new"
    companies = [word for name in bc.companies[:listed] for word in ("--company", name)]
    cli("init", folder, "--url", bc.url, "--user", "demo", "--endpoint", second.address(form), *companies)

    assert cli("sync", "--project", folder).exit_code == 0
    assert copied_companies(folder) == {second.name}


@pytest.mark.parametrize("form", [*BY_NAME_AND_ID, ADDRESSES[-2]])
@pytest.mark.parametrize("place", ["script", "option"])
def test_an_import_takes_the_company_of_its_address(cli, second, tmp_path, form, place):
    folder, script = tmp_path / "new", tmp_path / "run.cmd"
    folder.mkdir()
    address = second.address(form)
    line = f"bccl -t getdata -s table=18 -o C -u demo --sqlconnect sqlite:///{folder}/replica.db"
    script.write_text(f'{line} -w "{address.replace("%", "%%")}"' if place == "script" else line, "utf-8")
    assert cli("import", script, "--project", folder, *(["--url", address] if place == "option" else [])).exit_code == 0

    assert cli("sync", "--project", folder).exit_code == 0
    assert copied_companies(folder) == {second.name}


@pytest.mark.parametrize("form", BY_NAME_AND_ID)
@pytest.mark.parametrize("is_listed", [True, False])
def test_a_projects_url_gives_its_company(cli, project, second, form, is_listed):
    write(project, second.address(form), [second.name] if is_listed else [], "table = 18")

    assert cli("sync", "--project", project.folder).exit_code == 0
    assert copied_companies(project.folder) == {second.name}


@pytest.mark.parametrize("form", ADDRESSES)
def test_a_url_for_a_company_that_is_not_listed_is_refused_even_after_a_save(cli, bc, project, second, form):
    write(project, second.address(form), bc.companies[:1], "table = 18")
    save_again(project)

    result = cli("sync", "--project", project.folder)

    assert result.exit_code == 2
    assert f'names the company "{second.name}", which is not among its companies' in result.output


@pytest.mark.parametrize("form", BY_NAME_AND_ID)
@pytest.mark.parametrize("first", [0, 1])
def test_an_endpoint_is_copied_for_the_company_of_its_address(cli, bc, project, second, form, first):
    own = f'companies = ["{second.name}"]' if first == 0 else ""
    write(project, bc.url, bc.companies[first:2], f'endpoint = "{second.address(form)}"\n{own}')

    assert cli("sync", "--project", project.folder).exit_code == 0
    assert copied_companies(project.folder) == {second.name}


@pytest.mark.parametrize(("form", "listed"), [*((form, 1) for form in ENDPOINTS), (ENDPOINTS[0], 2)])
def test_an_endpoint_is_refused_for_any_other_company_even_after_a_save(cli, bc, project, second, form, listed):
    write(project, bc.url, bc.companies[:listed], f'endpoint = "{second.address(form)}"')
    save_again(project)
    bc.requests.clear()

    result = cli("sync", "--project", project.folder)

    assert result.exit_code == 2
    assert f'names the company "{second.name}", but it would be copied for "{bc.companies[0]}"' in result.output
    assert "Entities" not in [operation for operation, _ in bc.requests]
    assert cli("check", "--project", project.folder).exit_code != 0
    assert "# Mine\n[[tables]]" in (project.folder / "bcdesk.toml").read_text("utf-8")


@pytest.mark.parametrize("form", ADDRESSES)
def test_the_windows_address_ticks_its_company(bc, second, form):
    draft = ProjectDraft(url=second.address(form)).with_address_tidied()

    assert draft.url == bc.url
    assert draft.companies in ((second.name,), (second.address("{id}"),))


def test_a_profile_does_not_pass_on_the_company_of_an_address(bc, project, second, tmp_path):
    write(project, bc.url, [second.name], f'endpoint = "{second.address(ENDPOINTS[0])}"')

    save_profile(Project.open(project.folder), tmp_path / "Standard")
    (entry,) = draft_from_profile(tmp_path / "Standard").tables

    assert entry.model_dump()["endpoint"] == "ODataV4/Customer_Card"
