"""The offer to carry a header's filter to its lines."""

from PySide6.QtWidgets import QWidget

from bcdesk.filters.lines import carry_to_lines, lines_of
from bcdesk.model.errors import Problem
from bcdesk.model.tables import Table
from bcdesk.project import TableSettings
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.workspace import Workspace


class LinesOffer(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = BackgroundWorker(self, self._failed)
        self._offer: tuple[str, Table, TableSettings, str] | None = None
        """The header's filter and table, and the lines' entry with the filter that it would get."""
        self._carry = Button("Filter the lines too", self._apply)
        self._banner = Banner(self._carry)
        self.setLayout(column(self._banner))
        self.hide()

    def withdraw(self) -> None:
        self._worker.cancel()
        self._offer = None
        self.hide()

    def suspend(self) -> None:
        """The offer keeps its place while the filter is being typed, but the earlier filter cannot be carried."""
        self._worker.cancel()
        self._carry.setEnabled(False)

    def offer(self, view: str, header: Table) -> None:
        entries = [entry for entry in self._workspace.draft.tables if entry.ref == lines_of(header)]
        if any(view or entry.view for entry in entries):
            self._worker.start(self._work_out(view, header, entries))
        else:
            self.withdraw()

    async def _work_out(self, view: str, header: Table, entries: list[TableSettings]) -> None:
        catalog = self._workspace.catalog()
        lines = await in_thread(lambda _: catalog.table(entries[0].ref))
        plans = await in_thread(lambda _: [(carry_to_lines(view, header, lines, each.view), each) for each in entries])
        # Where the lines are listed twice, one copy that fits this header is enough.
        plan, entry = max(plans, key=lambda pair: pair[0].is_applied)
        self._offer = view, header, entry, plan.view
        name = lines.name if len(entries) == 1 else entry.title
        fields = ", ".join(field.name for field in plan.carried)
        is_partial = bool(plan.missing or plan.own or plan.left_behind)
        if not (plan.carried or plan.missing or plan.own):
            self._banner.say("warning", f"{name} has a filter that this table lacks.", " ".join(plan.cautions))
        elif not plan.carried:
            self._banner.say("warning", f"{name} cannot take this filter.", " ".join(plan.cautions))
        elif plan.is_applied:
            what = f"{name} has the same filter on {fields}."
            self._banner.say("warning" if is_partial else "good", what, " ".join(plan.cautions))
        else:
            what = f"{name} lacks this filter, so lines will be copied without their header."
            self._banner.say("warning", what, " ".join([f"It can take the filter on {fields}.", *plan.cautions]))
        self._carry.setVisible(not plan.is_applied)
        self._carry.setEnabled(True)
        self.setVisible(bool(plan.carried or plan.cautions))

    def _apply(self) -> None:
        if self._offer:
            view, header, entry, lines_view = self._offer
            draft = self._workspace.draft
            if entry in draft.tables:
                self._workspace.set_draft(draft.with_table(draft.tables.index(entry), view=lines_view))
            self.offer(view, header)

    def _failed(self, problem: Problem) -> None:
        self._carry.hide()
        self._banner.say("warning", "This filter cannot be carried to the lines until they can be read.", problem.what)
        self.show()
