"""Numbers and dates as different regions write them.

A value such as 1,234 or 03/04/2025 has two readings. It gets the one that the options or the file's other values show.
"""

import re
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from bcdesk.model.values import decimal_text

_SIGNED = re.compile(r"(?P<before>[-+]?) ?(?P<digits>[0-9.,' ]+?)(?P<exponent>[eE]-[0-9]{1,2})?(?P<after>-?)")
_SAME_CHARACTERS = str.maketrans("\u2212\u00a0\u202f\u2019", "-  '")
_WITH_MARK = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{other}' ])(?:[0-9]{{2,3}}(?P=group))*[0-9]{{3}})"
        rf"(?:[{mark}](?P<fraction>[0-9]+))?"
    )
    for mark, other in (".,", ",.")
}
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.]?)([0-9]{2}|(?<=[-/.])[0-9])\2([0-9]{2}|(?<=[-/.])[0-9])")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})")


class Mistake(Exception):
    """A value cannot be written. The text is a sentence without its subject, such as "is not a date"."""


@dataclass
class Notation:
    decimal_mark: str = ""
    date_order: str = ""
    is_given: tuple[bool, bool] = (False, False)
    """Whether the options name the decimal mark and the order, in which case no other is accepted."""
    readings: dict[str, str] = field(default_factory=dict)
    """An example of a number and of a date that had two readings, unless the options chose one."""
    _marks_seen: set[str] = field(default_factory=set)
    _orders_seen: set[str] = field(default_factory=set)
    _marks_guessed: set[str] = field(default_factory=set)
    _lacked_order: bool = False

    def as_shown_by_file(self) -> "Notation | None":
        """The notation for a second reading, if the file has shown something that the first one needed to know."""
        mark = "".join(sorted(self._marks_seen))
        order = next(iter(self._orders_seen)) if len(self._orders_seen) == 1 else ""
        if (mark and self._marks_guessed - {mark}) or (order and self._lacked_order):
            return Notation(self.decimal_mark or mark, self.date_order or order, self.is_given)
        return None

    def number(self, text: str, has_decimal_point: bool) -> Decimal:
        signed = _SIGNED.fullmatch(text.translate(_SAME_CHARACTERS))
        if not signed or (signed["before"] and signed["after"]):
            if re.fullmatch(r"-?[0-9][.,]?[0-9]*[eE]\+?[0-9]+", text):
                raise Mistake("has an exponent, so a spreadsheet may have dropped digits. Write it in full")
            raise Mistake("is not a number")
        sign, exponent = signed["before"] or signed["after"], signed["exponent"] or ""
        readings = {
            mark: Decimal(f"{sign}{re.sub('[^0-9]', '', found['whole'])}.{found['fraction'] or 0}{exponent}")
            for mark, pattern in _WITH_MARK.items()
            if (found := pattern.fullmatch(signed["digits"])) and (mark == self.decimal_mark or not self.is_given[0])
        }
        if not readings:
            raise Mistake("is not a number" + (f" with the decimal mark {self.decimal_mark!r}" * self.is_given[0]))
        if len(readings) == 1:
            self._marks_seen.update(readings)
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        mark = self.decimal_mark
        if not mark:
            mark = "." if has_decimal_point and "." in text else ""
            self._marks_guessed.add(mark)
        if mark not in readings:
            small, large = map(decimal_text, sorted(readings.values(), key=abs))
            raise Mistake(f"can be {small} or {large}. Say which with -s decimal=point or -s decimal=comma")
        if not self.is_given[0]:
            self.readings.setdefault("number", f'"{text}" is read as {decimal_text(readings[mark])}')
        return readings[mark]

    def date(self, text: str) -> date:
        if found := _YEAR_FIRST.fullmatch(text):
            year, month, day = int(found[1]), int(found[3]), int(found[4])
        elif found := _YEAR_LAST.fullmatch(text):
            if len(found[4]) == 2:
                raise Mistake("has no century. Write it as in 2025-04-30")
            year, day, month = int(found[4]), int(found[1]), int(found[3])
            if self._order(day, month, found[2]) == "mdy":
                day, month = month, day
        else:
            raise Mistake("is not a date. Write it as in 2025-04-30")
        try:
            return date(year, month, day)
        except ValueError:
            raise Mistake("is not a day of the calendar") from None

    def _order(self, first: int, second: int, separator: str) -> str:
        if self.is_given[1] or first == second or min(first, second) > 12:
            return self.date_order
        if separator == ".":
            # No region writes the month first with points.
            return "dmy"
        if max(first, second) > 12:
            order = "dmy" if first > 12 else "mdy"
            self._orders_seen.add(order)
            return order
        if not self.date_order:
            self._lacked_order = True
            raise Mistake("can have the day or the month first. Say which with -s dates=dmy or -s dates=mdy")
        self.readings["date"] = f"dates are read with the {'day' if self.date_order == 'dmy' else 'month'} first"
        return self.date_order
