"""Format and Evaluate, in the standard format of English (United States) and in format 9, which is XML's."""

import re
import string
from datetime import UTC, date, datetime
from decimal import ROUND_DOWN, Context, Decimal

from bcdesk.demo.tables.values import to_upper
from tests.al.runtime import values
from tests.al.runtime.values import DAY, AlError, Failure, UnknownBehaviour

XML = 9
_XML_CLOCK = re.compile(r"(\d\d):(\d\d):(\d\d)(?:\.(\d+))?(Z)?")
_CLOCK = re.compile(r"(\d\d?)(?:[:.]?(\d\d?))?(?:[:.]?(\d\d?)(?:\.(\d+))?)?(?:\s?([AP]M))?")
_GUID = re.compile(r"([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?")
_TERM = r"(C(WD|[DWMQY])|\d{1,4}(WD|[DWMQY])|(WD|[DWMQY])\d{1,4})"
_FORMULA = re.compile(rf"([+-]?{_TERM}([+-]{_TERM})*)?")


def written(kind, value, form=0):
    if kind.kind == "FieldRef":
        return written(*value.read(), form)
    writer = _WRITERS.get(kind.kind)
    if writer is None or form not in (0, XML):
        raise UnknownBehaviour(f"Format {form} of {kind}")
    return writer(kind, value, form == XML)


def substituted(text, arguments):
    """Fills %1, %2 and so on. A placeholder with no argument stays."""

    def filled(found):
        number = int(found[1])
        return written(*arguments[number - 1]) if 1 <= number <= len(arguments) else found[0]

    if re.search(r"#\d", text) and arguments:
        raise UnknownBehaviour(f"A placeholder of fixed width, in {text}")
    return re.sub(r"%(\d+)", filled, text)


def evaluated(kind, text, form=0):
    reader = _READERS.get(kind.kind)
    if reader is None or form not in (0, XML):
        raise UnknownBehaviour(f"Evaluate {form} of {kind}")
    try:
        return reader(kind, text, form == XML)
    except (ValueError, ArithmeticError):
        raise Failure(f'The value "{text}" can\'t be evaluated into type {kind.kind}.') from None


def _trimmed(number):
    return number.rstrip("0").removesuffix(".") if "." in number else number


def _write_decimal(kind, value, is_xml):
    if abs(value) > values.LARGEST_DECIMAL:
        raise AlError(f"The value {value} is too large to be formatted.")
    return _trimmed(format(value, "f" if is_xml else ",f")) if value else "0"


def _write_option(kind, value, is_xml):
    names = dict(zip((number for number, _ in kind.members), kind.captions, strict=False)) or dict(kind.members)
    return str(value) if is_xml or value not in names else names[value]


def _write_date(kind, value, is_xml):
    if not value:
        return ""
    # Format 9 has no mark for a closing date.
    if is_xml:
        return values.to_date(value).isoformat()
    return f"{'C' if value % 2 else ''}{_american(values.to_date(value))}"


def _american(day):
    return f"{day:%m/%d/%y}" if 1950 <= day.year < 2050 else f"{day:%m/%d}/{day.year:04}"


def _write_time(kind, value, is_xml):
    if not value:
        return ""
    clock = values.to_clock(value)
    if is_xml:
        return _trimmed(clock.isoformat("milliseconds"))
    seconds = _trimmed(clock.isoformat("milliseconds"))[2:]
    return f"{clock.hour % 12 or 12:2}{seconds} {'AM' if clock.hour < 12 else 'PM'}"


def _write_moment(kind, value, is_xml):
    if not value:
        return ""
    moment = values.to_moment(value)
    if is_xml:
        return f"{_trimmed(moment.replace(tzinfo=None).isoformat(timespec='milliseconds'))}Z"
    return f"{_american(moment)} {moment:%I:%M} {'AM' if moment.hour < 12 else 'PM'}"


def _write_duration(kind, value, is_xml):
    days, rest = divmod(abs(value), DAY)
    hours, minutes, seconds, milliseconds = rest // 3_600_000, rest // 60_000 % 60, rest // 1000 % 60, rest % 1000
    sign = "-" if value < 0 else ""
    if is_xml:
        return f"{sign}P{days}DT{hours}H{minutes}M{seconds}.{f'{milliseconds:03}'.rstrip('0') or 0}S"
    parts = {"day": days, "hour": hours, "minute": minutes, "second": seconds, "millisecond": milliseconds}
    return sign + " ".join(f"{count} {unit}{'' if count == 1 else 's'}" for unit, count in parts.items() if count)


def _write_boolean(kind, value, is_xml):
    return (("No", "Yes"), ("false", "true"))[is_xml][value]


_WRITERS = {
    **dict.fromkeys(("Text", "Code", "DateFormula", "RecordId", "TableFilter"), lambda kind, value, is_xml: value),
    **dict.fromkeys(("Integer", "BigInteger", "Version"), lambda kind, value, is_xml: str(value)),
    **dict.fromkeys(("Option", "Enum", "FieldType", "FieldClass", "IsolationLevel", "SecurityFilter"), _write_option),
    **dict.fromkeys(("Guid", "Media", "MediaSet"), lambda kind, value, is_xml: f"{{{value.upper()}}}"),
    "Char": lambda kind, value, is_xml: chr(value),
    "Boolean": _write_boolean,
    "Decimal": _write_decimal,
    "Date": _write_date,
    "Time": _write_time,
    "DateTime": _write_moment,
    "Duration": _write_duration,
}


def _matching(pattern, text):
    if not (found := re.fullmatch(pattern, text.strip(string.whitespace))):
        raise ValueError(text)
    return found


def _read_text(kind, text, is_xml):
    text = to_upper(text.strip()) if kind.kind == "Code" else text
    if len(text) > kind.length > 0:
        raise ValueError(text)
    return text


def _digits(text, is_xml):
    if not is_xml and re.search(r"[$(]|\d\s*[+-]\s*$|\..*,", text):
        raise UnknownBehaviour(f"The number {text}, in the session's regional format")
    return text if is_xml else text.replace(",", "")


def _read_whole(kind, text, is_xml):
    if not is_xml and re.search(r"\d[eE]\d|[+-] +\d|\.0+$", text):
        raise UnknownBehaviour(f"The whole number {text}, in the session's regional format")
    number = int(_matching(r"[+-]?[0-9]+", _digits(text, is_xml))[0])
    limit = 2 ** (63 if kind.kind == "BigInteger" else 31)
    if not -limit <= number < limit:
        raise ValueError(text)
    return number


def _read_decimal(kind, text, is_xml):
    digits = _matching(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", _digits(text, is_xml))
    if abs(Decimal(digits[0])) > values.LARGEST_DECIMAL:
        raise ValueError(text)
    return Context(values.DECIMALS.prec, ROUND_DOWN).create_decimal(digits[0])


def _read_boolean(kind, text, is_xml):
    words = "true|1|(false|0)" if is_xml else "true|t|yes|y|1|(false|f|no|n|0)"
    return not _matching(words, text.lower())[1]


def _read_option(kind, text, is_xml):
    """A name comes before a number, so that a member named 1 hides the ordinal 1."""
    captions = zip((number for number, _ in kind.members), kind.captions, strict=False)
    for number, name in (*captions, *kind.members):
        if name.strip().lower() == text.strip().lower():
            return number
    return _read_whole(kind, _matching("[0-9]+", text)[0], is_xml)


def _read_date(kind, text, is_xml):
    if not text.strip():
        return 0
    is_closing = not is_xml and text[0] in "Cc"
    text = text[1:] if is_closing else text
    if is_xml or re.fullmatch(r"\d{4}-\d+-\d+", text):
        year, month, day = _matching(r"(\d{4})-(\d\d)-(\d\d)", text).groups()
        if year == "0000":
            raise UnknownBehaviour("The year 0")
        if (year, month, day) == ("0001", "01", "01"):
            return 0
    else:
        month, day, year = _matching(r"(\d\d?)[/.-]?(\d\d?)[/.-]?(\d\d|\d{4})", text).groups()
        year = year if len(year) == 4 else f"{20 if int(year) < 50 else 19}{year}"
    return values.from_date(date(int(year), int(month), int(day))) + is_closing


def _read_time(kind, text, is_xml):
    if not text.strip():
        return 0
    hours, minutes, seconds, fraction, half = _matching(_XML_CLOCK if is_xml else _CLOCK, text).groups("0")
    hours = int(hours) % 12 + (12 if half == "PM" else 0) if half in ("AM", "PM") else int(hours)
    if hours > 23 or int(minutes) > 59 or int(seconds) > 59:
        raise ValueError(text)
    return values.from_clock(hours, int(minutes), int(seconds), int(fraction.ljust(3, "0")[:3]))


def _read_moment(kind, text, is_xml):
    """The session's time zone is UTC."""
    if not text.strip():
        return 0
    if is_xml or re.match(r"\d{4}-\d\d-\d\dT", text):
        moment = datetime.fromisoformat(_matching(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d.*)?", text)[0])
        return values.from_moment(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    day, _, clock = text.strip().partition(" ")
    return (_read_date(kind, day, False) // 2 - 1) * DAY + _read_time(kind, clock or "0:00", False) - 1


def _read_duration(kind, text, is_xml):
    if not is_xml:
        raise UnknownBehaviour("A duration in the words of a language")
    sign, days, hours, minutes, seconds = _matching(_DURATION, text).groups("0")
    total = ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60_000 + int(Decimal(seconds) * 1000)
    return -total if sign else total


def _read_guid(kind, text, is_xml):
    bare = text.strip().lower()
    bare = bare[1:-1] if bare[:1] + bare[-1:] in ("{}", "()") else bare
    return "-".join(_matching(_GUID, bare).groups())


def _read_formula(kind, text, is_xml):
    return _matching(_FORMULA, re.sub("[ <>]", "", text.upper()))[0]


def _read_record_id(kind, text, is_xml):
    """A RecordId is held as its text: the table's name, a colon and the key."""
    return text and _matching(r"(?s)[^:]+: .*", text)[0]


_READERS = {
    **dict.fromkeys(("Text", "Code"), _read_text),
    **dict.fromkeys(("Integer", "BigInteger"), _read_whole),
    **dict.fromkeys(("Option", "Enum"), _read_option),
    **dict.fromkeys(("Guid", "Media", "MediaSet"), _read_guid),
    "Decimal": _read_decimal,
    "Boolean": _read_boolean,
    "Date": _read_date,
    "Time": _read_time,
    "DateTime": _read_moment,
    "Duration": _read_duration,
    "DateFormula": _read_formula,
    "RecordId": _read_record_id,
}
