"""The navigation, with the project's name above it and its unsaved changes below."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QSizePolicy

from bcdesk_ui.widgets.controls import Button, Logo
from bcdesk_ui.widgets.layout import STRETCH, column, panel, row
from bcdesk_ui.widgets.page import Page
from bcdesk_ui.widgets.text import Label, Line
from bcdesk_ui.workspace import Workspace


class Sidebar(QFrame):
    chosen = Signal(str)

    def __init__(self, workspace: Workspace, pages: Sequence[Page], save: QAction, discard: QAction) -> None:
        super().__init__()
        self.setProperty("kind", "sidebar")
        self.setFixedWidth(196)
        self._workspace = workspace
        self._name = Line(kind="strong")
        self._environment = Line(kind="small", tone="muted")
        self._buttons = {page.title: self._button(page) for page in pages}
        buttons = row((Button.of(save, "primary"), 1), Button.of(discard), gap=6)
        self._unsaved = panel(column(Label("Unsaved changes", "strong", "warning"), buttons, margins=(2, 0, 2, 0)))
        heading = row(Logo(32), (column(self._name, self._environment, gap=0), 1), gap=9, margins=(4, 4, 0, 14))
        entries = [(button, 100) for button in self._buttons.values()]
        self.setLayout(column(heading, *entries, STRETCH, self._unsaved, gap=2, margins=(10, 12, 10, 14)))
        workspace.changed.connect(self._refresh)
        self._refresh()

    def mark(self, title: str) -> None:
        self._buttons[title].setChecked(True)

    def _button(self, page: Page) -> Button:
        button = Button(page.title, partial(self.chosen.emit, page.title), "page", page.glyph)
        # They move closer together where the window is too low for them.
        button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        button.setMaximumHeight(self.fontMetrics().height() + 17)
        button.setCheckable(True)
        button.setAutoExclusive(True)
        badge = Label(kind="small", tone="muted")
        button.setLayout(row(STRETCH, badge, margins=(0, 0, 10, 0)))
        page.badge_changed.connect(badge.say)
        return button

    def _refresh(self) -> None:
        self._name.setText(self._workspace.name)
        self._environment.setText(self._workspace.environment or "Not connected")
        self._unsaved.setVisible(self._workspace.is_edited)
