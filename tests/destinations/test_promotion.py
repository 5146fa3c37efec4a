"""A first load writes each row once: its pages are appended to staging, which then becomes the table."""

from dataclasses import replace

import pytest

from bcdesk.destinations.session import Session
from bcdesk.destinations.sqlserver import connection, page_counts
from bcdesk.destinations.sqlserver.dialect import SqlServerDialect
from bcdesk.destinations.tables import COMPANY, Index, SqlColumn, SqlType, TableSchema, TypeKind
from bcdesk.model.errors import BcdeskError
from bcdesk.planning.connect import open_destination
from tests.support.databases import on
from tests.support.site import modify

LINES = TableSchema(
    "dbo",
    "Lines",
    (
        SqlColumn("_company", COMPANY, nullable=False),
        SqlColumn("No", SqlType(TypeKind.TEXT, 20, exact=True), nullable=False),
        SqlColumn("Line", SqlType(TypeKind.INTEGER), nullable=False),
    ),
    ("_company", "No", "Line"),
)


@pytest.fixture
def statements(monkeypatch):
    """Every INSERT that copies rows from one table to another."""
    sent, change = [], Session.change

    def note(self, statement):
        if statement.is_insert:
            sent.append(statement.table.name)
        return change(self, statement)

    monkeypatch.setattr(Session, "change", note)
    return sent


def index_names(site, table):
    return {name for (name,) in site.sql("SELECT indexname FROM pg_indexes WHERE tablename = ?", table)}


def test_a_first_load_copies_no_row_and_later_runs_use_its_table(site, statements):
    site.change("source", page_rows=100)
    site.copy(site.entries())

    site.load()

    assert statements == []
    assert {name for name in site.database.tables() if "stage" in name or name == "GL_Entry"} == {"GL_Entry"}
    site.steps(modify(17, [2], {7: "Changed"}))
    assert site.load().row_counts.updated == 1
    assert site.differences() == []


@on("postgres")
@pytest.mark.parametrize("output", ["Customer", "O'Neill 100% $$ \\"])
def test_the_indexes_are_named_after_the_table(site, output):
    site.change("source", page_rows=10)
    site.copy(site.customers().model_copy(update={"output": output}))

    site.load()

    assert index_names(site, output) == {f"{output}_pkey", f"bcdesk_id_{output}", f"bcdesk_version_{output}"}


@on("postgres")
def test_a_primary_key_keeps_its_name_if_the_usual_one_is_taken(site):
    site.sql('CREATE TABLE earlier (no text CONSTRAINT "Customer_pkey" PRIMARY KEY)')
    site.change("source", page_rows=10)
    site.copy(site.customers())

    site.load()
    site.load()

    assert "bcdesk_stage_Customer_pkey" in index_names(site, "Customer")
    assert site.differences() == []


@on("postgres")
def test_the_table_gets_the_default_grants_and_statistics(site):
    site.sql("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO pg_monitor")
    site.change("source", page_rows=10)
    site.copy(site.customers())

    site.load()

    assert site.value("""SELECT has_table_privilege('pg_monitor', '"Customer"', 'SELECT')""")
    assert site.value("SELECT count(*) FROM pg_stats WHERE tablename = 'Customer'")


def test_sql_server_renames_the_index_and_the_table(tsql):
    live = replace(LINES, name="O'Neill", indexes=(Index("id", ("No",), unique=True),))

    renames = SqlServerDialect().promote(replace(live, name=live.companion("stage").name), live)

    assert renames == [
        "EXEC sp_rename N'[dbo].[bcdesk_stage_O''Neill].[bcdesk_id_bcdesk_stage_O''Neill]', N'bcdesk_id_O''Neill', "
        "'INDEX'",
        "EXEC sp_rename N'[dbo].[bcdesk_stage_O''Neill]', N'O''Neill', 'OBJECT'",
    ]
    tsql.statements.update(renames)


@pytest.mark.parametrize(
    ("rows", "limits"),
    [([("B", 2), ("A", 9)], ("A", "B")), ([("A", 7), ("A", 3)], ("A", 3, 7)), ([("A", 1)], ("A", 1))],
)
def test_a_page_is_counted_in_one_stretch_of_the_key(rows, limits, tsql):
    query, *parameters = page_counts.count_query(SqlServerDialect(), "CRONUS", LINES, rows)

    assert tuple(parameters[4:]) == limits
    assert query.count("?") == len(parameters)
    tsql.statements.add(query)


@on("sqlserver")
def test_sql_server_appends_only_what_it_can_count(site, monkeypatch):
    def page(no):
        return [(no, line) for line in range(4)]

    with open_destination(site.project) as destination:
        session = destination.session
        session.write(lambda: session.run_ddl(lambda dialect: dialect.create_table(LINES)))

        def append(rows, company="CRONUS"):
            try:
                return session.write(lambda: session.connection.insert_for(company, LINES, rows))
            except BcdeskError as error:
                return error.code

        assert [append(page(no)) for no in "ABCDEFG"] == [4] * 7
        assert append([("G", 8), ("G", 3), ("G", 9)]) == "sql.duplicate"
        assert append([("A", 9), ("G", 9)]) == "sql.duplicate"  # Its range holds too many rows to count.

        batches = connection.batches
        monkeypatch.setattr(connection, "batches", lambda schema, rows: batches(schema, rows[1:]))
        assert append(page("H")) == "sql.duplicate"
        assert append(page("H"), "Other") == 3

    assert site.value("""SELECT COUNT(*) FROM "Lines" WHERE "_company" = 'CRONUS'""") == 28


@on("sqlserver")
def test_sql_server_finds_a_table_by_its_id(site):
    """Babelfish's own look-up is another, so the query for SQL Server is sent here."""
    site.sql("CREATE TABLE found (a int)")

    with open_destination(site.project) as destination:
        session = destination.session

        def look_up(name):
            return session.read(lambda: session.connection.sql(connection.TABLE, f"[dbo].[{name}]", "dbo", name))

        assert [look_up("found"), look_up("FOUND"), look_up("missing")] == [[("found",)], [("found",)], []]
