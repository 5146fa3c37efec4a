"""The unit, checked by systemd's own tools. A stand-in for systemctl starts what the unit says."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from bcdesk.agent import service
from bcdesk.agent.systemd import Systemd, run_program
from bcdesk.journal.agent import AgentFiles
from bcdesk.project import Project
from tests.agent.conftest import until

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("systemd-creds"), reason="needs Linux with systemd's tools"
)
SECRET = "Zq8-secret-$x%y"


@pytest.fixture
def units(tmp_path, monkeypatch):
    folder, started, calls = tmp_path / "units", [], []
    folder.mkdir()
    monkeypatch.setenv("SYSTEMD_CREDENTIAL_SECRET", str(tmp_path / "host.key"))

    def start(unit):
        text, credentials = (folder / unit).read_text(), tmp_path / "credentials"
        credentials.mkdir(exist_ok=True)
        for name, encrypted in re.findall(r"SetCredentialEncrypted=(.*?):(.*)", text):
            (credentials / name).write_text(
                run_program("systemd-creds", "decrypt", f"--name={name}", "-", "-", stdin=encrypted)
            )
        command = shlex.split(re.search(r"ExecStart=(.*)", text)[1].replace("%%", "%").replace('":', '"', 1))
        environment = {"CREDENTIALS_DIRECTORY": str(credentials)}
        started.append((subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL), command[-1]))

    def systemctl(program, *arguments):
        calls.append(" ".join(arguments))
        if arguments[0] == "restart":
            start(arguments[1])

    monkeypatch.setattr(service, "service_manager", lambda: Systemd(folder, systemctl))
    yield folder, calls
    for process, _ in started:
        process.terminate()
        process.wait()


@pytest.fixture
def customer(project, tmp_path):
    """In an awkward folder, and with a secret that has to be stored."""
    source = project.settings.source.model_copy(update={"demo": False})
    settings = project.settings.model_copy(update={"source": source, "name": "R&D 100% \\"})
    return Project.create(tmp_path / 'Ærø "$HOME" %h \\ ;', settings)


def test_the_unit_runs_the_agent_with_a_secret_that_no_file_shows(units, customer, cli, bc):
    folder, calls = units
    here = ("--project", customer.folder, "--json")

    name = json.loads(cli("agent", "install", *here, input="demo\n").stdout)["name"]

    unit = folder / f"{name}.service"
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True, check=False)
    assert (verified.returncode, str(unit) in verified.stderr) == (0, False), verified.stderr
    assert f"enable {unit.name}" in calls
    files = AgentFiles(customer.logs)
    assert until(lambda: files.read().schedules[0].last_status) == "done"
    assert json.loads(cli("agent", "status", *here).stdout)["service"] == name

    customer.save(customer.settings.model_copy(update={"name": "Renamed"}))
    assert json.loads(cli("agent", "install", *here, input=f"{SECRET}\n").stdout)["name"] == name
    assert SECRET not in unit.read_text()
    assert json.loads(cli("agent", "remove", *here).stdout) == {"removed": name}
    assert (list(folder.iterdir()), files.read().status) == ([], "stopped")


def test_two_projects_of_one_name_get_a_unit_each(units, project, cli, tmp_path):
    twin = Project.create(tmp_path / "twin", project.settings)

    names = [
        json.loads(cli("agent", "install", "--project", p.folder, "--json").stdout)["name"] for p in (project, twin)
    ]

    assert names[0] == "bcdesk-cronus-demo" != names[1]
    assert sorted(path.stem for path in units[0].iterdir()) == sorted(names)


def test_nothing_is_installed_without_the_secret(units, customer, cli):
    result = cli("agent", "install", "--project", customer.folder, input="")

    assert (result.exit_code, "BCDESK_SOURCE_SECRET" in result.stderr) == (2, True)
    assert list(units[0].iterdir()) == []


def test_a_machine_without_systemd_is_told_what_to_do(project, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    result = cli("agent", "install", "--project", project.folder)

    assert (result.exit_code, "your own supervisor" in result.stderr) == (1, True)
