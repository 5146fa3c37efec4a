"""A page of tabs, each of which is built when it is first needed."""

from collections.abc import Callable, Mapping
from typing import Protocol, cast, runtime_checkable

from PySide6.QtWidgets import QWidget

from bcdesk_ui.background import BackgroundWorker, in_turn
from bcdesk_ui.page import BasePage
from bcdesk_ui.widgets.controls import Tabs
from bcdesk_ui.widgets.layout import column, panel
from bcdesk_ui.workspace import Workspace


class Tab(Protocol):
    """A widget that can be a tab."""

    def on_enter(self) -> None:
        """Is called whenever the tab comes to the front."""


@runtime_checkable
class FollowsEdits(Protocol):
    """A tab that does not itself listen for changes."""

    def refresh(self) -> None:
        """Is called at each change to the project while the tab is in front."""


class TabbedPage(BasePage):
    def __init__(self, workspace: Workspace, builders: Mapping[str, Callable[[], Tab]]) -> None:
        super().__init__(workspace)
        self._builders = builders
        self._built: dict[str, Tab] = {}
        self._builder = BackgroundWorker(self)
        self._layouts = {name: column() for name in builders}
        self.tabs = Tabs({name: panel(layout) for name, layout in self._layouts.items()})
        self.tabs.bar.chosen.connect(self._enter_if_shown)
        self.arrange([], (self.tabs, 1))
        workspace.changed.connect(self._refresh_tab)

    def _build_tab(self, name: str) -> Tab:
        if name not in self._built:
            self._built[name] = self._builders[name]()
            # It needs an owner at once, so that closing the project cancels its work.
            cast("QWidget", self._built[name]).setParent(self._layouts[name].parentWidget())
        return self._built[name]

    def part(self, name: str) -> Tab:
        if not self._layouts[name].count():
            widget = cast("QWidget", self._build_tab(name))
            self._layouts[name].addWidget(widget)
            widget.show()
        return self._built[name]

    def on_enter(self) -> None:
        name = self.tabs.bar.value
        if name in self._built:
            self.part(name).on_enter()
        else:
            self._builder.start(self._first_visit(name))

    async def _first_visit(self, name: str) -> None:
        await in_turn(lambda: self._build_tab(name))
        self._enter_if_shown()

    def _enter_if_shown(self) -> None:
        if self.isVisible():
            self.on_enter()

    def _refresh_tab(self) -> None:
        if self.isVisible() and isinstance(tab := self._built.get(self.tabs.bar.value), FollowsEdits):
            tab.refresh()
