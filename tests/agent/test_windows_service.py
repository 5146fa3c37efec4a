"""A real service, on Windows or under Wine. The release check installs the agent itself as one."""

import json
import sys
from pathlib import Path

import pytest

from bcdesk.agent import control
from tests.support.windows import on_z

IN_WINDOWS = r"""
import json, os, pathlib, subprocess, sys, time
sys.path.insert(0, sys.argv[1])
from bcdesk.agent import windows_scm as scm
from bcdesk.model.errors import BcdeskError

name, mark = f"bcdesk-test-{sys.argv[2]}", pathlib.Path(__file__).with_suffix(".txt")

def work(stop):
    mark.write_text("running")
    stop.wait(120)
    mark.write_text("stopped in good order")
    return 0

def code(work, *arguments):
    try:
        return work(*arguments)
    except BcdeskError as error:
        return error.code

if sys.argv[3:]:
    scm.serve(name, work)
    sys.exit()

command = subprocess.list2cmdline([sys.executable, "-B", __file__, *sys.argv[1:], "as a service"])
scm.require_rights()
scm.define(name, "An earlier one", "nothing.exe", "LocalSystem", "")
try:
    scm.define(name, "A test", command, "LocalSystem", "")
    seen = {"listed": scm.commands(name) == {name: command}, "unknown": code(scm.allow_logon, "NOWHERE\\nobody")}
    scm.start(name)
    deadline = time.monotonic() + 90
    while not mark.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    scm.stop(name)
    seen["mark"] = mark.read_text()
finally:
    scm.delete(name)
print(json.dumps(seen))
"""


def test_a_service_is_made_replaced_started_stopped_and_removed(windows, tmp_path):
    (script := tmp_path / "Ærø & co.py").write_text(IN_WINDOWS)

    done = windows.run(windows.python, "-B", on_z(script), on_z(Path(control.__file__).parents[2]), tmp_path.name[-8:])

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "listed": True,
        "unknown": "task.account",
        "mark": "stopped in good order",
    }


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
def test_only_windows_can_start_the_agent_as_a_service(project, cli):
    result = cli("agent", "--service=x", "--project", project.folder)

    assert (result.exit_code, "Leave that out" in result.stderr) == (1, True)
