"""The profiles and versions in the customer list."""

import json
import shutil
from datetime import UTC, datetime

import msgspec
import pytest

from bcdesk import __version__
from bcdesk.destinations.servers import server_of
from bcdesk.health import fleet
from bcdesk.health.customer_columns import search_customers, sort_customers
from bcdesk.health.fleet import list_customers
from bcdesk.planning.connect import open_source
from bcdesk.profiles.link import LINK_FILE, Link
from bcdesk.profiles.profile import Profile
from bcdesk.project import ExportSettings
from tests.support import alerts
from tests.support.databases import on

sqlite = on("sqlite")
loaded = alerts.loaded
EARLIER = {
    "version": 1,
    "project": "Earlier",
    "host": "old",
    "environment": "Production",
    "bcdesk": "0.9.0",
    "at": "2020-01-01T00:00:00Z",
    "quiet_after_minutes": 75,
    "states": {"current": 1},
    "oldest_data": None,
    "concerns": [],
}
"""A report with only the members that the first release wrote."""


def write_profile(folder, revision, table=18):
    folder.mkdir(exist_ok=True)
    (folder / "profile.toml").write_text(f'name = "Trade"\nrevision = {revision}\n[[tables]]\ntable = {table}\n')
    return Profile.read(folder)


def write_report(folder, name, **members):
    report = EARLIER | {"project": name, "at": datetime.now(UTC).isoformat()} | members
    (folder / f"{name}.bcdesk-health.json").write_text(json.dumps(report))


def info(site):
    with open_source(site.project) as source:
        return source.info(source.companies()[0])


def test_a_database_takes_old_and_new_reports_side_by_side(loaded, run, monkeypatch):
    monkeypatch.setenv("BCDESK_FLEET_SECRET", loaded.database.password)
    loaded.change("monitor", fleet=loaded.database.connect)
    run("push")
    with fleet._open_fleet_table(server_of(loaded.database.connect, loaded.project.folder), False) as (session, table):
        session.write(lambda: table.put(session, name="earlier", report=json.dumps(EARLIER)))
    loaded.sync()
    assert len(loaded.requests("Info")) == 1

    old, new = (customer["report"] for customer in run("fleet", expect=3)["customers"])

    assert (old["connector"], old["bc"], old["profile"]) == ("", "", None)
    seen = info(loaded)
    assert (new["bcdesk"], new["connector"], new["bc"]) == (__version__, seen.connector, seen.application)
    assert new["profile"]["name"] == ""
    earlier_reader = msgspec.defstruct("Earlier", [(name, object) for name in EARLIER])
    assert msgspec.convert(new, earlier_reader).version == 1


@sqlite
def test_an_export_records_the_versions_and_another_address_forgets_them(site, run, tmp_path):
    site.change("monitor", fleet=str(tmp_path / "share"))
    site.change(tables=(), exports=(ExportSettings(name="Units", table=204, to="out/units.csv"),))
    assert run("push")["bc"] == ""
    site.run("export")
    assert run("push")["bc"] == info(site).application

    site.change("source", url=str(site.project.settings.source.address.with_environment("Other")))

    assert run("push")["bc"] == ""


@sqlite
def test_a_server_that_cannot_reach_the_profile_is_judged_from_here(loaded, run, cli, tmp_path):
    share, there = tmp_path / "share", tmp_path / "there"
    first = write_profile(there, 1)
    (loaded.project.folder / LINK_FILE).write_bytes(Link.to(first, first).dumps())
    loaded.change("monitor", fleet=str(share))
    shutil.rmtree(there)
    assert run("push")["profile"]["latest_revision"] is None
    write_report(share, "Earlier")
    assert "Behind" not in cli("fleet", share).stdout

    write_profile(tmp_path / "here", 2, table=27)
    lines = cli("fleet", share, "--profile", tmp_path / "here", "--sort", "profile").stdout.splitlines()
    assert ("Behind: Trade 1" in lines[1], lines[2].count("unknown")) == (True, 3)

    write_profile(there, 1, table=23)
    (found,) = run("fleet", "--search", "profile behind")["customers"]
    assert (found["name"], found["newest_revision"]) == (loaded.project.name, 1)
    assert run("push")["profile"]["behind"]
    assert not any("there" in path.read_text() for path in share.iterdir())

    (loaded.project.folder / LINK_FILE).write_text("{")
    assert run("push")["profile"] is None


@pytest.mark.parametrize(
    ("others", "here", "is_behind"),
    [
        ([], None, False),
        ([{"revision": 3, "digest": "later"}], None, True),
        ([{"revision": 3, "digest": "later", "name": "Retail"}], None, False),
        ([{"revision": 1, "digest": "older", "behind": True, "latest_revision": 3}], None, True),
        ([{"revision": 1, "digest": "older", "behind": True, "latest_revision": 2}], None, False),
        ([{"behind": True, "latest_revision": 2}], None, True),
        ([], (2, 18), False),
        ([], (2, 27), True),
        ([], (1, 27), False),
        ([{"revision": 3, "digest": "later"}], (2, 18), True),
    ],
)
def test_behind_goes_by_the_newest_that_anyone_has_seen(tmp_path, others, here, is_behind):
    own = {"name": "Trade", "revision": 2, "digest": write_profile(tmp_path / "profile", 2).digest}
    write_report(tmp_path, "A", profile=own)
    for other in others:
        write_report(tmp_path, "B", profile=own | other)
    profiles = [write_profile(tmp_path / "profile", *here)] if here else []

    assert list_customers(str(tmp_path), tmp_path, datetime.now(UTC), profiles)[0].is_behind_profile == is_behind


def test_versions_sort_as_numbers_and_are_searched_by_column(tmp_path):
    write_report(tmp_path, "A", bc="25.10.1.0", connector="1.1.0.0")
    write_report(tmp_path, "B")
    write_report(tmp_path, "C", bc="25.9.26000.0", connector="1.2.0.0", concerns=["status.failed"])
    write_report(tmp_path, "D 25", bc="26.0.25.0", connector="1.2.0.0")
    customers = list_customers(str(tmp_path), tmp_path, datetime.now(UTC))

    def names(found):
        return "".join(customer.name[0] for customer in found)

    assert [names(sort_customers(customers, "bc", descending)) for descending in (False, True)] == ["CADB", "DACB"]
    searches = {"BC  25": "CA", "bc 25 connector 1.2": "C", "26": "D", "bc unknown": "B", "healthy": "ABD", "": "CABD"}
    assert {text: names(search_customers(customers, text)) for text in searches} == searches
