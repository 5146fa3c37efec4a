"""Speaks the apps' protocols by hand, over HTTP."""

import json
import uuid

import httpx

from tests.demo.conftest import Client

ONE, TWO = str(uuid.UUID(int=1)), str(uuid.UUID(int=2))


class Caller(Client):
    def __init__(self, server):
        super().__init__(server, httpx.Client(auth=("demo", "demo"), trust_env=False, timeout=60))
        server.limits(rate=None)

    def send(self, action, text):
        """Any text as the request."""
        url = f"{self.server.url}/ODataV4/{action}"
        return self.http.post(url, params={"company": self.server.companies[0]}, json={"request": text})

    def steps(self, *steps):
        self.server.steps(steps)

    def send_poll(self, instance=ONE, **members):
        request = {"protocol": 1, "agent": "one" if instance == ONE else "two", "instance": instance, "host": "BI"}
        request |= {"version": "1", "tables": ["A", "b"], "lease": 60, "capacity": 5} | members
        return self.send("bcdeskAgent_Poll", json.dumps(request))

    def poll(self, instance=ONE, **members):
        return json.loads(self.send_poll(instance, **members).raise_for_status().json()["value"])["runs"]

    def send_batch(self, table, columns, rows, operation="Write", **members):
        """A column that is only a number is that field, without validation."""
        columns = [{"field": column} if isinstance(column, int) else column for column in columns]
        request = {"protocol": 1, "batch": str(uuid.uuid4()), "digest": "d", "table": table, "action": "put"}
        request |= {"columns": columns, "rows": rows} | members
        return self.send(f"bcdeskWriter_{operation}", json.dumps(request))

    def batch(self, *arguments, **members):
        response = self.send_batch(*arguments, **members)
        assert response.status_code == 200, response.text
        return json.loads(response.json()["value"])

    def outcomes(self, *arguments, **members):
        reply = self.batch(*arguments, **members)
        assert not reply.get("failures"), reply
        return [row["outcome"] for row in reply["rows"]]

    def failure(self, *arguments, **members):
        """The row, the column and the message."""
        reply = self.batch(*arguments, **members)
        assert "rows" not in reply, reply
        (failure,) = reply["failures"]
        return failure["row"], failure.get("column"), failure["message"]

    def result(self, batch):
        response = self.send("bcdeskWriter_Result", json.dumps({"protocol": 1, "batch": batch}))
        return json.loads(response.raise_for_status().json()["value"]).get("result")

    def queue(self, code, table="a", **more):
        self.steps({"do": "service_task", "code": code, "table": table} | more, {"do": "run_task", "code": code})

    def runs(self, *members):
        return [tuple(run[member] for member in members) for run in self.server.service_tasks()["runs"]]

    def later(self, seconds, *steps):
        self.steps({"do": "clock", "offset": seconds}, *steps)


def code_of(response):
    """The protocol's code in a refusal."""
    assert response.status_code == 400, response.text
    return response.json()["error"]["message"].removeprefix("bcdesk[").partition("]")[0]
