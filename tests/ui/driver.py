"""Works the window as a person does: by what is on the screen, with the mouse and the keyboard."""

import asyncio
import time
from contextlib import contextmanager

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QTableView,
)
from qasync import QEventLoop

from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.frame.project_view import PAGES

TIMEOUT_SECONDS = 60


@contextmanager
def qt_event_loop(app):
    """Coroutines then advance whenever Qt's events are processed, with no `exec`."""
    loop = QEventLoop(app)
    asyncio._set_running_loop(loop)
    try:
        yield loop
    finally:
        asyncio._set_running_loop(None)
        loop.close()


def process_events():
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


class Driver:
    def __init__(self, window):
        self.window = window

    @property
    def page(self):
        return self.window.view.page

    @property
    def dialog(self):
        return next((each for each in reversed(self.window.findChildren(QDialog)) if each.isVisible()), None)

    @property
    def text(self):
        """Every label that can be seen, in the dialog if one is open."""
        return "\n".join(label.text() for label in self._visible(QLabel))

    def until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            process_events()
            if not self.window.is_opening and (found := condition()):
                return found
            assert time.monotonic() < deadline, f"Still waiting, with this on the screen:\n{self.text}"
            time.sleep(0.005)

    def see(self, text):
        self.until(lambda: text in self.text)

    def wait_until_idle(self):
        self.until(lambda: not any(worker.busy for worker in self.window.findChildren(BackgroundWorker)))

    def find(self, kind, name):
        return self.until(lambda: next((each for each in self._visible(kind) if each.accessibleName() == name), None))

    def offers(self, name):
        return any(each.accessibleName() == name and each.isEnabled() for each in self._visible(QAbstractButton))

    def click(self, name):
        self.until(lambda: self.offers(name))
        QTest.mouseClick(self.find(QAbstractButton, name), Qt.MouseButton.LeftButton)

    def go(self, place):
        """Clicks the way to "Title" or "Title/Tab": through the page in front, for one that stands behind it."""
        title, _, tab = place.partition("/")
        self.until(lambda: self.window.view and not self.dialog)
        behind = next(page.behind for page in PAGES if page.title == title)
        if self.page.title != title or self.window.view.filler:
            self._click_kind("page", behind or title)
            if behind:
                self.click("Show the run" if title == "Run" else title)
        if tab:
            self._click_kind("tab", tab)

    def _click_kind(self, kind, name):
        def matches(button):
            return (button.property("kind"), button.accessibleName()) == (kind, name)

        button = self.until(lambda: next(filter(matches, self._visible(QAbstractButton)), None))
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)

    def press(self, keys):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        QTest.keySequence(self.window, keys)

    def tab_stops(self):
        """Presses Tab all the way round, and returns what had the focus."""
        self.wait_until_idle()
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        reached = []
        while True:
            QTest.keyClick(self.window.focusWidget() or self.window, Qt.Key.Key_Tab)
            if self.window.focusWidget() in reached:
                return reached
            reached.append(self.window.focusWidget())

    def missed_by_tab(self):
        """Names the usable controls of the page, or of the guided set-up, that Tab does not reach."""
        reached, place = self.tab_stops(), self.window.view.filler or self.page
        kinds = (QPushButton, QCheckBox, QLineEdit, QComboBox, QTableView, QPlainTextEdit)
        usable = [each for kind in kinds for each in place.findChildren(kind) if each.isVisible() and each.isEnabled()]
        return [each.accessibleName() for each in usable if (each.focusProxy() or each) not in reached]

    def entry(self, name):
        return self.find(QLineEdit, name)

    def fill(self, name, text):
        """Pastes over what is there."""
        entry = self.entry(name)
        entry.setFocus()
        entry.selectAll()
        QApplication.clipboard().setText(text)
        if text:
            entry.paste()
        else:
            entry.backspace()

    def choose_file(self, path):
        dialog = self.until(lambda: isinstance(self.dialog, QFileDialog) and self.dialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.until(lambda: self.dialog is not dialog)

    def rows(self, name):
        model = self.find(QTableView, name).model()
        return [[model.index(r, c).data() for c in range(model.columnCount())] for r in range(model.rowCount())]

    def row(self, name, cell):
        return self.until(lambda: next((row for row in self.rows(name) if cell in row), None))

    def about(self, name, cell):
        """The lines that describe a row of two lines, as its tooltip and a screen reader give them."""
        row = self.row(name, cell)
        index = self.find(QTableView, name).model().index(self.rows(name).index(row), 1)
        return index.data(Qt.ItemDataRole.AccessibleDescriptionRole).splitlines()

    def select(self, name, cell):
        self._click_row(name, cell, 1)

    def tick(self, name, cell):
        self._click_row(name, cell, 0)

    def choose(self, name, text):
        box = self.find(QComboBox, name)
        box.setCurrentIndex(self.until(lambda: box.findText(text) + 1) - 1)

    def type_over(self, name, cell, text):
        """Opens that row's editor, and types."""
        self.select(name, cell)
        QTest.keyClick(self.find(QTableView, name), Qt.Key.Key_F2)
        editor = self.until(lambda: self.find(QTableView, name).findChild(QLineEdit))
        editor.selectAll()
        QTest.keyClicks(editor, text)
        return editor

    def ticked(self, name):
        model = self.find(QTableView, name).model()
        states = (model.index(r, 0).data(Qt.ItemDataRole.CheckStateRole) for r in range(model.rowCount()))
        return [row[1] for row, state in zip(self.rows(name), states, strict=True) if state == Qt.CheckState.Checked]

    def run_ends(self, status):
        overall = self.window.view.pages["Run"].overall
        self.until(lambda: overall.status.text() == status and self.offers("Run load"))

    def runs(self, button, status="Done", first_load=False):
        """Clicks what starts a run, and waits for that run's end."""
        watcher = self.window.view.pages["Run"].watcher
        earlier = watcher.follower
        self.click(button)
        if first_load:
            self.click("Start the load")
        self.until(lambda: watcher.follower is not earlier)
        self.run_ends(status)

    def _click_row(self, name, cell, column):
        self.row(name, cell)
        grid = self.find(QTableView, name)
        shown = [each for each in range(grid.model().columnCount()) if not grid.isColumnHidden(each)]
        position = [cell in row for row in self.rows(name)].index(True)
        index = grid.model().index(position, shown[min(column, len(shown) - 1)])
        grid.scrollTo(index)
        area = grid.visualRect(index)
        QTest.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(area.left() + 16, area.center().y()))

    def _visible(self, kind):
        return [each for each in (self.dialog or self.window).findChildren(kind) if each.isVisible()]
