"""Rows, columns, cards and panes."""

from itertools import pairwise
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from bcdesk_ui.widgets.text import Label

GAP = 12
STRETCH = None

LayoutItem = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A pair gives the part's share of the spare room. `STRETCH` is an empty part that takes a share."""

Box = TypeVar("Box", bound=QBoxLayout)


def row(*parts: LayoutItem, gap: int = 8, margins: tuple[int, int, int, int] = (0, 0, 0, 0)) -> QHBoxLayout:
    return _fill_box(QHBoxLayout(), parts, gap, margins)


def column(*parts: LayoutItem, gap: int = 8, margins: tuple[int, int, int, int] = (0, 0, 0, 0)) -> QVBoxLayout:
    return _fill_box(QVBoxLayout(), parts, gap, margins)


def _fill_box(box: Box, parts: tuple[LayoutItem, ...], gap: int, margins: tuple[int, int, int, int]) -> Box:
    box.setSpacing(gap)
    box.setContentsMargins(*margins)
    for part in parts:
        item, share = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item, share)
        else:
            box.addWidget(item, share)
    return box


def panel(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


class Card(QFrame):
    def __init__(self, *parts: LayoutItem, padded: bool = True) -> None:
        super().__init__()
        self.setProperty("kind", "card")
        if parts:
            self.fill(*parts, padded=padded)

    def fill(self, *parts: LayoutItem, padded: bool = True) -> None:
        self.setLayout(column(*parts, gap=8 if padded else 0, margins=(14, 10, 14, 12) if padded else (1, 2, 1, 4)))


class Form(QGridLayout):
    """Puts labels beside fields. QFormLayout would give wrapping text the height that it has at its narrowest."""

    def __init__(self, *fields: QWidget) -> None:
        """The form starts with these fields, each labelled with its accessible name."""
        super().__init__()
        self._labels: dict[QWidget, Label] = {}
        self.setHorizontalSpacing(14)
        self.setVerticalSpacing(6)
        self.setColumnStretch(1, 1)
        for field in fields:
            self.add(field.accessibleName(), field)

    def add(self, name: str, field: QWidget) -> None:
        index = len(self._labels)
        self._labels[field] = Label(name)
        self.addWidget(self._labels[field], index, 0)
        if isinstance(field, QAbstractScrollArea):
            # A list's or a text box's label stands beside its first line.
            self._labels[field].setContentsMargins(0, 4, 0, 0)
            self.setAlignment(self._labels[field], Qt.AlignmentFlag.AlignTop)
        self.addWidget(field, index, 1)

    def rename(self, field: QWidget, name: str) -> None:
        self._labels[field].setText(name)
        field.setAccessibleName(name)

    def show_row(self, field: QWidget, visible: bool) -> None:
        self._labels[field].setVisible(visible)
        field.setVisible(visible)


def scroll_area(layout: QLayout) -> QScrollArea:
    content = panel(layout)
    content.setProperty("kind", "scrolled")
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    return area


def panes(name: str, orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    """The frame remembers the sizes under `name`."""
    splitter = QSplitter(orientation)
    splitter.setObjectName(name)
    splitter.setChildrenCollapsible(False)
    splitter.setHandleWidth(GAP)
    for widget, _ in parts:
        splitter.addWidget(widget)
    # Sizes beyond any screen's are scaled down in proportion.
    splitter.setSizes([share * 1000 for _, share in parts])
    return splitter


def tab_after(earlier: QWidget, part: QWidget) -> None:
    """A part that is built when it is first shown would otherwise be the last that Tab reaches in the window."""
    # Walking nextInFocusChain makes PySide treat the whole window as deleted once the project is closed.
    stops = [widget for widget in part.findChildren(QWidget) if widget.focusPolicy() & Qt.FocusPolicy.TabFocus]
    for first, second in pairwise([earlier, *stops]):
        QWidget.setTabOrder(first, second)


def grow_to_fit(dialog: QWidget) -> None:
    """Qt does not make a dialog higher for text that wraps, such as a message that has just appeared."""
    if layout := dialog.layout():
        layout.activate()
        dialog.resize(dialog.width(), max(dialog.height(), layout.totalHeightForWidth(dialog.width())))


def fit_dialog(dialog: QWidget, width: int, height: int) -> None:
    """Gives the dialog that size, as far as it stays within its window."""
    room = dialog.parentWidget() or dialog
    dialog.resize(min(width, room.width() - 40), min(height, room.height() - 30))
