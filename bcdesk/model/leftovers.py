"""Values that a table still holds, and that no run updates."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Leftovers:
    columns: tuple[str, ...] = ()
    """Columns whose fields are no longer copied, and which still have their last values."""
    has_flagged_rows: bool = False
    """Rows that `keep_deleted` kept are still there, though it is now off."""
    replaced_columns: tuple[str, ...] = ()
    """Columns whose fields got another name or type, and in which kept rows still have the earlier values."""
    has_history: bool = False
    """The versions that `history` kept are still there, though it is now off."""

    def __bool__(self) -> bool:
        return bool(self.columns or self.has_flagged_rows or self.replaced_columns or self.has_history)

    def merged(self, other: "Leftovers") -> "Leftovers":
        return Leftovers(
            tuple(dict.fromkeys([*self.columns, *other.columns])),
            self.has_flagged_rows or other.has_flagged_rows,
            tuple(dict.fromkeys([*self.replaced_columns, *other.replaced_columns])),
            self.has_history or other.has_history,
        )
