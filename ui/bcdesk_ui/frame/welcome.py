"""The welcome screen: the ways to start a project, beside the recent projects."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from bcdesk_ui.frame.opening import ProjectOpener
from bcdesk_ui.preferences import RecentProject
from bcdesk_ui.widgets.controls import Button, Glyph, Logo
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn
from bcdesk_ui.widgets.layout import GAP, STRETCH, Card, column, panel, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import ElidedLabel, Label

_COLUMNS: list[GridColumn[RecentProject]] = [
    GridColumn("Project", lambda project: GridCell(project.name, glyph="folder-outline", tip=project.folder), 16, 1),
    GridColumn("Folder", lambda project: GridCell(project.folder, "muted"), 20, 2),
]


class WelcomeScreen(QWidget):
    def __init__(self, opener: ProjectOpener, show_customers: Callable[[], object]) -> None:
        super().__init__()
        self.problem, self.progress, self._empty = Banner(), Label(tone="accent"), EmptyState()
        self._opener = opener
        self._empty.say("folder-outline", "No projects yet", "Those that you open will be listed here.")
        self.recent = Grid("Recent projects", _COLUMNS, plain=True)
        self.recent.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 16)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        self.recent.clicked.connect(self._open)
        self.recent.activated.connect(self._open)
        browse = Button("Open project", opener.browse, "quiet", "folder-open-outline")
        mapping = Button("Open mapping file", opener.mapping_file, "quiet", "file-code-outline")
        recent = Card(row(Label("Recent", "heading"), STRETCH, mapping, browse), (self.recent, 1), (self._empty, 1))
        slogan = Label("Your Business Central data, in your own SQL database.", tone="muted")
        words = column(Label("bcdesk", "hero"), slogan, gap=0)
        tiles = column(
            _tile("New project", "Connect to a customer, step by step", "plus", opener.new),
            _tile(
                "From a template", "Reuse another project's tables and schedules", "content-copy", opener.from_template
            ),
            _tile("Import BCCL scripts", "Keep their tables and columns", "import", opener.import_scripts),
            _tile("Try the demo", "A stand-in Business Central; no account needed", "play-outline", opener.demo),
            gap=GAP - 2,
        )
        body = row((tiles, 5), (recent, 6), gap=GAP + 4)
        customers = Button("Customers", show_customers, glyph="account-group-outline")
        heading = row(Logo(56), words, STRETCH, customers, gap=16)
        middle = panel(column(heading, self.problem, body, self.progress, gap=16))
        middle.setFixedWidth(900)
        self.setLayout(column(STRETCH, row(STRETCH, middle, STRETCH), STRETCH))
        self.setTabOrder(browse, customers)
        self.setFocus()

    def list_recent(self, projects: Sequence[RecentProject]) -> None:
        self.recent.rows.set_rows(projects)
        self.recent.setVisible(bool(projects))
        self._empty.setVisible(not projects)

    def _open(self) -> None:
        if self.recent.current:
            self._opener.open(Path(self.recent.current.folder))


def _tile(title: str, text: str, glyph: str, on_click: Callable[[], None]) -> Button:
    tile = Button("", on_click, "tile")
    tile.setAccessibleName(title)
    tile.setAccessibleDescription(text)
    tile.setCursor(Qt.CursorShape.PointingHandCursor)
    words = column(STRETCH, Label(title, "heading"), ElidedLabel(text, tone="muted"), STRETCH, gap=0)
    tile.setLayout(row(Glyph(glyph, "accent", 28), (words, 1), gap=14, margins=(16, 4, 12, 4)))
    return tile
