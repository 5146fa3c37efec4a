import json
from contextlib import ExitStack

import httpx
import pytest


class Client:
    """Speaks the protocol by hand, so that these tests do not depend on the product's client."""

    def __init__(self, server, http):
        self.server = server
        self.http = http

    def post(self, operation, company=None, **members):
        return self.http.post(
            f"{self.server.url}/ODataV4/bcdesk_{operation}",
            params={"company": company or self.server.companies[0]},
            json={"request": json.dumps({"protocol": 1, **members})},
        )

    def call(self, operation, company=None, **members):
        response = self.post(operation, company, **members)
        assert response.status_code == 200, response.text
        return json.loads(response.json()["value"])

    def error(self, operation, company=None, **members):
        response = self.post(operation, company, **members)
        assert response.status_code == 400, response.text
        return response.json()["error"]

    def refusal(self, operation, company=None, **members):
        """The connector's error code."""
        error = self.error(operation, company, **members)
        assert error["code"] == "Application_DialogException"
        return error["message"].removeprefix("bcdesk[").partition("]")[0]

    def rows(self, table, fields, company=None, **members):
        rows, cursor = [], {}
        while True:
            page = self.call("Rows", company, table=table, fields=fields, **members, **cursor)
            rows += page["rows"]
            if not page["more"]:
                return rows
            cursor = {"cursor": page["cursor"]}

    def column(self, table, field, company=None, **members):
        return [value for [value] in self.rows(table, [field], company, **members)]

    def row(self, table, key, fields, company=None):
        [description] = self.call("Fields", tables=[table])["tables"]
        rows = self.call("Lookup", company, table=table, fields=fields, by=description["key"], values=[key])["rows"]
        return rows[0] if rows else None

    def count(self, table, company=None, **members):
        return self.call("Counts", company, selections=[{"table": table, **members}])["counts"][0]["count"]

    def control(self, name, body):
        return self.http.post(f"{self.server.url}/demo/{name}", json=body)

    def steps(self, *steps):
        response = self.control("steps", steps)
        assert response.status_code == 200, response.text

    def faults(self, *rules):
        response = self.control("faults", rules)
        assert response.status_code == 200, response.text


@pytest.fixture(scope="session")
def plain_http():
    with httpx.Client(auth=("demo", "demo"), trust_env=False, timeout=60) as http:
        yield http


@pytest.fixture
def start(plain_http, demo_type):
    with ExitStack() as servers:
        yield lambda **options: Client(servers.enter_context(demo_type(**{"rows": 1200, **options})), plain_http)


@pytest.fixture
def bc(start):
    return start()
