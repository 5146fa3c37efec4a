"""Counting the tables that wait behind a large load, so that the run can tell how long it has left."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.events import Counted, TableCompany
from bcdesk.model.source import Selection
from bcdesk.model.tables import Company
from bcdesk.runs.scheduler import PlannedCopy, TableScheduler


class LoadTotals:
    """A load of only small tables is soon over, and is spared these requests."""

    def __init__(self, scheduler: TableScheduler) -> None:
        self._scheduler = scheduler
        self._once = threading.Lock()

    def count_others(self, large: TableCompany, large_rows: int) -> None:
        """Only the first call counts."""
        if not self._once.acquire(blocking=False):
            return
        scheduler = self._scheduler
        by_company: dict[Company, list[PlannedCopy]] = defaultdict(list)
        for copy in scheduler.copies:
            is_waiting = copy.table_company != large and copy.table_company not in scheduler.finished
            if is_waiting and isinstance(copy.company.company, Company):
                by_company[copy.company.company].append(copy)
        rows = [(large, large_rows)]
        try:
            for company, copies in by_company.items():
                rows += self._count(company, copies)
        except Cancelled:
            raise
        except BcdeskError:
            pass  # The run then shows no total, and each table meets the fault itself.
        scheduler.control.report(Counted(tuple(rows)))

    def _count(self, company: Company, copies: Sequence[PlannedCopy]) -> Iterator[tuple[TableCompany, int]]:
        """A filter on a table that BC cannot look through in one request is left for that table's own load to count."""
        source, filtered = self._scheduler.source, {}
        sizes, _ = source.count(company, [Selection(copy.plan.table.ref) for copy in copies])
        for copy, size in zip(copies, sizes, strict=True):
            if isinstance(size, int) and not copy.plan.view.text:
                yield copy.table_company, size
            elif isinstance(size, int) and size <= self._scheduler.control.limits.scan_rows:
                filtered[copy.table_company] = Selection(copy.plan.table.ref, copy.plan.view.text, (), size)
        if filtered:
            counts, _ = source.count(company, list(filtered.values()))
            yield from ((name, rows) for name, rows in zip(filtered, counts, strict=True) if isinstance(rows, int))
