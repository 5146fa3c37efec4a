import sys
import threading

from bcdesk.model.errors import BcdeskError
from bcdesk_ui.background import BackgroundWorker, in_thread


def test_a_superseded_coroutine_is_told_to_stop_and_its_result_is_dropped(start):
    user, results = start(), []
    worker, began, stopped = BackgroundWorker(user.window, results.append), threading.Event(), threading.Event()

    def slow(control):
        began.set()
        try:
            control.sleep(600)
        except BcdeskError:
            stopped.set()
        return "old"

    async def flow(work):
        results.append(await in_thread(work))

    worker.start(flow(slow))
    user.until(began.is_set)
    worker.start(flow(lambda _: "new"))
    user.until(stopped.is_set)
    user.wait_until_idle()
    assert results == ["new"]


def test_a_known_error_is_a_problem_and_any_other_a_crash(start, monkeypatch):
    user, problems, crashes = start(), [], []
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: crashes.append(kind))
    worker = BackgroundWorker(user.window, problems.append)

    def known(_):
        raise BcdeskError("bc.unreachable", "No answer.")

    for work in (known, lambda _: 1 / 0):
        worker.start(in_thread(work))
        user.wait_until_idle()
    assert [problem.code for problem in problems] == ["bc.unreachable"]
    assert crashes == [ZeroDivisionError]
