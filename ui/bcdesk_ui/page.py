"""What the frame expects of a page."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from PySide6.QtCore import Signal, SignalInstance
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QStackedWidget, QWidget

from bcdesk_ui.widgets.controls import Button, Tabs, new_action
from bcdesk_ui.widgets.layout import GAP, LayoutItem, column, row
from bcdesk_ui.widgets.text import ElidedLabel, Label
from bcdesk_ui.workspace import Workspace


class BasePage(QWidget):
    title: ClassVar[str]
    glyph: ClassVar[str]
    behind: ClassVar[str] = ""
    """The title of the page that leads to this one, which then has no entry of its own in the navigation."""

    page_wanted = Signal(str)
    """Asks the frame for a place: "Title", or "Title/Tab"."""
    badge_changed = Signal(str, str)
    """A word or a number to stand beside the title in the navigation, and its tone."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.commands: list[QAction] = []
        self.subtitle = ElidedLabel(tone="muted")

    def refresh_on(self, *signals: SignalInstance) -> None:
        """Calls `on_enter` at each of these signals while the page is visible. A hidden one waits until it is shown."""
        for signal in signals:
            signal.connect(self._refresh_if_shown)

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.on_enter()

    def arrange(self, buttons: Sequence[QWidget], *body: LayoutItem) -> None:
        heading = column(Label(self.title, "title"), self.subtitle, gap=0)
        top = row((heading, 1), *buttons)
        if self.behind:
            back = Button("", lambda: self.page_wanted.emit(self.behind), "quiet", "arrow-left")
            back.setAccessibleName(f"Back to {self.behind}")
            back.setToolTip(f"Back to {self.behind} (Alt+Left)")
            back.setShortcut("Alt+Left")
            top.insertWidget(0, back)
        self.setLayout(column(top, *body, gap=GAP - 2, margins=(20, 12, 20, 14)))

    @property
    def tab(self) -> str:
        """The tab in front, or nothing on a page without tabs."""
        tabs = self.findChild(Tabs)
        return tabs.bar.value if tabs else ""

    @property
    def containers(self) -> list[QWidget]:
        """The widgets from the stack of tabs up to the page, so that a change of theme can take one tab at a time."""
        found: list[QWidget] = []
        widget: QWidget | None = self.findChild(QStackedWidget)
        while widget and self not in found:
            found.append(widget)
            widget = widget.parentWidget()
        return found

    def show_tab(self, tab: str) -> None:
        """Is called with the "Tab" of "Title/Tab", once the page is in front."""
        for tabs in self.findChildren(Tabs):
            if tab in tabs.bar.buttons:
                tabs.bar.choose(tab)
                return

    def command(self, text: str, shortcut: str, on_trigger: Callable[[], object]) -> QAction:
        """Adds an entry to the Project menu. It works from any page, and brings this one forward."""
        action = new_action(self, text, lambda: self.page_wanted.emit(self.title), shortcut)
        action.triggered.connect(lambda _checked=False: on_trigger())
        self.commands.append(action)
        return action

    async def build(self) -> None:
        """Is awaited before `on_open`. A large page builds its parts here, one in each turn of the event loop."""

    def on_open(self) -> None:
        """Is called once when the project opens, whether or not this page is in front."""

    def on_enter(self) -> None:
        """Is called whenever the page comes to the front."""
