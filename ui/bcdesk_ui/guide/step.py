"""What the guided set-up expects of a step."""

from typing import ClassVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bcdesk.model.errors import Problem
from bcdesk.setup.progress import SetupProgress
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.workspace import Workspace


class Step(QWidget):
    key: ClassVar[str]
    question: ClassVar[str]
    about: ClassVar[str]
    can_be_skipped: ClassVar[bool] = False
    skip_text: ClassVar[str] = "Skip"
    has_answers: ClassVar[bool] = True

    said = Signal(str)
    """Carries what the step is busy with."""
    next_wanted = Signal()

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__()
        self.workspace, self.progress = workspace, progress
        self.next_text = "Next"
        self.first_field: QWidget | None = None

    def is_first_visit(self) -> bool:
        """This is true only once for a project, which is when the step offers its defaults."""
        is_first = self.key not in self.progress.visited
        self.progress.visited.add(self.key)
        return is_first

    def offers_skip(self, *, is_busy: bool) -> bool:
        return self.can_be_skipped and not is_busy

    async def prepare(self) -> bool:
        """Is called when the step is shown. Returns whether it needs no answer, and so may go on by itself."""
        return False

    async def complete(self) -> str | None:
        """Tests the answer and acts on it. Returns the result in a few words, or None to stay. Raises on failure."""
        raise NotImplementedError

    def remedy(self, problem: Problem) -> Button | None:
        """A button that mends the problem, to stand beside it."""
        return None
