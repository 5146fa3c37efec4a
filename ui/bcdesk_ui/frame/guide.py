"""The steps of a new project's set-up, in one line above its pages."""

from PySide6.QtCore import Signal

from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.notices import Banner

_STEPS = {
    "Connection": "paste the address, sign in, tick companies, name the database, and test.",
    "Tables": "tick the tables to copy, or start from a preset.",
    "Run": "run the first load. It goes on if you close this window.",
    "Schedule": "say when to sync, and install the bundle's tasks or an agent.",
}


class Guide(Banner):
    page_wanted = Signal(str)
    ended = Signal()

    def __init__(self) -> None:
        onward = Button("Next step", self._go_on, "quiet")
        super().__init__(onward, Button("Close the guide", self._end, "quiet"))
        self.is_on, self._step, self._onward = False, 0, onward
        if layout := self.layout():
            layout.setContentsMargins(10, 3, 6, 3)

    def follow(self, page: str) -> None:
        """On a page that is no step, it stays at the last one."""
        pages = list(_STEPS)
        self._step = pages.index(page) if page in pages else self._step
        if self.is_on:
            self.say("accent", f"Step {self._step + 1} of {len(pages)}: {_STEPS[pages[self._step]]}")
            self._onward.setVisible(self._step + 1 < len(pages))

    def _go_on(self) -> None:
        self.page_wanted.emit(list(_STEPS)[self._step + 1])

    def _end(self) -> None:
        self.is_on = False
        self.hide()
        self.ended.emit()
