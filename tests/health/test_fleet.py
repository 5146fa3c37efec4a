"""Each project pushes its health to a shared folder or database."""

from bcdesk.health.fleet import list_customers
from tests.support import alerts
from tests.support.alerts import DENY, in_days
from tests.support.databases import on

sqlite = on("sqlite")
loaded = alerts.loaded


@sqlite
def test_the_fleet_shows_the_worst_first_and_holds_no_business_data(loaded, run, tmp_path):
    share = tmp_path / "share"
    loaded.change("monitor", fleet=str(share))
    loaded.change(name="Alpha")
    run("sync")
    loaded.change(name="Zeta")
    loaded.steps(DENY)
    run("sync", expect=1)
    (share / "torn.bcdesk-health.json").write_text("{")

    found = run("fleet", share, expect=3)["customers"]

    assert [(each["name"], each["state"]) for each in found] == [
        ("Zeta", "unhealthy"),
        ("torn", "unreadable"),
        ("Alpha", "healthy"),
    ]
    assert not any(word in path.read_text() for path in share.iterdir() for word in ("CRONUS", "may not read", "127.0"))
    assert [each.state for each in list_customers(str(share), tmp_path, in_days(1))] == ["quiet", "quiet", "unreadable"]


def test_the_fleet_can_be_a_database(loaded, run, monkeypatch):
    monkeypatch.setenv("BCDESK_FLEET_SECRET", loaded.database.password)
    loaded.change("monitor", fleet=loaded.database.connect)
    assert run("fleet")["customers"] == []
    run("push")
    run("push")

    (only,) = run("fleet")["customers"]
    assert (only["state"], only["report"]["states"]) == ("healthy", {"current": 1})
