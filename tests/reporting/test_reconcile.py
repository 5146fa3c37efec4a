"""Faults are planted in the copy and in BC's books, and each must be found and blamed on the right side.

Loading the books takes longer than reconciling them, so a test plants several faults in turn.
"""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.health.reconciliations import accept_difference, last_reconciliation, withdraw_acceptance
from bcdesk.health.status import check_status
from bcdesk.model.errors import InputError
from bcdesk.model.events import Progress
from bcdesk.project import ScheduleSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.reporting.conftest import create_reports
from tests.reporting.postings import BANK, INVENTORY, PAYABLES, RECEIVABLES, VENDOR, Poster
from tests.support.site import Site, delete, insert, modify

DAY = "2025-03-10"
on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


class Books(Site):
    def __init__(self, bc, database, folder):
        super().__init__(bc, database, folder / "unused")
        self.project = create_reports(bc, folder / "project", database, bc.companies[:1])
        self.post = Poster(bc)

    def reconcile(self, expect):
        """The checks by their kind."""
        self.run("reconcile", expect=None)
        (company,) = last_reconciliation(self.project).companies
        assert self.events[-1].exit_code == expect, [check for check in company.checks if check.outcome != "ties"]
        return {check.kind: check for check in company.checks}

    def found(self, expect=3):
        """Each difference as its check, blame, cause, subject, amount and entry numbers."""
        checks = self.reconcile(expect)
        assert not [check.unchecked for check in checks.values() if check.unchecked]
        return [
            (kind, item.blame, item.cause, item.subject, item.amount, [entry.entry_no for entry in item.entries])
            for kind, check in checks.items()
            for item in check.differences
        ]

    def in_copy(self, statement, number):
        self.sql(f'{statement} WHERE "Entry_No" = {number}')

    def concerns(self):
        health = check_status(self.project, ask_bc=False)
        return [concern.code for concern in health.concerns if concern.key.startswith(("reconcile", "run:failed"))]


@pytest.fixture
def bc():
    with DemoServer(rows=121) as server:
        yield server


@pytest.fixture
def books(bc, database, tmp_path):
    return Books(bc, database, tmp_path)


def test_the_demo_ties_with_bc_s_own_figures(reported):
    state = run(reported.project, RunRequest("reconcile"))
    result = last_reconciliation(reported.project)
    assert (state.exit_code, result.outcome) == (0, "ties"), state.problems
    assert len({company.currency for company in result.companies}) == 2
    for company in result.companies:
        assert all(check.figures for check in company.checks)
        assert not any(figure.difference for check in company.checks for figure in check.figures)
        posted = reported.bc.rows(17, [4, 53], company.company)
        for measure, is_closing in (("Debit", False), ("Closing debit", True)):
            total = sum(Decimal(debit) for day, debit in posted if day.startswith("C") == is_closing)
            assert sum(item.expected for item in company.checks[0].figures if item.measure == measure) == total > 0


def test_faults_of_the_copy_are_never_blamed_on_bc(books):
    invoice, payment = books.post.invoice(DAY, "100.10"), books.post.payment(DAY, "40")
    moved = books.post.journal(DAY, {"8110": "7", "2920": "-7"})
    within_month = books.post.journal("2025-05-12", {"8120": "9", "2920": "-9"})
    first = books.post.journal("2019-06-01", {"8110": "3", "2920": "-3"})
    books.sync()
    detail = books.value(f'SELECT "Entry_No" FROM "Detailed_Cust_Ledg_Entry" WHERE "Cust_Ledger_Entry_No" = {payment}')
    books.in_copy('DELETE FROM "GL_Entry"', invoice)
    books.in_copy('DELETE FROM "GL_Entry"', f'{first} OR "Entry_No" = {first + 1}')
    books.in_copy("""UPDATE "GL_Entry" SET "Posting_Date" = '2025-04-10'""", moved)
    books.in_copy("""UPDATE "GL_Entry" SET "Posting_Date" = '2025-05-13'""", within_month)
    books.in_copy('DELETE FROM "Detailed_Cust_Ledg_Entry"', detail)
    books.in_copy('DELETE FROM "Cust_Ledger_Entry"', invoice)
    books.in_copy('DELETE FROM "Bank_Account_Ledger_Entry"', payment + 1)
    books.post.invoice(DAY, "5")  # What is pending in the same month must hide nothing.

    assert [(kind, blame, subject, amount, nos) for kind, blame, _, subject, amount, nos in books.found()] == [
        ("accounts", "copy", RECEIVABLES, Decimal("-100.10"), [invoice]),
        ("accounts", "copy", "2920", 3, [first + 1]),
        ("accounts", "copy", "8110", -3, [first]),
        ("accounts", "copy", "8110", -7, [moved]),
        ("accounts", "copy", "8110", 7, [moved]),
        ("customers", "copy", "Cust. Ledger Entry", 0, [invoice]),
        ("customers", "copy", "10000", 40, [detail]),
        ("balance", "copy", "G/L Entry", 0, [within_month]),
        ("bank", "copy", "CURRENT", -40, [payment + 1]),
    ]
    assert books.concerns() == ["reconcile.copy"]
    differences = last_reconciliation(books.project).companies[0].checks[0].differences
    assert differences[3].entries[0].note == "Posting Date is 2025-03-10 in BC and 2025-04-10 in the copy"
    with pytest.raises(InputError, match="lies in the copy"):
        accept_difference(books.project, differences[0].id, "Never mind")

    books.run("verify", repair=True, tables=("17", "21", "271", "379"), expect=None)
    assert books.found(expect=0) == books.concerns() == []


def test_what_leaves_every_balance_right_but_a_report_wrong_is_found(books):
    moved, due = books.post.invoice(DAY, "100"), books.post.invoice(DAY, "50", side=VENDOR)
    books.steps(insert(5802, {1: 900_001, 2: "1000", 3: DAY, 4: "Sale", 8: "MAIN", 9: "RESALE", 43: "6", 45: "6"}))
    books.steps(insert(5802, {1: 900_002, 2: "1000", 3: DAY, 4: "Sale", 8: "MAIN", 9: "RESALE", 43: "-6", 45: "-6"}))
    books.sync()
    detail = books.value(f'SELECT "Entry_No" FROM "Detailed_Cust_Ledg_Entry" WHERE "Cust_Ledger_Entry_No" = {moved}')
    books.in_copy("""UPDATE "Detailed_Cust_Ledg_Entry" SET "Posting_Date" = '2025-04-10'""", detail)
    books.in_copy("""UPDATE "Vendor_Ledger_Entry" SET "Due_Date" = '2031-01-01'""", due)
    books.in_copy("""UPDATE "Value_Entry" SET "Posting_Date" = '2019-04-10'""", 900_001)
    books.sql("""DELETE FROM "GL_Account" WHERE "No" = '6110'""")
    books.sql("""UPDATE "GL_Account" SET "Income_Balance" = 1 WHERE "No" = '8110'""")
    books.sql("""DELETE FROM "Customer" WHERE "No" = '10000'""")
    books.steps(insert(18, {1: "NEW"}), modify(15, ["8120"], {9: 1}), modify(21, [moved], {37: "2025-09-09"}))
    assert books.found() == [
        ("accounts", "copy", "card_missing", "6110", 0, []),
        ("accounts", "copy", "card_altered", "8110", 0, []),
        ("customers", "copy", "entries", "Detailed Cust. Ledg. Entry", 0, [detail]),
        ("customers", "copy", "card_missing", "10000", 0, []),
        ("vendors", "copy", "entries", "Vendor Ledger Entry", 0, [due]),
        ("inventory", "copy", "entries", "Value Entry", 0, [900_001]),
    ]
    books.run("verify", repair=True, tables=("15", "18", "25", "379", "5802"), expect=None)
    assert books.found(expect=0) == []


def test_faults_of_the_books_are_explained_and_can_be_accepted_until_they_change(books):
    lost = books.post.journal(DAY, {"8110": "409.64", "2920": "-409.64"})
    direct = books.post.direct_posting(DAY, "250")
    books.steps(delete(17, [lost]))
    books.sync()
    assert books.found() == [
        ("balance", "books", "unbalanced", "G/L Entry", Decimal("-409.64"), [lost + 1]),
        ("receivables", "books", "direct_posting", RECEIVABLES, 250, [direct]),
    ]
    assert books.concerns() == ["reconcile.books"]

    ids = [item.id for _, item in last_reconciliation(books.project).companies[0].differences]
    for difference in ids:
        accept_difference(books.project, difference, "Agreed with the auditor", "Ann")
    assert books.concerns() == []
    books.post.invoice(DAY, "10")
    accepted = books.reconcile(expect=0)["receivables"]
    assert (accepted.outcome, accepted.differences[0].acceptance.by) == ("accepted", "Ann")
    withdraw_acceptance(books.project, ids[0])
    assert books.concerns() == ["reconcile.books"]
    accept_difference(books.project, ids[0], "Agreed again")

    books.post.direct_posting(DAY, "1")
    books.sync()
    checks = books.reconcile(expect=3)
    assert (checks["balance"].outcome, checks["receivables"].outcome) == ("accepted", "differs")


def test_posting_during_the_check_raises_no_alarm(books):
    books.post.invoice(DAY, "20")
    books.sync(tables=("379",))
    books.post.invoice(DAY, "30", side=VENDOR)
    books.sync(tables=("17",))
    requests = []

    def post_now_and_then(name, request):
        requests.append(name)
        if len(requests) % 9 == 0 or name == "Sums":
            books.post.payment(DAY, "1.25")

    books.bc.before_request = post_now_and_then
    checks = books.reconcile(expect=0)
    assert all(checks[kind].pending for kind in ("accounts", "customers", "vendors", "bank"))
    assert not any(figure.difference for check in checks.values() for figure in check.figures)


@on_sqlite
def test_a_rename_a_sync_or_an_open_transaction_during_the_check_raises_no_alarm(books):
    books.steps({"do": "begin", "transaction": "slow"}, modify(18, ["10000"], {2: "Held"}, transaction="slow"))
    books.post.invoice(DAY, "20")
    books.sync()
    renames = ((15, BANK, "2931"), (23, "10000", "10001"))
    books.steps(*({"do": "rename", "table": table, "key": [old], "to": [new]} for table, old, new in renames))
    books.steps(modify(277, ["CURRENT"], {3: "2931"}))

    def post_and_sync():
        books.post.invoice(DAY, "5")
        assert run(books.project, RunRequest("sync", tables=("17", "21", "379"))).exit_code == 0

    books.before("Rows", post_and_sync, when=lambda request: 59 in request["fields"] and request["table"] == 18)
    assert books.found(expect=0) == []


@on_sqlite
def test_a_date_that_was_moved_in_bc_leaves_two_dates_out_of_balance(books):
    moved = books.post.journal(DAY, {"8110": "7", "2920": "-7"})
    books.sync()
    books.steps(modify(17, [moved], {4: "2025-04-10"}))
    assert books.reconcile(expect=3)["accounts"].pending[0].note == "Changed since the last sync"
    books.sync(tables=("17",))
    assert books.found() == [
        ("balance", "books", "unbalanced", "G/L Entry", -7, [moved + 1]),
        ("balance", "books", "unbalanced", "G/L Entry", 7, [moved]),
    ]


@on_sqlite
def test_legitimate_differences_are_recognised(books):
    value = {1: 900_001, 2: "1000", 3: DAY, 4: "Purchase", 8: "MAIN", 9: "RESALE", 43: "60"}
    books.steps(insert(5802, value), insert(92, {1: "MOVED", 2: "2320"}))
    on_inventory, invoice = books.post.direct_posting(DAY, "15", INVENTORY), books.post.invoice(DAY, "80")
    (detail,) = (no for no, entry in books.bc.rows(379, [1, 2], books.post.company) if entry == invoice)
    books.steps(modify(379, [detail], {44: "MOVED"}))
    books.sync()
    assert books.found() == [
        ("receivables", "books", "changed_posting_group", RECEIVABLES, 80, [invoice]),
        ("receivables", "books", "changed_posting_group", "2320", -80, [detail]),
        ("inventory", "books", "cost_not_posted", INVENTORY, -60, [900_001]),
        ("inventory", "books", "direct_posting", INVENTORY, 15, [on_inventory]),
    ]

    # One account now serves the bank and the vendors, and the bank's own is left without a subledger.
    books.steps(modify(277, ["CURRENT"], {3: PAYABLES}))
    checks = books.reconcile(expect=3)
    assert checks["bank"].differences == checks["payables"].differences
    assert sum(item.amount for item in checks["bank"].differences) == -sum(
        Decimal(amount) for no, amount in books.bc.rows(17, [3, 17], books.post.company) if no == BANK
    )
    assert "also serves payables" in checks["bank"].notes[0]


@on_sqlite
def test_date_compression_is_named_and_hides_no_direct_posting(books):
    invoice, direct = books.post.invoice("2019-03-10", "80"), books.post.direct_posting("2019-03-10", "5")
    later = books.post.direct_posting(DAY, "250")
    summed = {3: RECEIVABLES, 4: "2019-03-01", 17: "85", 53: "85", 28: "COMPRGL", 29: True, 52: 9000}
    books.steps(delete(17, [invoice]), delete(17, [direct]), insert(17, summed))
    books.sync()
    assert [(kind, cause, amount) for kind, _, cause, _, amount, _ in books.found()] == [
        ("balance", "date_compression", 85),
        ("balance", "date_compression", -85),
        ("receivables", "direct_posting", 250),
        ("receivables", "date_compression", 5),
    ]
    books.steps(delete(17, [later + 1]))
    assert {item.cause for item in books.reconcile(expect=3)["balance"].differences} == {"unbalanced"}


@on_sqlite
def test_what_could_not_be_checked_does_not_pass(books):
    books.sql('DELETE FROM "GL_Entry" WHERE "Entry_No" % 30 = 10')
    books.limit(list_rows=2, pieces=2)
    assert {no for *_, numbers in books.found() for no in numbers} == set(range(10, 121, 30))
    books.limit(reconcile_figures=2)
    accounts = books.reconcile(expect=3)["accounts"]
    assert (len(accounts.differences), accounts.unchecked.code) == (2, "reconcile.limit")

    books.run("verify", repair=True, tables=("17",), expect=None)
    books.configure(tables=tuple(entry for entry in books.project.settings.tables if entry.table != 271))
    checks = books.reconcile(expect=1)
    assert {kind for kind, check in checks.items() if check.outcome != "ties"} == {"bank"}
    assert books.concerns() == ["reconcile.unchecked"]

    books.configure("source", companies=tuple(books.bc.companies[:2]))
    books.run("reconcile", companies=(books.bc.companies[1],), expect=3)
    _, never_loaded = last_reconciliation(books.project).companies
    assert {item.cause for _, item in never_loaded.differences} == {"not_loaded"}


@on_sqlite
def test_the_command_and_its_schedule(books, cli, tmp_path):
    def reconcile(*arguments):
        return cli("reconcile", "--project", books.project.folder, *arguments)

    assert "has not been reconciled" in reconcile("--last").output
    assert reconcile("--report", tmp_path / "result.pdf").exit_code == 2
    number = books.post.direct_posting(DAY, "250")
    books.sync()
    books.change(schedules=(ScheduleSettings(name="Tie", command="reconcile", at="04:00"),))
    result = reconcile("--schedule", "Tie", "--json", "--report", tmp_path / "result.html")
    document = json.loads(result.stdout)
    (difference,) = (item for check in document["companies"][0]["checks"] for item in check["differences"])
    assert (result.exit_code, document["outcome"], Decimal(difference["amount"])) == (3, "differs", 250)
    assert "250.00" in (tmp_path / "result.html").read_text(encoding="utf-8")
    assert f"G/L Entry {number} ({DAY}" in reconcile("--last").output

    assert reconcile("--accept", difference["id"]).exit_code == 2
    assert reconcile("--accept", difference["id"], "--note", "Opening balance").exit_code == 0
    assert reconcile("--last").exit_code == 0
    notes = books.project.folder / "reconcile" / "accepted.json"
    notes.write_text(notes.read_text()[:-1])
    assert "damaged" in reconcile("--withdraw", difference["id"]).output
    assert "Opening balance" in notes.read_text()

    books.sql("DROP VIEW rpt_income_statement")
    refused = reconcile("--schedule", "Tie")
    assert (refused.exit_code, "lacks rpt_income_statement" in refused.output) == (2, True)
    books.sync(tables=("18",))
    assert "reconcile.no_views" in books.concerns()
    overdue = check_status(books.project, datetime.now(UTC) + timedelta(days=2), ask_bc=False)
    assert any(concern.what.startswith('The schedule "Tie" has not started') for concern in overdue.concerns)


@on_sqlite
def test_keeping_deleted_rows_changes_no_result_before_or_after_the_next_sync(books):
    entry = books.post.journal(DAY, {"8110": "7", "2920": "-7"})
    books.sync()
    books.copy(*(table.model_copy(update={"keep_deleted": True}) for table in books.project.settings.tables))
    assert books.found(0) == []
    books.steps(delete(17, [entry]), delete(17, [entry + 1]))
    books.sync()
    assert books.value('SELECT COUNT(*) FROM "GL_Entry" WHERE _deleted') == 2
    assert books.found(0) == []


@on_sqlite
def test_it_ends_at_the_first_check_that_cannot_reach_bc(books):
    def stop_bc(event):
        if isinstance(event, Progress):
            books.bc.__exit__(None)

    books.change("source", retries=1)
    books.change(schedules=(ScheduleSettings(name="Tie", command="reconcile", at="04:00"),))
    state = books.run("reconcile", expect=1, listener=stop_bc, schedule="Tie")
    assert [each.code for each in state.problems] == ["bc.unreachable"]
    assert len({event.table_company for event in books.events if isinstance(event, Progress)}) == 1
    assert books.concerns()
