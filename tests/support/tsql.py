"""Microsoft's own T-SQL parser, applied to every statement that the tests make bcdesk send.

Statements are the same objects for every database, so each one that goes to SQLite or PostgreSQL is also compiled
for SQL Server. All of them are parsed when the test session ends.
"""

import json
import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects.mssql import pyodbc

from bcdesk.destinations.connection import Connection
from bcdesk.destinations.session import Session
from bcdesk.destinations.sqlserver.dialect import SqlServerDialect

_COMPILER = pyodbc.dialect(paramstyle="qmark")
_NAME_TEXT_OR_MARK = re.compile(r"\[(?:[^]]|]])*]|'(?:[^']|'')*'|\?")


def parser_is_installed():
    return bool(os.environ.get("BCDESK_PWSH") and os.environ.get("BCDESK_SCRIPTDOM"))


def syntax_errors(statements):
    """The statements that SQL Server 2016 would refuse, each with the parser's reason."""
    texts = [_NAME_TEXT_OR_MARK.sub(lambda found: "@p" if found[0] == "?" else found[0], each) for each in statements]
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    done = subprocess.run(
        [os.environ["BCDESK_PWSH"], "-NoProfile", "-NonInteractive", "-File", Path(__file__).with_name("parse.ps1")],
        input=json.dumps(texts),
        env=os.environ | quiet | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    reasons = json.loads(done.stdout)
    return {statement: reason for statement, reason in zip(statements, reasons, strict=True) if reason}


class _ForAnyTable(SqlServerDialect):
    """A column that copies an existing one has that database's own type name, which is not bcdesk's T-SQL."""

    def table(self, schema):
        columns = [
            replace(column, sql_type=replace(column.sql_type, declared=column.sql_type.declared and "int"))
            for column in schema.columns
        ]
        return super().table(replace(schema, columns=tuple(columns)))


class Transcript:
    def __init__(self):
        self.statements = set()
        self._dialect = _ForAnyTable()

    def listen(self, monkeypatch):
        def before(owner, name, note):
            original = getattr(owner, name)

            def noted(self, *arguments, **options):
                note(self, *arguments)
                return original(self, *arguments, **options)

            monkeypatch.setattr(owner, name, noted)

        before(sa.Connection, "execute", self._note_statement)
        before(Session, "change", self._note_statement)
        before(Session, "run_ddl", lambda _, ddl: self.statements.update(ddl(self._dialect)))
        before(Session, "table", lambda _, schema: self._note_insert(schema))

    def _note_statement(self, _, statement, *parameters):
        if isinstance(statement, sa.Select | sa.Insert | sa.Update | sa.Delete):
            self.statements.add(str(statement.compile(dialect=_COMPILER, compile_kwargs={"render_postcompile": True})))

    def _note_insert(self, schema):
        self.statements.add(Connection.insert_sql(self, schema))

    @property
    def dialect(self):
        return self._dialect


@pytest.fixture(scope="session")
def tsql():
    transcript = Transcript()
    yield transcript
    if parser_is_installed() and transcript.statements:
        refused = syntax_errors(sorted(transcript.statements))
        assert not refused, "\n\n".join(f"{reason}\n{statement[:2000]}" for statement, reason in refused.items())
