"""The work of one process of `python -m tests.histories`."""

import os
import traceback
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from hypothesis.errors import Flaky

from tests.histories.columns import ColumnHistory
from tests.histories.endpoints import EndpointHistory
from tests.histories.health.history import run_history
from tests.histories.health.sabotage import HEALTH_RULES
from tests.histories.large import LargeHistory
from tests.histories.machine import AlHistory, History, run_histories
from tests.histories.sabotage import COLUMN_RULES, LARGE_TABLE_RULES, RULES, SHARED_DATABASE_RULES
from tests.histories.shared_database import SharedDatabaseHistory
from tests.histories.slow import SlowHistory
from tests.support import databases

BATCH = 100
SOURCES = {
    "connector": History,
    "al": AlHistory,
    "slow": SlowHistory,
    "large": LargeHistory,
    "columns": ColumnHistory,
    "odata": EndpointHistory,
    "shared": SharedDatabaseHistory,
}
_HISTORY_FOR_RULE = {
    **dict.fromkeys(SHARED_DATABASE_RULES, SharedDatabaseHistory),
    **dict.fromkeys(LARGE_TABLE_RULES, LargeHistory),
    **dict.fromkeys(COLUMN_RULES, ColumnHistory),
}


@contextmanager
def _databases(kind):
    if kind == "sqlite":
        yield databases.sqlite_database
        return
    os.environ["BCDESK_DESTINATION_SECRET"] = databases.PASSWORD
    with databases.postgres_server() as port:
        yield lambda _: databases.postgres_database(port)


def run_batch(kind, source, histories, seed):
    with _databases(kind) as new_database:
        try:
            return run_histories(new_database, histories, seed, SOURCES[source])
        except BaseException:
            print(f"With --seed {seed}:", traceback.format_exc(), flush=True)
            raise


def run_health_batch(kind, seeds):
    """What the histories counted, and a report on each that failed."""
    counts, failures = Counter(), []
    with _databases(kind) as new_database:
        for seed in seeds:
            try:
                counts += run_history(new_database, seed)
            except Exception as error:
                failures.append("".join(traceback.format_exception(error, limit=-3)))
    return counts, failures


def sabotaged(kind, histories, seed, rule):
    """How many histories ran without the rule, and the promise that one broke, if any."""
    if rule in HEALTH_RULES:
        return _sabotaged_health(kind, range(seed, seed + histories), rule)
    made = []
    history = _HISTORY_FOR_RULE.get(rule, History)
    with _databases(kind) as new_database, pytest.MonkeyPatch.context() as patch:
        RULES[rule](patch)
        try:
            # In batches, as in the long run: hypothesis begins a large one with hundreds of short histories.
            while len(made) < histories:
                run_histories(
                    lambda folder: made.append(folder) or new_database(folder), BATCH, seed + len(made), history
                )
        except (AssertionError, Flaky) as error:
            return len(made), _promise(error)
    return len(made), ""


def _sabotaged_health(kind, seeds, rule):
    with _databases(kind) as new_database:
        for ran, seed in enumerate(seeds, 1):
            try:
                with pytest.MonkeyPatch.context() as patch:
                    HEALTH_RULES[rule](patch)
                    run_history(new_database, seed)
            except AssertionError as error:
                # A history that also fails with the rule in place shows nothing about that rule.
                with suppress(AssertionError):
                    run_history(new_database, seed)
                    return ran, _promise(error)
    return len(seeds), ""


def _promise(error):
    """Threads make a race come out another way when hypothesis replays it, and it then wraps the first failure."""
    cause = error
    while cause and not isinstance(cause, AssertionError):
        cause = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__context__
    if cause is None:
        raise error
    return str(cause).splitlines()[0][:120]
