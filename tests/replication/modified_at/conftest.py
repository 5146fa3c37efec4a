import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.project import TableSettings


@pytest.fixture
def bc():
    with DemoServer(rows=300, connector=False) as server:
        yield server


@pytest.fixture
def copy(site):
    """Makes an endpoint the project's only table, under the name T. With `fields`, publishes it first."""

    def choose(endpoint, fields=None, table=18, query=False, key=(), **settings):
        if fields:
            page = {"endpoint": endpoint, "table": table, "fields": fields, "query": query, "key": key}
            site.steps({"do": "publish"} | page)
        site.copy(TableSettings(endpoint=endpoint, output="T", **settings))

    return choose
