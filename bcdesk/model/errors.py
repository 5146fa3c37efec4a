"""Errors as data, so that the window, the terminal and the journal all tell the same story."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

T = TypeVar("T")


class ExitCode(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    DIFFERENT = 3
    BUSY = 4
    CANCELLED = 130


@dataclass(frozen=True)
class Problem:
    """An error in the form that is stored and shown."""

    code: str
    what: str
    next_step: str = ""
    retryable: bool = False

    def __str__(self) -> str:
        return f"{self.what} {self.next_step}".strip()


class BcdeskError(Exception):
    """Something failed. `code` is for programs; `what` and `next_step` are for people."""

    exit_code = ExitCode.FAILED

    def __init__(self, code: str, what: str, next_step: str = "", *, retryable: bool = False) -> None:
        self.code = code
        self.what = what
        self.next_step = next_step
        self.retryable = retryable
        super().__init__(str(self.problem))

    @property
    def problem(self) -> Problem:
        return Problem(self.code, self.what, self.next_step, self.retryable)


class InputError(BcdeskError):
    """An argument or a file is wrong."""

    exit_code = ExitCode.BAD_INPUT


class Busy(BcdeskError):
    """Another run is writing the table."""

    exit_code = ExitCode.BUSY


class Held(BcdeskError):
    """A brake stopped the work until a person confirms it."""


class Restored(BcdeskError):
    """Business Central has gone back in time, so its row versions no longer compare with stored ones."""

    def __init__(self) -> None:
        super().__init__(
            "connector.marker_missing",
            "Business Central was restored or replaced since it was last read.",
            "Run again: the table is then loaded afresh.",
            retryable=True,
        )


class Cancelled(BcdeskError):
    exit_code = ExitCode.CANCELLED

    def __init__(self) -> None:
        super().__init__("cancelled", "Cancelled.")


def cause_and_step(subject: str, message: object) -> tuple[str, str]:
    """A validator's message goes on from its subject, and may have a second sentence on what to do."""
    what, _, step = str(message).removeprefix("Value error, ").removesuffix(".").partition(". ")
    step = step or "Correct it"
    return f"{subject} {what}.", step + "." * (step[-1] != "?")


def known(result: T | BcdeskError) -> T:
    """For replies that cover many things, each of which can fail by itself."""
    if isinstance(result, BcdeskError):
        raise result
    return result


def unexpected(error: BaseException) -> BcdeskError:
    """Wraps an error that no edge translated."""
    return BcdeskError(
        "unexpected",
        f"bcdesk met an error that it does not know: {type(error).__name__}: {error}.",
        "Run again. If it stays, report it with the run's journal from the logs folder.",
    )


def as_known(error: BaseException) -> BcdeskError:
    return error if isinstance(error, BcdeskError) else unexpected(error)
