"""Values that a table still holds, and that no run keeps up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Leftovers:
    columns: tuple[str, ...] = ()
    """Columns whose fields are no longer copied, and which still have their last values."""
    has_flagged_rows: bool = False
    """Rows that `keep_deleted` kept are still there, though it is now off."""
