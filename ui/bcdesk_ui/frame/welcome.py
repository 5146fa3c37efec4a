"""The start screen: the ways to start a project, above the recent projects and the customers."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from bcdesk_ui.customers import CustomerList
from bcdesk_ui.frame.opening import ProjectOpener
from bcdesk_ui.preferences import Preferences, RecentProject
from bcdesk_ui.widgets.controls import Button, Glyph, Logo, Tabs
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import GAP, STRETCH, column, panel, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import ElidedLabel, Label

_COLUMNS: list[GridColumn[RecentProject]] = [
    GridColumn("Project", lambda project: GridCell(project.name, glyph="folder-outline", tip=project.folder), 16, 1),
    GridColumn("Folder", lambda project: GridCell(project.folder, "muted"), 20, 2),
]


class WelcomeScreen(QWidget):
    def __init__(self, opener: ProjectOpener, preferences: Preferences) -> None:
        super().__init__()
        self.problem, self.progress, empty = Banner(), Label(tone="accent"), EmptyState()
        self._opener, self._preferences = opener, preferences
        empty.say("folder-outline", "No projects yet", "Those that you open will be listed here.")
        self.recent = Grid("Recent projects", _COLUMNS, plain=True)
        self.recent.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 16)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        self.recent.clicked.connect(self._open)
        self.recent.activated.connect(self._open)
        self._customers = CustomerList(preferences, opener.open)
        self.tabs = Tabs(
            {"Recent projects": grid_card(self.recent, empty), "Customers": self._customers},
            Button("Open project", opener.browse, "quiet", "folder-open-outline"),
            Button("New from a profile", opener.from_profile, "quiet", "content-copy"),
            Button("Open mapping file", opener.mapping_file, "quiet", "file-code-outline"),
        )
        self.tabs.bar.chosen.connect(self.refresh)
        slogan = Label("Your Business Central data, in your own SQL database.", tone="muted")
        heading = row(Logo(48), column(Label("bcdesk", "title"), slogan, gap=0), STRETCH, self.progress, gap=14)
        tiles = row(
            (_tile("New project", "Connect to a customer, step by step", "plus", opener.new), 1),
            (_tile("Import BCCL scripts", "Keep their tables and columns", "import", opener.import_scripts), 1),
            (_tile("Try the demo", "Sample data, no account needed", "play-outline", opener.demo), 1),
            gap=GAP,
        )
        self._tiles = panel(tiles)
        self._middle = panel(column(heading, self.problem, self._tiles, (self.tabs, 1), gap=GAP + 2))
        self._make_room()
        self.tabs.bar.chosen.connect(self._make_room)
        self.setLayout(row(STRETCH, (self._middle, 100), STRETCH, margins=(20, 18, 20, 16)))
        self.setFocus()

    @property
    def place(self) -> str:
        return "Customers" if self.tabs.bar.value == "Customers" else "Start"

    def refresh(self, *_: object) -> None:
        self.recent.rows.set_rows(self._preferences.recent)
        if self._customers.isVisible():
            self._customers.enter()

    def _make_room(self, *_: object) -> None:
        """Thirty customers need all the rows that the window has room for."""
        shows_customers = self.place == "Customers"
        self._tiles.setHidden(shows_customers)
        self._middle.setMaximumSize(*((1400, 2000) if shows_customers else (1000, 680)))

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
