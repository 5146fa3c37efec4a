"""The manual in the window, and the places that the window's words name."""

import re
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import bcdesk_ui
from bcdesk_ui.frame.project_view import PAGES
from bcdesk_ui.help.topics import TOPICS, manual_folder
from bcdesk_ui.help.viewer import anchor_of
from bcdesk_ui.places import PLACES
from bcdesk_ui.remedies import WORDINGS

TITLES = {page.title for page in PAGES}


@pytest.mark.parametrize("place", TOPICS)
def test_a_topic_is_a_page_or_a_heading_of_the_manual(place):
    name, _, anchor = TOPICS[place].partition("#")
    headings = re.findall(r"^#+ (.*)", (manual_folder() / name).read_text("utf-8"), re.MULTILINE)
    assert anchor in ["", *map(anchor_of, headings)]


def test_every_page_has_its_help_and_no_wording_names_a_page_that_is_gone():
    assert {place.partition("/")[0] for place in TOPICS} == {*TITLES, "Start", "Customers", "Set-up"}
    assert set(re.findall(r"\b[Tt]he ([A-Z]\w+) page", " ".join(WORDINGS.values()))) <= TITLES


def test_every_tab_and_button_that_a_remedy_names_is_in_the_window():
    sources = (path for path in Path(bcdesk_ui.__file__).parent.rglob("*.py") if path.name != "remedies.py")
    labels = {
        text.replace("&", "").rstrip("…") for path in sources for text in re.findall('"(.*?)"', path.read_text("utf-8"))
    }
    words = " ".join(WORDINGS.values())
    assert set(re.findall(r"\bthe ([A-Z][\w ]*?) tab\b", words)) <= labels
    chosen = re.findall(r"\b[Cc]hoose ([A-Z][\w ]*?)(?:[.,]| (?:on|in|to|there|or|again)\b)", words)
    assert set(chosen) <= labels


def test_every_place_that_has_help_or_that_a_remedy_opens_can_be_shown(start, project):
    view = start(project).window.view
    for place in sorted({*TOPICS, *PLACES.values()} - {"Start", "Customers", "Set-up"}):
        view.show_page(place)
        assert place in (view.place, view.page.title)


def test_f1_opens_the_tabs_help_whose_links_search_and_pictures_work(start, project):
    user = start(project, "Schedule/Agent")
    user.press("F1")
    text = user.until(lambda: user.dialog).text
    title = (manual_folder() / TOPICS["Schedule/Agent"]).read_text("utf-8").splitlines()[0].lstrip("# ")
    user.until(lambda: text.toPlainText().startswith(title))

    user.fill("Search the manual", "Keyboard shortcuts")
    QTest.keyClick(user.entry("Search the manual"), Qt.Key.Key_Return)
    user.until(lambda: text.textCursor().selectedText().lower() == "keyboard shortcuts")
    document = text.document()
    picture = re.search(r'<img src="(.*?)"', document.toHtml())[1]
    assert not document.resource(document.ResourceType.ImageResource, picture).isNull()

    text.setTextCursor(document.find("A first visit"))
    QTest.mouseClick(text.viewport(), Qt.MouseButton.LeftButton, pos=text.cursorRect().center() - QPoint(12, 0))
    user.until(lambda: text.toPlainText().startswith("A first visit"))
    user.click("Back")
    user.until(lambda: text.toPlainText().startswith("The window"))
