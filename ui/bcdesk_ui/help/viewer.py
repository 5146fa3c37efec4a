"""A window beside the main one that shows the manual's pages, with their links and pictures."""

import re
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QImage,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QTextBrowser, QWidget

from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.help.topics import START, manual_folder
from bcdesk_ui.theme import colours
from bcdesk_ui.widgets.controls import Button, SearchField, new_action
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.notices import Banner

_PICTURE = re.compile(r"!\[[^\]]*\]\(([^)]+)\)")
_PICTURE_WIDTH = 640


def anchor_of(heading: str) -> str:
    """Makes the name that links use for a heading, as GitHub does."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _title_of(text: str) -> str:
    return text.partition("\n")[0].lstrip("# ").replace("`", "")


def _read_pages() -> dict[Path, str]:
    folder = manual_folder().resolve()
    pages = {path: path.read_text("utf-8") for path in folder.glob("*/*.md")}
    return dict(sorted(pages.items(), key=lambda page: (page[0].parent.name, _title_of(page[1]))))


def _read_pictures(page: Path, text: str, ratio: float) -> dict[str, QImage]:
    """They are scaled here, since the text's own scaling is coarse."""
    pictures = {name: QImage(str(page.parent / name)) for name in _PICTURE.findall(text)}
    for name, picture in pictures.items():
        width = min(picture.width(), round(_PICTURE_WIDTH * ratio))
        pictures[name] = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        pictures[name].setDevicePixelRatio(ratio)
    return pictures


def _blocks(document: QTextDocument) -> Iterator[QTextBlock]:
    return map(document.findBlockByNumber, range(document.blockCount()))


def _set_out(document: QTextDocument) -> None:
    """Qt's reading of Markdown leaves no room around headings or in tables, and lets code run off the page."""
    document.setDocumentMargin(18)
    for block in _blocks(document):
        form = block.blockFormat()
        if form.headingLevel():
            form.setTopMargin(18)
            form.setBottomMargin(6)
        elif form.nonBreakableLines() or form.hasProperty(form.Property.BlockCodeLanguage):
            form.setNonBreakableLines(False)
            form.setBackground(QColor(colours().window))
        QTextCursor(block).setBlockFormat(form)
    for table in document.rootFrame().childFrames():
        if isinstance(table, QTextTable):
            grid = table.format()
            grid.setCellPadding(5)
            grid.setBorder(1)
            grid.setBorderCollapse(True)
            grid.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            grid.setBorderBrush(QColor(colours().border))
            table.setFormat(grid)


class HelpViewer(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("bcdesk manual")
        self._pages: dict[Path, str] = {}
        self._visited: list[tuple[Path, str]] = []
        self._worker, self._missing = BackgroundWorker(self), Banner()
        self.text = QTextBrowser(openLinks=False)
        self.text.setAccessibleName("Manual")
        self.text.anchorClicked.connect(self._follow)
        self._search = SearchField("Search the manual", "Search the manual")
        self._search.textChanged.connect(self._list_pages)
        self._search.returnPressed.connect(self._find_next)
        self.contents = QListWidget()
        self.contents.setAccessibleName("Contents")
        self.contents.setMaximumWidth(240)
        self.contents.setWordWrap(True)
        self.contents.setSpacing(2)
        self.contents.itemClicked.connect(self._choose)
        self.contents.itemActivated.connect(self._choose)
        self._back = Button("Back", self._go_back, glyph="arrow-left")
        self._back.setShortcut("Alt+Left")
        self._search.setMaximumWidth(240)
        buttons = self._back, Button("Close", self.reject)
        for button in buttons:
            button.setAutoDefault(False)
        self.addAction(new_action(self, "Search", self._search.setFocus, "Ctrl+F"))
        top = row((self._search, 1), buttons[0], STRETCH, buttons[1])
        body = row(self.contents, (column(self._missing, (self.text, 1)), 1))
        self.setLayout(column(top, (body, 1), margins=(12, 12, 12, 12)))
        self.resize(990, max(480, parent.height() - 40))

    def show_topic(self, topic: str = START) -> None:
        """`topic` is a page's path in the manual, with any heading after #."""
        name, _, anchor = topic.partition("#")
        self.show()
        self.raise_()
        self.activateWindow()
        self.text.setFocus()
        self._worker.start(self._open(manual_folder() / name, anchor))

    def changeEvent(self, event: QEvent) -> None:
        """The colours of links and code are part of the text, so a new theme needs it set out again."""
        if event.type() == QEvent.Type.StyleChange and self.isVisible() and self._visited and not self._worker.busy:
            self._worker.start(self._open(*self._visited[-1]))
        super().changeEvent(event)

    async def _open(self, page: Path, anchor: str = "", *, finds: bool = False) -> None:
        if not self._pages:
            self._pages = await in_thread(lambda _: _read_pages())
            self._list_pages()
        page, ratio = page.resolve(), self.devicePixelRatioF()
        if page not in self._pages:
            self._missing.say("warning", f"{page.name} is not part of the installed manual.")
            return
        pictures = await in_thread(lambda _: _read_pictures(page, self._pages[page], ratio))
        earlier, document = self.text.document(), QTextDocument(self)
        document.setDefaultFont(self.text.font())
        document.setMarkdown(self._pages[page])
        for name, picture in pictures.items():
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), picture)
        _set_out(document)
        is_ours = earlier.parent() is self
        self.text.setDocument(document)
        if is_ours:
            earlier.deleteLater()
        if (page, anchor) not in self._visited[-1:]:
            self._visited.append((page, anchor))
        self._back.setEnabled(len(self._visited) > 1)
        self._missing.hide()
        self._mark_page()
        self._scroll_to(anchor)
        if finds:
            self._find_next()

    def _scroll_to(self, anchor: str) -> None:
        document = self.text.document()
        for block in _blocks(document) if anchor else ():
            if block.blockFormat().headingLevel() and anchor_of(block.text()) == anchor:
                # Coming from the end brings the heading to the top of the view.
                self.text.moveCursor(QTextCursor.MoveOperation.End)
                self.text.setTextCursor(QTextCursor(block))
                return

    def _follow(self, link: QUrl) -> None:
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
        elif link.isRelative():
            page = self._visited[-1][0]
            self._worker.start(self._open(page.parent / link.path() if link.path() else page, link.fragment()))

    def _go_back(self) -> None:
        self._visited.pop()
        self._back.setEnabled(len(self._visited) > 1)
        self._worker.start(self._open(*self._visited[-1]))

    def _list_pages(self) -> None:
        words = self._search.text().strip().casefold()
        self.contents.clear()
        for page, text in self._pages.items():
            if page.parent.name != "internals" and words in text.casefold():
                title = _title_of(text)
                item = QListWidgetItem(title if page.parent.name == "guide" else f"Reference: {title}", self.contents)
                item.setData(Qt.ItemDataRole.UserRole, str(page))
        if not self.contents.count():
            QListWidgetItem("No page has these words", self.contents).setFlags(Qt.ItemFlag.NoItemFlags)
        self._mark_page()

    def _mark_page(self) -> None:
        pages = [self.contents.item(index).data(Qt.ItemDataRole.UserRole) for index in range(self.contents.count())]
        shown = str(self._visited[-1][0]) if self._visited else ""
        self.contents.setCurrentRow(pages.index(shown) if shown in pages else -1)

    def _choose(self, item: QListWidgetItem) -> None:
        if page := item.data(Qt.ItemDataRole.UserRole):
            self._worker.start(self._open(Path(page), finds=True))

    def _find_next(self) -> None:
        """Goes to the next match on this page, or to the first page that has one."""
        words = self._search.text().strip()
        if not self.contents.currentItem():
            self._choose(self.contents.item(0))
        elif words and not self.text.find(words):
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
            self.text.find(words)
