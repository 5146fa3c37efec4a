"""From a value in a file to the form in which it is sent to Business Central."""

import re
import uuid
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

from bcdesk.model import values
from bcdesk.model.names import did_you_mean, join_first, same_name
from bcdesk.model.tables import Field, FieldType
from bcdesk.model.writing import Value
from bcdesk.putdata.damage import damage_to_text
from bcdesk.putdata.notation import Mistake, Notation
from bcdesk.putdata.readers.records import Number, RawValue, is_empty

TEXT_TYPES = (FieldType.TEXT, FieldType.CODE, FieldType.DATE_FORMULA, FieldType.RECORD_ID)

_FIRST_DAY = date(1753, 1, 1)
_BLANKS: dict[str, Value] = {
    FieldType.INTEGER: 0,
    FieldType.OPTION: 0,
    FieldType.BOOLEAN: False,
    FieldType.BIG_INTEGER: "0",
    FieldType.DURATION: "0",
    FieldType.DECIMAL: "0",
    FieldType.GUID: str(uuid.UUID(int=0)),
    **dict.fromkeys(TEXT_TYPES, ""),
}
_TRUE = ("true", "yes", "1", "wahr", "ja", "sand", "sant", "waar", "vrai", "verdadero", "vero")
_FALSE = ("false", "no", "0", "falsch", "nein", "nej", "nee", "falsk", "falskt", "onwaar", "faux", "falso")
"""Excel saves these words in its own language."""
_CLOCK = r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<part>[0-9]{1,9}))?)?"
_TIME = re.compile(rf"{_CLOCK}\s?(?P<half>[AP]M)?", re.IGNORECASE)
_MOMENT = re.compile(
    r"(?P<day>.+?)(?:(?:T|,? +)(?P<clock>[0-9]{1,2}:[0-9:.,]+(?:\s?[AP]M)?) ?(?P<zone>Z|[-+][01][0-9]:?[0-5][0-9])?)?",
    re.IGNORECASE,
)
_GUID = re.compile(r"\{?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?", re.IGNORECASE)
_LONGEST_SCALAR = 200


def blank_of(field: Field) -> Value:
    return _BLANKS.get(field.type)


def shown(raw: RawValue) -> str:
    text = raw.shown if isinstance(raw, Number) else values.display_text(raw) or ""
    return f'"{text[:60]}..."' if len(text) > 60 else f'"{text}"'


class Converter:
    def __init__(self, notation: Notation, warn: Callable[[str], None]) -> None:
        self._notation, self._warn = notation, warn

    def convert(self, field: Field, raw: RawValue, has_decimal_point: bool = True) -> Value:
        """Raises a `Mistake` for anything that BC would refuse, or would not store exactly."""
        if field.type in TEXT_TYPES:
            if isinstance(raw, str) and (damage := damage_to_text(raw)):
                self._warn(f"{field.name} gets text that {damage}.")
            return _text(field, raw)
        if field.type == FieldType.OPTION:
            return _option(field, raw)
        if is_empty(raw):
            return blank_of(field)
        if isinstance(raw, str) and len(raw := raw.strip()) > _LONGEST_SCALAR:
            raise Mistake(f"is too long for a {field.type}")
        match field.type:
            case FieldType.BOOLEAN:
                return _boolean(raw)
            case FieldType.DECIMAL:
                return _decimal(self._number(raw, has_decimal_point))
            case FieldType.INTEGER:
                # No program writes a whole number as 1.000, so there the point may well group thousands.
                return _whole(self._number(raw, False), 2**31 - 1)
            case FieldType.DURATION if isinstance(raw, timedelta):
                return str(round(raw / timedelta(milliseconds=1)))
            case FieldType.BIG_INTEGER | FieldType.DURATION:
                return str(_whole(self._number(raw, False), 2**63 - 1))
            case FieldType.DATE:
                return self._date(raw)
            case FieldType.TIME:
                return values.time_text(_time(raw))
            case FieldType.DATE_TIME:
                return self._date_time(field, raw)
        if not (isinstance(raw, str) and _GUID.fullmatch(raw)):
            raise Mistake("is not a GUID")
        return str(uuid.UUID(raw))

    def _number(self, raw: RawValue, has_decimal_point: bool) -> Decimal:
        if isinstance(raw, Number):
            return raw.value
        if not isinstance(raw, str):
            raise Mistake("is not a number")
        return self._notation.number(raw, has_decimal_point)

    def _moment(self, raw: RawValue) -> datetime:
        if isinstance(raw, datetime):
            return raw
        if not (isinstance(raw, str) and (found := _MOMENT.fullmatch(raw))):
            raise Mistake("is not a date. Write it as in 2025-04-30, or format the cell as a date")
        zone = None
        if offset := (found["zone"] or "").upper().replace("Z", "+0000").replace(":", ""):
            zone = timezone(int(f"{offset[0]}1") * timedelta(hours=int(offset[1:3]), minutes=int(offset[3:])))
        return datetime.combine(self._notation.date(found["day"]), _time(found["clock"] or "0:00"), zone)

    def _date(self, raw: RawValue) -> str | None:
        closing = ""
        if isinstance(raw, str) and re.match("[Cc][0-9]", raw):
            closing, raw = "C", raw[1:]
        moment = self._moment(raw)
        if moment.time() != time():
            raise Mistake("has a time of day, and the field holds only a date. A closing date is C2024-12-31")
        return None if _is_blank_day(moment) else closing + moment.date().isoformat()

    def _date_time(self, field: Field, raw: RawValue) -> str | None:
        moment = self._moment(raw)
        if _is_blank_day(moment):
            return None
        if moment.tzinfo is None:
            self._warn(f"The times for {field.name} name no time zone, and are taken as UTC.")
        try:
            return values.moment_text(moment.replace(tzinfo=moment.tzinfo or UTC)).replace(" ", "T") + "Z"
        except OverflowError:
            raise Mistake("lies after the year 9999") from None


def _is_blank_day(moment: datetime) -> bool:
    """BC's web services write a blank as 0001-01-01."""
    if date.min < moment.date() < _FIRST_DAY:
        raise Mistake(f"lies before {_FIRST_DAY}, which is BC's first day")
    return moment.date() == date.min


def _text(field: Field, raw: RawValue) -> str:
    if isinstance(raw, datetime | time | timedelta):
        raise Mistake("is a date or a time in the workbook, and the field holds text. Format the cell as text")
    text = raw.shown if isinstance(raw, Number) else values.display_text(raw) or ""
    if field.type == FieldType.CODE:
        # BC does the same to a code, and doing it here shows which keys are the same. Letters such as ß are left to BC.
        text = "".join(upper if (upper := letter.upper()).lower() == letter else letter for letter in text.strip(" "))
    length = values.utf16_length(text)
    if field.type in (FieldType.TEXT, FieldType.CODE) and 0 < field.length < length:
        raise Mistake(f"has {length:,} characters, and the field holds {field.length}")
    return text


def _option(field: Field, raw: RawValue) -> int:
    text = (values.display_text(raw.shown if isinstance(raw, Number) else raw) or "").strip()
    members = dict(field.members)
    named = [ordinal for ordinal, name in field.members if same_name(name, text)]
    named = [ordinal for ordinal in named if members[ordinal].strip() == text] or named
    whole = re.fullmatch(r"(-?[0-9]{1,10})(?:\.0+)?", text)
    if whole and int(whole[1]) in members:
        if named and int(whole[1]) not in named and not isinstance(raw, Number):
            raise Mistake(f'is both an option\'s name and the number of the option "{members[int(whole[1])]}"')
        return int(whole[1])
    if named:
        return named[0]
    if text in ("", "0"):
        # A field that was never set holds 0, even if its enum has no such member.
        return 0
    choices = join_first([f"{ordinal} {name.strip() or '(blank)'}" for ordinal, name in field.members], ", ", 12)
    raise Mistake(f"is not an option of the field. {did_you_mean(text, members.values())}It has {choices}")


def _boolean(raw: RawValue) -> bool:
    word = raw.shown if isinstance(raw, Number) else str(raw).lower()
    if word not in (*_TRUE, *_FALSE):
        raise Mistake("is neither true nor false")
    return word in _TRUE


def _decimal(number: Decimal) -> str:
    if not number:
        return "0"
    if number.adjusted() >= values.DECIMAL_WHOLE_DIGITS:
        raise Mistake(f"has more than {values.DECIMAL_WHOLE_DIGITS} digits before the decimal mark")
    is_tiny = number.adjusted() < -values.DECIMAL_PLACES
    if is_tiny or len(values.decimal_text(number).partition(".")[2]) > values.DECIMAL_PLACES:
        raise Mistake(f"has more than {values.DECIMAL_PLACES} decimal places")
    return values.decimal_text(number)


def _whole(number: Decimal, largest: int) -> int:
    if not -largest - 1 <= number <= largest:
        raise Mistake(f"is beyond the {largest:,} that the field holds")
    if number != number.to_integral_value():
        raise Mistake("is not a whole number")
    return int(number)


def _time(raw: RawValue) -> time:
    if isinstance(raw, timedelta) and timedelta() <= raw < timedelta(days=1):
        raw = (datetime.min + raw).time()  # noqa: DTZ901 - only the time of day is used
    if isinstance(raw, time):
        return raw
    if not (isinstance(raw, str) and (found := _TIME.fullmatch(raw))):
        raise Mistake("is not a time. Write it as in 14:30:00")
    hour, minute, second, part = (
        int(found["hour"]),
        int(found["minute"]),
        int(found["second"] or 0),
        found["part"] or "",
    )
    if part[3:].strip("0"):
        raise Mistake("is finer than the milliseconds that BC holds")
    if hour > (12 if found["half"] else 23) or minute > 59 or second > 59:
        raise Mistake("is not a time of day")
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].upper() == "PM" else 0)
    return time(hour, minute, second, int(part[:3].ljust(3, "0")) * 1000)
