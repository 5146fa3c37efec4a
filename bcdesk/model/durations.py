"""Lengths of time, as people say them."""


def minutes_in_words(minutes: int) -> str:
    unit, size = next(
        (unit, size) for unit, size in (("day", 24 * 60), ("hour", 60), ("minute", 1)) if not minutes % size
    )
    return f"{minutes // size} {unit}{'s' * (minutes != size)}"
