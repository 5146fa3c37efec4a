"""An open project: its pages, the navigation beside them, or the guided set-up instead."""

import asyncio
from functools import partial
from typing import TypeVar, cast

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFrame, QSizePolicy, QStackedWidget, QWidget

from bcdesk.model.errors import Problem
from bcdesk.project import FILE_NAME
from bcdesk.setup.progress import SetupProgress
from bcdesk_ui.background import BackgroundWorker, call_every, cancel_workers
from bcdesk_ui.data.page import DataPage
from bcdesk_ui.files.page import FilesPage
from bcdesk_ui.guide.reminder import SetupReminder
from bcdesk_ui.guide.view import GuidedSetup
from bcdesk_ui.history import HistoryPage
from bcdesk_ui.home.page import HomePage
from bcdesk_ui.page import BasePage
from bcdesk_ui.reports.page import ReportsPage
from bcdesk_ui.run.page import RunPage
from bcdesk_ui.schedule.page import SchedulePage
from bcdesk_ui.settings.page import SettingsPage
from bcdesk_ui.theme import Theme
from bcdesk_ui.verify.page import VerifyPage
from bcdesk_ui.widgets.controls import Button, Logo, new_action
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.layout import STRETCH, column, panel, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import ElidedLabel, Label
from bcdesk_ui.workspace import Workspace

Page = TypeVar("Page", bound=BasePage)
PAGES: tuple[type[BasePage], ...] = (
    HomePage,
    RunPage,
    HistoryPage,
    DataPage,
    VerifyPage,
    ReportsPage,
    FilesPage,
    SchedulePage,
    SettingsPage,
)
"""The pages in the order of the navigation. Each gets its button, menu entries and shortcut from this list."""
SHORTCUTS = {page: f"Ctrl+{number}" for number, page in enumerate((page for page in PAGES if not page.behind), 1)}


class Sidebar(QFrame):
    chosen = Signal(str)

    def __init__(self, workspace: Workspace, save: QAction, discard: QAction) -> None:
        super().__init__()
        self.setProperty("kind", "sidebar")
        self.setFixedWidth(196)
        self._workspace = workspace
        self._name = ElidedLabel(kind="strong")
        self._environment = ElidedLabel(kind="small", tone="muted")
        self._buttons: dict[str, Button] = {}
        self._entries = column(gap=2)
        buttons = row((Button.of(save, "primary"), 1), Button.of(discard), gap=6)
        self._unsaved = panel(column(Label("Unsaved changes", "strong", "warning"), buttons, margins=(2, 0, 2, 0)))
        heading = row(Logo(32), (column(self._name, self._environment, gap=0), 1), gap=9, margins=(4, 4, 0, 14))
        self.setLayout(column(heading, (self._entries, 100), STRETCH, self._unsaved, gap=2, margins=(10, 12, 10, 14)))
        workspace.changed.connect(self._refresh)
        self._refresh()

    def select(self, title: str) -> None:
        self._buttons[title].setChecked(True)

    def add(self, page: BasePage) -> None:
        button = Button(page.title, partial(self.chosen.emit, page.title), "page", page.glyph)
        # The buttons move closer together where the window is too low for them.
        button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        button.setMaximumHeight(self.fontMetrics().height() + 17)
        button.setCheckable(True)
        button.setAutoExclusive(True)
        badge = Label(kind="small", tone="muted")
        button.setLayout(row(STRETCH, badge, margins=(0, 0, 10, 0)))
        page.badge_changed.connect(badge.say)
        self._buttons[page.title] = button
        self._entries.addWidget(button)

    def _refresh(self) -> None:
        self._name.setText(self._workspace.name)
        self._environment.setText(self._workspace.environment or "Not connected")
        self._unsaved.setVisible(self._workspace.is_edited)


class ProjectView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        workspace.setParent(self)
        self.workspace = workspace
        self._saver = BackgroundWorker(self)
        self.save = new_action(self, "&Save", lambda: self._saver.start(self._save()))
        self.save.setShortcut(QKeySequence.StandardKey.Save)
        self.discard = new_action(self, "&Discard…", lambda: self._saver.start(self._discard()))

        self.pages: dict[str, BasePage] = {}
        self._sidebar = Sidebar(workspace, self.save, self.discard)
        self._sidebar.chosen.connect(self.show_page)
        self._stack = QStackedWidget()
        self.filler: QWidget | None = None
        """What is shown instead of the navigation and the pages."""
        self._choices = (
            Button("Keep my edits", lambda: workspace.reload_file(keep_edits=True)),
            Button("Use the file", lambda: workspace.reload_file(keep_edits=False)),
        )
        self.outside_change = Banner(*self._choices)
        self.reminder = SetupReminder(workspace)
        workspace.setup_wanted.connect(self._guide)
        self._notice = panel(column(self.reminder, self.outside_change, margins=(20, 8, 20, 0)))
        self._body = column(self._notice, (self._stack, 1), gap=0)
        self.setLayout(row(self._sidebar, (self._body, 1), gap=0))

        # The file is polled, because a file watcher misses changes on a network share and files that are replaced.
        poller = BackgroundWorker(self)
        call_every(self, workspace.limits.file_poll_milliseconds, lambda: poller.start_if_idle(workspace.check_file))
        workspace.changed.connect(self._refresh)
        self._saver.busy_changed.connect(self._refresh)
        self._refresh()

    @property
    def page(self) -> BasePage:
        return list(self.pages.values())[self._stack.currentIndex()]

    @property
    def place(self) -> str:
        """What is in front, as "Title" or "Title/Tab"."""
        return "Set-up" if self.filler else "/".join(filter(None, (self.page.title, self.page.tab)))

    def _page_of(self, kind: type[Page]) -> Page:
        return cast("Page", self.pages[kind.title])

    async def build_pages(self, theme: Theme) -> None:
        """Builds one page in each turn of the event loop. All are needed at once, for their commands and badges."""
        for kind in PAGES:
            await asyncio.sleep(0)
            self.pages[kind.title] = page = kind(self.workspace)
            await page.build()
            page.page_wanted.connect(self._show_wanted_page)
            for command in page.commands:
                command.triggered.connect(partial(self._leave_filler_for, page.title))
            await asyncio.sleep(0)
            theme.restyle_in_parts(*page.containers)
            self._stack.addWidget(page)
            page.ensurePolished()
            if not page.behind:
                self._sidebar.add(page)
        self._page_of(HomePage).follow(self._page_of(RunPage).watcher)
        await asyncio.sleep(0)

    @property
    def containers(self) -> tuple[QWidget, ...]:
        """The widgets that only hold others, and have no look of their own."""
        return self, self._stack

    def open_pages(self) -> None:
        for page in self.pages.values():
            page.on_open()
        if self.workspace.setup and not self.workspace.setup.is_paused:
            self._guide()
            return
        draft = self.workspace.draft
        without_tables = FilesPage if draft.exports else SettingsPage
        self._enter(self.workspace.first_page or (HomePage if draft.tables else without_tables).title)

    def _guide(self) -> None:
        workspace = self.workspace
        workspace.setup = workspace.setup or SetupProgress()
        guide = GuidedSetup(workspace, workspace.setup)
        guide.left.connect(lambda: self.show_page("Home" if workspace.draft.tables else "Settings"))
        self.fill(guide)
        guide.begin()
        self._refresh()

    def close_pages(self) -> None:
        for timer in self.findChildren(QTimer):
            timer.stop()
        cancel_workers(self)
        self.workspace.forget_catalog()

    def delete_in_turns(self) -> None:
        """Deletes one page in each turn of the event loop, and then the view."""
        call_every(self, 0, self._delete_next)

    def _delete_next(self) -> None:
        (self._stack.widget(0) or self).deleteLater()

    def fill(self, widget: QWidget) -> None:
        """Shows `widget` instead of the navigation and the pages, until `show_page` hands back and deletes it."""
        self._drop_filler()
        self.filler = widget
        self._sidebar.hide()
        self._stack.hide()
        self._body.addWidget(widget, 1)
        widget.setFocus()

    def show_page(self, place: str) -> None:
        """`place` is "Title", or "Title/Tab"."""
        if self.filler or place != self.page.title:
            self._enter(place)

    def _show_wanted_page(self, place: str) -> None:
        """A page asks to come forward when a run starts, which must not end the guided set-up."""
        if not self.filler:
            self.show_page(place)

    def _leave_filler_for(self, title: str, *_: object) -> None:
        """A command from the menu must not work out of sight."""
        if self.filler:
            self.show_page(title)

    def _drop_filler(self) -> None:
        if self.filler:
            cancel_workers(self.filler)
            self.filler.hide()
            self.filler.deleteLater()
            self.filler = None
            if self.workspace.setup:
                self.workspace.setup.is_paused = True
            self.reminder.keep()

    def _enter(self, place: str) -> None:
        title, _, tab = place.partition("/")
        self._drop_filler()
        self._stack.setCurrentWidget(self.pages[title])
        self._sidebar.show()
        self._stack.show()
        self._sidebar.select(self.page.behind or title)
        self.page.setFocus()
        self.page.on_enter()
        if tab and tab != self.page.tab:
            self.page.show_tab(tab)

    async def _save(self) -> None:
        concerns = "\n\n".join(await self.workspace.save_warnings())
        if not concerns or await ask(self, "Save these changes?", concerns, "Save anyway"):
            await self.workspace.save()

    async def _discard(self) -> None:
        if await ask(self, "Discard the unsaved changes?", "The project goes back to how it was saved.", "Discard"):
            self.workspace.discard()

    def _refresh(self) -> None:
        for action in (self.save, self.discard):
            action.setEnabled(self.workspace.is_edited and not self._saver.busy)
        change = self.workspace.outside_change
        self._notice.setVisible(self.reminder.refresh() or change is not None)
        self.outside_change.setVisible(change is not None)
        for button in self._choices:
            button.setVisible(not isinstance(change, Problem))
        if isinstance(change, Problem):
            self.outside_change.report(change)
        elif change:
            what = f"{FILE_NAME} was changed outside while you have unsaved edits."
            self.outside_change.say("warning", what, "Keep your edits on top of the new file, or drop them.")
