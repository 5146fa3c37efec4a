"""A short, timed read of a table, from which the time of its load is estimated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

from bcdesk.bc.source import BusinessCentral
from bcdesk.model.layout import Layout, Row
from bcdesk.model.source import EndpointPage, Page
from bcdesk.model.tables import Company

_FEWEST_ROWS = 100
_SHARE_OF_TABLE = 20


@dataclass(frozen=True)
class ReadSpeed:
    page_rows: int
    """How many rows each page of a load will hold."""
    request_seconds: float
    """The time of a request that brings next to nothing."""
    row_seconds: float
    """What each row adds to that."""

    def seconds_to_read(self, rows: int) -> float:
        return ceil(rows / self.page_rows) * self.request_seconds + rows * self.row_seconds


def read_sample(
    source: BusinessCentral, company: Company, layout: Layout, view: str, rows: int, timer: Callable[[], float]
) -> tuple[Sequence[Row], ReadSpeed]:
    """Reads one row, and then a twentieth of the table's `rows`, but never more than one page."""

    def timed_page(limit: int) -> tuple[Page | EndpointPage, float]:
        started = timer()
        page: Page | EndpointPage
        if layout.table.endpoint:
            page = source.endpoint_reader(company, layout, view).first_rows(limit)
        else:
            # A ledger's newest entries are more like the rest than its first, which are often opening balances.
            page = source.table_reader(company, layout, view).page(order="keyDescending", limit=limit)
        return page, timer() - started

    limit = min(source.page_rows, max(_FEWEST_ROWS, rows // _SHARE_OF_TABLE))
    _, one_row_seconds = timed_page(1)
    page, seconds = timed_page(limit)
    # The first request for a table may be the slower one, because BC prepares its query then.
    request_seconds, arrived = min(one_row_seconds, seconds), len(page.rows)
    page_rows = arrived if page.more and 0 < arrived < limit else source.page_rows
    return page.rows, ReadSpeed(page_rows, request_seconds, (seconds - request_seconds) / max(1, arrived - 1))
