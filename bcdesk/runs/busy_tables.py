"""Waiting for the tables that another run was writing, once all the other tables are done."""

import random
from collections.abc import Callable

from bcdesk.model.errors import Busy
from bcdesk.planning.tables import TablePlan
from bcdesk.runs.workers import TableScheduler

POLL_SECONDS = 3.0


def do_in_turn(work: TableScheduler, command: Callable[[TableScheduler], None]) -> None:
    """Runs the command, and again for each table that it had to put off, as soon as that table is free.

    Each time starts afresh from the table's bookmark, which the other run has probably moved.
    """
    plans = work.sound_plans
    try:
        command(work)
        deadline = work.request.clock.monotonic() + (work.request.patience or 0)
        while (waiting := _put_off(work, plans)) and work.request.clock.monotonic() < deadline:
            outputs = ", ".join(plan.output for plan in waiting)
            # Uneven, so that it cannot keep step with an agent's cycle.
            work.control.wait(f"another run is writing {outputs}", POLL_SECONDS * random.uniform(0.5, 1))
            if free := [plan for plan in waiting if _is_free(work, plan)]:
                work.plans = free
                command(work)
    finally:
        for plan in _put_off(work, plans):
            work.skip_as_busy(plan)


def _put_off(work: TableScheduler, plans: list[TablePlan]) -> list[TablePlan]:
    return [plan for plan in plans if plan.output in work.busy and not work.finished.issuperset(work.units(plan))]


def _is_free(work: TableScheduler, plan: TablePlan) -> bool:
    try:
        with work.destination.lock(plan.output):
            return True
    except Busy as error:
        work.busy[plan.output] = error
        return False
