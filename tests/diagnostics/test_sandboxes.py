"""Many projects against their sandboxes."""

import json
import threading
from contextlib import ExitStack

import pytest

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.diagnostics.sandboxes import compare_with_sandboxes
from bcdesk.model.control import RunControl
from bcdesk.model.errors import Cancelled, InputError
from bcdesk.project import Project, TableSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run

NO_CITY = {"do": "remove_field", "table": 18, "field": 7}
NO_UNITS = {"do": "remove_table", "table": 204}


def customer(folder, bc, sandbox="", output="Customer", load=True):
    project = write_project(folder, bc.url, bc.companies[:1])
    tables = (TableSettings(table=18, output=output), TableSettings(table=204, output="Unit"))
    monitor = project.settings.monitor.model_copy(update={"sandbox": sandbox})
    changes = {"name": folder.name, "tables": tables, "monitor": monitor}
    project = project.save(project.settings.model_copy(update=changes))
    assert not load or run(project, RunRequest()).exit_code == 0
    return project


@pytest.fixture
def customers(tmp_path_factory):
    """Adatum's sandbox is as its production. Both others lose a field, and Litware's also a table."""
    folder = tmp_path_factory.mktemp("customers")
    with ExitStack() as stack:
        bc = stack.enter_context(DemoServer(rows=10))
        for name, steps in {"Adatum": [], "Contoso": [NO_CITY], "Litware": [NO_CITY, NO_UNITS]}.items():
            sandbox = stack.enter_context(DemoServer(rows=10, environment="Sandbox"))
            sandbox.steps(steps)
            customer(folder / name, bc, sandbox.url, output=f"{name}_Customer")
        (folder / "Notes").mkdir()
        yield folder


def drift(cli, *arguments, expect):
    result = cli("drift", "--json", *arguments)
    assert result.exit_code == expect, result.output
    return json.loads(result.stdout)


def states(found):
    return [(project["name"], project["state"]) for project in found["projects"]]


def test_the_worst_come_first_the_same_change_is_grouped_and_nothing_is_written(customers, cli):
    def files():
        return {path: path.read_bytes() for path in customers.rglob("*") if path.is_file()}

    before = files()

    found = drift(cli, customers, customers / "Adatum" / "bcdesk.toml", expect=3)

    assert states(found) == [("Litware", "stops"), ("Contoso", "changed"), ("Adatum", "unchanged")]
    assert [(each["table"], each["kind"], each["projects"]) for each in found["changes"]] == [
        (204, "stops", ["Litware"]),
        (18, "removed", ["Contoso", "Litware"]),
    ]
    assert [list(each) for each in found["projects"][1]["drift"]] == [["output", "kind", "what"]]
    assert files() == before


def test_a_failure_stops_no_other_project_and_gives_the_worst_exit_code(customers, cli, bc, tmp_path):
    customer(tmp_path / "Typo", bc, "Sandbx", load=False)
    customer(tmp_path / "Without", bc, load=False)
    (tmp_path / "Broken").mkdir()
    (tmp_path / "Broken" / "bcdesk.toml").write_text("[source")

    result = cli("drift", tmp_path, customers / "Contoso", tmp_path / "Nowhere", customers / "Notes")

    assert result.exit_code == 1
    for text in ("no environment", "names no sandbox", "Nowhere cannot be read", "1 of 6: Contoso"):
        assert text in result.stdout
    assert result.stdout.endswith("6 projects: 5 not compared, 1 changed.\n")
    drift(cli, tmp_path / "Without", customers / "Contoso", expect=2)
    drift(cli, customers / "Adatum", expect=0)


def test_one_name_serves_all_and_one_address_does_not(customers, cli):
    own = Project.open(customers / "Litware").settings

    assert {state for _, state in states(drift(cli, customers, "--against", own.source.address.name, expect=0))} == {
        "unchanged"
    }
    for refused in (["--against", own.monitor.sandbox], ["--against", "../x"], ["--project", customers / "Adatum"]):
        assert drift(cli, customers, *refused, expect=2)["problem"]["code"] == "argument.invalid"


def test_a_project_alone_is_still_compared_with_its_own_environment(customers, cli):
    assert drift(cli, "--project", customers / "Litware", expect=0) == {"drift": []}


def test_projects_are_compared_at_the_same_time_and_told_apart(bc, tmp_path):
    meeting = threading.Barrier(2, timeout=20)
    with DemoServer(rows=10, environment="Sandbox") as first, DemoServer(rows=10, environment="Sandbox") as second:
        for parent, sandbox in (("a", first), ("b", second)):
            customer(tmp_path / parent / "Same", bc, sandbox.url, load=False)
            sandbox.before_request = lambda name, _: meeting.wait() if name == "Fields" else None

        found = compare_with_sandboxes([tmp_path / "a", tmp_path / "b"])

    assert not meeting.broken
    assert [len(change.projects) for change in found.changes] == [2, 2]


def test_a_cancel_ends_the_comparison(customers):
    control = RunControl()
    control.cancel()

    with pytest.raises(Cancelled):
        compare_with_sandboxes([customers], control=control)


@pytest.mark.parametrize("sandbox", ["../Other", "https://user:planted@127.0.0.1/BC"])
def test_a_sandbox_that_is_no_environment_is_refused(bc, tmp_path, sandbox):
    with pytest.raises(InputError) as refusal:
        customer(tmp_path, bc, sandbox, load=False)

    assert "sandbox" in str(refusal.value)
    assert "planted" not in str(refusal.value)
