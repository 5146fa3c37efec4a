"""Errors as data, so that the window, the terminal and the journal all tell the same story."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeVar

from bcdesk.model.remedies import AdviceParts, Wording, parts_of, sentences, stored_wording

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
    """The next step in the terminal's words."""
    retryable: bool = False
    remedy: AdviceParts = field(default=(), compare=False)
    """The next step with its remedies, if it has any."""
    in_project_file: bool = field(default=False, compare=False)
    """The project's file could not be opened."""

    @classmethod
    def of(cls, code: str, what: str, step: Wording, retryable: bool = False) -> "Problem":
        return cls(code, what, str(step), retryable, parts_of(step))

    @property
    def step(self) -> Wording:
        return stored_wording(self.next_step, self.remedy)

    @property
    def wording(self) -> Wording:
        return sentences(self.what, self.step) if self.remedy else str(self)

    def __str__(self) -> str:
        return f"{self.what} {self.next_step}".strip()


class BcdeskError(Exception):
    """Something failed. `code` is for programs; `what` and `next_step` are for people."""

    exit_code = ExitCode.FAILED
    in_project_file = False

    def __init__(self, code: str, what: str, step: Wording = "", *, retryable: bool = False) -> None:
        self.code = code
        self.what = what
        self.step = step
        self.next_step = str(step)
        self.retryable = retryable
        super().__init__(str(self.problem))

    @property
    def problem(self) -> Problem:
        return Problem(self.code, self.what, self.next_step, self.retryable, parts_of(self.step), self.in_project_file)


class InputError(BcdeskError):
    """An argument or a file is wrong."""

    exit_code = ExitCode.BAD_INPUT


class Busy(BcdeskError):
    """Another run is writing the table."""

    exit_code = ExitCode.BUSY


class HeldBack(BcdeskError):
    """A safety check, such as the deletion limit, stopped the work until a person confirms it."""


class BcRestored(BcdeskError):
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


class InvalidValue(ValueError):
    """A validator refuses a value.

    `cause` is a sentence without its subject, such as "is not a date". It has a `{}` for each setting in `keys`.
    """

    def __init__(self, cause: str, step: Wording = "", keys: Sequence[str] = ()) -> None:
        self._cause, self._step, self._keys = cause, step, keys
        super().__init__(f"{self._cause_text(str)}. {step}".removesuffix(".") if step else self._cause_text(str))

    @classmethod
    def of(cls, error: ValueError) -> "InvalidValue":
        return error if isinstance(error, InvalidValue) else cls(str(error).removesuffix("."))

    def about(self, subject: str, name_of: Callable[[str], str] = str) -> tuple[str, Wording]:
        """What is wrong, and the next step."""
        return f"{subject} {self._cause_text(name_of)}.", self._step or "Correct it."

    def _cause_text(self, name_of: Callable[[str], str]) -> str:
        return self._cause.format(*map(name_of, self._keys)) if self._keys else self._cause


def unwrap(result: T | BcdeskError) -> T:
    """Raises the result if it is an error. A reply that covers many things holds an error for each that failed."""
    if isinstance(result, BcdeskError):
        raise result
    return result


def result_or_error(work: Callable[[], T]) -> T | BcdeskError:
    """The opposite of `unwrap`, for work whose failure the caller can report or do without. A cancel still raises."""
    try:
        return work()
    except Cancelled:
        raise
    except BcdeskError as error:
        return error


def unexpected_error(error: BaseException) -> BcdeskError:
    """Wraps an error that was not translated where it arose."""
    return BcdeskError(
        "unexpected",
        f"bcdesk met an error that it does not know: {type(error).__name__}: {error}.",
        "Run again. If it stays, report it with the run's journal from the logs folder.",
    )


def as_bcdesk_error(error: BaseException) -> BcdeskError:
    return error if isinstance(error, BcdeskError) else unexpected_error(error)
