"""The dictionary as comments in the database."""

import json
import re

import pytest

from bcdesk.destinations.connection import Connection
from bcdesk.destinations.schema.comments import CommentChange, Comments, comment_store, is_own, signed
from bcdesk.destinations.sqlserver.dialect import SqlServerDialect
from bcdesk.destinations.tables import TableSchema
from bcdesk.project import TableSettings
from bcdesk.reporting import catalog
from tests.destinations.test_ddl import restricted_user  # noqa: F401
from tests.reporting.conftest import create_reports
from tests.support.databases import on

SAMPLES = 80802
HOSTILE = "O'Neil %s ?; \\ $(x) Ærø --"
KIND = {"field": 2, "name": HOSTILE, "type": "Option", "members": [[0, " "], [3, "It's </td>"]]}


@pytest.fixture
def samples(site):
    fields = [{"field": 1, "name": "Code", "type": "Code", "length": 20}, KIND]
    fields.append({"field": 3, "name": "Count", "type": "Integer"})
    site.steps({"do": "add_table", "table": SAMPLES, "name": "Samples", "key": [1], "fields": fields})
    site.copy(site.table(SAMPLES, "T", [1, 2, 3], {2: "Kind"}))
    return site


def comments(database, name):
    """They are by column in lower case, and are read as a report builder would read them."""
    query = database.pick(
        sqlite="SELECT column_name, comment FROM bcdesk_comments WHERE table_name = ?",
        postgres="""SELECT coalesce(attname, ''), description FROM pg_description
            LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
            WHERE objoid = quote_ident(?)::regclass""",
        sqlserver="""SELECT COALESCE(c.name, ''), CAST(value AS nvarchar(4000)) FROM sys.extended_properties p
            LEFT JOIN sys.columns c ON c.object_id = major_id AND c.column_id = minor_id
            WHERE major_id = OBJECT_ID(?) AND p.name = 'MS_Description'""",
    )
    return {column.lower(): re.sub(r" \[bcdesk \w+\]$", "", text) for column, text in database.sql(query, name)}


def view_comment(site, column):
    """Babelfish takes no comments on a view's columns, so there the table's stands in."""
    assert comments(site.database, "T_view")[""].startswith("T, with the names of options.")
    return comments(site.database, "T" if site.database.is_babelfish else "T_view")[column]


def write_comment(site, column, text):
    """Replaces the comment on a column of T."""
    literal = "'" + text.replace("'", "''") + "'"
    site.sql(
        site.database.pick(
            sqlite=f"REPLACE INTO bcdesk_comments VALUES ('T', '{column}', {literal})",
            postgres=f'COMMENT ON COLUMN "T"."{column}" IS {literal}',
            sqlserver=f"EXEC sp_updateextendedproperty 'MS_Description', N{literal}, "
            f"'SCHEMA', 'dbo', 'TABLE', 'T', 'COLUMN', '{column}'",
        )
    )


def test_comments_follow_the_table_and_leave_a_users_own_alone(samples):
    site = samples
    site.sync()
    field = 'Field 2 "O\'Neil %s ?; \\ $ (x) Ærø --", Option.'
    table = comments(site.database, "T")
    assert table["kind"] == f"{field} Options: 0 = (blank); 3 = It's </td>."
    assert site.database.is_babelfish or view_comment(site, "kind") == f"{field} Options: (blank); It's </td>."
    assert table[""].startswith(f'A copy of table {SAMPLES} "Samples" in Business Central. Key: _company, Code.')
    assert set(table) == {"", "_company", "code", "kind", "count", "systemid", "systemrowversion"}

    write_comment(site, "Code", "Mine")
    write_comment(site, "SystemId", "Edited: " + signed(table["systemid"]))
    site.steps(
        {"do": "alter_field", "table": SAMPLES, "field": 2, "members": [[7, "Later"]]},
        {"do": "add_field", "table": SAMPLES, "field": 4, "name": "Day", "type": "Date"},
    )
    site.copy(site.table(SAMPLES, "T", [1, 2, 4], {2: "Sort"}))
    site.sync()

    table = comments(site.database, "T")
    assert "7 = Later" in table["sort"]
    assert "kind" not in table
    assert table["day"] == view_comment(site, "day") == 'Field 4 "Day", Date. Blank is NULL.'
    assert "closing date" in table["_closing"]
    assert table["count"] == "bcdesk no longer fills this column."
    assert table["code"] == "Mine"
    assert table["systemid"].startswith("Edited: ")

    site.sql('DROP VIEW "T_view"')
    site.load()
    assert comments(site.database, "T") == table
    assert "Later" in view_comment(site, "sort")


@on("postgres")
def test_a_first_load_sends_one_batch_for_a_table_and_a_quiet_sync_none(samples, monkeypatch):
    sent, send = [], Connection.sql
    monkeypatch.setattr(Connection, "sql", lambda self, *parts: sent.append(str(parts)) or send(self, *parts))
    samples.sync()
    assert len([text for text in sent if "COMMENT ON" in text]) == 1

    sent.clear()
    samples.sync()
    (only,) = [text for text in sent if "comment" in text.lower() or "pg_description" in text]
    assert re.search("SELECT .*bcdesk_settings", only)


@on("postgres")
def test_tables_of_the_last_release_get_comments_without_a_load(samples, last_release):
    assert last_release(samples, "load").returncode == 0
    assert comments(samples.database, "T") == {}

    samples.sync()

    assert not samples.requests("read", SAMPLES)
    assert (
        comments(samples.database, "T")["code"]
        == comments(samples.database, "T_view")["code"]
        == 'Field 1 "Code", Code[20].'
    )


@on("postgres")
def test_a_run_of_one_table_knows_which_others_are_copied(site):
    entries = site.table(21, "Entry", [1, 3])
    site.copy(entries)
    site.sync()
    assert comments(site.database, "Entry")["customer_no"].endswith("Refers to table 18. That table is not copied.")

    site.copy(entries, site.table(18, "Card", [1], {1: "Number"}))
    site.sync(tables=("Entry",))
    join = 'LEFT JOIN "public"."Card" ON "Card"."_company" = "Entry"."_company" AND "Card"."Number" = "Entry".'
    assert join in comments(site.database, "Entry")["customer_no"]


@on("postgres")
def test_a_table_that_is_not_bcdesks_gets_no_comment(site):
    site.sql('CREATE TABLE "T" ("Code" text)')
    site.copy(TableSettings(table=3, output="T", adopt=True))
    assert site.sync(expect=None).exit_code
    assert comments(site.database, "T") == {}


@on("postgres")
def test_a_locked_table_fails_no_run_and_gets_its_comments_later(samples, monkeypatch):
    monkeypatch.setattr("bcdesk.destinations.schema.comments._WAIT_MILLISECONDS", 10)
    samples.sync()
    write_comment(samples, "Code", "")
    samples.sql("DELETE FROM bcdesk_settings WHERE name LIKE 'comments %'")
    with samples.database.open() as other, other.transaction():
        other.execute('LOCK "T" IN SHARE UPDATE EXCLUSIVE MODE')
        samples.sync()
    assert "code" not in comments(samples.database, "T")

    samples.sync()
    assert "code" in comments(samples.database, "T")


@on("postgres", "sqlserver")
def test_without_the_right_a_run_succeeds_and_an_administrator_gets_a_script(samples, restricted_user, cli):  # noqa: F811
    def run_script(*options):
        printed = cli("ddl", *options, "--json", "--project", samples.project.folder)
        statements = json.loads(printed.stdout)["statements"]
        for statement in statements:
            samples.sql(statement)
        return statements

    def notes():
        return [event.text for event in samples.events if "comments were not written" in getattr(event, "text", "")]

    run_script()
    assert not samples.sync().warnings
    assert "bcdesk ddl --comments" in notes()[0]
    samples.sync()
    assert not notes()

    samples.sql(f'GRANT SELECT ON "T_view" TO {restricted_user}')
    run_script("--comments")
    assert "It's </td>" in view_comment(samples, "kind")
    assert run_script("--comments") == []


def test_the_report_views_have_the_catalogs_words(reported):
    found = comments(reported.database, "rpt_trial_balance")
    view = catalog.BY_NAME["rpt_trial_balance"]
    assert found[""] == view.description
    if not reported.database.is_babelfish:
        assert all(found[column.name].startswith(column.meaning) for column in view.columns)
        reported.database.sql(
            "SELECT 1 FROM rpt_trial_balance " + re.search("LEFT JOIN .*key", found["account_key"])[0]
        )


@on("postgres")
def test_a_report_view_that_is_made_again_gets_its_comments_again(site):
    site.project = create_reports(
        site.bc, site.project.folder.with_name("reports"), site.database, site.bc.companies[:1]
    )
    before = comments(site.database, "rpt_sales")
    site.sql("DROP VIEW rpt_sales")

    site.sync(tables=("Item",))

    assert comments(site.database, "rpt_sales") == before != {}


def test_sql_servers_statements_parse_and_fit_an_extended_property(tsql):
    text = signed(HOSTILE + "\nGO\n\0" + "😀" * 4000)
    assert is_own(text)
    assert len(text.encode("utf-16-le")) <= 7500
    changes = [CommentChange("", text, replaces=False), CommentChange(HOSTILE, text, replaces=True)]
    statements = comment_store(SqlServerDialect()).statements(Comments(TableSchema("b'c", "T]"), True), changes)
    assert not re.search(r"\n|\$\(x\) Ærø -- GO", "".join(statements))
    tsql.statements.add(";\n".join(statements))
