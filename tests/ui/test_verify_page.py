from PySide6.QtWidgets import QLineEdit

from tests.diagnostics.test_proof import EDIT, change_last_verdict, text_of
from tests.support.databases import on

pytestmark = on("sqlite", "postgres")


def test_export_writes_each_tables_newest_result(start, site, tmp_path):
    site.copy(site.customers(), site.table(3, "Terms"))
    site.sync()
    site.sql(EDIT)
    first = site.run("verify", expect=3)
    repair = site.run("verify", tables=("Customer",), repair=True)
    user = start(site.project, "Verify")
    user.row("Verified tables", "Repaired")
    assert len(user.rows("Verified tables")) == 1
    user.click("Show equal tables")
    user.select("Verified tables", "Terms")

    user.click("Export report…")
    name = user.until(lambda: user.dialog).findChild(QLineEdit, "fileNameEdit").text()
    user.choose_file(tmp_path / "proof.html")
    user.wait_until_idle()

    report = text_of((tmp_path / "proof.html").read_text("utf-8"))
    assert "-verify-report-" in name
    assert "verified" not in name
    assert "Differences were found and repaired." in report
    assert "Differences were found and repaired." in user.text
    assert f"from the runs {repair.run}, {first.run}" in report
    for output, company, result, *_ in user.rows("Verified tables"):
        assert f"{output} {company} {result} Values 20" in report


def test_the_page_names_the_filter_and_the_fields_left_out(start, site):
    site.copy(site.customers(view="WHERE(No.=FILTER(10000))"))
    site.sync()
    site.verify()
    user = start(site.project, "Verify")
    user.see("No difference was found, but not everything was compared.")
    user.click("Show equal tables")
    user.click("Left out")
    user.see("The filter takes 1 of BC's 40 rows: WHERE(No.=FILTER(10000))")
    assert ["E-Mail"] in user.rows("Fields left out")


def test_an_unfinished_verify_says_so(start, site):
    site.copy(site.customers())
    site.sync()
    site.verify()
    change_last_verdict(site, lambda verdict: verdict.update(unfinished=True))
    user = start(site.project, "Verify")
    user.see("The schedule's next run goes on with the rest")
    assert user.row("Verified tables", "Customer")[2] == "Unfinished"
    assert "equal" not in user.text.lower()


def test_a_result_from_before_a_load_is_not_shown_as_current(start, site):
    site.copy(site.customers())
    site.sync()
    site.verify()
    site.load()
    user = start(site.project, "Verify")
    user.see("The table has been loaded again, or has new columns, since this verify.")
    assert user.row("Verified tables", "Customer")[2] == "Out of date"


def test_a_finding_outlasts_a_quick_verify(start, site):
    site.copy(site.customers())
    site.sync()
    site.sql(EDIT)
    site.verify(expect=3)
    site.verify(quick=True)
    user = start(site.project, "Verify")
    user.see("A later verify has not cleared this finding")
    assert user.row("Verified tables", "Customer")[2] == "1 wrong"
    assert user.row("Differences", "10000")[3] == "Edited"
    assert user.offers("Repair…")
