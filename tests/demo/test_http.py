import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.demo.web.transport import HttpListener, HttpReply


def test_both_company_lists_agree(bc):
    odata = bc.http.get(f"{bc.server.url}/ODataV4/Company").json()["value"]
    api = bc.http.get(f"{bc.server.url}/api/v2.0/companies").json()["value"]
    assert [(each["Id"], each["Name"]) for each in odata] == [(each["id"], each["name"]) for each in api]
    assert [each["Name"] for each in odata] == bc.server.companies


def test_a_company_goes_by_name_or_quoted_name(bc):
    name = "O'Neill Łódź Sp. z o.o."
    assert bc.call("Info", name)["company"] == bc.call("Info", "'O''Neill Łódź Sp. z o.o.'")["company"] == name
    response = bc.post("Info", "Nobody")
    assert (response.status_code, response.json()["error"]["code"]) == (404, "Internal_CompanyNotFound")


def test_sign_in(bc):
    def status(**options):
        return bc.http.get(f"{bc.server.url}/ODataV4/Company", **options).status_code

    bearer = {"auth": None, "headers": {"Authorization": "Bearer good"}}
    assert (status(auth=None), status(auth=("demo", "wrong")), status(**bearer)) == (401, 401, 401)
    bc.server.accept_token = lambda token: token == "good"
    assert status(**bearer) == 200


def test_a_wrong_environment_gets_xml(start):
    bc = start(environment="My Sandbox")
    response = bc.http.get(f"{bc.server.url}2/ODataV4/Company")
    assert (response.status_code, response.headers["Content-Type"]) == (404, "application/xml")
    assert "<code>NoEnvironment</code>" in response.text
    assert bc.call("Info")["environment"] == "My Sandbox"


@pytest.mark.parametrize(
    ("method", "resource", "options", "status"),
    [
        ("GET", "bcdesk_Info?company=x", {}, 405),
        ("POST", "bcdesk_Nothing?company=x", {}, 404),
        ("POST", "bcdesk_Info", {"json": {"request": "{}"}}, 400),
        ("POST", "bcdesk_Info?company=x", {"json": {"Request": "{}"}}, 400),
        ("POST", "bcdesk_Info?company=CRONUS International Ltd.", {"json": {"request": "[]"}}, 400),
        ("POST", "bcdesk_Info?company=x", {"content": b'{"request": "{}"}'}, 415),
        (
            "POST",
            "bcdesk_Info?company=x",
            {"json": {"request": "{}"}, "headers": {"Data-Access-Intent": "ReadOnly"}},
            400,
        ),
    ],
)
def test_a_wrong_call_gets_an_odata_error(bc, method, resource, options, status):
    response = bc.http.request(method, f"{bc.server.url}/ODataV4/{resource}", **options)
    assert response.status_code == status
    assert "CorrelationId" in response.json()["error"]["message"]


def test_a_long_query_string_is_refused(bc):
    url = f"{bc.server.url}/ODataV4/Company?"
    assert [bc.http.get(url + "x" * length).status_code for length in (8099, 8100)] == [200, 414]


def test_the_rate_limit_can_be_set_and_lifted(bc):
    bc.control("limits", {"rate": 2}).raise_for_status()
    assert [bc.post("Info").status_code for _ in range(3)] == [200, 200, 429]
    bc.server.limits(rate=None)
    assert bc.post("Info").status_code == 200


def test_requests_beyond_the_queue_are_refused_and_a_stop_releases_the_rest(bc):
    bc.server.limits(queue=2)
    bc.faults({"kind": "latency", "ms": 3_600_000})
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(bc.post, "Info") for _ in range(8)]
        try:
            assert next(as_completed(calls)).result().status_code == 429
            assert sum(call.done() for call in calls) == 1
            assert bc.server.peak_requests == 7
        finally:
            bc.server.__exit__(None)


def test_a_request_that_waits_too_long_gets_503(bc):
    bc.server.limits(concurrent=1, wait=0)
    bc.faults({"kind": "latency", "ms": 3_600_000})
    with ThreadPoolExecutor(2) as pool:
        try:
            assert next(as_completed([pool.submit(bc.post, "Info") for _ in range(2)])).result().status_code == 503
        finally:
            bc.server.__exit__(None)


def test_the_hook_can_change_data_before_the_answer(bc):
    bc.server.before_request = lambda operation, request: bc.server.steps(
        [{"do": "truncate", "table": request["table"]}]
    )
    assert bc.rows(18, [1]) == []
    assert bc.server.requests == [("Rows", {"protocol": 1, "table": 18, "fields": [1]})]


def test_an_exception_in_the_hook_is_raised_at_the_end(bc):
    bc.server.before_request = lambda operation, request: request["missing"]
    assert bc.post("Info").status_code == 500
    with pytest.raises(KeyError, match="missing"):
        bc.server.__exit__(None)


def test_one_connection_serves_many_requests_and_ends_with_the_server(plain_http):
    before = set(threading.enumerate())
    with DemoServer() as server:
        responses = [plain_http.get(f"{server.url}/ODataV4/Company") for _ in range(3)]
        assert len({id(response.extensions["network_stream"]) for response in responses}) == 1
    assert set(threading.enumerate()) <= before


def is_waiting_for_a_request(thread):
    frame = sys._current_frames()[thread.ident]
    return frame.f_code is socket.SocketIO.readinto.__code__


@pytest.mark.timeout(60)
def test_a_stop_does_not_wait_for_a_client_that_keeps_its_connection():
    handlers = []

    def respond(request):
        handlers.append(threading.current_thread())
        return HttpReply(200)

    with closing(HttpListener(0, respond)) as listener, socket.create_connection(listener.server_address) as client:
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 200")
        while not is_waiting_for_a_request(handlers[0]):
            time.sleep(0.001)

        listener.close(timeout=30)

        assert not handlers[0].is_alive()


@pytest.mark.timeout(60)
def test_a_stop_gives_up_on_a_request_that_does_not_end():
    started, released = threading.Event(), threading.Event()

    def respond(request):
        started.set()
        released.wait()
        return HttpReply(200)

    with closing(HttpListener(0, respond)) as listener, socket.create_connection(listener.server_address) as client:
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        started.wait()
        try:
            listener.close(timeout=0)
        finally:
            released.set()


def test_a_server_that_is_never_closed_does_not_hold_up_its_process():
    script = """
import socket
from bcdesk.demo.web.transport import HttpListener, HttpReply

client = socket.create_connection(HttpListener(0, lambda request: HttpReply(200)).server_address)
client.sendall(b"GET / HTTP/1.1\\r\\n\\r\\n")
client.recv(100)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
