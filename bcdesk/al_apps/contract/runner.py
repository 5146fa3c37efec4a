"""Checks a server against docs/reference/protocol.md, on whatever data it has. Nothing is written but markers."""

import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from bcdesk.al_apps.contract.checks import CHECKS
from bcdesk.al_apps.contract.probe import Call, NoTestData, ProtocolViolation, ServerProbe
from bcdesk.bc.connector.protocol import Operation
from bcdesk.bc.failures import CONNECTOR_CODES
from bcdesk.model.errors import BcdeskError, Cancelled

# The checks index replies freely, so a reply of the wrong shape raises one of these, which counts as a failure.
MALFORMED_REPLY_ERRORS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
_CHECKING_FILES = ("checks", "sum_checks", "probe", "report")


class CheckStatus(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    SKIP = "skip"


@dataclass(frozen=True)
class CheckResult:
    name: str
    outcome: CheckStatus
    detail: str
    """This is for the person who runs the checks. It may quote BC, and so hold business data."""
    cause: str = ""
    """A failed check has the text from `cause_of` here, which holds no business data."""


def run_checks(call: Call, names: Iterable[str] | None = None) -> Iterator[CheckResult]:
    """Yields each check's result as it ends. `call` makes one request in one company.

    A server that cannot be reached, or has no connector, raises its error instead of failing every check with it.
    """
    call(Operation.INFO, {})
    probe = ServerProbe(call)
    for name in names or CHECKS:
        result = _run_check(name, probe)
        if result.outcome is CheckStatus.FAIL and _rows_changed(probe):
            # People keep working in a live company, so a failure counts only once it repeats on fresh samples.
            result = _run_check(name, probe)
        yield result


def summarize_checks(results: Iterable[CheckResult]) -> str:
    counts = Counter(result.outcome for result in results)
    return f"{counts[CheckStatus.PASS]} passed, {counts[CheckStatus.FAIL]} failed, {counts[CheckStatus.SKIP]} skipped."


def _run_check(name: str, probe: ServerProbe) -> CheckResult:
    try:
        return CheckResult(name, CheckStatus.PASS, CHECKS[name](probe))
    except NoTestData as reason:
        return CheckResult(name, CheckStatus.SKIP, str(reason))
    except Cancelled:
        raise
    except (ProtocolViolation, BcdeskError) as error:
        return CheckResult(name, CheckStatus.FAIL, str(error), cause_of(error))
    except MALFORMED_REPLY_ERRORS as error:
        detail = f"A reply does not have the protocol's shape: {error!r}."
        return CheckResult(name, CheckStatus.FAIL, detail, cause_of(error))


def cause_of(error: Exception) -> str:
    """The kind of a failure and the lines of the checks that met it, with nothing of its message."""
    kind = type(error).__name__
    if isinstance(error, BcdeskError):
        # BC's text supplies the second half of such a code, so only those that the protocol defines are repeated.
        is_unknown = error.code.startswith("connector.") and error.code not in CONNECTOR_CODES
        kind = "connector.unknown" if is_unknown else error.code
    frames = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    lines = [f"{path.name}:{line}" for path, line in frames if path.name.startswith(_CHECKING_FILES)]
    return " ".join([kind, *lines])


def _rows_changed(probe: ServerProbe) -> bool:
    # If the samples cannot be read again, the failure that is already known stands.
    with suppress(ProtocolViolation, BcdeskError, *MALFORMED_REPLY_ERRORS):
        return probe.resample()
    return False
