"""A run's threads never keep its caller, or its process, from ending."""

import signal
import subprocess
import sys
import threading

import pytest

from bcdesk.model.events import Progress
from tests.support.databases import on

pytestmark = on("sqlite")

LEAVE_A_STUCK_RUN = """
import sys, threading
from bcdesk.model.events import Progress
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run

is_stuck = threading.Event()

def get_stuck(event):
    if isinstance(event, Progress):
        is_stuck.set()
        threading.Event().wait()

threading.Thread(target=lambda: run(sys.argv[1], RunRequest(), listener=get_stuck), daemon=True).start()
is_stuck.wait()
"""


def test_a_table_that_is_stuck_does_not_keep_the_process_alive(site):
    """An agent relies on this: it ends, so that its service starts it again."""
    site.copy(site.customers())

    subprocess.run([sys.executable, "-c", LEAVE_A_STUCK_RUN, site.project.folder], timeout=60, check=True)


def test_ctrl_c_in_a_python_program_cancels_the_tables(site):
    site.copy(site.customers())
    stop, were_cancelled = threading.Event(), []

    def press_ctrl_c(event):
        if isinstance(event, Progress) and event.phase == "writing":
            signal.raise_signal(signal.SIGINT)
            were_cancelled.append(stop.wait(30))

    # A process that was started in the background ignores the signal.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            site.load(stop=stop, listener=press_ctrl_c)
    finally:
        signal.signal(signal.SIGINT, earlier)

    assert were_cancelled == [True]
