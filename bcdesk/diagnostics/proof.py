"""What verifies have proved of each table, set against the project's status. The report and the window show it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from bcdesk.destinations.servers import server_of
from bcdesk.health.concerns import Concern, Health, TableHealth
from bcdesk.health.status import check_status
from bcdesk.journal import RunState, TableState
from bcdesk.journal.history import last_verifies
from bcdesk.model.control import RunControl
from bcdesk.model.coverage import Coverage
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.events import TableCompany
from bcdesk.model.verdict import Verdict
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.recorded_companies import stored_companies_or_empty
from bcdesk.project import Project

ProofOutcome = Literal["different", "failed", "unfinished", "unproved", "outdated", "absent", "repaired", "equal"]
"""The worst comes first. A table is absent if none of the runs has a result for it."""


@dataclass(frozen=True)
class TableProof:
    table_company: TableCompany
    outcome: ProofOutcome
    result: TableState | None = None
    reason: str = ""
    """What the result's counts do not tell."""
    is_newest: bool = True
    """This is False for a finding that is shown in place of a later result, which did not clear it."""

    @property
    def verdict(self) -> Verdict | None:
        """The verdict, unless it no longer describes the table."""
        return self.result.verdict if self.result and self.outcome != "outdated" else None

    @property
    def coverage(self) -> Coverage | None:
        return self.verdict.coverage if self.verdict else None

    @property
    def ended(self) -> float | None:
        return self.result.ended if self.result else None


@dataclass(frozen=True)
class Proof:
    customer: str
    at: datetime
    runs: Sequence[RunState]
    """The runs whose results are shown, newest first."""
    tables: Sequence[TableProof]
    """Every table and company of the project."""
    concerns: Sequence[Concern]
    stopped: RunState | None = None
    """The run, if this is the proof of one that did not end well."""


class _Result(NamedTuple):
    run: RunState
    state: TableState


def proof_of_run(project: Project, run: RunState) -> Proof:
    results = [_Result(run, state) for state in run.tables.values()]
    proof = _build_proof(project, results, results, None)
    return proof if run.status in ("done", "different") else replace(proof, stopped=run)


def latest_proof(project: Project, control: RunControl | None = None) -> Proof:
    """Each table's newest result, among the newest verifies. BC is not asked."""
    database = server_of(project.settings.destination.connect, project.folder).label
    runs = last_verifies(Project.logs_of(project.folder), project.settings.source.address.name, database)
    results = [_Result(run, state) for run in runs for state in run.tables.values() if state.has_result]
    # A table that BC could not even describe may be known by another name than in the status.
    failures = [result for result in results if result.run is runs[0] and result.state.problem]
    return _build_proof(project, results, failures, control)


def sort_worst_first(tables: Sequence[TableProof]) -> list[TableProof]:
    return sorted(tables, key=lambda table: get_args(ProofOutcome).index(table.outcome))


def _build_proof(project: Project, results: list[_Result], kept: list[_Result], control: RunControl | None) -> Proof:
    """`results` come newest first. Those of tables that have left the project are dropped, unless in `kept`."""
    health = check_status(project, ask_bc=False, control=control)
    statuses = _statuses_by_table(health, stored_companies_or_empty(project) if health.tables else [])
    # Classic scripts leave nothing from which a status could be made.
    has_no_status = project.settings.bundle.style == "classic"
    concerns = {concern.key: concern for concern in health.concerns}
    tables = []
    for key, status in statuses.items():
        table = _table_proof(key, [result for result in results if _describes(result, key)], status)
        leftovers = concerns.get(f"table:leftovers:{key.output}")
        if leftovers and table.outcome in ("equal", "repaired"):
            table = replace(table, outcome="unproved", reason=leftovers.what)
        tables.append(table)
    others: dict[TableCompany, TableState] = {}
    for result in kept if statuses else results:
        if not any(_describes(result, key) for key in statuses):
            others.setdefault(result.state.table_company, result.state)
    for key, state in others.items():
        table = TableProof(key, _outcome(state), state)
        if table.outcome in ("equal", "repaired") and not has_no_status:
            table = replace(table, outcome="unproved", reason="The status does not show whether this still holds.")
        tables.append(table)
    shown = {id(table.result) for table in tables}
    runs = {result.run.run: result.run for result in results if id(result.state) in shown}
    return Proof(project.name, health.at, list(runs.values()), tables, health.concerns)


def _statuses_by_table(health: Health, records: Sequence[CompanyRecord]) -> dict[TableCompany, TableHealth]:
    """The status names a company as the project lists it, and a run by the name that its rows have."""
    found = {}
    for table in health.tables:
        record = recorded_company(table.company, records)
        found[TableCompany(table.output, record.stored_name if record else table.company)] = table
    return found


def _describes(result: _Result, key: TableCompany) -> bool:
    """A result with no company is that of the whole table."""
    verified = result.state.table_company
    return verified.output.casefold() == key.output.casefold() and verified.company in ("", key.company)


def _table_proof(key: TableCompany, results: Sequence[_Result], status: TableHealth) -> TableProof:
    """The status decides whether a finding stands, and whether a result still counts."""
    newest = results[0].state if results else None
    finding = _clearest_finding(results)
    # A failed or held sync hides the state "different". A finding then stands if the last recorded verify made it.
    is_hidden = status.state in ("failed", "held") and finding and _is_last_recorded_verify(finding.run, status)
    if status.state == "different" or is_hidden:
        if finding and finding.state is newest:
            return TableProof(key, "different", newest)
        if finding:
            reason = "A later verify has not cleared this finding. It stands until a repair or a full verify does."
            return TableProof(key, "different", finding.state, reason, is_newest=False)
        reason = f"An earlier verify's finding stands: {status.last_error}. A repair or a full verify clears it."
        return TableProof(key, "different", newest, reason, is_newest=False)
    if newest is None:
        return TableProof(key, "absent")
    outcome = _outcome(newest)
    if outcome in ("failed", "unfinished"):
        return TableProof(key, outcome, newest)
    if status.verified is None:
        return TableProof(
            key, "outdated", newest, "The table has been loaded again, or has new columns, since this verify."
        )
    if status.verified.timestamp() > results[0].run.latest + 1:
        return TableProof(key, "outdated", newest, "It has been verified again, by a run whose log is not here.")
    if outcome in ("equal", "repaired") and status.state not in ("current", "behind"):
        return TableProof(key, "unproved", newest, status.last_error or f"Its state is now: {status.state}.")
    return TableProof(key, outcome, newest)


def _is_last_recorded_verify(run: RunState, status: TableHealth) -> bool:
    return status.verified is not None and run.started <= status.verified.timestamp() <= run.latest


def _clearest_finding(results: Sequence[_Result]) -> _Result | None:
    """The result that shows best what is wrong: a full verify's, unless a later full one has passed."""
    quick = None
    for result in results:
        verdict = result.state.verdict
        if verdict is None:
            continue
        if _outcome(result.state) == "different":
            if not verdict.quick:
                return result
            quick = quick or result
        elif not (verdict.quick or verdict.unfinished):
            break
    return quick


def _outcome(result: TableState) -> ProofOutcome:
    """The outcome by the result alone, before it is set against the status."""
    verdict = result.verdict
    if verdict and not (verdict.is_equal or verdict.repaired):
        return "different"
    if verdict is None or result.problem:
        return "failed"
    if verdict.unfinished:
        return "unfinished"
    if verdict.filling:
        return "unproved"
    if verdict.repaired:
        return "equal" if verdict.is_equal else "repaired"
    return "unproved" if verdict.undated else "equal"
