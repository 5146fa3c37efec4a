import sqlite3
from contextlib import closing
from decimal import Decimal

import openpyxl
import pytest
from PySide6.QtCore import QLocale, QSize, Qt
from PySide6.QtTest import QTest

from bcdesk.demo.project import write_project
from bcdesk.health.reconciliations import store_reconciliation
from bcdesk.project import Project, TableSettings
from bcdesk.project.settings import ReportSettings
from bcdesk_ui.widgets.numbers import number_text
from tests.reporting.postings import Poster
from tests.reporting.results import sample_result


@pytest.fixture(autouse=True)
def _english_numbers():
    earlier = QLocale()
    QLocale.setDefault(QLocale("en_GB"))
    yield
    QLocale.setDefault(earlier)


@pytest.fixture
def with_result(project):
    """The project has a stored result, but no views."""
    project = project.save(project.settings.model_copy(update={"reports": ReportSettings(enabled=True)}))
    store_reconciliation(project, sample_result(name="<b>Sales</b>"), is_for_all_companies=True)
    return project


@pytest.mark.parametrize(
    ("locale", "number", "places", "text"),
    [
        ("en_GB", "-1234567.8", 2, "-1,234,567.80"),
        ("de_DE", "-1234567.8", 2, "-1.234.567,80"),
        ("en_GB", "999999999999999999.99", 2, "999,999,999,999,999,999.99"),
        ("en_GB", "0.00400", 2, "0.004"),
        ("en_GB", "-0.00000000000000000000", 2, "0.00"),
        ("de_DE", "1E+3", 0, "1.000"),
    ],
)
def test_numbers_are_exact_and_have_the_systems_separators(locale, number, places, text):
    QLocale.setDefault(QLocale(locale))
    assert number_text(Decimal(number), places) == text


def test_from_the_button_to_an_accepted_difference(start, bc, tmp_path):
    project = write_project(tmp_path / "books", bc.url, bc.companies[:1])
    planted = Poster(bc).direct_posting("2024-05-06", "1234.50")
    user = start(project, "Reports")
    user.see("No reports yet")
    user.runs("Create reports", first_load=True)
    with closing(sqlite3.connect(project.path("replica.db"))) as database:
        assert database.execute("SELECT count(*) FROM rpt_trial_balance").fetchone()[0]

    user.go("Reports")
    user.see("Not reconciled yet.")
    user.runs("Reconcile", "Differences found")
    user.click("See the differences")
    user.see("1 difference in BC's books.")
    (line,) = user.rows("Differences")
    assert (line[0], line[2][:4], line[4], line[6]) == ("Open", "2310", "1,234.50", "BC's books")
    assert user.row("Entries", str(planted))[2] == "2024-05-06"

    user.click("Accept…")
    user.until(lambda: user.dialog)
    assert not user.offers("Accept")
    user.fill("Note", "Opening balance")
    QTest.keyClick(user.entry("Note"), Qt.Key.Key_Return)
    user.see("Everything ties, apart from accepted differences.")
    user.see(": Opening balance")
    user.click("Save as workbook…")
    user.choose_file(tmp_path / "signed.xlsx")
    user.wait_until_idle()
    assert openpyxl.load_workbook(tmp_path / "signed.xlsx")["Differences"]["L2"].value == "Opening balance"

    user.click("Withdraw…")
    user.click("Withdraw")
    user.see("Not everything ties.")
    user.go("Home")
    user.see("The Reports page lists the entries.")

    user.go("Reports")
    user.click("Views")
    user.click("Write data dictionary…")
    user.choose_file(tmp_path / "dictionary.html")
    user.wait_until_idle()
    assert "rpt_trial_balance" in (tmp_path / "dictionary.html").read_text("utf-8")


def test_reports_that_would_be_wrong_are_refused_and_nothing_is_saved(start, project):
    tables = (TableSettings(table=17, view="WHERE(Posting Date=FILTER(2024-01-01..))"),)
    project = project.save(project.settings.model_copy(update={"tables": tables}))
    user = start(project, "Reports")
    user.click("Create reports")
    user.see("filter")
    assert user.offers("Create reports")
    assert Project.open(project.folder).settings == project.settings


def test_a_result_is_browsed_on_a_small_screen(start, with_result, tmp_path):
    user = start(with_result, "Reports")
    assert user.row("Differences", "Open")[2:] == ["06110 <b>Sales</b>", "2024-12", "409.64", "GBP", "The copy"]
    user.see("2 more entries are not listed.")
    assert not user.offers("Accept…")

    user.press("Ctrl+4")
    user.page.setFocus()
    names = []
    while len(names) < 9:
        QTest.keyClick(user.window.focusWidget(), Qt.Key.Key_Tab)
        names.append(user.window.focusWidget().accessibleName())
    assert names[2:] == ["Reconcile", "Differences", "Companies", "Figures", "Views", "Differences", "Entries"]

    user.click("Companies")
    assert user.rows("Companies") == [["CRONUS UK", "Does not tie"], ["CRONUS Japan", "Ties"]]
    user.click("Show pending entries")
    assert user.row("Pending entries", "12400")[5] == "-50.00"
    user.click("Close")
    user.select("Checks", "Not checked")
    user.see("BC does not let table 271 be read.")

    user.click("Figures")
    user.choose("Company", "CRONUS UK")
    user.see("13 of 13, in GBP")
    assert user.rows("Figures")[0][3:] == ["-1,234,567.80", "-50.00", "-1,234,108.16", "409.64"]
    user.fill("Search", "sales 2023-0")
    user.see("9 of 13")

    user.click("Views")
    user.see("The report views are not made yet.")
    user.select("Views", "rpt_trial_balance")
    assert user.row("Columns", "net_change")[1] == "Amount"
    assert user.window.minimumSizeHint().expandedTo(QSize(1090, 550)) == QSize(1090, 550)

    user.click("Save as HTML…")
    user.choose_file(tmp_path / "report.pdf")
    user.see("ends in neither .html nor .xlsx")


def test_a_changed_power_bi_project_is_replaced_only_when_asked(start, with_result, tmp_path):
    folder = tmp_path / "power-bi"
    folder.mkdir()
    (folder / "Business Central.pbip").write_text("mine")
    user = start(with_result, "Reports")
    user.see("Not everything ties.")
    user.click("Views")
    user.click("Write Power BI project…")
    user.choose_file(folder)
    user.click("Replace")
    user.see("The Power BI project is written.")

    assert (folder / "backup-1" / "Business Central.pbip").read_text() == "mine"
    assert "Business Central.Report" in (folder / "Business Central.pbip").read_text()


def test_a_schedule_can_reconcile(start, with_result):
    user = start(with_result, "Schedule")
    user.click("Add schedule…")
    user.fill("Name", "Books")
    user.tick("Tables", "18 Customer")
    user.click("Reconcile")
    user.click("OK")
    assert user.row("Schedules", "Books")[1] == "Reconcile all companies"
    assert user.window.minimumSizeHint().height() <= 550
    assert user.window.view.workspace.draft.schedules[-1].tables == ()
