"""The main window and its menus. It shows the welcome screen, or one project."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, QUrl
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QDesktopServices
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget

from bcdesk.demo.project import default_folder
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker, cancel_workers
from bcdesk_ui.frame.crashes import versions
from bcdesk_ui.frame.opening import ProjectOpener
from bcdesk_ui.frame.project_view import PAGES, SHORTCUTS, ProjectView
from bcdesk_ui.frame.welcome import WelcomeScreen
from bcdesk_ui.help.topics import START, topic_of
from bcdesk_ui.help.viewer import HelpViewer
from bcdesk_ui.limits import WindowLimits
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.theme import Theme
from bcdesk_ui.widgets.controls import new_action
from bcdesk_ui.widgets.dialogs import show_message
from bcdesk_ui.widgets.text import ElidedLabel
from bcdesk_ui.workspace import Workspace

_THEMES = {"system": "Follow the &system", "light": "&Light", "dark": "&Dark"}
_MANUAL_ENTRIES = {
    "&Manual": START,
    "&Keyboard shortcuts": f"{START}#keyboard-shortcuts",
    "&Troubleshooting": "guide/troubleshooting.md",
}
_ABOUT = "Replicates Microsoft Dynamics 365 Business Central into SQL."
_FIRST_SIZE = QSize(1280, 800)
_MESSAGE_MILLISECONDS = 6000


class Menus:
    def __init__(
        self,
        window: QMainWindow,
        opener: ProjectOpener,
        theme: Theme,
        preferences: Preferences,
        show_customers: Callable[[], object],
        show_help: Callable[[str], object],
    ) -> None:
        self._theme, self._preferences = theme, preferences
        self._view: ProjectView | None = None
        titles = "&File", "&Project", "&View", "&Help"
        self._file, self._project, view, help_menu = (window.menuBar().addMenu(title) for title in titles)
        _add_action(self._file, "&New project…", opener.new, "Ctrl+N")
        _add_action(self._file, "New from a profil&e…", opener.from_profile)
        _add_action(self._file, "&Import BCCL scripts…", opener.import_scripts)
        _add_action(self._file, "&Open project…", opener.browse, "Ctrl+O")
        _add_action(self._file, "Open &mapping file…", opener.mapping_file, "Ctrl+Shift+O")
        _add_action(self._file, "&Try the demo", opener.demo)
        self._file.addSeparator()
        self._project_actions = [
            _add_action(self._file, "Show the project's &folder", self._show_folder),
            _add_action(self._file, "&Close project", opener.close_project, "Ctrl+W"),
        ]
        self._file.addSeparator()
        _add_action(self._file, "E&xit", window.close, "Ctrl+Q")
        for page in PAGES:
            show = partial(self._show_page, page.title)
            self._project_actions.append(_add_action(view, page.title, show, SHORTCUTS.get(page, "")))
        view.addSeparator()
        _add_action(view, "&Customers", show_customers, "Ctrl+0")
        view.addSeparator()
        themes, group = view.addMenu("&Theme"), QActionGroup(window)
        for choice, text in _THEMES.items():
            action = group.addAction(_add_action(themes, text, partial(self._choose_theme, choice)))
            action.setCheckable(True)
            action.setChecked(choice == theme.choice)
        _add_action(help_menu, "&Help for this page", lambda: show_help(""), "F1")
        for text, topic in _MANUAL_ENTRIES.items():
            _add_action(help_menu, text, partial(show_help, topic))
        help_menu.addSeparator()
        about = f"{_ABOUT}\n\n{versions()}"
        _add_action(help_menu, "&About bcdesk", lambda: show_message(window, "accent", "bcdesk", about))

    def set_view(self, view: ProjectView | None) -> None:
        if self._view:
            self._file.removeAction(self._view.save)
            self._file.removeAction(self._view.discard)
        self._view = view
        self._project.clear()
        for action in (*self._project_actions, self._project.menuAction()):
            action.setEnabled(view is not None)
        if view:
            self._file.insertActions(self._project_actions[0], [view.save, view.discard])
            for page in view.pages.values():
                self._project.addSeparator()
                self._project.addActions(page.commands)

    def _show_page(self, title: str) -> None:
        if self._view:
            self._view.show_page(title)

    def _show_folder(self) -> None:
        if self._view:
            QDesktopServices.openUrl(QUrl.fromLocalFile(self._view.workspace.folder))

    def _choose_theme(self, choice: str) -> None:
        self._theme.choose(choice)
        self._preferences.theme = choice


def _add_action(menu: QMenu, text: str, on_trigger: Callable[[], object], shortcut: str = "") -> QAction:
    action = new_action(menu, text, on_trigger, shortcut)
    menu.addAction(action)
    return action


class MainWindow(QMainWindow):
    def __init__(self, theme: Theme, preferences: Preferences, limits: WindowLimits) -> None:
        super().__init__()
        theme.choose(preferences.theme)
        self._theme, self._preferences, self._builder = theme, preferences, BackgroundWorker(self)
        self.view: ProjectView | None = None
        self._recent_project: Project | None = None
        self.opener = ProjectOpener(self, preferences, limits)
        self.welcome = WelcomeScreen(self.opener, preferences)
        self._menus = Menus(self, self.opener, theme, preferences, self._show_customers, self._show_help)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.welcome)
        self.setCentralWidget(self._stack)
        theme.restyle_in_parts(self, self._stack)
        self.folder_label = ElidedLabel(kind="small", tone="muted")
        self.folder_label.setContentsMargins(12, 0, 12, 0)
        self.statusBar().addWidget(self.folder_label, 1)
        self.statusBar().setSizeGripEnabled(False)
        self.opener.switched.connect(self._show)
        self.opener.progressed.connect(self.welcome.progress.setText)
        self.opener.progressed.connect(self.statusBar().showMessage)
        self.opener.failed.connect(self.welcome.problem.report)
        self.setMinimumSize(960, 500)
        if not preferences.restore_geometry(self):
            self.resize(_FIRST_SIZE.boundedTo(self.screen().availableSize() - QSize(0, 40)))
        self._show(None)

    def closeEvent(self, event: QCloseEvent) -> None:
        if (workspace := self.opener.workspace) and (workspace.is_edited or workspace.setup):
            event.ignore()
            self.opener.close_project(then=self.close)
            return
        self._preferences.keep_geometry(self)
        cancel_workers(self)
        self.opener.release()
        event.accept()

    @property
    def is_opening(self) -> bool:
        return self._builder.busy

    def _show(self, workspace: Workspace | None) -> None:
        self._builder.cancel()
        if self.view:
            self._preferences.keep_panes(self.view)
        if isinstance(earlier := self._stack.widget(1), ProjectView):
            earlier.close_pages()
            self._stack.removeWidget(earlier)
            earlier.delete_in_turns()
        self.view = None
        self._menus.set_view(None)
        self._update_title()
        self.welcome.setEnabled(workspace is None)
        if workspace:
            self.welcome.progress.setText("Opening the project…")
            view = ProjectView(workspace)
            self._theme.restyle_in_parts(*view.containers)
            self._stack.addWidget(view)
            self._builder.start(self._build(view))
        else:
            self.welcome.refresh()

    async def _build(self, view: ProjectView) -> None:
        await view.build_pages(self._theme)
        self.view = view
        view.workspace.changed.connect(self._update_title)
        view.workspace.message_wanted.connect(self._show_message)
        self._preferences.restore_panes(view)
        self._stack.setCurrentWidget(view)
        view.open_pages()
        self._menus.set_view(view)

    def _show_customers(self) -> None:
        if self.opener.workspace:
            self.opener.close_project(then=self._show_customers)
        else:
            self.welcome.tabs.bar.choose("Customers")

    def _show_help(self, topic: str) -> None:
        place = self.view.place if self.view else self.welcome.place
        (self.findChild(HelpViewer) or HelpViewer(self)).show_topic(topic or topic_of(place))

    def _update_title(self) -> None:
        workspace = self.opener.workspace
        project = workspace.project if workspace else None
        # The demo's own project only works while the window has started its server.
        if project and project is not self._recent_project and project.folder != default_folder():
            self._recent_project = project
            self._preferences.note_recent(project.folder, project.name)
            if project.settings.monitor.fleet and not self._preferences.fleet[0]:
                self._preferences.fleet = project.settings.monitor.fleet, project.folder
        route = " → ".join(filter(None, (workspace.environment, workspace.database))) if workspace else ""
        title = " — ".join(filter(None, (workspace.name if workspace else "", route, "bcdesk")))
        # Qt takes [*] for the place of the mark of unsaved changes, unless it is doubled.
        self.setWindowTitle("[*]" + title.replace("[*]", "[*][*]"))
        self.setWindowModified(bool(workspace and workspace.is_edited))
        self.folder_label.setText(str(workspace.folder) if workspace else "No project is open.")

    def _show_message(self, text: str) -> None:
        self.statusBar().showMessage(text, _MESSAGE_MILLISECONDS)
