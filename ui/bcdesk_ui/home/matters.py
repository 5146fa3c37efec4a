"""What needs attention, each with the buttons that put it right."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QWidget

from bcdesk.health.briefing import Gravity, Matter
from bcdesk.model.remedies import sentences
from bcdesk_ui.home.fixes import Fix, does_the_step, fixes_of
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import STRETCH, column, row, scroll_area
from bcdesk_ui.widgets.notices import Banner

TONES: dict[Gravity, Tone] = {"wrong": "bad", "risk": "warning", "notice": "accent"}
_AT_ONCE = 8


class MatterList(QWidget):
    """The list takes the height that it needs, as far as its layout allows, and scrolls beyond that."""

    def __init__(self, on_fix: Callable[[Matter, Fix], object]) -> None:
        super().__init__()
        self._on_fix, self._most = on_fix, _AT_ONCE
        self._matters: Sequence[Matter] = ()
        self._banners: list[tuple[object, Banner]] = []
        """Each banner with what it shows. One that would show the same is kept, and so keeps the keyboard's focus."""
        self._column, self._more = column(gap=6), Button("Show more", self._show_more, "quiet")
        area = scroll_area(column(self._column, row(self._more, STRETCH), STRETCH, gap=0))
        self._content, self._scroll_bar = area.widget() or area, area.verticalScrollBar()
        self._content.installEventFilter(self)
        self.setLayout(column(area))
        self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self._fit_height()
        return False

    def show_matters(self, matters: Sequence[Matter], last_before: QWidget | None = None) -> None:
        """The Tab key reaches the buttons after `last_before`."""
        self._matters, earlier = matters, self._banners
        self._banners = []
        for number, matter in enumerate(matters[: self._most]):
            step = "" if does_the_step(matter) else matter.step
            text, fixes = sentences(matter.where, matter.cause, step), fixes_of(matter)
            content = (matter.title, text, fixes)
            if number < len(earlier) and earlier[number][0] == content:
                self._banners.append(earlier[number])
                continue
            banner = Banner(*(Button(fix.label, partial(self._on_fix, matter, fix)) for fix in fixes))
            self._column.insertWidget(number, banner)
            banner.say(TONES[matter.gravity], matter.title, text)
            self._banners.append((content, banner))
        for pair in earlier:
            if pair not in self._banners:
                self._column.removeWidget(pair[1])
                pair[1].hide()
                pair[1].deleteLater()
        for button in [*(each for _, banner in self._banners for each in banner.findChildren(Button)), self._more]:
            if last_before:
                self.setTabOrder(last_before, button)
            last_before = button
        self._more.setVisible(len(matters) > self._most)
        self.setVisible(bool(matters))
        self._fit_height()

    def _show_more(self) -> None:
        self._most += _AT_ONCE
        self.show_matters(self._matters)

    def _fit_height(self) -> None:
        """Always allows for the scroll bar, which would otherwise rewrap the text and so change the height again."""
        width = self.width() - self._scroll_bar.sizeHint().width()
        self.setMaximumHeight(max(0, self._content.heightForWidth(width)))
