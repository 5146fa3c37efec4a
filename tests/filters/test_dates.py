import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from bcdesk.filters import FilterError, resolve_view
from bcdesk.model.tables import Field, Table

JUST_AFTER_THE_SPRING_CHANGE = datetime(2026, 3, 29, 3, 10, tzinfo=ZoneInfo("Europe/Copenhagen"))


def on_date_time(resolve, text, **clock):
    return resolve(f"WHERE(Seen=FILTER({text}))", **clock).text.removeprefix("WHERE(Field6=1(").removesuffix("))")


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("{minutes(-30M)}..", "2026-01-15T10:30:00Z.."),
        ("{minutes(-2H)}..", "2026-01-15T09:00:00Z.."),
        ("{minutes(-1H30M)}..", "2026-01-15T09:30:00Z.."),
        ("{minutes(-1H-30M)}..", "2026-01-15T09:30:00Z.."),
        ("{minutes(-1H2M13S)}..", "2026-01-15T09:57:47Z.."),
        ("..{ Minutes( +90s ) }", "..2026-01-15T11:01:30Z"),
        ("'{today(-1D)}'..", "2026-01-13T23:00:00Z.."),
        ("{today(-7)}..{minutes(0M)}", "2026-01-07T23:00:00Z..2026-01-15T11:00:00Z"),
        ("{today(-1)}..{today}", ">=2026-01-13T23:00:00Z&<2026-01-15T23:00:00Z"),
        ("{today}", ">=2026-01-14T23:00:00Z&<2026-01-15T23:00:00Z"),
        ("<>{today}", "<2026-01-14T23:00:00Z|2026-01-15T23:00:00Z.."),
        ("..{today}", "<2026-01-15T23:00:00Z"),
        ("<{today}", "<2026-01-14T23:00:00Z"),
        (">{today}", "2026-01-15T23:00:00Z.."),
        ("2025-07-01..2025-07-01", ">=2025-06-30T22:00:00Z&<2025-07-01T22:00:00Z"),
        ("2025-07-01 14:30..", "2025-07-01T12:30:00Z.."),
        ("2025-07-01T14:30:25.12-05:00", "2025-07-01T19:30:25.120Z"),
        ("''|1753-01-02T00:00:00Z..", "''|1753-01-02T00:00:00Z.."),
    ],
)
def test_on_a_date_time_field(resolve, text, sent):
    assert on_date_time(resolve, text) == sent


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("{today}", "2024-03-31"),
        ("{TODAY()}", "2024-03-31"),
        ("{today(1)}", "2024-04-01"),
        ("{today(-2W)}", "2024-03-17"),
        ("{today(-1M)}", "2024-02-29"),
        ("{today(-1Y)}", "2023-03-31"),
        ("{minutes(-1H)}", "2024-03-30"),
    ],
)
def test_on_a_date_field_the_day_is_the_local_one(resolve, text, day):
    resolved = resolve(f"WHERE(Posting Date=CONST({text}))", now=datetime(2024, 3, 30, 23, 30, tzinfo=UTC))
    assert (resolved.text, resolved.description) == (f"WHERE(Field5=1({day}))", f"Posting Date: {day}")
    assert resolved.moving


def test_minutes_are_elapsed_time_across_a_daylight_saving_change(resolve):
    assert on_date_time(resolve, "{minutes(-30M)}..", now=JUST_AFTER_THE_SPRING_CHANGE) == "2026-03-29T00:40:00Z.."
    second_time = datetime(2026, 10, 25, 2, 10, fold=1, tzinfo=ZoneInfo("Europe/Copenhagen"))
    assert on_date_time(resolve, "{minutes(-30M)}..", now=second_time) == "2026-10-25T00:40:00Z.."


@pytest.fixture(params=["named", "machine"])
def use_zone(request):
    """Gives the `zone` argument for a zone: its name, or None after making it the machine's own."""
    if request.param == "named":
        yield lambda name: name
        return
    if not hasattr(time, "tzset"):
        pytest.skip("needs POSIX, to set the machine's zone for one process")

    def use(name):
        patch.setenv("TZ", name)
        time.tzset()

    with pytest.MonkeyPatch.context() as patch:
        yield use
    time.tzset()


@pytest.mark.parametrize(
    ("zone", "text", "sent"),
    [
        ("Europe/Copenhagen", "{today}", ">=2026-03-28T23:00:00Z&<2026-03-29T22:00:00Z"),
        ("Europe/Copenhagen", "2026-10-25", ">=2026-10-24T22:00:00Z&<2026-10-25T23:00:00Z"),
        ("Europe/Copenhagen", "2026-01-01 12:00:00.003", "2026-01-01T11:00:00.003Z"),
        ("America/Havana", "2026-03-08", ">=2026-03-08T05:00:00Z&<2026-03-09T04:00:00Z"),
        ("America/Havana", "{today}..", "2026-03-28T04:00:00Z.."),
    ],
)
def test_each_date_has_its_own_offset(resolve, use_zone, zone, text, sent):
    assert on_date_time(resolve, text, now=JUST_AFTER_THE_SPRING_CHANGE, zone=use_zone(zone)) == sent


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
def test_a_skipped_or_repeated_local_time_is_refused(resolve, use_zone, day):
    with pytest.raises(FilterError, match=f"Write {day}T00:30:00Z or {day}T01:30:00Z"):
        on_date_time(resolve, f"{day} 02:30..", zone=use_zone("Europe/Copenhagen"))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("{minutes(-30)}..", "Write {minutes(-30M)}"),
        ("{minutes(-1H+30M)}..", "one sign"),
        ("{minutes(1H-30M)}..", "one sign"),
        ("{minutes(-1D)}..", "{today(-1)}"),
        ("{today(-2H)}..", "{minutes(-2H)}"),
        ("{yesterday}..", "not a date expression"),
        ("{today}-1..", "not a date expression"),
        ("{today(-1)..", "brace is not closed"),
        ("{today(-999999Y)}..", "too far"),
        ("{minutes(-99999999H)}..", "too far"),
        ("9999-12-31", "too far"),
        ("{today}..{today(-1)}", "backwards"),
    ],
)
def test_a_wrong_date_expression_is_explained(resolve, text, says):
    with pytest.raises(FilterError) as raised:
        on_date_time(resolve, text)
    assert says in str(raised.value)
    assert raised.value.position == len("WHERE(Seen=FILTER(")


def test_a_range_from_a_fixed_to_a_moving_date_may_be_empty_for_now(resolve):
    assert resolve("WHERE(Field5=1(2027-01-01..{today}))").text == "WHERE(Field5=1(2027-01-01..2026-01-15))"


def test_the_unresolved_form_ignores_spelling_and_the_clock_but_not_meaning(resolve):
    one = resolve("WHERE(Seen=FILTER({minutes(-1H30M)}..|''),Posting Date=FILTER(>={today(-1W)}))")
    other = resolve("where(field5=1({today(-7)}..),field6=1(''|>={minutes(-90m)}))", JUST_AFTER_THE_SPRING_CHANGE)
    assert one.text != other.text
    assert one.unresolved == other.unresolved == "WHERE(Field5=1({today(-7)}..),Field6=1(''|{minutes(-5400S)}..))"
    assert resolve("WHERE(Field5=1({today(-7M)}))").unresolved != resolve("WHERE(Field5=1({today(-7)}))").unresolved


@pytest.mark.parametrize("name", ["DateTime", "Date and Time", "Field2"])
def test_the_change_logs_time_has_bccls_name_too(name):
    log = Table(405, "Change Log Entry", (1,), (Field(2, "Date and Time", "DateTime"),))
    resolved = resolve_view(f"where({name}=filter({{minutes(-30M)}}..))", log, JUST_AFTER_THE_SPRING_CHANGE)
    assert resolved.text == "WHERE(Field2=1(2026-03-29T00:40:00Z..))"
    assert resolved.description == "Date and Time: 2026-03-29 00:40:00 UTC.."


def test_a_clock_without_a_zone_is_refused(resolve):
    with pytest.raises(ValueError, match="time zone"):
        resolve("", now=JUST_AFTER_THE_SPRING_CHANGE.replace(tzinfo=None))
