"""The demo's side of docs/reference/agent-protocol.md."""

import json
import uuid

import httpx
import pytest

from bcdesk.demo.errors import StepError
from bcdesk.demo.server import DemoServer

pytestmark = pytest.mark.through_al

ONE, TWO = str(uuid.uuid4()), str(uuid.uuid4())


@pytest.fixture
def bc(bc):
    return bc.server


def send(bc, instance=ONE, **members):
    request = {"protocol": 1, "agent": "one" if instance == ONE else "two", "instance": instance, "host": "BI"}
    request |= {"version": "1", "tables": ["A", "b"], "lease": 60, "capacity": 5} | members
    url, body = f"{bc.url}/ODataV4/bcdeskAgent_Poll", {"request": json.dumps(request)}
    return httpx.post(url, params={"company": bc.companies[0]}, json=body, auth=("demo", "demo"), trust_env=False)


def poll(bc, instance=ONE, **members):
    return json.loads(send(bc, instance, **members).raise_for_status().json()["value"])["runs"]


def queue(bc, code, table="a", **more):
    bc.steps([{"do": "service_task", "code": code, "table": table} | more, {"do": "run_task", "code": code}])


def runs(bc, *members):
    listed = httpx.get(f"{bc.url}/demo/tasks", trust_env=False).json()["runs"]
    return [tuple(run[member] for member in members) for run in listed]


def move_clock(bc, seconds, *steps):
    bc.steps([{"do": "clock", "offset": seconds}, *({"do": step} for step in steps)])


def test_a_run_goes_to_one_agent_that_can_do_it_and_a_table_has_one_run_at_a_time(bc):
    queue(bc, "1")
    queue(bc, "2", action="verify")
    queue(bc, "3", "b", agent="Two")
    queue(bc, "4", "c")

    assert poll(bc) == poll(bc)
    assert [run["table"] for run in poll(bc, TWO)] == ["B"]
    assert runs(bc, "status", "agent") == [("running", "ONE"), ("queued", ""), ("running", "TWO"), ("queued", "")]


def test_a_report_counts_once_and_only_from_the_holder(bc):
    queue(bc, "1")
    (held,) = poll(bc)
    report = {"run": held["run"], "status": "running", "logs": [{"no": 1, "level": "info", "text": "x" * 3000}]}

    for _ in range(2):
        poll(bc, reports=[report])
    poll(bc, TWO, reports=[report | {"status": "failed"}])
    for inserted in (7, 8):
        assert poll(bc, reports=[report | {"status": "done", "inserted": inserted}]) == []

    ((status, inserted, logs),) = runs(bc, "status", "inserted", "logs")
    assert (status, inserted) == ("done", 7)
    assert [line["text"] for line in logs] == ["Agent ONE took the run, as attempt 1.", "x" * 2048]


def test_a_poll_renews_a_lease_that_nobody_has_found_lapsed(bc):
    queue(bc, "1")
    held = poll(bc)
    move_clock(bc, 100)

    assert (poll(bc), poll(bc, TWO)) == (held, [])
    assert runs(bc, "attempts") == [(1,)]


def test_a_run_that_outlives_three_agents_fails(bc):
    queue(bc, "1")
    for turn, instance in enumerate((ONE, TWO, ONE), 1):
        assert poll(bc, instance)
        move_clock(bc, 61 * turn)

    assert poll(bc, TWO) == []
    assert runs(bc, "status", "attempts") == [("failed", 3)]


def test_a_cancelled_run_is_not_offered_again(bc):
    queue(bc, "1")
    poll(bc)
    queue(bc, "2", "b")
    bc.steps([{"do": "cancel_task", "code": code} for code in "12"])

    assert [run["cancel"] for run in poll(bc)] == [True]
    poll(bc, stopping=True)
    assert runs(bc, "status") == [("cancelled",)] * 2


def test_the_job_queue_queues_each_automation_once_and_tidies_up(bc):
    kinds = {"ON": {"automation": True}, "OFF": {"automation": True, "enabled": False}, "ONCE": {}}
    bc.steps([{"do": "service_task", "code": code, "table": "a"} | more for code, more in kinds.items()])

    move_clock(bc, 0, "job_queue", "job_queue")
    assert runs(bc, "task", "status") == [("ON", "queued")]
    with pytest.raises(StepError, match="already has a run"):
        bc.steps([{"do": "run_task", "code": "on"}])
    move_clock(bc, 86_401, "job_queue")
    assert runs(bc, "status") == [("failed",), ("queued",)]
    move_clock(bc, 32 * 86_400, "job_queue")
    assert runs(bc, "status") == [("failed",), ("queued",)]


@pytest.mark.parametrize(
    ("members", "code"),
    [({"protocol": 2}, "protocol"), ({"lease": 0}, "request"), ({"agent": ""}, "request"), ({"tables": 1}, "request")],
)
def test_a_bad_poll_is_refused_whole(bc, members, code):
    assert f"bcdesk[{code}]" in send(bc, **members).json()["error"]["message"]
    assert bc.service_tasks()["agents"] == []


def test_the_app_can_be_left_out():
    with DemoServer(rows=10, service_tasks=False) as bc:
        assert send(bc).status_code == 404
