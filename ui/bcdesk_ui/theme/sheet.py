"""The style sheet, and applying it in light or dark.

A widget chooses its look with the properties `kind` and `tone`, and names no colour itself.
"""

from dataclasses import asdict
from string import Template

from PySide6.QtCore import QChildEvent, QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QFontInfo
from PySide6.QtWidgets import QApplication, QWidget

from bcdesk_ui.theme.colours import DARK, LIGHT, Colours
from bcdesk_ui.theme.icons import icon_file

_SHEET = Template("""
QLabel[kind="title"] { font-size: ${title}pt; font-weight: 600; }
QLabel[kind="heading"] { font-size: ${heading}pt; font-weight: 600; }
QLabel[kind="strong"] { font-weight: 600; }
QLabel[kind="small"] { font-size: ${small}pt; }
QLabel[tone="muted"] { color: $muted; }
QLabel[tone="accent"] { color: $accent; }
QLabel[tone="good"] { color: $good; }
QLabel[tone="warning"] { color: $warning; }
QLabel[tone="bad"] { color: $bad; }

QFrame[kind="card"] { background: $surface; border: 1px solid $line; border-radius: 8px; }
QFrame[kind="rule"] { background: $line; min-height: 1px; max-height: 1px; }
QFrame[kind="sidebar"] { background: $sidebar; border-right: 1px solid $line; }
QFrame[kind="banner"] { background: $accent_tint; border-radius: 6px; }
QFrame[kind="banner"][tone="good"] { background: $good_tint; }
QFrame[kind="banner"][tone="warning"] { background: $warning_tint; }
QFrame[kind="banner"][tone="bad"] { background: $bad_tint; }
QScrollArea, QScrollArea > QWidget, QWidget[kind="scrolled"] { background: transparent; border: none; }
QSplitter::handle { background: transparent; }

QPushButton { background: $surface; border: 1px solid $border; border-radius: 6px; padding: 5px 12px;
    min-height: 18px; outline: none; }
QPushButton:hover, QPushButton:pressed { background: $hover; }
QPushButton:checked { background: $accent_tint; border-color: $accent; color: $accent; }
QPushButton:focus { border-color: $text; }
QPushButton[kind="primary"] { background: $fill; border-color: $fill; color: $on_fill; font-weight: 600; }
QPushButton[kind="primary"]:hover { background: $fill_hover; }
QPushButton[kind="primary"]:focus { border-color: $text; }
QPushButton:disabled, QPushButton[kind="primary"]:disabled { background: $window; border-color: $line;
    color: $disabled; }
QPushButton[kind="quiet"] { background: transparent; border-color: transparent; color: $accent; padding: 2px 6px; }
QPushButton[kind="quiet"]:hover { background: $accent_tint; }
QPushButton[kind="quiet"]:focus { border-color: $accent; }
QPushButton[kind="quiet"]:disabled { color: $disabled; }
QPushButton[kind="page"] { background: transparent; border-color: transparent; color: $text; padding: 2px 10px;
    text-align: left; }
QPushButton[kind="page"]:hover { background: $hover; }
QPushButton[kind="page"]:checked { background: $accent_tint; color: $accent; font-weight: 600; }
QPushButton[kind="page"]:focus { border-color: $accent; }
QPushButton[kind="tab"] { background: transparent; border: none; border-bottom: 2px solid transparent; border-radius: 0;
    color: $muted; padding: 4px 8px; }
QPushButton[kind="chip"] { background: transparent; border-color: transparent; color: $muted; padding: 2px 8px; }
QPushButton[kind="chip"]:checked { background: $accent_tint; color: $accent; }
QPushButton[kind="chip"]:focus { border-color: $accent; }
QPushButton[kind="tab"]:hover { color: $text; }
QPushButton[kind="tab"]:focus { background: $hover; }
QPushButton[kind="tab"]:checked { border-bottom-color: $accent; color: $accent; }
QPushButton[icon_only="true"] { padding-left: 0; padding-right: 0; }
QPushButton[kind="tile"] { border-color: $line; border-radius: 10px; padding: 0; min-height: 58px; }
QPushButton[kind="tile"]:hover, QPushButton[kind="tile"]:focus { background: $surface; border-color: $accent; }

QLineEdit, QPlainTextEdit, QTextBrowser { background: $field; border: 1px solid $border; border-radius: 6px;
    padding: 4px 6px;
    selection-background-color: $fill; selection-color: $on_fill; placeholder-text-color: $disabled; }
QLineEdit { min-height: 20px; lineedit-password-character: 8226; }
QLineEdit:focus, QPlainTextEdit:focus { border-color: $accent; }
QLineEdit[tone="bad"] { border-color: $bad; }
QLineEdit[kind="cell"] { border-radius: 0; padding: 0 7px; }
QComboBox { background: $field; border: 1px solid $border; border-radius: 6px; padding: 4px 8px; min-height: 20px;
    combobox-popup: 0; }
QComboBox:focus { border-color: $accent; }
QComboBox:disabled { background: $window; border-color: $line; }
QComboBox::drop-down { border: none; width: 22px; }
QListView { background: $surface; border: 1px solid $border; outline: none; selection-background-color: $accent_tint;
    selection-color: $text; }
QListWidget { border-radius: 6px; padding: 4px; }
QLineEdit:disabled { background: $window; border-color: $line; }
QCheckBox::indicator, QTableView::indicator { width: 14px; height: 14px; border: 1px solid $disabled;
    border-radius: 4px; background: $field; }
QCheckBox::indicator:checked, QTableView::indicator:checked { background: $fill; border-color: $fill;
    image: url("$tick"); }

QTableView { background: transparent; border: none; outline: none; }
QTableView::item { border: none; border-bottom: 1px solid $line; padding: 0 6px; }
QTableView[kind="plain"]::item { border: none; }
QTableView::item:selected { background: $hover; }
QTableView::item:selected:active { background: $accent_tint; }
QCalendarWidget QTableView::item { border: none; padding: 0; }
QCalendarWidget QTableView::item:selected, QCalendarWidget QTableView::item:selected:active { background: $fill;
    color: $on_fill; }
QCalendarWidget QToolButton::menu-indicator { image: none; }
QHeaderView { background: transparent; border: none; }
QHeaderView::section { background: transparent; color: $muted; border: none; border-bottom: 1px solid $border;
    padding: 6px 9px; font-size: ${small}pt; font-weight: 600; }

QScrollBar { background: transparent; border: none; }
QScrollBar:vertical { width: 12px; }
QScrollBar:horizontal { height: 12px; }
QScrollBar::handle { background: $border; border-radius: 3px; margin: 3px; }
QScrollBar::handle:vertical { min-height: 28px; }
QScrollBar::handle:horizontal { min-width: 28px; }
QScrollBar::handle:hover { background: $disabled; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
QAbstractScrollArea::corner { background: transparent; border: none; }

QMenuBar { background: $sidebar; border-bottom: 1px solid $line; padding: 1px 6px; }
QMenuBar::item { background: transparent; padding: 4px 9px; border-radius: 4px; }
QMenuBar::item:selected { background: $hover; }
QMenu { background: $surface; border: 1px solid $border; padding: 4px; }
QMenu::item { padding: 5px 22px 5px 14px; border-radius: 4px; }
QMenu::item:selected { background: $accent_tint; }
QMenu::item:disabled { color: $disabled; }
QMenu::separator { height: 1px; background: $line; margin: 4px 6px; }
QStatusBar { background: $sidebar; border-top: 1px solid $line; color: $muted; font-size: ${small}pt; }
QStatusBar::item { border: none; }
QToolTip { background: $surface; color: $text; border: 1px solid $border; padding: 4px; }
""")
_CONTAINER = "is_container"
SCHEMES = {"system": Qt.ColorScheme.Unknown, "light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}


def style_sheet(colours: Colours, points: float) -> str:
    """`points` is the size of the system's font, which every other size follows."""
    sizes = {"title": 1.6, "heading": 1.15, "small": 0.92}
    scaled = {name: f"{points * factor:.1f}" for name, factor in sizes.items()}
    return _SHEET.substitute(asdict(colours) | scaled, tick=icon_file("tick.svg"))


class Theme(QObject):
    """Changing the application's style sheet restyles every widget at once, which takes a second with a project open.

    So that sheet stays while there is a window, and another theme is laid over each of the window's parts in turn.
    """

    def __init__(self, app: QApplication) -> None:
        super().__init__(app)
        self.choice = "system"
        self._app = app
        self._applied: Colours | None = None
        self._overlay = ""
        self._stepper = QTimer(self, interval=0)
        self._stepper.timeout.connect(self._restyle_next)
        app.setStyle("Fusion")
        # Animation stutters over a remote desktop.
        app.setEffectEnabled(Qt.UIEffect.UI_General, False)
        app.styleHints().colorSchemeChanged.connect(self._apply)

    def choose(self, choice: str) -> None:
        """Takes a key of `SCHEMES`. Anything else means the system's."""
        self.choice = choice if choice in SCHEMES else "system"
        hints = self._app.styleHints()
        # This reaches what the system draws, such as the title bar.
        hints.setColorScheme(SCHEMES[self.choice])
        self._apply(hints.colorScheme())

    @property
    def is_changing(self) -> bool:
        return self._stepper.isActive()

    def restyle_in_parts(self, *containers: QWidget) -> None:
        """Each child of these is one part. They must have no look of their own."""
        for container in containers:
            container.setProperty(_CONTAINER, True)
            container.installEventFilter(self)
        self._stepper.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QChildEvent) and event.polished() and isinstance(part := event.child(), QWidget):
            self._restyle(part)
        return False

    def _apply(self, system: Qt.ColorScheme) -> None:
        scheme = system if self.choice == "system" else SCHEMES[self.choice]
        wanted = DARK if scheme == Qt.ColorScheme.Dark else LIGHT
        if wanted is not self._applied:
            self._applied = wanted
            self._app.setPalette(wanted.palette())
            sheet = style_sheet(wanted, QFontInfo(self._app.font()).pointSizeF())
            if not self._containers():
                self._app.setStyleSheet(sheet)
            self._overlay = "" if sheet == self._app.styleSheet() else sheet
            for container in self._containers():
                container.setPalette(wanted.palette())
            self._stepper.start()

    def _containers(self) -> list[QWidget]:
        found = [window for window in self._app.topLevelWidgets() if window.property(_CONTAINER)]
        for container in found:
            found += [child for child in _children(container) if child.property(_CONTAINER)]
        return found

    def _stale_parts(self) -> list[QWidget]:
        return [part for container in self._containers() for part in _children(container) if self._is_stale(part)]

    def _is_stale(self, part: QWidget) -> bool:
        return not part.property(_CONTAINER) and part.styleSheet() != self._overlay

    def _restyle(self, part: QWidget) -> None:
        if self._is_stale(part):
            part.setStyleSheet(self._overlay)

    def _restyle_next(self) -> None:
        if parts := self._stale_parts():
            self._restyle(max(parts, key=QWidget.isVisible))
        else:
            self._stepper.stop()


def _children(container: QWidget) -> list[QWidget]:
    return [child for child in container.children() if isinstance(child, QWidget)]
