"""Lengths of time, as people say them."""


def minutes_in_words(minutes: int) -> str:
    """Uses the largest unit that leaves no remainder: 2 days, 1 hour or 90 minutes."""
    units = {"day": 24 * 60, "hour": 60, "minute": 1}
    unit = next(name for name, size in units.items() if minutes % size == 0)
    return f"1 {unit}" if minutes == units[unit] else f"{minutes // units[unit]} {unit}s"
