"""The time, as schedules and time limits see it."""

from datetime import datetime


def local_now() -> datetime:
    """What the clock on the wall says, which is what schedules go by."""
    return datetime.now().astimezone().replace(tzinfo=None)
