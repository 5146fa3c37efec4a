"""What `bcdesk ddl` prints is all that an account with no create rights needs."""

import json
import threading
import uuid

import pyodbc
import pytest

from bcdesk.model.errors import ExitCode
from tests.support.databases import on
from tests.support.site import modify, problem

PASSWORD = "Reader-1234-x"


def run_script(site, cli, *options):
    result = cli("ddl", "--json", "--project", site.project.folder, *options)
    assert result.exit_code == 0, result.output
    statements = json.loads(result.stdout)["statements"]
    for statement in statements:
        site.sql(statement)
    return statements


@pytest.fixture
def restricted_user(site, monkeypatch):
    """The project signs in as an account that may only connect."""
    name, database = f"restricted_{uuid.uuid4().hex[:8]}", site.database
    if database.kind == "postgres":
        site.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
        site.sql("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        connect = database.connect.replace("owner@", f"{name}@")
    else:
        site.sql(f"CREATE LOGIN {name} WITH PASSWORD = '{PASSWORD}'")
        site.sql(f"CREATE USER {name} FOR LOGIN {name}")
        parts = database.connect.split(";")
        connect = ";".join(part for part in parts if not part.startswith(("UID", "Trusted"))) + f";UID={name}"
    site.change("destination", connect=connect)
    monkeypatch.setenv("BCDESK_DESTINATION_SECRET", PASSWORD)
    yield name
    if database.kind == "sqlserver" and not database.is_babelfish:
        site.sql(f"DROP LOGIN {name}")


def test_the_printed_tables_are_the_ones_that_a_load_would_make(site, cli):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.change("destination", schema_name="bc", schema_per_company=True)
    site.copy(site.customers(), site.table(50100, "Port"), site.table(50103, "Archive"))
    user = site.database.pick(postgres="pg_monitor", other="public")
    run_script(site, cli, "--user", user)

    site.load()

    assert not [event for event in site.events if getattr(event, "text", "").startswith("Changed")]
    assert site.differences(layouts=site.layouts()[1:2], schema="bc") == []


@on("postgres", "sqlserver")
def test_an_account_without_create_rights_is_told_what_to_ask_for(site, restricted_user, cli):
    site.copy(site.customers())

    refused = problem(site.load(expect=1))
    checked = cli("check", "--project", site.project.folder)

    assert refused.code == "sql.permission"
    assert "bcdesk ddl" in refused.next_step
    assert checked.exit_code == 1
    assert "bcdesk ddl" in checked.output


@on("postgres", "sqlserver")
def test_that_account_loads_once_the_script_has_run(site, restricted_user, cli):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.copy(site.customers())
    run_script(site, cli)

    site.load()
    site.steps(modify(18, ["10000"], {2: "Changed"}))

    assert site.load().row_counts.updated == 1
    assert site.differences() == []
    assert site.value('SELECT COUNT(*) FROM "bcdesk_stage_Customer"') == 0
    assert cli("check", "--project", site.project.folder).exit_code == 0


@on("postgres", "sqlserver")
def test_a_later_script_holds_only_what_has_changed(site, restricted_user, cli):
    site.copy(site.customers([1, 2]))
    run_script(site, cli)
    site.load()
    site.copy(site.customers([1, 2, 7]))
    assert "add City" in problem(site.load(expect=1)).what
    assert site.requests("Rows") == []

    statements = run_script(site, cli)
    site.load()

    assert [
        statement for statement in statements if statement.startswith("CREATE TABLE") and "stage" not in statement
    ] == []
    assert site.differences() == []


@on("sqlite")
def test_the_script_for_sql_server_needs_no_server(site, cli, tsql):
    site.change("destination", connect="Server=sql.example;Database=BCData;Trusted_Connection=yes")
    site.copy(site.customers(), site.table(50103, "Archive"))

    result = cli("ddl", "--all", "--user", "CONTOSO\\bc]copy", "--project", site.project.folder)

    assert "[Credit_Limit_LCY] decimal(38,20) NULL" in result.stdout
    assert "[No] nvarchar(20) COLLATE Latin1_General_100_BIN2 NOT NULL" in result.stdout
    assert "PRIMARY KEY NONCLUSTERED ([_company], " in result.stdout
    assert "DELETE ON [dbo].[bcdesk_stage_Customer] TO [CONTOSO\\bc]]copy]\nGO\n" in result.stdout
    tsql.statements.update(filter(str.strip, result.stdout.split("\nGO\n")))


@on("postgres", "sqlserver")
def test_that_account_can_finish_a_load_that_the_owner_began(site, restricted_user, cli, monkeypatch):
    site.copy(site.customers())
    restricted_connect = site.project.settings.destination.connect
    site.change("destination", connect=site.database.connect)
    stop = threading.Event()
    site.before("Rows", stop.set)
    with monkeypatch.context() as as_owner:
        as_owner.setenv("BCDESK_DESTINATION_SECRET", site.database.password)
        site.load(stop=stop, expect=ExitCode.CANCELLED)
        run_script(site, cli, "--user", restricted_user)
    site.change("destination", connect=restricted_connect)

    site.load()

    assert site.differences() == []


@on("sqlite")
@pytest.mark.parametrize(
    ("connect", "start", "origin"),
    [
        (
            "Server=sql.example;Database={O'Neill]};Trusted_Connection=yes",
            "USE [O'Neill]]]\nGO\n\nIF DB_NAME() COLLATE Latin1_General_CI_AS <> N'O''Neill]'",
            "FOR LOGIN [bc]",
        ),
        (
            "Server=sql.example;Database=Books;Authentication=Active Directory Managed Identity",
            "USE [Books]",
            "FROM EXTERNAL PROVIDER",
        ),
        ("DSN=Books", "IF DB_NAME() IN (N'master', ", "FOR LOGIN [bc]"),
    ],
    ids=["Windows", "Entra", "DSN"],
)
def test_the_script_for_sql_server_runs_only_in_its_database_and_makes_its_user(
    site, cli, tsql, connect, start, origin
):
    site.change("destination", connect=connect)
    site.copy(site.customers())

    script = cli("ddl", "--all", "--user", "bc", "--project", site.project.folder).stdout

    create_user = f"IF DATABASE_PRINCIPAL_ID(N'bc') IS NULL\n\tCREATE USER [bc] {origin}\n"
    assert script.startswith(start)
    assert script.index("SET NOEXEC ON") < script.index(create_user) < script.index("CREATE TABLE")
    assert script.endswith("SET NOEXEC OFF\nGO\n\n")
    tsql.statements.update(filter(str.strip, script.split("\nGO\n")))


@on("sqlserver")
def test_a_script_that_is_run_in_master_fills_the_right_database_and_makes_the_user(
    site, restricted_user, cli, monkeypatch
):
    site.copy(site.customers())
    site.sql(f"DROP USER {restricted_user}")
    site.sql("USE master")
    restricted_connect = site.project.settings.destination.connect
    site.change("destination", connect=site.database.connect)

    with monkeypatch.context() as as_owner:
        as_owner.setenv("BCDESK_DESTINATION_SECRET", site.database.password)
        run_script(site, cli, "--user", restricted_user)

    site.change("destination", connect=restricted_connect)
    site.load()
    assert site.value("SELECT DB_NAME()").startswith("bcdesk_test_")
    assert site.differences() == []


@on("sqlserver")
def test_the_script_objects_where_it_could_not_change_the_database(site, cli):
    site.copy(site.customers())
    printed = cli("ddl", "--json", "--user", "public", "--project", site.project.folder)
    guard = json.loads(printed.stdout)["statements"][1]
    site.sql("USE master")

    with pytest.raises(pyodbc.Error, match="not the database that the script is for"):
        site.sql(guard)
