"""Each company's last reconcile, and the differences of BC's books that somebody has accepted.

The results are in logs/, since a run can make them again. The acceptances are in the project, since nothing can.
"""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from bcdesk.files.versioned import VersionedFile, editing_state_file, read_state_file, read_versioned
from bcdesk.model.errors import InputError
from bcdesk.model.reconciliation import Acceptance, Check, CompanyReconciliation, Difference, Figure, Reconciliation
from bcdesk.project import Project

LONGEST_NOTE = 1000
_Figures = list[tuple[Figure, ...]]


class _StoredCompany(msgspec.Struct):
    result: CompanyReconciliation
    figures: msgspec.Raw
    """Each check's figures. They are many, and a status check does not need them decoded."""


class _Results(VersionedFile):
    source: str = ""
    destination: str = ""
    companies: dict[str, _StoredCompany] = msgspec.field(default_factory=dict)


class _Acceptances(VersionedFile):
    accepted: dict[str, Acceptance] = msgspec.field(default_factory=dict)


def store_reconciliation(project: Project, result: Reconciliation, *, is_for_all_companies: bool) -> None:
    """A run for some companies leaves the results of the others."""
    with editing_state_file(_results_file(project), _Results) as stored:
        if is_for_all_companies or (stored.source, stored.destination) != (result.source, result.destination):
            stored.companies = {}
        stored.source, stored.destination = result.source, result.destination
        for company in result.companies:
            figures = msgspec.Raw(msgspec.json.encode([check.figures for check in company.checks]))
            checks = tuple(replace(check, figures=()) for check in company.checks)
            stored.companies[company.company_id] = _StoredCompany(replace(company, checks=checks), figures)


def last_reconciliation(project: Project, *, run: str = "", with_figures: bool = True) -> Reconciliation | None:
    """Each company's last result, with the present acceptances. With `run`, only the companies of that run."""
    stored = read_state_file(_results_file(project), _Results)
    companies = []
    for item in stored.companies.values():
        company = item.result
        if run in ("", company.run):
            if with_figures:
                pairs = zip(company.checks, msgspec.json.decode(item.figures, type=_Figures), strict=True)
                company = replace(company, checks=tuple(replace(check, figures=figures) for check, figures in pairs))
            companies.append(with_acceptances(project, company))
    return Reconciliation(project.name, stored.source, stored.destination, tuple(companies)) if companies else None


def with_acceptances(project: Project, company: CompanyReconciliation) -> CompanyReconciliation:
    accepted = read_state_file(_acceptances_file(project), _Acceptances).accepted

    def marked(check: Check) -> Check:
        differences = (
            replace(difference, acceptance=accepted.get(difference.id) if difference.can_be_accepted else None)
            for difference in check.differences
        )
        return replace(check, differences=tuple(differences))

    return replace(company, checks=tuple(map(marked, company.checks)))


def accept_difference(project: Project, difference_id: str, note: str, by: str = "") -> Acceptance:
    """Accepts a difference of the last reconcile, in the name of `by` or else of the account that runs this."""
    difference, note = _find(project, difference_id), note.strip()
    if not difference.can_be_accepted:
        what = f"The difference {difference.id} lies in the copy, so it cannot be accepted."
        raise InputError("reconcile.not_acceptable", what, difference.step)
    if not 0 < len(note) <= LONGEST_NOTE:
        what = f"An acceptance needs a note of 1 to {LONGEST_NOTE:,} characters."
        raise InputError("reconcile.note", what, "Say briefly why the difference is right.")
    acceptance = Acceptance(note, by.strip() or getpass.getuser(), datetime.now(UTC).replace(microsecond=0))
    with _editing_acceptances(project) as accepted:
        accepted[difference.id] = acceptance
    return acceptance


def withdraw_acceptance(project: Project, difference_id: str) -> None:
    with _editing_acceptances(project) as accepted:
        if not accepted.pop(difference_id.strip().lower(), None):
            what = f'No difference "{difference_id}" has been accepted.'
            raise InputError("reconcile.not_accepted", what, "Take its id from `bcdesk reconcile`.")


def _find(project: Project, difference_id: str) -> Difference:
    result = last_reconciliation(project, with_figures=False)
    for company in result.companies if result else ():
        for _, difference in company.differences:
            if difference.id == difference_id.strip().lower():
                return difference
    what = f'The last reconcile has no difference "{difference_id}".'
    raise InputError("reconcile.unknown", what, "Run `bcdesk reconcile`, and take the id from its result.")


@contextmanager
def _editing_acceptances(project: Project) -> Iterator[dict[str, Acceptance]]:
    path = _acceptances_file(project)
    with editing_state_file(path, _Acceptances) as stored:
        if path.exists() and not read_versioned(path, _Acceptances):
            what = f"{path} is damaged or cannot be read, and writing it would lose its notes."
            raise InputError("reconcile.damaged", what, "Restore the file, or move it away and accept again.")
        yield stored.accepted


def _results_file(project: Project) -> Path:
    return project.logs / "reconciliation.json"


def _acceptances_file(project: Project) -> Path:
    return project.folder / "reconcile" / "accepted.json"
