"""When logs/ cannot be written, one alert goes out, and it names the cause."""

import errno
import os
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bcdesk.health import notifications
from bcdesk.health.alerts import alert_state
from bcdesk.health.status import check_status
from bcdesk.model.errors import BcdeskError
from tests.support.alerts import DENY
from tests.support.databases import on
from tests.support.site import insert

pytestmark = on("sqlite", "postgres")


@pytest.fixture
def watched(loaded, hooks):
    hooks.add("webhook")
    hooks.add("heartbeat")
    loaded.sync(schedule="Sync")
    return loaded


def events(hooks):
    return [each["event"] for each in hooks.got("webhook")]


def as_a_new_process():
    alert_state._in_memory.clear()


class _NoRoom:
    """A file that could be created, and takes no bytes."""

    def __init__(self, file):
        self._file = file

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()

    def write(self, data):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def full_disk():
    """Files can be created and overwritten in place, but none can grow."""
    really_open = Path.open

    def open_(path, mode="r", *arguments, **options):
        file = really_open(path, mode, *arguments, **options)
        return file if mode.startswith("r") else _NoRoom(file)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", open_)
        yield


def test_a_folder_that_takes_no_journal(watched, hooks, run):
    logs = watched.project.logs
    logs.rename(aside := logs.with_name("aside"))
    logs.touch()

    for _ in range(2):
        assert run("sync", "--schedule", "Sync", expect=1)["problem"]["code"] == "journal.unwritable"
        as_a_new_process()
    with pytest.raises(BcdeskError, match="journal cannot be written"):
        watched.sync()
    notifications.send_notifications(
        watched.project, check_status(watched.project, datetime.now(UTC) + timedelta(hours=3))
    )
    (alert,) = hooks.got("webhook")
    (line,) = alert["lines"]
    assert f"{logs} cannot be written" in line

    logs.unlink()
    aside.rename(logs)
    for _ in range(2):
        as_a_new_process()
        watched.sync(schedule="Sync")
    assert events(hooks) == ["problem", "recovery"]


@pytest.mark.parametrize("after", ["", "SELECT 1"])
def test_a_full_disk(watched, hooks, run, after):
    watched.change("after", sql=after)
    with full_disk():
        for _ in range(3):
            as_a_new_process()
            watched.sync(schedule="Sync", expect=None)
    (alert,) = hooks.got("webhook")
    (line,) = alert["lines"]
    assert os.strerror(errno.ENOSPC) in line

    # There is room again, and the newest journal is still without its end.
    assert [each["code"] for each in run("status", "--notify", expect=3)["concerns"]] == ["journal.unwritable"]
    watched.sync(schedule="Sync")
    assert events(hooks) == ["problem", "recovery"]


def test_another_problem_is_reported_once_while_the_disk_is_full(watched, hooks, run):
    watched.steps(insert(18, {1: "NEW"}), DENY)
    watched.sync(expect=1)
    with full_disk():
        for _ in range(2):
            as_a_new_process()
            watched.sync(expect=1)
            run("logcheck", "--notify", expect=1)

    assert events(hooks) == ["problem", "problem"]
