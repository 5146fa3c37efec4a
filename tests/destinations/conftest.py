import importlib.util
import platform
from pathlib import Path

import pytest

from bcdesk.destinations.sqlite import SqliteDialect, SqliteFile
from bcdesk.destinations.sqlserver.dialect import SqlServerDialect


@pytest.fixture
def microsoft_driver():
    """The copy of ODBC Driver 18 that comes with Microsoft's mssql-python, a development dependency."""
    (package,) = importlib.util.find_spec("mssql_python_odbc").submodule_search_locations
    machine = {"aarch64": "arm64"}.get(platform.machine(), platform.machine())
    return next(Path(package, "libs/linux/debian_ubuntu", machine).rglob("libmsodbcsql*"))


@pytest.fixture
def use_collation(monkeypatch):
    """Makes SQLite's views behave as SQL Server's, in a database whose default collation is the given comparison."""
    open_connection = SqliteFile.connect

    def use(compare):
        def connect(*arguments, **options):
            connection = open_connection(*arguments, **options)
            connection.raw.create_collation("DATABASE_DEFAULT", compare)
            return connection

        monkeypatch.setattr(SqliteFile, "connect", connect)
        monkeypatch.setattr(SqliteDialect, "views_change_collation", True)
        monkeypatch.setattr(SqliteDialect, "as_ordinary_text", SqlServerDialect.as_ordinary_text)

    return use
