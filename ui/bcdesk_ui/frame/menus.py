"""The menu bar and its shortcuts."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from bcdesk_ui.customers import CustomersPage
from bcdesk_ui.frame.crashes import versions
from bcdesk_ui.frame.opening import ProjectOpener
from bcdesk_ui.frame.project_view import PAGES, ProjectView
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.theme import Theme
from bcdesk_ui.widgets.dialogs import show_message

_THEMES = {"system": "Follow the &system", "light": "&Light", "dark": "&Dark"}
_ABOUT = "Replicates Microsoft Dynamics 365 Business Central into SQL."


class Menus:
    def __init__(
        self,
        window: QMainWindow,
        opener: ProjectOpener,
        theme: Theme,
        preferences: Preferences,
        show_customers: Callable[[], object],
    ) -> None:
        self._theme, self._preferences = theme, preferences
        self._view: ProjectView | None = None
        self._file, self._project, view, about = (
            window.menuBar().addMenu(title) for title in ("&File", "&Project", "&View", "&Help")
        )
        _add_action(self._file, "&New project…", opener.new, "Ctrl+N")
        _add_action(self._file, "New from a t&emplate…", opener.from_template)
        _add_action(self._file, "&Import BCCL scripts…", opener.import_scripts)
        _add_action(self._file, "&Open project…", opener.browse, "Ctrl+O")
        _add_action(self._file, "Open &mapping file…", opener.mapping_file, "Ctrl+Shift+O")
        _add_action(self._file, "&Try the demo", opener.demo)
        self._file.addSeparator()
        self._need_project = [
            _add_action(self._file, "Show the project's &folder", self._show_folder),
            _add_action(self._file, "&Close project", opener.close_project, "Ctrl+W"),
        ]
        self._file.addSeparator()
        _add_action(self._file, "E&xit", window.close, "Ctrl+Q")
        for place, page in enumerate(PAGES, 1):
            keys = f"Ctrl+{place % 10}"
            if page is CustomersPage:
                _add_action(view, page.title, show_customers, keys)
            else:
                self._need_project.append(_add_action(view, page.title, partial(self._go, page.title), keys))
        view.addSeparator()
        themes, group = view.addMenu("&Theme"), QActionGroup(window)
        for choice, text in _THEMES.items():
            action = group.addAction(_add_action(themes, text, partial(self._choose_theme, choice)))
            action.setCheckable(True)
            action.setChecked(choice == theme.choice)
        _add_action(
            about, "&About bcdesk", lambda: show_message(window, "accent", "bcdesk", f"{_ABOUT}\n\n{versions()}")
        )

    def serve(self, view: ProjectView | None) -> None:
        if self._view:
            self._file.removeAction(self._view.save)
            self._file.removeAction(self._view.discard)
        self._view = view
        self._project.clear()
        for action in (*self._need_project, self._project.menuAction()):
            action.setEnabled(view is not None)
        if view:
            self._file.insertActions(self._need_project[0], [view.save, view.discard])
            for page in view.pages.values():
                self._project.addSeparator()
                self._project.addActions(page.commands)

    def _go(self, title: str) -> None:
        if self._view:
            self._view.go(title)

    def _show_folder(self) -> None:
        if self._view:
            QDesktopServices.openUrl(QUrl.fromLocalFile(self._view.workspace.folder))

    def _choose_theme(self, choice: str) -> None:
        self._theme.choose(choice)
        self._preferences.theme = choice


def _add_action(menu: QMenu, text: str, do: Callable[[], object], shortcut: str = "") -> QAction:
    action = QAction(text, menu)
    action.setShortcut(QKeySequence(shortcut))
    action.triggered.connect(lambda _checked=False: do())
    menu.addAction(action)
    return action
