"""Ending a read whose pages would never end."""

from collections.abc import Callable, Hashable

from bcdesk.model.errors import BcdeskError
from bcdesk.model.limits import RunLimits


def endless_pages_error(cause: str) -> BcdeskError:
    return BcdeskError(
        "bc.endless_pages",
        f"Business Central keeps offering another page: {cause}.",
        "Run again. If it stays, check that the key is unique and that no proxy answers in BC's place.",
    )


class PageLimit:
    """Follows one read. Rows come and go meanwhile, so it may bring twice what BC counts, and some spare rows more.

    Pages are decoded later than they are fetched, and on another thread. Hence `add_rows` and `before_next_page` are
    separate, and neither writes what the other writes.
    """

    def __init__(self, subject: object, count: Callable[[], int | None], limits: RunLimits) -> None:
        self._subject, self._count, self._limits = subject, count, limits
        self._pages = self._rows = self._useless_pages = 0
        self._counted: int | None = 0
        self._has_asked = False
        self._first_rows: set[int] = set()

    def add_rows(self, rows: int) -> None:
        self._rows += rows

    def add_page(self, rows: int, first_row: Hashable | None) -> None:
        """Like `add_rows`, and notes a page that is empty or starts as an earlier one did."""
        self.add_rows(rows)
        if rows == 0 or (first_row is not None and hash(first_row) in self._first_rows):
            self._useless_pages += 1
        else:
            self._useless_pages = 0
            self._first_rows.add(hash(first_row))

    def before_next_page(self) -> None:
        self._pages += 1
        if self._useless_pages >= self._limits.useless_pages:
            raise endless_pages_error(
                f"{self._useless_pages:,} pages of {self._subject} in a row were empty or repeated"
            )
        if self._pages < self._limits.pages_before_counting:
            return
        rows = self._rows
        if not self._has_asked or self._is_beyond_count(rows):
            self._counted, self._has_asked = self._count(), True
        if self._is_beyond_count(rows):
            raise endless_pages_error(
                f"it counts {self._counted:,} rows of {self._subject}, and has sent {rows:,} in {self._pages:,} pages"
            )
        if self._counted is None and self._pages >= self._limits.uncounted_pages:
            raise endless_pages_error(f"it cannot count {self._subject}, and the limit is then {self._pages:,} pages")

    def _is_beyond_count(self, rows: int) -> bool:
        return self._counted is not None and max(rows, self._pages) > 2 * self._counted + self._limits.spare_rows
