"""A record's timeline, and thinning the history by age."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.diagnostics.purge import purge
from bcdesk.diagnostics.trace import NO_HISTORY, trace
from bcdesk.project.operations import PurgeSettings
from tests.support.databases import on
from tests.support.site import delete, insert, modify, rename

everywhere = pytest.mark.parametrize("database", ["sqlite", "postgres", "sqlserver"], indirect=True)


def sync_each(site, *steps):
    for step in steps:
        site.steps(step)
        site.sync()


@everywhere
def test_the_timeline_has_changes_renames_deletion_and_earlier_records(site, cli):
    site.copy(site.customers(history=True))
    sync_each(site, insert(18, {1: "X", 2: "Earlier"}), delete(18, ["X"]), insert(18, {1: "OLD", 2: "First"}))
    sync_each(site, modify(18, ["OLD"], {2: "Second", 39: 1}), rename(18, ["OLD"], ["X"]), delete(18, ["X"]))

    found = json.loads(cli("trace", "18", "X", "--json", "--project", site.project.folder).stdout)
    printed = cli("trace", "18", "X", "--project", site.project.folder).stdout

    own, earlier = found["history"]
    assert (found["status"], own["had_key_earlier"], earlier["had_key_earlier"]) == ("unknown", False, True)
    assert [event["kind"] for event in own["events"]] == ["deleted", "renamed", "changed", "first"]
    assert [event["kind"] for event in earlier["events"]] == ["deleted", "first"]
    assert [event["valid_to"] for event in own["events"]] == [
        None,
        *(each["valid_from"] for each in own["events"][:-1]),
    ]
    changes = [[(each["field"], each["before"], each["after"]) for each in event["changes"]] for event in own["events"]]
    assert changes[1:3] == [[("No.", "OLD", "X")], [("Name", "First", "Second"), ("Blocked", "0", "1")]]
    assert ["Blocked", "(blank)", "Ship"] in [line.split() for line in printed.splitlines()]
    assert "An earlier record with this key" in printed
    assert trace(site.project, "18", ["OLD"]).system_id == own["system_id"]


@on("sqlite")
def test_a_record_that_left_the_filter_and_came_back(site):
    site.copy(site.customers(view="WHERE(Blocked=CONST(0))"))
    site.sync()
    assert trace(site.project, "18", ["10000"]).history_note == NO_HISTORY
    site.copy(site.customers(view="WHERE(Blocked=CONST(0))", history=True))
    sync_each(site, insert(18, {1: "X"}), modify(18, ["X"], {39: 1}), modify(18, ["X"], {39: 0}))

    (timeline,) = trace(site.project, "18", ["X"]).history

    assert [event.kind for event in timeline.events] == ["returned", "deleted", "first"]
    assert timeline.events[1].valid_to == timeline.events[0].valid_from

    for history in (False, True):
        site.copy(site.customers(view="WHERE(Blocked=CONST(0))", history=history))
        site.sync()
    (timeline,) = trace(site.project, "18", ["X"]).history
    assert [event.kind for event in timeline.events] == ["resumed", "unrecorded", "returned", "deleted", "first"]


@everywhere
def test_purge_takes_only_versions_that_ended_before_the_limit(site):
    site.copy(site.customers(history=True))
    sync_each(site, insert(18, {1: "X", 2: "One"}), modify(18, ["X"], {2: "Two"}), modify(18, ["X"], {2: "Three"}))
    second_end = trace(site.project, "18", ["X"]).history[0].events[1].valid_to
    now = datetime.fromisoformat(second_end).replace(tzinfo=UTC) + timedelta(30)

    def purged(**options):
        result = purge(site.project, **options)
        assert not result.problems
        return [item.size for item in result.purged if item.kind == "versions"]

    def names():
        return [
            name
            for (name,) in site.sql('SELECT "Name" FROM "Customer_history" WHERE "No" = \'X\' ORDER BY "_valid_from"')
        ]

    assert purged(now=now + timedelta(9000)) == []
    assert purged(now=now, ages=PurgeSettings(version_days=30), dry_run=True) == [1]
    assert names() == ["One", "Two", "Three"]
    assert purged(now=now, ages=PurgeSettings(version_days=30)) == [1]
    assert names() == ["Two", "Three"]
    assert purged(now=now, ages=PurgeSettings(version_days=0)) == [1]
    assert site.value('SELECT count(*) FROM "Customer_history"') == site.value('SELECT count(*) FROM "Customer"')
