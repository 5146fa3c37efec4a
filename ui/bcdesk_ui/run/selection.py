"""Which tables and companies the next run is for."""

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.journal.wording import counted
from bcdesk.runs.request import RunRequest
from bcdesk.setup.draft import ProjectDraft
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.picks import Picks


def in_words(scope: RunRequest) -> str:
    companies = f"{len(scope.companies)} compan{'y' if len(scope.companies) == 1 else 'ies'}" * bool(scope.companies)
    return (
        ", ".join(filter(None, (counted(len(scope.tables), "table") * bool(scope.tables), companies))) or "Everything"
    )


class Selection(QDialog):
    def __init__(self, parent: QWidget, draft: ProjectDraft, scope: RunRequest) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("What to run")
        self._tables = Picks("Tables", [entry.label for entry in draft.tables], scope.tables)
        self._companies = Picks("Companies", draft.companies, scope.companies)
        accept = Button("OK", self.accept, "primary")
        buttons = row(Button("Everything", self._clear), STRETCH, accept, Button("Cancel", self.reject))
        self.setLayout(column((row(self._tables, self._companies), 1), buttons, gap=12, margins=(20, 18, 20, 16)))
        accept.setDefault(True)
        self.resize(660, 420)

    @property
    def scope(self) -> RunRequest:
        return RunRequest(tables=tuple(self._tables.ticked), companies=tuple(self._companies.ticked))

    def _clear(self) -> None:
        self._tables.ticked, self._companies.ticked = [], []
        self.accept()
