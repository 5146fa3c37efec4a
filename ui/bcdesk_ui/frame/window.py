"""The main window: the welcome, or one project."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from bcdesk.demo.project import default_folder
from bcdesk.project import Project
from bcdesk_ui.background import cancel_workers
from bcdesk_ui.customers import CustomerList, CustomersPage, CustomersScreen
from bcdesk_ui.frame.menus import Menus
from bcdesk_ui.frame.opening import ProjectOpener
from bcdesk_ui.frame.project_view import ProjectView
from bcdesk_ui.frame.welcome import WelcomeScreen
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.theme import Theme
from bcdesk_ui.widgets.text import ElidedLabel
from bcdesk_ui.workspace import Workspace

_FIRST_SIZE = QSize(1280, 800)
_MESSAGE_MILLISECONDS = 6000


class MainWindow(QMainWindow):
    def __init__(self, theme: Theme, preferences: Preferences) -> None:
        super().__init__()
        theme.choose(preferences.theme)
        self._preferences = preferences
        self.view: ProjectView | None = None
        self._noted: Project | None = None
        self.opener = ProjectOpener(self, preferences)
        self.welcome = WelcomeScreen(self.opener, self._show_customers)
        self._customers = CustomersScreen(self._show_welcome)
        self._menus = Menus(self, self.opener, theme, preferences, self._show_customers)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.welcome)
        self._stack.addWidget(self._customers)
        self.setCentralWidget(self._stack)
        self.place = ElidedLabel(kind="small", tone="muted")
        self.place.setContentsMargins(12, 0, 12, 0)
        self.statusBar().addWidget(self.place, 1)
        self.statusBar().setSizeGripEnabled(False)
        self.opener.switched.connect(self._show)
        self.opener.progressed.connect(self.welcome.say)
        self.opener.progressed.connect(self.statusBar().showMessage)
        self.opener.failed.connect(self.welcome.problem.report)
        self.opener.failed.connect(self._show_welcome)
        self.setMinimumSize(960, 500)
        if not preferences.restore_geometry(self):
            self.resize(_FIRST_SIZE.boundedTo(self.screen().availableSize() - QSize(0, 40)))
        self._show(None)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.opener.workspace and self.opener.workspace.is_edited:
            event.ignore()
            self.opener.close_project(then=self.close)
            return
        self._preferences.keep_geometry(self)
        cancel_workers(self)
        self.opener.release()
        event.accept()

    def _show(self, workspace: Workspace | None) -> None:
        if self.view:
            self._preferences.keep_panes(self.view)
            self.view.close_pages()
            self._stack.removeWidget(self.view)
            self.view.deleteLater()
        self.view = ProjectView(workspace) if workspace else None
        self._show_welcome()
        for listing in (self.view or self._customers).findChildren(CustomerList):
            listing.preferences = self._preferences
        if self.view and workspace:
            workspace.changed.connect(self._describe)
            workspace.said.connect(self._remark)
            self._preferences.restore_panes(self.view)
            self._stack.setCurrentIndex(self._stack.addWidget(self.view))
            self.view.open_pages()
        self._menus.serve(self.view)
        self.welcome.list_recent(self._preferences.recent)
        self._describe()

    def _show_welcome(self, *_: object) -> None:
        if not self.view:
            self._stack.setCurrentWidget(self.welcome)

    def _show_customers(self) -> None:
        if self.view:
            self.view.go(CustomersPage.title)
        else:
            self._stack.setCurrentWidget(self._customers)
            self._customers.listing.enter()

    def _describe(self) -> None:
        workspace = self.opener.workspace
        project = workspace.project if workspace else None
        # The demo's own project only works while the window has started its server.
        if project and project is not self._noted and project.folder != default_folder():
            self._noted = project
            self._preferences.note_recent(project.folder, project.name)
        ends = " → ".join(filter(None, (workspace.environment, workspace.database))) if workspace else ""
        named = " — ".join(filter(None, (workspace.name if workspace else "", ends, "bcdesk")))
        # Qt takes [*] for the place of the mark of unsaved changes, unless it is doubled.
        self.setWindowTitle("[*]" + named.replace("[*]", "[*][*]"))
        self.setWindowModified(bool(workspace and workspace.is_edited))
        self.place.setText(str(workspace.folder) if workspace else "No project is open.")

    def _remark(self, text: str) -> None:
        self.statusBar().showMessage(text, _MESSAGE_MILLISECONDS)
