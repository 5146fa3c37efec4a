"""`connector test --report`, which users send to strangers."""

import json
import re

import pytest

from bcdesk.al_apps.contract.checks import CHECKS
from bcdesk.demo import connector as demo_connector

PRIVATE = "Müller_Secret_4711"


@pytest.fixture
def report(cli, project, tmp_path):
    def report(exit_code=0):
        result = cli("connector", "test", "--project", project.folder, "--report", tmp_path / "report.json")
        assert result.exit_code == exit_code, result.output
        return json.loads((tmp_path / "report.json").read_text()), result.stdout

    return report


def texts_in(value):
    if isinstance(value, dict):
        return [text for item in value.items() for text in texts_in(list(item))]
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item)]
    return [value] if isinstance(value, str) else []


def require_nothing_private(bc, written):
    values = [value for row in bc.rows(18, [1, 2]) + bc.rows(17, [7]) for value in row if value]
    private = [PRIVATE, "Secret", "demo", "127.0.0.1", "Production", *bc.companies, *values]
    for text in texts_in(written):
        assert re.fullmatch(r"[\w.]*( [a-z_]+\.py:\d+)*", text, re.ASCII)
        assert not any(
            secret.casefold() in text.split(" ")[0].casefold() for secret in private if not secret.isdecimal()
        )


@pytest.mark.parametrize("gzip", [False, True])
def test_it_gives_the_checks_and_the_speeds(bc, report, gzip):
    bc.faults([{"kind": "gzip"}] if gzip else [])
    written, _ = report()
    assert written["checks"] == [{"name": name, "outcome": "pass", "cause": ""} for name in CHECKS]
    assert (written["application"], written["requests"]["Tables"]["statuses"]) == ("29.0.0.0", {"200": 1, "400": 1})
    reading, speed = written["speed"]["reading"], written["speed"]
    assert (speed["table"], reading["rows"], reading["gzip"]) == (17, 1000, gzip)
    assert speed["count"]["rows"] == speed["count_by_version"]["rows"] == 1000
    assert (speed["version_key"], speed["read_changes"]["rows"], speed["read_changes"]["requests"]) == (False, 0, 1)
    assert min(reading["rows_per_second"], speed["count"]["seconds"]) > 0
    assert (reading["sent_bytes_per_second"] < reading["bytes_per_second"]) == gzip
    require_nothing_private(bc, written)


@pytest.mark.parametrize(
    ("operation", "message"),
    [("Fields", PRIVATE), ("Fields", f"bcdesk[{PRIVATE}] No."), ("Counts", f"bcdesk[request] {PRIVATE}")],
)
def test_bcs_messages_stay_out_of_it(bc, report, operation, message):
    bc.faults([{"kind": "status", "status": 400, "operation": operation, "message": message, "code": PRIVATE}])
    written, _ = report(1)
    failed = [check for check in written["checks"] if check["outcome"] == "fail"]
    assert all("checks.py:" in check["cause"] for check in failed)
    assert written["speed"]["cause"]
    require_nothing_private(bc, written)


def test_values_that_failed_checks_quote_stay_out_of_it(bc, report, monkeypatch):
    def corrupt(operation, change):
        right = demo_connector.OPERATIONS[operation]
        monkeypatch.setitem(demo_connector.OPERATIONS, operation, lambda call: change(right(call)))

    corrupt("Info", lambda reply: reply | {"protocols": [PRIVATE], "application": PRIVATE, "user": PRIVATE})
    corrupt("Counts", lambda reply: {"counts": [{"count": PRIVATE} for _ in reply["counts"]]})
    written, printed = report(1)
    assert PRIVATE in printed
    assert written["speed"]["cause"].startswith("bc.unreadable")
    require_nothing_private(bc, written)


def test_a_place_that_cannot_be_written_is_refused_before_any_request(bc, cli, project, tmp_path):
    assert (cli("connector", "test", "--project", project.folder, "--report", tmp_path).exit_code, bc.requests) == (
        2,
        [],
    )


def test_it_does_not_replace_the_projects_settings(cli, project):
    settings = project.path("bcdesk.toml")
    before = settings.read_bytes()
    result = cli("connector", "test", "--project", project.folder, "--report", settings)
    assert (result.exit_code, settings.read_bytes()) == (2, before)
    assert "report.json" in result.stderr
