"""Checks a filter while someone edits it."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from bcdesk.filters.look_back import refuse_look_back
from bcdesk.filters.parser import parse_view
from bcdesk.filters.resolve import ResolvedView, resolve_view
from bcdesk.filters.rows import FilterRow, view_of
from bcdesk.filters.syntax import FilterError
from bcdesk.model.remedies import Wording, sentences
from bcdesk.model.tables import Table

_NOT_A_VALUE = (
    "This is not a filter value. Write a|b for either, a..b for a range, and single quotes around a text that has "
    "any of & | ( ) < > =."
)


@dataclass(frozen=True)
class FilterCheck:
    table: Table
    now: datetime
    zone: tzinfo | None = None
    allow_look_back: bool = False
    """An export may have a look-back window, since it deletes nothing."""

    def resolve(self, view: str) -> ResolvedView:
        parsed = parse_view(view)
        resolved = resolve_view(parsed, self.table, self.now, self.zone)
        if not self.allow_look_back:
            refuse_look_back(parsed, self.table)
        return resolved

    def mistake(self, row: FilterRow) -> Wording:
        """What is wrong with the row and how to mend it, or an empty text."""
        if not row.field.replace('"', "").strip():
            return "Choose a field." if row.value.strip() else ""
        try:
            self.resolve(view_of([row]))
        except FilterError as error:
            # The parser's words about parentheses and WHERE are about text that a row does not show.
            is_about_the_text = "closing parenthesis" in error.reason or "WHERE(" in str(error.step)
            if is_about_the_text or "closes nothing" in error.reason:
                return _NOT_A_VALUE
            return sentences(error.reason, error.step)
        return ""
