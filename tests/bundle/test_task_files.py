"""Task Scheduler's XML and SQL Server Agent's script."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
import xmlschema
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bcdesk.bundle import sql_agent, task_xml
from bcdesk.project import ScheduleSettings
from bcdesk.project.schedules import DAY_NAMES, DAYS
from tests.support.tsql import parser_is_installed, syntax_errors

SCHEMA = Path(__file__).parents[3] / "shared" / "data" / "task-scheduler" / "task.xsd"
SPACE = "{http://schemas.microsoft.com/windows/2004/02/mit/task}"
HOSTILE = 'A\'b "c" 100% & <i> ^ $(ESCAPE_NONE(SRVR)) ]]> */'
SCHEDULES = [
    {"name": "Ledgers", "every": "15m"},
    {"name": HOSTILE, "every": "90m", "at": "22:00", "until": "05:00", "days": "fri-sun", "time_limit": "none"},
    {"name": "Night", "command": "verify", "at": "02:00", "enabled": False},
    {"name": "Reload", "command": "load", "at": "03:00", "days": "sun"},
]
MONDAY = datetime.fromisoformat("2030-01-07")
TIMES = st.times().map(lambda time: f"{time:%H:%M}")
ANY_SCHEDULE = st.builds(
    ScheduleSettings,
    name=st.just("x"),
    every=st.sampled_from(["1m", "7m", "15m", "1h", "90m", "5h", "13h", "1d"]),
    at=TIMES | st.just(""),
    until=TIMES | st.just(""),
    days=st.lists(st.sampled_from(DAYS)),
)
many = settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))


def value(task, name):
    return task.findtext(f".//{SPACE}{name}")


def read(project, name):
    return ElementTree.fromstring(project.path(f"tasks/{name}.xml").read_bytes())


def minutes(duration):
    days, hours, rest = re.fullmatch(r"P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?)?", duration).groups("0")
    return int(days) * 1440 + int(hours) * 60 + int(rest)


def shown_in_a_week(schedule):
    runs = schedule.next_runs(MONDAY - timedelta(seconds=1), 7 * 1440)
    return {(run - MONDAY) // timedelta(minutes=1) for run in runs if run < MONDAY + timedelta(7)}


@pytest.mark.parametrize("account", ["", "CONTOSO\\svc", "CONTOSO\\gmsa$", "NT AUTHORITY\\SYSTEM"])
def test_every_task_is_valid_by_microsofts_schema(make_bundle, account):
    if not SCHEMA.exists():
        pytest.skip("needs ../shared")
    schema = xmlschema.XMLSchema(SCHEMA)
    project = make_bundle(name=HOSTILE + "\x07", schedules=SCHEDULES, bundle={"account": account}).project
    tasks = [path.read_bytes() for path in project.folder.glob("tasks/*.xml")]

    assert len(tasks) == 5
    for task in map(ElementTree.fromstring, [*tasks, task_xml.account_task(project, "keep")]):
        # The two ways in which the schema differs from what Windows itself writes.
        task.set("version", "1.3")
        order = [f"{SPACE}{name}" for name in ("Enabled", "StartBoundary", "Repetition")]
        for trigger in task.iter(f"{SPACE}CalendarTrigger"):
            trigger[:] = sorted(trigger, key=lambda child: [*order, child.tag].index(child.tag))
        schema.validate(task)


def test_a_task_is_utf_16_and_starts_its_script_from_any_folder(make_bundle):
    project = make_bundle(bundle={"folder": '"D:\\BI & Løn (x86)\\"'}).project
    data, task = project.path("tasks/sync.xml").read_bytes(), read(project, "sync")

    assert data.startswith(b"\xff\xfe" + '<?xml version="1.0" encoding="UTF-16"?>\r\n'.encode("utf-16-le"))
    assert value(task, "WorkingDirectory") == "D:\\BI & Løn (x86)"
    assert value(task, "Arguments") == '/d /s /c ""D:\\BI & Løn (x86)\\RunBCCL.cmd" sync"'
    names = ("Priority", "MultipleInstancesPolicy", "RunOnlyIfNetworkAvailable", "LogonType", "RunLevel", "Interval")
    assert [value(task, name) for name in names] == ["4", "IgnoreNew", "true", "Password", "LeastPrivilege", "PT15M"]


def test_only_a_sync_has_a_time_limit_by_default(make_bundle):
    project = make_bundle(schedules=SCHEDULES).project
    tasks = [read(project, name) for name in [*(each.id for each in project.settings.schedules), "first-load"]]

    assert [value(task, "ExecutionTimeLimit") for task in tasks] == ["PT1H", *["PT0S"] * 4]
    assert [task.findtext(f"{SPACE}Settings/{SPACE}Enabled") for task in tasks].count("false") == 1
    assert HOSTILE in value(tasks[1], "Description")
    assert value(tasks[-1], "CalendarTrigger") is None


@pytest.mark.parametrize(
    ("account", "user", "logon"),
    [("system", "S-1-5-18", None), ("CONTOSO\\bi$", "CONTOSO\\bi$", "Password"), ("a&b@x.dk", "a&b@x.dk", "Password")],
)
def test_each_kind_of_account_has_its_logon(make_bundle, account, user, logon):
    task = read(make_bundle(bundle={"account": account, "highest_privileges": True}).project, "sync")

    assert [value(task, name) for name in ("UserId", "LogonType", "RunLevel")] == [user, logon, "HighestAvailable"]


@many
@given(ANY_SCHEDULE)
def test_the_trigger_fires_at_just_the_times_that_are_shown(project, schedule):
    task = ElementTree.fromstring(task_xml.scheduled_task(project, schedule))
    start = datetime.fromisoformat(value(task, "StartBoundary"))
    interval, duration = (minutes(value(task, name) or "P") for name in ("Interval", "Duration"))
    days = [number for number, name in enumerate(DAY_NAMES) if value(task, name) is not None] or range(7)

    # Microsoft documents that a repetition also fires at the end of its duration.
    offsets = range(0, duration + 1, interval or 1)
    fired = {(day * 1440 + start.hour * 60 + start.minute + each) % (7 * 1440) for day in days for each in offsets}

    assert interval <= duration
    assert fired == shown_in_a_week(schedule)


@many
@given(ANY_SCHEDULE)
def test_the_agents_job_runs_at_just_the_times_that_are_shown(project, schedule):
    project = type(project)(project.folder, project.settings.model_copy(update={"schedules": (schedule,)}))
    fired = set()
    for call in sql_agent.agent_script(project).split("sp_add_jobschedule")[1:]:
        given = {name: int(number) for name, number in re.findall(r"@(\w+) = (\d+)", call.partition(";")[0])}
        first, last = (given[f"active_{end}_time"] // 100 for end in ("start", "end"))
        step = {1: 1440, 4: given["freq_subday_interval"], 8: 60 * given["freq_subday_interval"]}
        starts = range(
            first // 100 * 60 + first % 100, last // 100 * 60 + last % 100 + 1, step[given["freq_subday_type"]]
        )
        days = [day for day, bit in enumerate([2, 4, 8, 16, 32, 64, 1]) if given["freq_interval"] & bit]
        fired |= {day * 1440 + start for day in days for start in starts}

    assert fired == shown_in_a_week(schedule)


def test_the_agents_script_parses_and_keeps_names_as_text(make_bundle):
    if not parser_is_installed():
        pytest.skip("needs ScriptDom: see .ci/parsers")
    schedules = [*SCHEDULES, {"name": "c", "every": "1h", "companies": [HOSTILE + "\nGO\n."]}]
    source = {"companies": schedules[-1]["companies"]}
    project = make_bundle(
        name=HOSTILE,
        source=source,
        schedules=schedules,
        bundle={"folder": "D:\\O'Neil & Løn"},
        destination={"connect": "Server=127.0.0.1,1;Database=Books;Integrated Security=SSPI"},
    ).project
    script = project.path("tasks/SqlServerAgent.sql").read_text("utf-8-sig")

    assert syntax_errors([script]) == {}
    assert "$(" not in script
    assert "\nGO" not in script
    texts = [each.replace("''", "'") for each in re.findall(r"N'((?:[^']|'')*)'", script.replace("' + N'", ""))]
    assert "D:\\O'Neil & Løn" in texts
    assert any(text.startswith(f"{HOSTILE}: Sync") for text in texts)
