"""The model and the view for every list. A row is any object, and a column is a function of it.

The view never measures its rows, so its speed does not depend on their number.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QRect,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QColor,
    QFont,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QPalette,
    QResizeEvent,
)
from PySide6.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from bcdesk_ui.theme import Tone, colours, icon
from bcdesk_ui.widgets.layout import Card
from bcdesk_ui.widgets.text import Paragraph, tooltip

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT = QModelIndex()
_PLAIN = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemNeverHasChildren
_EDITABLE, _CHECKABLE = _PLAIN | Qt.ItemFlag.ItemIsEditable, _PLAIN | Qt.ItemFlag.ItemIsUserCheckable
_TEXT, _ALIGNMENT, _HORIZONTAL = Role.DisplayRole.value, Role.TextAlignmentRole.value, Qt.Orientation.Horizontal
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_Feature = QStyleOptionViewItem.ViewItemFeature
# These are kept as numbers, since Python's flags are slow to combine.
_SELECTED, _ACTIVE = QStyle.StateFlag.State_Selected.value, QStyle.StateFlag.State_Active.value
_FOCUSED, _ELIDE = QStyle.StateFlag.State_HasFocus.value, Qt.TextElideMode.ElideRight
_MOST_SHRINKAGE = 0.12
"""The fraction by which a grid's columns may shrink before it scrolls sideways."""


@dataclass(frozen=True)
class GridCell:
    text: str = ""
    tone: Tone = "text"
    glyph: str = ""
    tip: str = ""
    """The tooltip. If it is empty, the tooltip is the text, which a narrow column cuts short."""
    bar: float | None = None
    """A fraction, drawn as a progress bar before the text."""
    detail: str = ""
    """A second line, for a grid that has room for two."""
    detail_tone: Tone = "muted"
    marks: tuple[tuple[str, Tone], ...] = ()
    """Icons at the end of the second line. The tooltip must say the same in words."""


@dataclass(frozen=True)
class CellCheckBox(Generic[T]):
    """Gives a column a box to tick."""

    is_ticked: Callable[[T], bool | None]
    """This returns None for a row that has no box."""
    tick: Callable[[T, bool], None]


@dataclass(frozen=True)
class CellEditor(Generic[T]):
    """Lets a column be edited. `typed` is called at every keystroke."""

    allowed: Callable[[T], bool]
    typed: Callable[[T, str], None]


@dataclass(frozen=True)
class GridColumn(Generic[T]):
    title: str
    cell: Callable[[T], GridCell]
    width: int
    """The width that the column needs, in digits."""
    share: int = 0
    """The column's share of the spare width."""
    numeric: bool = False
    ticks: CellCheckBox[T] | None = None
    typing: CellEditor[T] | None = None
    longest: Callable[[], int] | None = None
    """Gives the pixels that its longest text needs, for a column that must never cut one short."""
    optional: int = 0
    """Above zero, the column is hidden where there is no room for it. The highest number goes first."""


class RowsModel(QAbstractTableModel, Generic[T]):
    def __init__(self, parent: QObject, columns: Sequence[GridColumn[T]]) -> None:
        super().__init__(parent)
        self.columns = columns
        self.rows: list[T] = []

    def set_columns(self, columns: Sequence[GridColumn[T]], rows: Sequence[T]) -> None:
        self.beginResetModel()
        self.columns, self.rows = columns, list(rows)
        self.endResetModel()

    def update_rows(self, rows: Sequence[T], identity: Callable[[T], object]) -> None:
        """If the rows' identities are unchanged, the selection, the scroll position and an open editor stay."""
        if list(map(identity, rows)) == list(map(identity, self.rows)):
            self.rows = list(rows)
        self.set_rows(rows)

    def set_rows(self, rows: Sequence[T]) -> None:
        """The same rows again are only repainted, so that the selection and the scroll position stay."""
        if list(rows) == self.rows:
            self.rows = list(rows)
            self.repaint()
        else:
            self.set_columns(self.columns, rows)

    def reorder(self, rows: Sequence[T]) -> None:
        """Where these are the very same objects in another order, the selection moves with its rows."""
        positions = {id(row): position for position, row in enumerate(rows)}
        if list(rows) == self.rows or positions.keys() != set(map(id, self.rows)):
            self.set_rows(rows)
            return
        self.layoutAboutToBeChanged.emit()
        held = self.persistentIndexList()
        moved = [self.index(positions[id(self.rows[index.row()])], index.column()) for index in held]
        self.rows = list(rows)
        self.changePersistentIndexList(held, moved)
        self.layoutChanged.emit()

    def append(self, rows: Sequence[T]) -> None:
        if rows:
            self.beginInsertRows(ROOT, len(self.rows), len(self.rows) + len(rows) - 1)
            self.rows += rows
            self.endInsertRows()

    def repaint(self, top_rows: int | None = None) -> None:
        """Repaints every row, or only this many from the top."""
        count = len(self.rows) if top_rows is None else top_rows
        if count:
            self.dataChanged.emit(self.index(0, 0), self.index(count - 1, len(self.columns) - 1))

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if role not in (_TEXT, _ALIGNMENT) or orientation != _HORIZONTAL or not 0 <= section < len(self.columns):
            return None
        if role == _ALIGNMENT:
            return RIGHT if self.columns[section].numeric else LEFT
        return self.columns[section].title

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        column = self.columns[index.column()]
        if column.typing and column.typing.allowed(self.rows[index.row()]):
            return _EDITABLE
        return _CHECKABLE if column.ticks else _PLAIN

    def cell_at(self, index: Index) -> GridCell:
        try:
            return self.columns[index.column()].cell(self.rows[index.row()])
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            return GridCell()

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        try:
            return self._data(index, role) if index.isValid() else None
        except Exception as error:
            # An exception that leaves here while Qt paints can end the process (seen with PySide 6.9.3).
            sys.excepthook(type(error), error, error.__traceback__)
            return None

    def _data(self, index: Index, role: int) -> Any:
        row, column = self.rows[index.row()], self.columns[index.column()]
        match role:
            case Role.DisplayRole | Role.EditRole:
                return column.cell(row).text
            case Role.ForegroundRole:
                return colours().of(column.cell(row).tone)
            case Role.TextAlignmentRole:
                return RIGHT if column.numeric else LEFT
            case Role.DecorationRole:
                cell = column.cell(row)
                return icon(cell.glyph, cell.tone) if cell.glyph else None
            case Role.ToolTipRole:
                cell = column.cell(row)
                return tooltip(cell.tip or cell.text)
            case Role.AccessibleDescriptionRole:
                return column.cell(row).tip
            case Role.CheckStateRole if column.ticks and (ticked := column.ticks.is_ticked(row)) is not None:
                return Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if not index.isValid():
            return False
        row, column = self.rows[index.row()], self.columns[index.column()]
        if role == Role.CheckStateRole and column.ticks:
            column.ticks.tick(row, Qt.CheckState(value) == Qt.CheckState.Checked)
        elif role == Role.EditRole and column.typing:
            column.typing.typed(row, str(value))
        else:
            return False
        return True


class _CellField(QLineEdit):
    def __init__(self, parent: QWidget, name: str, text: str, commit: Callable[[QWidget], None]) -> None:
        super().__init__(text, parent)
        self._first, self._commit = text, commit
        self.setAccessibleName(name)
        self.setProperty("kind", "cell")
        self.textEdited.connect(lambda: commit(self))

    def revert(self) -> None:
        self.setText(self._first)
        self._commit(self)


class _CellDelegate(QStyledItemDelegate):
    """`option` is a QStyleOptionViewItem, whose members the stubs of PySide 6.9 leave out."""

    def __init__(self, grid: QTableView, rows: RowsModel[Any], has_lines: bool) -> None:
        super().__init__(grid)
        self._rows, self._has_lines = rows, has_lines
        self.prepare(grid)

    def prepare(self, grid: QTableView) -> None:
        """Looks up the colours and the font once for each repaint, in place of once for each cell."""
        self._colours = {name: QColor(value) for name, value in vars(colours()).items()}
        self._metrics = grid.fontMetrics()

    def initStyleOption(self, option: Any, index: Index) -> None:
        """Asks for the cell once, where Qt's own would call the model's Python for each of seven roles."""
        cell: GridCell = self._rows.cell_at(index)
        features, is_bar = _Feature.HasDisplay, cell.bar is not None
        if cell.glyph:
            features |= _Feature.HasDecoration
            option.icon = icon(cell.glyph, cell.tone)
        column = self._rows.columns[index.column()]
        if column.ticks and (state := self._rows.data(index, Role.CheckStateRole)) is not None:
            features |= _Feature.HasCheckIndicator
            option.checkState = state
        option.features, option.index, option.text = features, index, cell.text
        option.displayAlignment = RIGHT if is_bar or column.numeric else LEFT
        option.state &= ~QStyle.StateFlag.State_HasFocus
        # A selected row keeps the colours that tell its status.
        colour = colours().of("muted" if is_bar else cell.tone)
        option.palette.setColor(QPalette.ColorRole.Text, colour)
        option.palette.setColor(QPalette.ColorRole.HighlightedText, colour)

    def createEditor(self, parent: QWidget, option: Any, index: Index) -> QWidget:
        return _CellField(parent, self._rows.columns[index.column()].title, index.data(), self.commitData.emit)

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        """The editor has its text from the start, and the model follows it."""

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        is_escape = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
        if is_escape and isinstance(editor, _CellField):
            editor.revert()
        return super().eventFilter(editor, event)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        cell, column, state = self._rows.cell_at(index), self._rows.columns[index.column()], option.state.value
        if column.ticks:
            super().paint(painter, option, index)
        else:
            self._paint_plain(painter, option.rect, state, cell, column.numeric)
        # Where Space and F2 depend on the column, the user must see which cell has the focus.
        if state & _FOCUSED and any(column.typing for column in self._rows.columns):
            painter.fillRect(option.rect.adjusted(0, option.rect.height() - 2, 0, 0), colours().of("accent"))
        if cell.bar is None:
            return
        area = option.rect
        width = area.width() - 28 - option.fontMetrics.horizontalAdvance("100%")
        track = QRectF(area.left() + 9, area.center().y() - 2, width, 6)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colours().line))
        painter.drawRoundedRect(track, 3, 3)
        if cell.bar > 0:
            track.setWidth(max(6, width * min(1, cell.bar)))
            painter.setBrush(colours().of(cell.tone))
            painter.drawRoundedRect(track, 3, 3)
        painter.restore()

    def _paint_plain(self, painter: QPainter, area: QRect, state: int, cell: GridCell, is_number: bool) -> None:
        """Paints what the style sheet would, in a third of the time. A full grid has hundreds of cells."""
        palette = self._colours
        if state & _SELECTED:
            painter.fillRect(area, palette["accent_tint" if state & _ACTIVE else "hover"])
        if self._has_lines:
            painter.fillRect(area.left(), area.bottom(), area.width(), 1, palette["line"])
        if not (cell.text or cell.glyph):
            return
        space = area.adjusted(9, 0, -9, -1 if self._has_lines else 0)
        if cell.detail or cell.marks:
            self._paint_detail(painter, space.adjusted(0, space.height() // 2, 0, -3), cell)
            space.adjust(0, 3, 0, -space.height() // 2)
        if cell.glyph:
            icon(cell.glyph, cell.tone).paint(painter, space.left(), space.center().y() - 7, 16, 16)
            space.setLeft(space.left() + 22)
        is_bar = cell.bar is not None
        text = self._metrics.elidedText(cell.text[:400].replace("\n", " "), _ELIDE, space.width())
        painter.setPen(palette["muted" if is_bar else cell.tone])
        painter.drawText(space, RIGHT if is_number or is_bar else LEFT, text)

    def _paint_detail(self, painter: QPainter, space: QRect, cell: GridCell) -> None:
        for glyph, tone in reversed(cell.marks):
            icon(glyph, tone).paint(painter, space.right() - 14, space.center().y() - 7, 16, 16)
            space.setRight(space.right() - 18)
        painter.setPen(self._colours[cell.detail_tone])
        painter.drawText(space, LEFT, self._metrics.elidedText(cell.detail, _ELIDE, space.width()))


class Grid(QTableView, Generic[T]):
    current_changed = Signal()

    def __init__(self, name: str, columns: Sequence[GridColumn[T]], *, plain: bool = False, lines: int = 1) -> None:
        """A `plain` grid is a tight list with no header and no lines."""
        super().__init__()
        self.rows = rows = RowsModel(self, columns)
        self.setAccessibleName(name)
        self.setProperty("kind", "plain" if plain else "")
        self.setModel(rows)
        self._cells = _CellDelegate(self, rows, not plain)
        self.setItemDelegate(self._cells)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        trigger = QTableView.EditTrigger
        self.setEditTriggers(trigger.DoubleClicked | trigger.EditKeyPressed | trigger.AnyKeyPressed)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setIconSize(QSize(16, 16))
        font = self.font()
        font.setFeature(QFont.Tag("tnum"), 1)  # Digits of one width keep a count from jittering as it grows.
        self.setFont(font)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().setVisible(not plain)
        self.verticalHeader().hide()
        rows.modelReset.connect(self.fit_columns)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(lines * self.fontMetrics().height() + (7 if plain else 12))

    @property
    def current(self) -> T | None:
        index = self.currentIndex()
        return self.rows.rows[index.row()] if index.isValid() else None

    @property
    def selected(self) -> list[T]:
        parts = self.selectionModel().selection()
        spans = (parts.at(position) for position in range(parts.count()))
        return [self.rows.rows[n] for n in sorted({n for span in spans for n in range(span.top(), span.bottom() + 1)})]

    @property
    def visible_rows(self) -> list[T]:
        first = max(0, self.rowAt(0))
        count = self.viewport().height() // self.verticalHeader().defaultSectionSize() + 2
        return self.rows.rows[first : first + count]

    def select_first(self, is_wanted: Callable[[T], object]) -> None:
        """Selects the top row if no row is wanted."""
        self.selectRow(next((number for number, row in enumerate(self.rows.rows) if is_wanted(row)), 0))

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        self.current_changed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._cells.prepare(self)
        super().paintEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()

    def fit_columns(self) -> None:
        columns, digit = self.rows.columns, self.fontMetrics().horizontalAdvance("0")
        room = self.viewport().width()
        widths = {at: max(c.width * digit, c.longest() if c.longest else 0) + 20 for at, c in enumerate(columns)}
        for position in sorted(widths, key=lambda at: -columns[at].optional):
            if columns[position].optional and sum(widths.values()) > room:
                del widths[position]
        needed = sum(widths.values())
        spare = max(-int(_MOST_SHRINKAGE * needed), room - needed)
        shares = {at: 0 if spare < 0 and columns[at].longest else columns[at].share for at in widths}
        for position in range(len(columns)):
            self.setColumnHidden(position, position not in widths)
        for position, width in widths.items():
            self.setColumnWidth(position, width + spare * shares[position] // (sum(shares.values()) or 1))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        here = self.currentIndex()
        first = here if here.data(Role.CheckStateRole) is not None else here.siblingAtColumn(0)
        state = first.data(Role.CheckStateRole)
        editable = [number for number, column in enumerate(self.rows.columns) if column.typing]
        if event.matches(QKeySequence.StandardKey.Copy):
            QGuiApplication.clipboard().setText(self._selected_text())
        elif event.key() == Qt.Key.Key_Space and state is not None:
            wanted = Qt.CheckState.Unchecked if Qt.CheckState(state) == Qt.CheckState.Checked else Qt.CheckState.Checked
            self.rows.setData(first, wanted, Role.CheckStateRole)
        else:
            if event.key() == Qt.Key.Key_F2 and editable:
                self.setCurrentIndex(here.siblingAtColumn(editable[0]))
            super().keyPressEvent(event)

    def _selected_text(self) -> str:
        return "\n".join("\t".join(column.cell(row).text for column in self.rows.columns) for row in self.selected)


class WholeText(Paragraph, Generic[T]):
    """Says the current row's long text, since the grid cuts it short and the keyboard cannot open a tooltip."""

    def __init__(self, grid: Grid[T], text_of: Callable[[T], str]) -> None:
        super().__init__(tone="muted")
        self._grid, self._text_of = grid, text_of
        self.hide()
        grid.current_changed.connect(self._follow)
        grid.rows.modelReset.connect(self._follow)

    def _follow(self) -> None:
        current = self._grid.current
        self.say_or_hide("" if current is None else self._text_of(current)[:600])


def grid_card(grid: Grid[Any], empty: QWidget | None = None) -> Card:
    """Puts a grid in a card, out to its edges. `empty` takes the grid's place while that has no rows."""
    if not empty:
        return Card((grid, 1), padded=False)
    card = Card((grid, 1), (empty, 1), padded=False)

    def show_one() -> None:
        grid.setVisible(bool(grid.rows.rows))
        empty.setVisible(not grid.rows.rows)

    grid.rows.modelReset.connect(show_one)
    show_one()
    return card
