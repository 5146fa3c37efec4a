from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from bs4 import BeautifulSoup
from msgspec.structs import replace

from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.reporting.reconcile_pages import page, workbook, write_report
from tests.reporting.results import sample_result


def page_of(result, folder):
    write_report(result, folder / "report.html")
    return BeautifulSoup((folder / "report.html").read_text("utf-8"), "html.parser")


def workbook_of(result, folder):
    write_report(result, folder / "report.XLSX")
    return openpyxl.load_workbook(folder / "report.XLSX")


def rows_of(element):
    return [[cell.text for cell in row.select("td")] for row in element.select("tr")]


def test_the_page_has_all_that_a_controller_signs(tmp_path):
    found = page_of(sample_result(), tmp_path)
    text, rows = " ".join(found.body.text.split()), rows_of(found)

    assert [each.text for each in found.select("dd")][:3] == ["Smith & Sons", "Production", "BCData on SQL01"]
    assert found.select_one("#result").text == (
        "Not everything ties. 1 difference in the copy. 1 difference accepted. 1 check not completed. "
        "1 change since the sync."
    )
    assert rows[1:3] == [
        ["CRONUS UK", "Does not tie", "GBP", "2025-03-04 09:30", "2025-03-04 09:15", "1", "1"],
        ["CRONUS Japan", "Ties", "JPY", "2025-03-04 09:30", "Not known", "0", "0"],
    ]
    assert ["06110", "Sales", "2024-12", "Net change", "-1,234,567.80", "-50.00", "-1,234,108.16", "409.64"] in rows
    assert ["Total", "", "All dates", "Net change", "-1,222,566.60", "-50.00", "-1,222,106.96", "409.64"] in rows
    assert ["G/L Entry", "12345", "2024-12-05", "G12345", "06110", "-409.64", "Missing from the copy"] in rows
    for words in (
        "Lies in: The copy",
        "2 more entries are not listed.",
        "Accepted by anna, 2025-03-04 09:30 UTC: Opening balance from the old system",
        "Not checked: BC does not let table 271 be read.",
        "G12400",
        "123,456,789,012,345.67",
        "Prepared by",
        "Approved by",
    ):
        assert words in text
    assert "`" not in text
    assert not found.select("script, link, img")


def test_a_check_that_was_not_made_is_never_reported_as_a_tie(tmp_path):
    result = sample_result()
    company = replace(result.companies[1], checks=result.companies[1].checks[1:])
    found = page_of(replace(result, companies=(company,)), tmp_path)
    assert "not everything was checked" in found.select_one("#result").text


def test_the_workbook_has_real_numbers_and_is_set_up_for_print(tmp_path):
    book = workbook_of(sample_result(), tmp_path)

    summary = [value for row in book["Summary"].values for value in row]
    assert {"Production", "Not everything ties.", "Prepared by", "Approved by"} <= set(summary)
    assert datetime.fromisoformat("2025-03-04 09:15") in summary
    last = book["GL accounts by month"][14]
    assert [cell.value for cell in last] == [
        *("CRONUS UK", "GBP", "06110", "Sales", "2024-12", "Net change"),
        *(-1234567.8, -50, -1234108.16, 409.64),
    ]
    assert all(cell.number_format.startswith("#,##0.00") for cell in last[6:])
    assert book["Customer balances"]["G2"].value == "123,456,789,012,345.67"
    assert [(row[2], row[7], row[11]) for row in book["Differences"].values][1:] == [
        ("a1b2c3d4", "The copy", None),
        ("e5f6a7b8", "BC's books", "Opening balance from the old system"),
    ]
    assert [row[4] or row[9] for row in book["Entries"].values][1:] == [12345, "2 more entries are not listed.", 77]
    assert book["Posted since the sync"]["E2"].value == 12400
    assert book["Checks"]["G4"].value == "Not checked: BC does not let table 271 be read."
    for sheet in book.worksheets[1:]:
        assert (sheet.freeze_panes, sheet.print_title_rows, sheet.page_setup.orientation) == (
            "A2",
            "$1:$1",
            "landscape",
        )
        assert sheet.oddHeader.left.text == "Reconciliation of Smith && Sons"


@pytest.mark.parametrize("text", ["=1+1", "{=SUM(A1)}", "<r><b>R&D</b></r>", "https://example.com", "1e5"])
def test_what_users_wrote_stays_text(tmp_path, text):
    result = sample_result(name=text, note=text)

    assert page_of(result, tmp_path).select_one(".note").text == text
    book = workbook_of(result, tmp_path)
    for cell in (book["Differences"]["L3"], book["GL accounts by month"]["D2"]):
        assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


def test_many_figures_go_on_in_the_workbook_and_the_page_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "FIGURES_LISTED", 10)
    monkeypatch.setattr(workbook, "ROWS_ON_A_SHEET", 10)

    found, book = page_of(sample_result(), tmp_path), workbook_of(sample_result(), tmp_path)

    assert "The workbook has them all." in found.text
    assert "-1,234,567.80" in found.text
    assert [book[name].max_row for name in ("GL accounts by month", "GL accounts by month 2")] == [11, 4]


def test_another_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"report\.pdf ends in neither \.html nor \.xlsx"):
        write_report(sample_result(), tmp_path / "report.pdf")
    assert not list(tmp_path.glob("report*"))


def test_a_workbook_that_excel_holds_open_is_kept(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    path = tmp_path / "out" / "report.xlsx"
    write_report(sample_result(), path)
    earlier = path.read_bytes()
    monkeypatch.setattr(Path, "replace", refuse)

    with pytest.raises(BcdeskError, match="Close any program that has it open"):
        write_report(sample_result(name="Other"), path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [earlier]
