"""Trying work again after an error that may pass, with pauses that double in length."""

import random
import traceback
from collections.abc import Callable
from typing import TypeVar, cast

import tenacity

from bcdesk.model.errors import BcdeskError

LONGEST_DELAY = 60.0

T = TypeVar("T")


def with_retries(
    work: Callable[[], T],
    retries_for: Callable[[BcdeskError], int],
    first_delay: float,
    pause: Callable[[BcdeskError, float], None],
) -> T:
    """`pause` gets the error and a number of seconds. It does the waiting, so it can report it and be cancelled."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, BcdeskError) and error.retryable),
        stop=lambda state: state.attempt_number > retries_for(_error_of(state)),
        wait=tenacity.wait_exponential(first_delay, max=LONGEST_DELAY),
        before_sleep=lambda state: pause(_error_of(state), state.upcoming_sleep * random.uniform(0.8, 1.2)),
        sleep=lambda _: None,
        reraise=True,
    )
    try:
        return retrying(work)
    except Exception as error:
        # tenacity's frames refer to the error. That cycle would keep the rows of a refused insert in memory.
        traceback.clear_frames(error.__traceback__)
        raise


def _error_of(state: tenacity.RetryCallState) -> BcdeskError:
    assert state.outcome is not None
    return cast(BcdeskError, state.outcome.exception())
