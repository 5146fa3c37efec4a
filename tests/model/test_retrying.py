import gc
import weakref
from contextlib import suppress
from functools import partial

import pytest

from bcdesk.model.errors import BcdeskError
from bcdesk.model.retrying import with_retries


class Rows(list):
    """A plain list cannot be referred to weakly."""


def refuse(rows, retryable=True):
    raise BcdeskError("sql.refused", "Refused.", retryable=retryable)


def test_pauses_double_up_to_a_minute_and_the_last_error_is_raised():
    pauses = []

    with pytest.raises(BcdeskError, match="Refused"):
        with_retries(partial(refuse, []), lambda _: 5, 10, lambda _, seconds: pauses.append(seconds))

    assert pauses == pytest.approx([10, 20, 40, 60, 60], rel=0.2)


@pytest.mark.parametrize("retryable", [True, False])
def test_the_rows_of_refused_work_are_freed_without_the_garbage_collector(retryable):
    work = partial(refuse, Rows(), retryable)
    rows = weakref.ref(work.args[0])
    gc.disable()
    try:
        with suppress(BcdeskError):
            with_retries(work, lambda _: 1, 0, lambda *_: None)
        del work
        assert rows() is None
    finally:
        gc.enable()
