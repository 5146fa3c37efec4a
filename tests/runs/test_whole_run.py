"""However a run is started, it sends its own alerts, heartbeat and push, once."""

from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.support.alerts import DENY
from tests.support.databases import on
from tests.support.site import insert

pytestmark = on("sqlite")


def test_the_python_interface_alerts_beats_and_pushes(loaded, hooks):
    hooks.add("webhook")
    hooks.add("heartbeat")
    loaded.change("monitor", fleet="fleet")

    loaded.sync()
    assert (len(hooks.got("heartbeat")), hooks.got("webhook")) == (1, [])
    (report,) = loaded.project.path("fleet").iterdir()

    loaded.steps(insert(18, {1: "NEW"}), DENY)
    loaded.sync(expect=1)
    loaded.sync(expect=1)
    assert [each["event"] for each in hooks.got("webhook")] == ["problem"]
    assert (len(hooks.got("heartbeat")), "status.failed" in report.read_text()) == (1, True)


def test_a_command_beats_once(loaded, hooks, cli):
    hooks.add("heartbeat")

    assert cli("sync", "--project", loaded.project.folder).exit_code == 0
    assert len(hooks.got("heartbeat")) == 1


def test_a_heartbeat_that_does_not_arrive_is_a_warning_of_the_result(loaded, hooks):
    hooks.add("heartbeat")
    hooks.status = 500

    state = run(loaded.project.folder, RunRequest("sync"))

    assert state.exit_code == 0
    assert state.warnings == ["Nothing reaches heartbeat. The heartbeat address answered HTTP 500."]
