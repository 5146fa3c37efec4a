"""The concerns of the last reconcile. Each stands until a later one passes, or its differences are accepted."""

from collections.abc import Iterator

from bcdesk.health.concerns import Concern
from bcdesk.journal.wording import counted
from bcdesk.model.names import join_first
from bcdesk.model.reconciliation import CompanyReconciliation, Reconciliation
from bcdesk.model.remedies import Remedy, sentences

_STEPS = {"copy": Remedy.REPAIR_AND_RECONCILE, "books": Remedy.REVIEW_DIFFERENCES}


def reconcile_concerns(result: Reconciliation | None) -> Iterator[Concern]:
    for company in result.companies if result else ():
        yield from _concerns_of(company)


def _concerns_of(company: CompanyReconciliation) -> Iterator[Concern]:
    """They quote no amount, since an alert may reach people who should not see the books."""
    reconcile = f'The reconcile of "{company.company}" at {company.checked_at:%Y-%m-%d %H:%M} UTC'
    for blame, place in (("copy", "between the copy and BC"), ("books", "in BC's own books")):
        found = [(check, item) for check, item in company.differences if item.blame == blame and not item.acceptance]
        if found:
            number = counted(len({item.id for _, item in found}), "difference")
            checks = join_first(list(dict.fromkeys(check.kind for check, _ in found)), ", ", 8)
            what, key = f"{reconcile} found {number} {place}: {checks}.", f"reconcile:{blame}:{company.company_id}"
            yield Concern(f"reconcile.{blame}", what, _STEPS[blame], key)
    if problems := [check.unchecked for check in company.checks if check.unchecked]:
        what = f"{reconcile} could not make {counted(len(problems), 'check')}. {problems[0].what}"
        step = sentences(problems[0].step, "This concern ends when a reconcile has made them.")
        yield Concern("reconcile.unchecked", what, step, f"reconcile:unchecked:{company.company_id}")
