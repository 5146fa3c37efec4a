"""Ending a read whose pages would never end."""

from collections.abc import Callable, Hashable

from bcdesk.model.errors import BcdeskError

PAGES_BEFORE_COUNTING = 100
"""A shorter read costs no request for a count."""
SPARE_ROWS = 1000
MAX_PAGES_WITHOUT_NEWS = 100
MAX_UNCOUNTED_PAGES = 100_000


def endless_pages_error(cause: str) -> BcdeskError:
    return BcdeskError(
        "bc.endless_pages",
        f"Business Central keeps offering another page: {cause}.",
        "Run again. If it stays, check that the key is unique and that no proxy answers in BC's place.",
    )


class PageLimit:
    """Follows one read. Rows come and go meanwhile, so it may bring twice what BC counts, and `SPARE_ROWS` more.

    Pages are decoded later than they are fetched, and on another thread. Hence `add_rows` and `before_next_page` are
    separate, and neither writes what the other writes.
    """

    def __init__(self, subject: object, count: Callable[[], int | None]) -> None:
        self._subject, self._count = subject, count
        self._pages = self._rows = self._pages_without_news = 0
        self._counted: int | None = 0
        self._has_asked = False
        self._first_rows: set[int] = set()

    def add_rows(self, rows: int) -> None:
        self._rows += rows

    def add_page(self, rows: int, first_row: Hashable | None) -> None:
        """Like `add_rows`, and notes a page that is empty or starts as an earlier one did."""
        self.add_rows(rows)
        if rows == 0 or (first_row is not None and hash(first_row) in self._first_rows):
            self._pages_without_news += 1
        else:
            self._pages_without_news = 0
            self._first_rows.add(hash(first_row))

    def before_next_page(self) -> None:
        self._pages += 1
        if self._pages_without_news >= MAX_PAGES_WITHOUT_NEWS:
            raise endless_pages_error(
                f"{MAX_PAGES_WITHOUT_NEWS:,} pages of {self._subject} in a row were empty or repeated"
            )
        if self._pages < PAGES_BEFORE_COUNTING:
            return
        rows = self._rows
        if not self._has_asked or self._is_beyond_count(rows):
            self._counted, self._has_asked = self._count(), True
        if self._is_beyond_count(rows):
            raise endless_pages_error(
                f"it counts {self._counted:,} rows of {self._subject}, and has sent {rows:,} in {self._pages:,} pages"
            )
        if self._counted is None and self._pages >= MAX_UNCOUNTED_PAGES:
            raise endless_pages_error(
                f"it cannot count {self._subject}, and the limit is then {MAX_UNCOUNTED_PAGES:,} pages"
            )

    def _is_beyond_count(self, rows: int) -> bool:
        return self._counted is not None and max(rows, self._pages) > 2 * self._counted + SPARE_ROWS
