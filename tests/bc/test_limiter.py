import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from bcdesk.bc.limiter import RateLimiter
from bcdesk.model.errors import Cancelled


@pytest.fixture
def clock(control):
    """Time that moves only when the limiter sleeps."""
    clock = SimpleNamespace(now=1000.0)
    control.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    return clock


def test_the_window_slides(control, clock, waits):
    limiter, admitted = RateLimiter(1, control, limit=3, now=lambda: clock.now), []
    for _ in range(7):
        with limiter.admit_request():
            admitted.append(clock.now - 1000)
        clock.now += 10
    assert admitted == [0, 10, 20, 300, 310, 320, 600]
    assert [(wait.reason, wait.seconds) for wait in waits()] == [("throttled", 270)] * 2


def test_a_short_pause_does_not_cut_a_long_one(control, clock):
    limiter = RateLimiter(1, control, now=lambda: clock.now)
    limiter.pause(60)
    limiter.pause(5)
    with limiter.admit_request():
        assert clock.now == 1060


def test_a_failed_request_makes_room_for_the_next(control):
    limiter = RateLimiter(1, control)
    for _ in range(2):
        with pytest.raises(KeyError), limiter.admit_request():
            raise KeyError


def test_waiting_for_a_turn_can_be_cancelled(control):
    limiter = RateLimiter(1, control)
    with limiter.admit_request():
        control.cancel()
        with pytest.raises(Cancelled), limiter.admit_request():
            pytest.fail("The request was admitted")


def test_the_server_sees_max_requests_at_once_and_no_more(bc, http_to):
    pairs = threading.Barrier(2, timeout=60)
    bc.before_request = lambda operation, request: pairs.wait()
    bc.faults([{"kind": "latency", "ms": 20}])
    http = http_to(bc.url, max_requests=2)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: http.request("GET", "ODataV4/Company"), range(8)))
    assert len(bc.requests) == 8
    assert bc.peak_requests <= 2
