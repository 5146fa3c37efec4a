"""What can be proved about SQL Server without one: its grammar, its limits and the meaning of its errors."""

from dataclasses import replace

import pytest
import sqlalchemy as sa

from bcdesk.destinations.constructs import RowsDiffer
from bcdesk.destinations.schema.target import target_of
from bcdesk.destinations.script import schema_statements
from bcdesk.destinations.sqlserver import checks, connection
from bcdesk.destinations.sqlserver.dialect import SqlServerDialect
from bcdesk.destinations.sqlserver.errors import translate
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind
from bcdesk.mapping import build_layout
from bcdesk.model.errors import InputError
from bcdesk.model.tables import SYSTEM_FIELDS, Field, Table
from bcdesk.planning.connect import open_source
from tests.support.databases import on
from tests.support.site import modify
from tests.support.tsql import parser_is_installed, syntax_errors

DIALECT = SqlServerDialect()
needs_parser = pytest.mark.skipif(not parser_is_installed(), reason="needs ScriptDom, which .ci/run sets up")


def layout_of(*fields, key=1):
    numbered = [Field(no, f"F{no}", kind, length=length) for no, (kind, length) in enumerate(fields, 1)]
    return build_layout(Table(1, "T", tuple(range(1, key + 1)), (*numbered, *SYSTEM_FIELDS)), "T")[0]


def script(layout):
    return "\n".join(schema_statements(DIALECT, "", [(layout, "")], "bc"))


@needs_parser
def test_the_parser_refuses_what_is_not_t_sql():
    wrong = ["SELECT 1 WHERE (1, 2) IS DISTINCT FROM (1, 3)", "CREATE TEMPORARY TABLE t (a int)", "SELECT [a]b]"]

    assert list(syntax_errors([*wrong, "SELECT N'?', [why?] WHERE 1 = ?"])) == wrong


@needs_parser
def test_fixed_queries_and_the_tables_of_the_whole_demo_parse(project):
    with open_source(project) as source:
        company = source.companies()[0]
        tables = source.describe(company, [table.id for table in source.tables(company)]).values()
    layouts = [(replace(build_layout(table, f"T]'{table.id}")[0], keep_deleted=True), "O'Neill") for table in tables]
    fixed = [text for name, text in vars(connection).items() if name.isupper() and isinstance(text, str)]

    statements = schema_statements(DIALECT, "bc", layouts, "bc")

    assert len(statements) > 300
    assert syntax_errors([*statements, *fixed]) == {}


@on("sqlite")
def test_every_kind_of_statement_is_among_those_that_the_parser_gets(site, tsql):
    site.copy(site.customers())

    site.load()
    site.steps(modify(18, ["10000"], {2: "Changed"}))
    site.sync()

    for words in ("CREATE TABLE [#bcdesk_batch]", "EXCEPT SELECT", "CREATE OR ALTER VIEW", "DELETE FROM", "COUNT_BIG"):
        assert any(words in statement for statement in tsql.statements), words


@pytest.mark.parametrize(
    ("length", "key", "index"),
    [
        (420, "PRIMARY KEY ([_company], [F1])", "UNIQUE INDEX"),
        (421, "PRIMARY KEY NONCLUSTERED ([_company], [F1])", "UNIQUE INDEX"),
        (820, "PRIMARY KEY NONCLUSTERED ([_company], [F1])", "UNIQUE INDEX"),
        (821, "PRIMARY KEY ([SystemId], [_company])", "CREATE INDEX"),
    ],
)
def test_a_key_gets_the_index_that_its_bytes_allow(length, key, index):
    created = script(layout_of(("Code", length))).partition("CREATE TABLE [dbo].[T]")[2]

    assert key in created
    assert index in created


@pytest.mark.parametrize(
    ("fields", "says"),
    [([("Boolean", 0)] * 1020, "1,028 columns"), ([("Decimal", 0)] * 480, "8,060"), ([("Text", 250)] * 330, "8,060")],
)
def test_a_table_that_could_overflow_is_refused_with_a_way_out(fields, says):
    with pytest.raises(InputError, match="list the table twice") as raised:
        script(layout_of(("Integer", 0), *fields))

    assert says in raised.value.what


def test_a_table_just_within_the_limits_is_accepted():
    assert "[F441] decimal(38,20)" in script(layout_of(("Integer", 0), *[("Decimal", 0)] * 440))


def test_every_text_column_of_a_temporary_table_names_its_collation():
    target = target_of(DIALECT, layout_of(("Code", 20), ("Text", 50), ("DateFormula", 0)), TableSchema("dbo", "T", ()))

    (created,) = DIALECT.create_table(target.batch)

    assert created.count("nvarchar") == created.count("COLLATE") == 4


def test_widening_says_the_collation_and_nullability_again():
    column = SqlColumn(
        "No", SqlType(TypeKind.TEXT, 20, declared="nvarchar(20) COLLATE Danish_Norwegian_CS_AS"), nullable=False
    )

    assert DIALECT.widen(TableSchema("dbo", "T", ()), column, SqlType(TypeKind.TEXT, 50, exact=True)) == [
        "ALTER TABLE [dbo].[T] ALTER COLUMN [No] nvarchar(50) COLLATE Danish_Norwegian_CS_AS NOT NULL"
    ]


def test_batches_are_cut_by_the_bytes_that_the_driver_will_buffer():
    schema = TableSchema("", "T", tuple(SqlColumn(f"c{number}", SqlType(TypeKind.TEXT, 2048)) for number in range(100)))

    sizes = [len(batch) for batch in connection.batches(schema, [("",) * 100] * 100)]

    assert sum(sizes) == 100
    assert max(sizes) * 100 * 4096 <= connection.BATCH_BYTES


def driver_error(state, *messages):
    driver = "[Microsoft][ODBC Driver 18 for SQL Server]"
    first, *rest = (f"[{state}] {driver}{text} ({number})" for number, text in messages)
    return Exception(state, "; ".join([f"{first} (SQLExecDirectW)", *rest]))


@pytest.mark.parametrize(
    ("error", "connecting", "code", "retryable"),
    [
        (driver_error("40001", (1205, "Transaction was deadlocked")), False, "sql.blocked", True),
        (driver_error("42000", (9002, "The transaction log is full")), False, "sql.full", False),
        (driver_error("42000", (1105, "Could not allocate space")), False, "sql.full", False),
        (
            driver_error("08S01", (10054, "TCP Provider: reset"), (10054, "Link failure")),
            False,
            "sql.connection_lost",
            True,
        ),
        (driver_error("HY000", (40613, "Database is not currently available")), True, "sql.unavailable", True),
        (driver_error("42000", (40501, "The service is currently busy")), False, "sql.unavailable", True),
        (driver_error("23000", (2627, "The duplicate key value is (1205).")), False, "sql.duplicate", False),
        (
            driver_error("28000", (18456, "Login failed"), (4060, "Cannot open database")),
            True,
            "sql.no_database",
            False,
        ),
        (driver_error("28000", (18456, "Login failed")), True, "sql.login", False),
        (driver_error("42000", (40615, "Client with IP address is not allowed")), True, "sql.firewall", False),
        (driver_error("08001", (-1, "SSL Provider: certificate verify failed")), True, "sql.certificate", False),
        (driver_error("HYT00", (0, "Login timeout expired")), True, "sql.unreachable", True),
        (driver_error("42S22", (207, "Invalid column name")), False, "sql.failed", False),
    ],
)
def test_errors_are_told_apart_by_number(error, connecting, code, retryable):
    translated = translate(error, connecting)

    assert (translated.code, translated.retryable) == (code, retryable)
    assert "[Microsoft]" not in translated.what


@pytest.mark.parametrize(
    ("state", "number", "text", "code", "says"),
    [
        ("08001", -2146893019, "SSL-Anbieter: Die Zertifikatkette ist fremd.\r\n", "sql.certificate", "not trusted"),
        ("08001", -2146893022, "SSL Provider: The target principal name is incorrect.", "sql.certificate", "another"),
        ("08001", -2146893016, "Fournisseur SSL : Le certificat reçu a expiré.", "sql.certificate", "expired"),
        ("08001", -1, "certificate verify failed:subject name does not match host name", "sql.certificate", "another"),
        ("08001", -1, "certificate verify failed:certificate has expired", "sql.certificate", "expired"),
        ("HY000", -2146893022, "Cannot generate SSPI context", "sql.login", "SSPI"),
        ("28000", 18456, "Login failed for user 'certificates'.", "sql.login", "Login failed"),
    ],
)
def test_a_refused_certificate_is_known_in_any_language_and_not_tried_again(state, number, text, code, says):
    translated = translate(driver_error(state, (number, text), (number, "Keine Verbindung")), connecting=True)

    assert (translated.code, translated.retryable) == (code, False)
    assert says in translated.what
    assert ("TrustServerCertificate=yes" in translated.next_step) == (code == "sql.certificate")


def test_the_advice_on_snapshots_cannot_hang_and_says_what_it_costs(tsql):
    advice = checks.check_readers("[Books]", has_snapshots=False).advice

    statement = "ALTER DATABASE [Books] SET READ_COMMITTED_SNAPSHOT ON WITH ROLLBACK IMMEDIATE"
    assert statement in advice
    assert "disconnects everyone" in advice
    tsql.statements.add(statement)


def test_a_varchar_is_compared_as_unicode(tsql):
    sql_type = SqlType(TypeKind.TEXT, 50, declared="varchar(50) COLLATE Cyrillic_General_CI_AS", encoding="cp1251")
    old, new = (DIALECT.table(TableSchema("", name, (SqlColumn("Name", sql_type),))) for name in ("old", "new"))

    query = str(
        sa.select(old.c[0], new.c[0]).where(RowsDiffer(list(old.c), list(new.c))).compile(dialect=DIALECT.compiler)
    )

    for table in ("old", "new"):
        assert f"CAST([{table}].[Name] AS nvarchar(max)) COLLATE Latin1_General_100_BIN2" in query
    tsql.statements.add(query)


@pytest.mark.parametrize(
    ("stored", "sent"),
    [
        ("2026-03-04", "2026-03-04T00:00:00.000"),
        ("2026-03-04 23:59:59", "2026-03-04T23:59:59.000"),
        ("1754-01-01 08:30:00.007", "1754-01-01T08:30:00.007"),
    ],
)
def test_a_datetime_is_sent_in_the_form_that_no_language_reads_otherwise(stored, sent):
    (column,) = DIALECT.table(
        TableSchema("", "T", (SqlColumn("Day", SqlType(TypeKind.MOMENT, scale=2, declared="datetime")),))
    ).c

    for condition in (column == stored, column.in_([stored])):
        assert condition.right.type.bind_processor(DIALECT.compiler)(stored) == sent


def test_room_counts_expresss_cap_and_a_log_that_cannot_grow():
    gib = 2**30 // 8192
    files = [(0, 10 * gib, -1, 128, int(9.5 * gib)), (1, 4 * gib, 2**28, 0, gib)]

    data, log = checks.check_room(files, "FULL", edition=4, major_version=16)

    assert (data.detail, bool(data.advice)) == ("0.5 of 10.0 GiB left", True)
    assert log.detail.startswith("3.0 of 4.0 GiB left; with FULL recovery")
    assert "until the disk is full" in checks.check_room(files, "SIMPLE", edition=2, major_version=16)[0].detail


@on("sqlserver")
def test_check_reports_snapshots_and_room(site, cli):
    site.copy(site.customers())

    result = cli("check", "--project", site.project.folder)

    assert result.exit_code == 0
    for words in ("READ_COMMITTED_SNAPSHOT", "Room for staging", "Room in the log", "bcdesk_test_"):
        assert words in result.output
