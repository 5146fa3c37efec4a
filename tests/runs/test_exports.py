import csv
import json
import threading
import zipfile
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import openpyxl
import pytest

from bcdesk.bundle.updating import update_bundle
from bcdesk.diagnostics.check import check
from bcdesk.health.status import check_status
from bcdesk.model.events import Progress, Waiting
from bcdesk.project import ExportSettings, Project, ScheduleSettings
from tests.support.alerts import killed
from tests.support.clock import FakeClock
from tests.support.site import Site, insert, modify, problem

HOURLY = ScheduleSettings(name="Hourly", command="export", every="1h")
NOWHERE = "sqlite:///bcdesk.toml/replica.db"


class NoDatabase:
    connect, sql, value = "sqlite:///replica.db", None, None


@pytest.fixture
def site(bc, tmp_path):
    site = Site(bc, NoDatabase, tmp_path / "site")
    site.change(tables=(), exports=(customers(),))
    return site


def customers(name="Customers", to="out/customers.csv", **more):
    return ExportSettings(name=name, table=18, to=to, **more)


def rows(site, path="out/customers.csv", **options):
    with site.project.path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, **options))


def health(site, **later):
    return check_status(site.project, datetime.now(UTC) + timedelta(**later), ask_bc=False)


def codes(site, **later):
    return [each.code for each in health(site, **later).concerns]


def statuses(state):
    return {name.output: each.status for name, each in state.tables.items()}


def test_a_project_of_only_exports_works_and_is_healthy_without_its_database(site, run):
    site.change("destination", connect=NOWHERE)
    assert run("status")["exports"][0]["state"] == "unwritten"
    assert [line.status for line in check(site.project) if line.status != "ok"] == []
    assert not site.project.path("out/customers.csv").exists()
    site.steps(modify(18, ["10000"], {2: 'Ærø, "A/S"'}))

    (result,) = run("export")["tables"]

    assert (result["output"], result["status"], result["rows"]) == ("Customers", "done", len(rows(site)))
    assert {row["No."]: row["Name"] for row in rows(site)}["10000"] == 'Ærø, "A/S"'
    assert site.sync(expect=None).problem
    (export,) = run("status")["exports"]
    assert (export["state"], export["rows"]) == ("written", result["rows"])


def test_each_format_an_endpoint_a_mapping_and_the_options(site):
    mapping = site.customers([1, 39]).mapping
    site.change(
        exports=(
            customers("Text", "a.txt", format="csv", separator="tab", option_names=True, mapping=mapping),
            customers("Json", "a.json", view="WHERE(No.=CONST(10000))"),
            customers("Xml", "a.xml", view="WHERE(No.=CONST(NOBODY))"),
            customers("Excel", "a.xlsx", worksheet="Debtors"),
            ExportSettings(name="Api", endpoint="api/v2.0/customers", to="api.csv"),
        )
    )
    site.steps(modify(18, ["10000"], {39: 1}))
    site.run("export")
    text = rows(site, "a.txt", delimiter="\t")
    assert list(text[0].values()) == ["10000", "Ship"]
    assert [row["No."] for row in json.loads(site.project.path("a.json").read_bytes())["Customer"]] == ["10000"]
    assert len(ElementTree.parse(site.project.path("a.xml")).getroot()) == 0
    assert openpyxl.load_workbook(site.project.path("a.xlsx"))["Debtors"].max_row == len(text) + 1
    assert sorted(row["number"] for row in rows(site, "api.csv")) == sorted(next(iter(row.values())) for row in text)


def test_a_window_of_dates_moves_with_each_run(site):
    view = "WHERE(Posting Date=FILTER({today(-7)}..{today}))"
    site.change(exports=(ExportSettings(name="Week", table=17, view=view, to="week.csv"),))
    site.steps(insert(17, {1: 900001, 4: "2040-03-01"}), insert(17, {1: 900002, 4: "2040-03-20"}))
    for day, entry in ((3, "900001"), (22, "900002")):
        site.run("export", now=datetime(2040, 3, day, 12, tzinfo=UTC))
        assert [row["Entry_No."] for row in rows(site, "week.csv")] == [entry]


def test_several_companies_get_a_column_or_a_file_each(site, bc):
    first, second = bc.companies[:2]
    site.change("source", companies=(first, second))
    each, one = customers("Each", "out/{company}.csv"), customers("One", "one.csv", companies=(second,))
    site.change(exports=(customers(), each, one))
    site.steps(insert(18, {1: "ONLY2"}, company=second))
    site.run("export")
    own = {company: rows(site, each.target_for(company)) for company in (first, second)}
    assert ["ONLY2" in {row["No."] for row in found} for found in own.values()] == [False, True]
    assert rows(site) == [{"_company": company, **row} for company, found in own.items() for row in found]
    assert rows(site, "one.csv") == own[second]

    # A company that BC no longer has must not leave a shared file that looks complete.
    before = site.project.path("out/customers.csv").read_bytes()
    site.project.path(each.target_for(second)).unlink()
    site.change("source", companies=("Gone", second))
    assert statuses(site.run("export", expect=2)) == {"Customers": "failed", "Each": "failed", "One": "done"}
    assert site.project.path("out/customers.csv").read_bytes() == before
    assert rows(site, each.target_for(second)) == own[second]


def test_a_shared_file_has_each_companys_own_dimensions(site, bc):
    companies = tuple(bc.companies[:2])
    entries = [{"FieldNo": 3, "MappedName": "No"}]
    entries.append({"FieldNo": 480, "MappedName": "Zone", "Function": "DimensionFromSet(ZONE)"})
    site.project.path("orders.json").write_text(json.dumps({"Sales Header": entries}))
    site.change("source", companies=companies)
    view = "WHERE(No.=CONST(ZONED))"
    site.change(exports=(ExportSettings(name="Orders", table=36, mapping="orders.json", view=view, to="orders.csv"),))
    for company, zone in zip(companies, "NS", strict=True):
        records = {348: {1: "ZONE"}, 480: {1: 900, 2: "ZONE", 3: zone}, 36: {1: 1, 3: "ZONED", 480: 900}}
        site.steps(*(insert(table, fields, company=company) for table, fields in records.items()))

    site.run("export")

    assert rows(site, "orders.csv") == [
        {"_company": company, "No": "ZONED", "Zone": zone} for company, zone in zip(companies, "NS", strict=True)
    ]


def test_a_shared_workbook_keeps_to_the_row_limit(site, bc):
    site.change("source", companies=tuple(bc.companies[:2]))
    site.change(exports=(customers(to="a.xlsx"),))
    site.limit(excel_rows=site.run("export").row_counts.inserted - 1)
    assert problem(site.run("export", expect=2)).code == "file.too_large"


def test_targets_that_clash_only_once_they_are_resolved_are_refused(site, bc):
    each = customers("Each", "{company}.csv")
    own_file = customers("Own", str(site.project.path("bcdesk.toml")), format="csv")
    site.change(exports=(each, customers("Same", each.target_for(bc.companies[0])), own_file))
    state = site.run("export", expect=2)
    assert [result.problem.code for result in state.tables.values()] == ["export.target"] * 3
    assert not site.project.changed_outside


def test_a_failure_stops_no_other_export_and_stands_until_its_own_success(site, run, hooks):
    hooks.add("webhook")
    hooks.add("heartbeat")
    site.project.path("blocked").write_text("a file")
    site.change(tables=(site.customers(),), exports=(customers("Bank", "blocked/bank.csv"), customers()))
    site.sync()
    hooks.requests.clear()
    state = site.run("export", expect=1)
    assert (state.status, statuses(state)) == ("partial", {"Bank": "failed", "Customers": "done"})
    assert [line.name for line in check(site.project) if line.status == "failed"] == ["Export Bank"]
    (alert,) = hooks.requests
    assert "Bank" in alert.body

    site.sync()
    run("export", "--name", "customers")
    assert "Did you mean" in run("export", "--name", "Bnak", expect=2)["problem"]["next_step"]
    assert codes(site) == ["file.unwritable"]

    site.project.path("blocked").unlink()
    hooks.requests.clear()
    run("export", "--name", "Bank")
    assert codes(site) == []
    (recovery,) = hooks.requests  # Only a sync sends the heartbeat of a project that has tables.
    assert "recovered" in recovery.body


def test_a_project_of_only_exports_sends_its_heartbeat(site, hooks):
    hooks.add("heartbeat")
    site.run("export")
    assert [request.path for request in hooks.requests] == ["/heartbeat/token"]


def test_an_export_and_a_sync_do_not_answer_for_each_other(site):
    site.change(tables=(site.customers(),))
    site.sync()
    for failing, other in (("sync", "export"), ("export", "sync")):
        site.configure("source", ca_file="missing.pem")
        assert site.run(failing, expect=None).problem
        site.project = Project.open(site.project.folder)
        found = codes(site)
        site.run(other)
        assert codes(site) == found != []
        site.run(failing)
        assert codes(site) == []


def test_an_export_that_was_due_and_not_written_is_a_concern(site):
    only_customers = HOURLY.model_copy(update={"exports": ("Customers",)})
    site.change(exports=(customers(), customers("By hand", "b.csv")), schedules=(only_customers,))
    assert codes(site) == []
    assert codes(site, hours=2) == ["status.export_overdue"]  # Its task has never started.
    assert statuses(site.run("export", schedule="hourly")) == {"Customers": "done"}
    assert codes(site) == []
    assert [each.state for each in health(site, hours=2).exports] == ["overdue", "unwritten"]
    site.change(schedules=(HOURLY.model_copy(update={"enabled": False}),))
    assert codes(site, hours=2) == []


def test_a_schedule_that_names_a_lost_export_is_a_concern_until_it_runs(site):
    site.change(schedules=(HOURLY.model_copy(update={"exports": ("Lost",)}),))
    site.run("export", schedule="hourly", expect=2)
    assert codes(site) == ["export.unknown"]
    site.change(schedules=(HOURLY,))
    site.run("export", schedule="hourly")
    assert codes(site) == []


def at_first_progress(action):
    done = []

    def listen(event):
        if isinstance(event, Progress) and not done:
            done.append(True)
            action()

    return listen


def test_a_cancel_or_the_time_limit_leaves_the_earlier_file(site):
    site.change(schedules=(HOURLY,))
    site.run("export")
    before, stop, clock = rows(site), threading.Event(), FakeClock()
    site.steps(modify(18, ["10000"], {2: "New"}))
    site.run("export", stop=stop, listener=at_first_progress(stop.set), expect=130)
    assert codes(site) == []
    site.run("export", schedule="hourly", clock=clock, listener=at_first_progress(clock.fire_timers), expect=1)
    assert codes(site) == ["run.time_limit"]
    assert rows(site) == before
    site.run("export")
    assert (rows(site)[0]["Name"], codes(site)) == ("New", [])


def test_a_stopped_export_resumes_unless_its_window_moves(site):
    site.change("source", page_rows=10)
    for view, resumes in (("WHERE(No.=FILTER(<>''))", True), ("WHERE(SystemModifiedAt=FILTER(..{today(2)}))", False)):
        site.change(exports=(customers(view=view),))
        stop = threading.Event()
        site.before("Rows", stop.set, number=3)
        site.run("export", stop=stop, expect=130)
        site.steps(modify(18, ["10000"], {2: view[:20]}))
        site.run("export")
        assert any("Resuming" in getattr(event, "text", "") for event in site.events) == resumes
        assert rows(site)[0]["Name"] == view[:20]


def test_a_killed_run_is_a_concern(site):
    stop = threading.Event()
    with killed(site):
        site.run("export", stop=stop, listener=at_first_progress(stop.set), expect=130)
    assert codes(site) == ["run.interrupted"]


def test_two_runs_never_write_one_export(site):
    site.change(exports=(customers(), customers("Other", "other.csv")), schedules=(HOURLY,))
    reading, release = threading.Event(), threading.Event()
    site.before("Rows", lambda: (reading.set(), release.wait()))
    first = threading.Thread(target=lambda: site.run("export", exports=("Customers",)))
    first.start()
    try:
        assert reading.wait(60)
        assert site.run("export", exports=("Customers",), expect=4).status == "busy"
        assert statuses(site.run("export", expect=1)) == {"Customers": "busy", "Other": "done"}
        assert codes(site) == []
        site.run("export", schedule="hourly", listener=lambda event: isinstance(event, Waiting) and release.set())
        assert release.is_set()
    finally:
        release.set()
        first.join()


def test_the_bundle_runs_and_describes_exports(site, run, tmp_path):
    mapping = site.customers().mapping
    site.change(exports=(customers("<Bank>", "sftp://me@bank.example/in/c.csv", mapping=mapping),))
    site.project.path("bcdesk-hosts.json").write_text("{}")
    run("schedule", "set", "Noon", "--command", "export", "--at", "12:00", "--export", "<Bank>")
    update_bundle(Project.open(site.project.folder), zip_file=tmp_path / "b.zip")
    with zipfile.ZipFile(tmp_path / "b.zip") as archive:
        assert {mapping, "bcdesk-hosts.json", "tasks/noon.xml"} <= set(archive.namelist())
        assert "tasks/sync.xml" not in archive.namelist()
        assert b"export --schedule=noon" in archive.read("RunBCCL.cmd")
        assert b"<td>&lt;Bank&gt;</td>" in archive.read("Runbook.html")
        assert b"bank.example" in archive.read("BeforeTheVisit.html")
        assert b"db_datawriter" not in archive.read("BeforeTheVisit.html")


def test_an_export_is_unwritten_again_once_its_settings_have_changed(site):
    def state():
        return health(site).exports[0].state

    site.run("export")
    site.change(exports=(customers(to="out/other.csv"),))
    assert state() == "unwritten"

    site.run("export")
    assert state() == "written"

    site.change(exports=(customers(to="out/third.csv"),))
    site.run("export")
    assert state() == "written"
