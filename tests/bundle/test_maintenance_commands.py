"""The maintenance commands run as a bundle's scripts start them."""

import pytest

from bcdesk.project.schedules import MAINTENANCE_COMMANDS
from tests.support import alerts
from tests.support.databases import on

sqlite = on("sqlite")
loaded, run = alerts.loaded, alerts.run


@sqlite
@pytest.mark.parametrize("command", MAINTENANCE_COMMANDS)
def test_each_maintenance_command_runs_as_the_bundle_starts_it(loaded, run, tmp_path, command):
    loaded.change("monitor", fleet=str(tmp_path / "share"))
    run("schedule", "set", "Nightly", "--command", command, "--every", "1h")

    assert "tasks/nightly.xml" in [each["path"] for each in run("bundle")["files"]]
    assert f"bcdesk {command} --schedule=nightly" in loaded.project.path("RunBCCL.cmd").read_text()
    assert run(command, "--schedule=nightly")
