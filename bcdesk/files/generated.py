"""Telling bcdesk's own generated files from edited ones, by the digest that was recorded when each was written."""

import hashlib
from typing import Literal

FileState = Literal["new", "current", "outdated", "obsolete", "edited", "conflict"]
"""`edited` is a file that someone has changed and bcdesk has not. `conflict` is one that both have changed."""

EDITED_STATES = ("edited", "conflict")


def digest(data: bytes) -> str:
    """Git and editors change line ends, and that is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def state_of(found: bytes, wanted: bytes | None, recorded: str | None) -> FileState:
    """The state of a file that exists. `wanted` is None if bcdesk no longer generates it.

    Without a recorded digest, a file that differs counts as edited, so a lost record never costs an edit.
    """
    if wanted is None:
        return "obsolete" if digest(found) == recorded else "conflict"
    if found == wanted:
        return "current"
    if digest(found) in (recorded, digest(wanted)):
        return "outdated"
    return "edited" if digest(wanted) == recorded else "conflict"
