"""A health's concerns and repairs, one below the other."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QObject
from PySide6.QtWidgets import QWidget

from bcdesk.health.concerns import Concern, Health
from bcdesk.journal.wording import counted
from bcdesk.model.facts import HealthState
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import STRETCH, column, scroll_area
from bcdesk_ui.widgets.notices import Banner

_MOST_SHOWN = 30
STATE_STYLES: dict[HealthState, tuple[str, Tone, str]] = {
    "failed": ("Failed", "bad", "close-circle"),
    "held": ("Held back", "warning", "hand-back-right"),
    "different": ("Differs", "bad", "not-equal-variant"),
    "behind": ("Behind", "warning", "clock-alert-outline"),
    "changed": ("Settings changed", "warning", "pencil-outline"),
    "unproved": ("Not proved", "warning", "help-circle"),
    "unloaded": ("Not loaded", "muted", "circle-outline"),
    "current": ("Current", "good", "check-circle"),
}


class ConcernList(QWidget):
    """It takes the height that it needs, as far as its layout allows, and scrolls beyond that."""

    def __init__(self, *first: QWidget, review_leftovers: Callable[[], None] | None = None) -> None:
        """With `review_leftovers`, a concern about leftovers has a button in place of its next step."""
        super().__init__()
        self.setAccessibleName("Concerns")
        self._review_leftovers = review_leftovers
        self._banners: list[Banner] = []
        self._buttons: list[Button] = []
        self._column = column(*first, gap=6)
        area = scroll_area(column(self._column, STRETCH, gap=0))
        self._content = area.widget() or area
        self._content.installEventFilter(self)
        self.setLayout(column(area))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self._fit_height()
        return False

    def _fit_height(self) -> None:
        self.setMaximumHeight(max(0, self._content.heightForWidth(self._content.width())))

    def show_health(self, health: Health | None) -> None:
        lines: list[tuple[Tone, Concern]] = []
        if health:
            lines += [("warning", each) for each in health.concerns]
            lines += [("accent", each) for each in health.notices]
        if len(lines) > _MOST_SHOWN:
            more = f"And {counted(len(lines) - _MOST_SHOWN, 'other')}."
            lines[_MOST_SHOWN:] = [("muted", Concern("", more, "`bcdesk status` lists them all."))]
        while len(self._banners) < len(lines):
            self._buttons.append(Button("Review leftovers…", self._review))
            self._banners.append(Banner(self._buttons[-1]))
            self._column.addWidget(self._banners[-1])
        for banner in self._banners[len(lines) :]:
            banner.hide()
        for banner, button, (tone, concern) in zip(self._banners, self._buttons, lines, strict=False):
            has_button = self._review_leftovers is not None and concern.code == "status.leftovers"
            button.setVisible(has_button)
            banner.say(tone, window_text(concern.cause), "" if has_button else concern.step)
        # Qt would need two more turns of the event loop for this, and in between it would paint the list cut short.
        self._fit_height()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)

    def _review(self) -> None:
        if self._review_leftovers:
            self._review_leftovers()
