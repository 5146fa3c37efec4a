"""Widening a column that the rpt_ views use. PostgreSQL, and so Babelfish, refuses that while a view depends on it."""

from collections.abc import Iterator
from contextlib import contextmanager

from bcdesk.destinations.postgres.server import PostgresDialect
from bcdesk.destinations.session import Session
from bcdesk.destinations.sqlserver.dialect import BabelfishDialect
from bcdesk.destinations.tables import TableSchema

_IN_POSTGRES = """SELECT CAST(CAST(v.oid AS regclass) AS text), pg_get_viewdef(v.oid),
  (SELECT string_agg('CAST(NULL AS ' || format_type(atttypid, atttypmod) || ') AS ' || quote_ident(attname), ', '
    ORDER BY attnum) FROM pg_attribute WHERE attrelid = v.oid AND attnum > 0)
FROM pg_class AS v
WHERE v.relkind = 'v' AND left(v.relname, 4) = 'rpt_' AND v.oid IN (
  SELECT r.ev_class FROM pg_rewrite AS r JOIN pg_depend AS d ON d.objid = r.oid
  WHERE d.classid = CAST('pg_rewrite' AS regclass) AND d.refobjid = CAST(%s AS regclass))"""
_IN_BABELFISH = """SELECT SCHEMA_NAME(v.schema_id), v.name, m.definition
FROM sys.views AS v JOIN sys.sql_modules AS m ON m.object_id = v.object_id WHERE LEFT(v.name, 4) = 'rpt_'"""


@contextmanager
def report_views_detached(session: Session, table: TableSchema) -> Iterator[None]:
    """Call this within a transaction, so that no reader sees PostgreSQL's views meanwhile."""
    dialect, run = session.dialect, session.connection.sql
    restoring = []
    if isinstance(dialect, PostgresDialect):
        # A view that is replaced rather than dropped keeps its grants, and the views that others have built on it.
        for view, query, nulls in run(_IN_POSTGRES, dialect.name_of(table)):
            run(f"CREATE OR REPLACE VIEW {view} AS SELECT {nulls}")
            restoring.append(f"CREATE OR REPLACE VIEW {view} AS {query}")
    elif isinstance(dialect, BabelfishDialect):
        # Its stored definitions miss a renamed column, so the end of the run makes these views again.
        for schema_name, name, definition in run(_IN_BABELFISH):
            if f"{dialect.name_of(table)} AS t" in definition and "t.[_company] AS company" in definition:
                run(*dialect.drop_view(TableSchema(schema_name, name)))
    yield
    for statement in restoring:
        run(statement)
