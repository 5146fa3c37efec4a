"""BC's own net change, debit and credit for each account and month, from the FlowFields of G/L Account."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from bcdesk.model.sums import Amounts, ClosingDate, ValueRange, equal_to
from bcdesk.reporting.reconcile.records import GL, Day, Record, added, as_day, calendar_day, last_day, month_of
from bcdesk.reporting.reconcile.scope import Scope

_ACCOUNTS, _DATE_FILTER, _MOVEMENTS = 15, 28, (32, 47, 48)
_POSTING_ACCOUNTS = (equal_to(4, 0),)
_PERIODS, _STARTING_DATE, _NEW_FISCAL_YEAR = 50, 1, 3
_FIRST_MONTH, _END_MONTH = 1754 * 12, 10_000 * 12
_SHORT_GAP = 12


class Period(NamedTuple):
    """Either a month's closing dates, or its other dates."""

    month: date
    is_closing: bool

    @classmethod
    def of(cls, day: Day) -> "Period":
        return cls(month_of(day), isinstance(day, ClosingDate))


class BcMonths:
    def __init__(self, scope: Scope) -> None:
        ledger = scope.ledger(GL)
        self._scope = scope
        self.copy_days: Mapping[Day, Amounts] = ledger.copy.totals_by_day()
        self.beyond_copy: list[Record] = ledger.beyond_copy()
        self.names = {str(no): str(name) for no, name in scope.rows(_ACCOUNTS, [1, 2], _POSTING_ACCOUNTS)}
        """The names of the accounts that take entries."""
        days = {*self.copy_days, *(record.day for record in self.beyond_copy)}
        self._closings = {day.day for day in days if isinstance(day, ClosingDate)} | self._fiscal_year_ends()
        self.totals: dict[Period, dict[str, Amounts]] = defaultdict(dict)
        """An account is listed where it has any movement."""
        for month in self._months({_number_of(calendar_day(day)) for day in days}):
            for period in (Period(month, False), Period(month, True)):
                self._read(period)

    def date_ranges(self, period: Period) -> list[tuple[Day, Day]]:
        """A closing date that nothing shows to be in use stays among the other dates, so that no entry is left out."""
        first, last = period.month, last_day(period.month)
        closings = sorted(day for day in self._closings if first <= day <= last)
        if period.is_closing:
            return [(ClosingDate(day), ClosingDate(day)) for day in closings]
        starts = [first, *(day + timedelta(1) for day in closings if day < last)]
        return list(zip(starts, [*closings, ClosingDate(last)], strict=False))

    def _read(self, period: Period) -> None:
        for first, last in self.date_ranges(period):
            for account, amounts in self._movements(first, last).items():
                known = self.totals[period].get(account)
                self.totals[period][account] = added([amounts, known], len(amounts)) if known else amounts

    def _movements(self, first: Day, last: Day) -> dict[str, Amounts]:
        dates = [ValueRange(_DATE_FILTER, first, last)]
        found = self._scope.flow_fields(_ACCOUNTS, _MOVEMENTS, dates, _POSTING_ACCOUNTS)
        return {account: amounts for account, amounts in found.items() if any(amounts)}

    def _months(self, known: Collection[int]) -> Iterator[date]:
        """The months that the copy knows of, and any other in which an account moves."""
        bounds = [_FIRST_MONTH - 1, *sorted(month for month in known if month >= _FIRST_MONTH), _END_MONTH]
        for before, after in pairwise(bounds):
            gap = range(before + 1, after)
            yield from map(_first_day, gap if len(gap) <= _SHORT_GAP else self._moving_months(gap))
            if after < _END_MONTH:
                yield _first_day(after)

    def _moving_months(self, months: range) -> Iterator[int]:
        """Each account's debit and credit are asked apart, so that entries which balance each other still show."""
        if not self._movements(_first_day(months[0]), ClosingDate(last_day(_first_day(months[-1])))):
            return
        if len(months) <= _SHORT_GAP:
            yield from months
        else:
            yield from self._moving_months(months[: len(months) // 2])
            yield from self._moving_months(months[len(months) // 2 :])

    def _fiscal_year_ends(self) -> set[date]:
        starts = self._scope.rows(_PERIODS, [_STARTING_DATE], [equal_to(_NEW_FISCAL_YEAR, True)])
        return {calendar_day(as_day(start)) - timedelta(1) for (start,) in starts}


def _number_of(day: date) -> int:
    return day.year * 12 + day.month - 1


def _first_day(month: int) -> date:
    return date(month // 12, month % 12 + 1, 1)
