"""The one spelling of each value, so that two equal values are also equal as text, and a text's length and digest."""

import hashlib
from datetime import UTC, date, datetime, time
from decimal import Decimal

BLANK_KEY_DATE = "1753-01-01"
BLANK_KEY_MOMENT = "1753-01-01 00:00:00.000"
CLOSING_TIME = " 23:59:59"
"""This follows a closing date in a key, which keeps it apart from the day itself."""
KEY_TIME_DAY = "1754-01-01 "
"""This stands before a time in a key, which keeps midnight apart from a blank."""

DECIMAL_PLACES = 20
DECIMAL_WHOLE_DIGITS = 18


def decimal_text(value: Decimal) -> str:
    text = format(value, "f")
    if "." in text:
        text = text.rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


def time_text(value: time) -> str:
    # Microseconds never come from BC. They are shown when present, so that a tampered value cannot pass as equal.
    return value.isoformat("microseconds" if value.microsecond % 1000 else "milliseconds")


def moment_text(value: datetime) -> str:
    if value.tzinfo is not None:
        value = value.astimezone(UTC)
    return f"{value.date().isoformat()} {time_text(value.time())}"


def key_date_text(value: date) -> str:
    if not isinstance(value, datetime):
        return value.isoformat()
    return value.isoformat(" ").removesuffix(" 00:00:00")


def now_text() -> str:
    """The present time in UTC, to the millisecond, which is what a column of moments holds."""
    now = datetime.now(UTC)
    return moment_text(now.replace(microsecond=now.microsecond // 1000 * 1000))


def display_text(value: object) -> str | None:
    """Spells any value for a person to read."""
    if isinstance(value, bytes):
        return f"{len(value):,} bytes, starting {value[:16].hex()}"
    if value is None:
        return None
    return str(value).lower() if isinstance(value, bool) else str(value)


def time_of(text: str) -> datetime | None:
    return datetime.fromisoformat(text).replace(tzinfo=UTC) if text else None


def utf16_length(text: str) -> int:
    """The length as BC, SQL Server, Windows and Qt count it, where an emoji takes two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def digest(text: str) -> str:
    """Databases and file names hold these digests, so the way of making them must not change."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]
