"""The report, the terminal and the runbook say what a verify covers, and agree with the status."""

import html
import json
import re
from datetime import date

import pytest

from bcdesk.bundle.handover import runbook
from bcdesk.diagnostics.proof import latest_proof
from bcdesk.diagnostics.proof_wording import headline, result_word
from bcdesk.diagnostics.report import write_report
from bcdesk.journal import list_runs
from bcdesk_ui.run.next_requests import repair_request
from tests.support.databases import on

pytestmark = on("sqlite", "postgres")
PLAINLY_EQUAL = "equal to Business Central"
EDIT = """UPDATE "Customer" SET "Name" = 'Edited' WHERE "No" = '10000'"""


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


@pytest.fixture
def verified(site, cli, tmp_path):
    """Verifies, and gives what the terminal says, the report's text and its headline's colour."""

    def verified(*arguments, expect=0):
        result = cli("verify", *arguments, "--report", tmp_path / "report.html", "--project", site.project.folder)
        assert result.exit_code == expect, result.output
        page = (tmp_path / "report.html").read_text("utf-8")
        return result.stdout, text_of(page), re.search(r'class="result (\w+)" id="result"', page)[1]

    return verified


def shown(site):
    return {table.table_company.output: result_word(table) for table in latest_proof(site.project).tables}


def exported(site):
    write_report(site.project.path("report.html"), latest_proof(site.project))
    return text_of(site.project.path("report.html").read_text("utf-8"))


def change_last_verdict(site, change):
    journal = next(each for each in list_runs(site.project.path("logs")) if each.command == "verify").journal
    events = [json.loads(line) for line in journal.read_text("utf-8").splitlines()]
    for event in events:
        if "verdict" in event:
            change(event["verdict"])
    journal.write_text("".join(json.dumps(event) + "\n" for event in events), "utf-8")


def test_a_filter_is_named_with_both_counts(site, verified):
    view = "WHERE(Entry No.=FILTER(<301))"
    site.copy(site.entries(view=view))
    site.sync()

    terminal, report, colour = verified()

    for text in (terminal, report):
        assert view in text
        assert "300 of BC's 1,000 rows" in text
        assert PLAINLY_EQUAL not in text
    assert colour == "limited"
    assert view in text_of(runbook(site.project))
    assert shown(site) == {"GL_Entry": "Equal in filter"}


def test_the_fields_left_out_are_named(site, verified):
    site.steps(
        *(
            {"do": "add_field", "table": 18, "field": 60000 + n, "name": f"<i>Extra {n}.", "type": "Integer"}
            for n in range(150)
        )
    )
    site.copy(site.customers([1, 2]))
    site.sync()
    assert "only the 2 in mapping/18-8.json No. Name" in text_of(runbook(site.project))

    terminal, report, colour = verified()

    assert f"{PLAINLY_EQUAL} in the fields that it copies." in report
    assert colour == "good"
    for text in (report, text_of(runbook(site.project))):
        assert all(f"<i>Extra {n}." in text for n in range(150))
        assert "E-Mail" in text
    (line,) = (line for line in terminal.splitlines() if line.startswith("Customer leaves out: "))
    assert "more fields, which --report and --json list" in line
    assert len(line) < 300


@pytest.mark.parametrize("narrowing", ["quick", "table", "company"])
def test_a_narrow_verify_does_not_call_the_copy_equal(site, verified, narrowing):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    site.copy(site.customers(), site.table(3, "Terms"))
    site.sync()
    arguments, limit = {
        "quick": (["--quick"], "Only ids and row versions were compared"),
        "table": (["--table", "Terms"], f"Not part of this result: Customer in {first}; Customer in {second}"),
        "company": (["--company", first], f"Not part of this result: Customer in {second}; Terms in {second}"),
    }[narrowing]

    terminal, report, colour = verified(*arguments)

    for text in (terminal, report):
        assert limit in text
        assert PLAINLY_EQUAL not in text
    assert colour == "limited"


def test_a_journal_that_records_no_coverage_claims_none(site):
    site.copy(site.customers())
    site.sync()
    site.verify()
    change_last_verdict(site, lambda verdict: [verdict.pop("coverage"), verdict.pop("unfiltered_rows")])

    assert "did not record which filter" in exported(site)
    assert PLAINLY_EQUAL not in exported(site)
    assert shown(site) == {"Customer": "None wrong"}


def test_an_unfinished_verify_is_not_shown_as_proved(site):
    site.copy(site.customers())
    site.sync()
    site.verify()
    change_last_verdict(site, lambda verdict: verdict.update(unfinished=True))

    assert "The verify is unfinished. The copy is not proved to be right." in exported(site)
    assert shown(site) == {"Customer": "Unfinished"}


def test_the_concerns_are_listed_and_another_tables_finding_colours_the_headline(site, verified):
    site.copy(site.customers(), site.table(3, "Terms"))
    site.sync()
    site.sql(EDIT)
    verified(expect=3)

    terminal, report, colour = verified("--table", "Terms")

    assert colour == "bad"
    assert "Different from Business Central: Customer" in terminal
    assert "bcdesk verify --repair" in report.partition("concerns at the time of writing")[2]


def test_a_result_from_before_a_load_is_out_of_date(site):
    site.copy(site.customers(), site.table(3, "Terms"))
    site.sync()
    site.sql(EDIT)
    site.run("verify", expect=3)
    site.load()

    assert shown(site) == {"Customer": "Out of date", "Terms": "Out of date"}
    assert repair_request(latest_proof(site.project).tables) is None
    assert "Edited" not in exported(site)
    assert headline(latest_proof(site.project)).tone == "open"


def test_results_follow_a_renamed_company_and_leave_with_their_table(site):
    site.copy(site.customers(), site.table(3, "Terms"))
    site.sync()
    site.run("verify")
    site.steps({"do": "rename_company", "to": "Holding"})
    site.change("source", companies=("Holding",))
    site.copy(site.customers())
    site.sync()

    assert shown(site) == {"Customer": "Equal"}


def test_a_database_that_cannot_be_read_vouches_for_nothing(site):
    site.copy(site.customers())
    site.sync()
    site.verify()
    site.sql("""UPDATE "bcdesk_settings" SET "value" = '99' WHERE "name" = 'format'""")

    assert shown(site) == {"Customer": "Not proved"}
    assert "Upgrade bcdesk" in exported(site)


def test_a_quick_verify_does_not_clear_an_edited_value(site, verified):
    site.copy(site.customers())
    site.sync()
    site.sql(EDIT)
    site.verify(expect=3)

    terminal, report, colour = verified("--quick")

    assert colour == "bad"
    assert "Still differs" in report
    assert "Different from Business Central: Customer" in terminal
    assert shown(site) == {"Customer": "1 wrong"}
    assert "Edited" in exported(site)
    request, _ = repair_request(latest_proof(site.project).tables)
    assert not request.quick

    site.steps({"do": "permission", "table": 18, "access": "deny"})
    site.sync(expect=1)
    assert shown(site) == {"Customer": "1 wrong"}

    site.steps({"do": "permission", "table": 18, "access": "allow"})
    site.sync()
    site.run("verify", repair=True)
    assert shown(site) == {"Customer": "Repaired"}


def test_a_result_from_before_a_sync_loaded_a_new_field_is_out_of_date(site):
    site.copy(site.customers([1, 2]))
    site.sync()
    site.verify()
    site.copy(site.customers([1, 2, 7]))
    assert shown(site) == {"Customer": "Not proved"}
    site.sync()
    assert shown(site) == {"Customer": "Out of date"}


def test_the_runbook_of_classic_scripts_is_the_same_once_their_mappings_are_written(site, cli):
    site.copy(site.table(3, "Terms"))
    for _ in range(2):
        result = cli("bundle", "--style", "classic", "--json", "--project", site.project.folder)
    assert {each["status"] for each in json.loads(result.stdout)["files"]} == {"unchanged"}


def test_the_controllers_report_leaves_out_the_secrets_expiry_and_has_no_backticks(site, verified):
    site.copy(site.customers())
    site.sync()
    site.change("source", secret_expires=date(2020, 1, 1))
    site.steps({"do": "add_field", "table": 18, "field": 50_000, "name": "Tier", "type": "Integer"})
    site.sql(EDIT)

    _, report, _ = verified(expect=3)

    assert "secret.expiring" in [concern.code for concern in latest_proof(site.project).concerns]
    assert "secret" not in report
    assert "bcdesk verify" in report
    assert "`" not in report
