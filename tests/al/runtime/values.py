"""AL's simple values, and what its operators do with them.

A text is a string of UTF-16 units, so an emoji is two characters. A Guid is its text in lower case. A Date is twice
its day's number, plus one for a closing date. A Time is the milliseconds since midnight, plus one. A DateTime is the
milliseconds since the year 1, in UTC. Each of those three is 0 when it is blank.
"""

import re
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

from bcdesk.demo.tables.collation import text_order

DAY = 86_400_000
DECIMALS = Context(prec=18, rounding=ROUND_HALF_UP)
LARGEST_DECIMAL = Decimal("999999999999999.99")
"""The most that Format and Evaluate take, though the database can hold more."""
_EPOCH = datetime(1, 1, 1, tzinfo=UTC)
_ABOVE_ONE_UNIT = re.compile("[\U00010000-\U0010ffff]")


class AlError(Exception):
    """An error in AL's sense, which a try function catches."""


class Failure(AlError):
    """An error that a method gives as false instead, where its result is used."""


class FilterError(AlError):
    pass


class WriteInTryError(AlError):
    """The one error that a try function does not catch."""


class DialogError(AlError):
    """Raised by AL's own Error, as opposed to the platform."""


class UnknownBehaviour(Exception):
    """What BC does here is not known to the interpreter. No AL can catch this."""


def succeeds(function, *arguments):
    try:
        function(*arguments)
    except Failure:
        return False
    return True


def to_units(text):
    if text.isascii():
        return text
    return _ABOVE_ONE_UNIT.sub(lambda found: _surrogates(ord(found[0]) - 0x10000), text)


def _surrogates(offset):
    return chr(0xD800 + (offset >> 10)) + chr(0xDC00 + (offset & 0x3FF))


def from_units(text):
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def sort_order(text):
    return text_order(from_units(text)), len(text)


def character_at(text, position):
    if not 1 <= position <= len(text):
        raise UnknownBehaviour("A character outside its text, which is an error for some texts and 0 for others")
    return ord(text[position - 1])


def element_at(array, position):
    if not 1 <= position <= len(array):
        raise AlError("Index out of bounds.")
    return array[position - 1]


def each_of(items):
    size = len(items)
    for item in items:
        yield item
        if len(items) != size:
            raise UnknownBehaviour("A collection that changes inside its own foreach")


def checked_integer(number):
    if not -(2**31) <= number < 2**31:
        raise AlError("Arithmetic operation resulted in an overflow.")
    return number


def checked_big_integer(number):
    if not -(2**63) <= number < 2**63:
        raise AlError("Arithmetic operation resulted in an overflow.")
    return number


def quotient(left, right):
    if not right:
        raise AlError("Attempted to divide by zero.")
    whole = abs(left) // abs(right)
    return whole if (left < 0) == (right < 0) else -whole


def remainder(left, right):
    return left - right * quotient(left, right)


def calculate(sign, left, right):
    left, right = Decimal(left), Decimal(right)
    if sign in ("div", "mod"):
        return Decimal(quotient(left, right) if sign == "div" else remainder(left, right))
    if sign == "/" and not right:
        raise AlError("Attempted to divide by zero.")
    return {"+": DECIMALS.add, "-": DECIMALS.subtract, "*": DECIMALS.multiply, "/": DECIMALS.divide}[sign](left, right)


def from_date(day):
    return 2 * day.toordinal()


def to_date(value):
    return date.fromordinal(value // 2)


def from_clock(hours, minutes, seconds, milliseconds):
    return ((hours * 60 + minutes) * 60 + seconds) * 1000 + milliseconds + 1


def to_clock(value):
    return (_EPOCH + timedelta(milliseconds=value - 1)).time()


def from_moment(moment):
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def to_moment(value):
    return _EPOCH + timedelta(milliseconds=value)


def shift_date(value, days):
    if not value or not 1 <= value // 2 + days <= date.max.toordinal():
        raise AlError("The date is not valid.")
    return value // 2 * 2 + 2 * days


def shift_time(value, milliseconds):
    if not value:
        raise AlError("The time is not valid.")
    return (value - 1 + checked_integer(milliseconds)) % DAY + 1


def shift_moment(value, milliseconds):
    if not value or not 0 < value + milliseconds <= date.max.toordinal() * DAY:
        raise AlError("The date is not valid.")
    return value + milliseconds


def days_between(later, earlier):
    return time_between(later // 2, earlier // 2)


def time_between(later, earlier):
    if not (later and earlier):
        raise AlError("The date is not valid.")
    return later - earlier
