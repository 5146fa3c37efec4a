"""What `check` says about large tables and their version keys, and what its counts cost BC."""

import json

import pytest

from bcdesk.al_apps.apps import VERSION_KEYS
from bcdesk.al_apps.candidates import AppChoice
from bcdesk.al_apps.install import InstallRequest, install
from bcdesk.al_apps.version_keys import NEEDED
from bcdesk.diagnostics.check import check
from bcdesk.diagnostics.load_plan import plan_load
from bcdesk.diagnostics.load_plan_wording import concerns
from bcdesk.model.control import RunControl
from bcdesk.planning.version_keys import NO_VERSION_KEY, NeededKey, find_needed_keys
from bcdesk.project import ScheduleSettings, TableSettings
from bcdesk.runs.request import RunRequest
from tests.support.databases import on

pytestmark = on("sqlite")


@pytest.fixture
def site(site):
    site.limit(version_key_rows=900, scan_rows=10_000)
    site.copy(site.entries(), site.customers(), TableSettings(endpoint="api/v2.0/generalLedgerEntries", output="Api"))
    return site


def control_of(site):
    return RunControl(limits=site.limits)


def key_lines(site):
    return [line for line in check(site.project, control_of(site)) if line.name == "Version key"]


def install_keys(site, *choices, dropped=()):
    request = InstallRequest(AppChoice(VERSION_KEYS, version_keys=choices, dropped_keys=dropped))
    return install(site.project, request, lambda questions: None, lambda text: None, control_of(site)).status


def keyed_tables(bc):
    sources = bc.installed_package(VERSION_KEYS.id).sources
    return sorted(int("".join(filter(str.isdigit, name))) for name in sources if "SystemRowVersion" in sources[name])


def test_check_names_the_table_and_one_step_gives_it_the_key(site, bc):
    (line,) = key_lines(site)
    assert (line.status, line.code) == ("warning", NO_VERSION_KEY)
    assert all(words in line.detail for words in ("G/L Entry (table 17) has 1,000 rows", "about 96,000 rows a day"))
    assert "`bcdesk connector install --version-keys`" in line.next_step
    assert [install_keys(site, NEEDED), install_keys(site, NEEDED)] == ["installed", "current"]
    assert keyed_tables(bc) == [17]
    assert [(line.status, line.detail) for line in key_lines(site)] == [("ok", "installed for G/L Entry")]
    install_keys(site, dropped=[17])
    assert [line.status for line in key_lines(site)] == ["warning"]


def test_keys_stay_until_they_are_dropped_also_outside_the_project(site, bc):
    install_keys(site, "32", "50101=Sales Target")
    install_keys(site, NEEDED)
    install_keys(site, "21")
    assert keyed_tables(bc) == [17, 21, 32, 50101]
    install_keys(site, dropped=[32])
    install_keys(site, "25")
    assert keyed_tables(bc) == [17, 21, 25, 50101]


def test_the_bare_option_installs_nothing_for_small_tables(site, bc, cli):
    def run(*arguments):
        result = cli("connector", *arguments, "--project", site.project.folder, "--json")
        return result.exit_code, json.loads(result.stdout)

    assert run("install", "--version-keys")[1]["status"] == "not_needed"
    assert run("export", site.project.path("connector"), "--version-keys")[1]["version_keys"] is None
    assert run("install", "--drop-version-key", 17)[0] == 2
    assert (bc.uploads, site.project.path(VERSION_KEYS.folder).exists()) == ([], False)
    for table in (17, 32):
        _, printed = run("export", site.project.path("connector"), "--version-keys", table)
    assert list(printed["version_keys"]["tables"]) == ["17", "32"]


@pytest.mark.parametrize(
    ("schedules", "scans"),
    [
        ([{"every": "1h"}, {"every": "2h", "command": "status"}, {"at": "01:00", "command": "load"}], 36),
        ([{"every": "1h", "at": "06:00", "until": "19:00", "days": "mon-fri"}], 10),
        ([{"every": "30s", "tables": ["GL_Entry"]}, {"every": "1m", "tables": ["18"]}], 2880),
        ([{"every": "1m", "enabled": False}, {"at": "01:00"}], None),
    ],
)
def test_the_saving_follows_the_schedules(site, schedules, scans):
    site.change(schedules=tuple(ScheduleSettings(name=f"S{at}", **values) for at, values in enumerate(schedules)))
    saved = [key.saved_rows_a_day for key in find_needed_keys(site.project, control_of(site))]
    assert saved == ([1000 * scans] if scans else [])


def test_the_saving_counts_each_company_by_its_own_schedules(site, bc):
    first, second = bc.companies[:2]
    site.change("source", companies=(first, second))
    hourly = ScheduleSettings(name="Hourly", every="1h", companies=(second,))
    site.change(schedules=(ScheduleSettings(name="Often", every="15m", companies=(first,)), hourly))
    rows = len(bc.rows(17, [1], second))
    assert find_needed_keys(site.project, control_of(site)) == [
        NeededKey(17, "G/L Entry", 1000 + rows, 96_000 + 24 * rows)
    ]


def test_a_large_endpoint_without_a_numbered_key_is_planned_without_its_filter(site):
    site.copy(TableSettings(endpoint="api/v2.0/generalLedgerEntries", view="WHERE(debitAmount=FILTER(>0))"))
    site.limit(scan_rows=250)
    plan = plan_load(site.project, RunRequest(limits=site.limits))
    assert (plan.rows, [concern.code for concern in concerns(plan)]) == (1000, ["plan.before_filter"])
