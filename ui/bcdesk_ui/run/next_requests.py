"""The requests that follow up a run: going ahead with what it held back, resuming it, or repairing what it found."""

from collections.abc import Collection, Iterable
from typing import get_args

from bcdesk.diagnostics.proof import TableProof
from bcdesk.journal import RunState
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableCompany
from bcdesk.model.verdict import Verdict
from bcdesk.runs.request import Command, RunRequest
from bcdesk_ui.widgets.numbers import number_text


def is_held_back(problem: Problem) -> bool:
    return problem.code.startswith("held.")


def confirm_request(state: RunState) -> RunRequest | None:
    """Returns the request that releases what a run held back, for only the tables that the user is asked about."""
    command = _command_of(state)
    if not (command and state.is_over and any(map(is_held_back, state.problems))):
        return None
    if any(problem.code in ("held.environment", "held.company") for problem in state.problems):
        return RunRequest("sync" if command in ("verify", "reconcile") else command, confirm=True)
    held = [table.table_company for table in state.tables.values() if table.status == "held"]
    # Only a repair can make a verify reach the deletion limit.
    return RunRequest(command, *_scope_of(held), confirm=True, repair=command == "verify" and bool(held))


def resume_request(state: RunState) -> RunRequest | None:
    """Returns the request for the tables that a run did not finish. A repair is not repeated unasked."""
    command = _command_of(state)
    unfinished = [
        table.table_company for table in state.tables.values() if table.status not in ("done", "different", "held")
    ]
    if not (command and state.is_over and unfinished):
        return None
    if command == "export":
        return RunRequest(command, exports=tuple(table.output for table in unfinished))
    if command == "reconcile":
        return RunRequest(command, companies=_scope_of(unfinished)[1])
    return RunRequest(command, *_scope_of(unfinished))


def repair_request(tables: Iterable[TableProof]) -> tuple[RunRequest, list[str]] | None:
    """Returns the request that repairs what verifies found, and what it would do to each table."""
    different = [table for table in tables if table.outcome == "different"]
    if not different:
        return None
    # A finding that has outlasted a later verify needs a full one.
    quick = all(table.is_newest and table.verdict and table.verdict.quick for table in different)
    request = RunRequest("verify", *_scope_of([table.table_company for table in different]), quick=quick, repair=True)
    return request, [f"{table.table_company}: {_repair_summary(table.verdict)}" for table in different]


def _repair_summary(verdict: Verdict | None) -> str:
    if verdict is None or verdict.is_equal or verdict.repaired:
        return "rewrite the rows that differ"
    if verdict.note:
        return f"load it afresh. {verdict.note}"
    missing, different, extra = map(number_text, (verdict.missing, verdict.different, verdict.extra))
    return f"insert {missing}, update {different}, delete {extra}"


def _command_of(state: RunState) -> Command | None:
    return next((command for command in get_args(Command) if command == state.command), None)


def _scope_of(tables: Collection[TableCompany]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the tables and the companies that a request must name to include all of these."""
    companies = (table.company for table in tables if table.company)
    return tuple(dict.fromkeys(table.output for table in tables)), tuple(dict.fromkeys(companies))
