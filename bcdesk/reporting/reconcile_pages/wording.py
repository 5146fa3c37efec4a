"""The words and the order that the page, the workbook and the window share."""

from collections.abc import Iterable

from bcdesk.journal.wording import counted
from bcdesk.model.reconciliation import OUTCOME_WORDS, Check, CompanyReconciliation, Difference, Outcome, Reconciliation

HEADLINES: dict[Outcome, str] = {
    "differs": "Not everything ties.",
    "unchecked": "No open difference was found, but not everything was checked.",
    "accepted": "Everything ties, apart from accepted differences.",
    "ties": "Everything ties.",
}
METHOD = (
    "Business Central (BC) calculated its own figures, which are set beside those of the report views. Each subledger "
    "is set beside its G/L accounts. A difference lies either in the copy, which then does not match BC, or in BC's "
    "own books. Amounts are in each company's local currency, and are never added across companies. Times are in UTC."
)
PENDING = "Posted since the sync"
SIGNERS = ("Prepared by", "Approved by")


def findings(result: Reconciliation) -> str:
    """Counts what stands between the result and a plain "ties"."""
    checks = [check for company in result.companies for check in company.checks]
    differences = [difference for check in checks for difference in check.differences]
    blames = [difference.blame for difference in differences if not difference.acceptance]
    counts = (
        (blames.count("copy"), "difference", "in the copy"),
        (blames.count("books"), "difference", "in BC's books"),
        (len(differences) - len(blames), "difference", "accepted"),
        (sum(check.unchecked is not None for check in checks), "check", "not completed"),
        (sum(len(check.pending) + check.pending_left_out for check in checks), "change", "since the sync"),
    )
    return " ".join(f"{counted(number, noun)} {words}." for number, noun, words in counts if number)


def worst_first(companies: Iterable[CompanyReconciliation]) -> list[CompanyReconciliation]:
    return sorted(companies, key=lambda company: list(OUTCOME_WORDS).index(company.outcome))


def open_first(company: CompanyReconciliation) -> list[tuple[Check, Difference]]:
    """The copy's differences lead, because nobody can accept them."""
    return sorted(company.differences, key=lambda pair: (pair[1].acceptance is not None, pair[1].blame != "copy"))


def subject_of(difference: Difference) -> str:
    return f"{difference.subject} {difference.name}".strip()


def more_entries(number: int) -> str:
    return "1 more entry is not listed." if number == 1 else f"{number:,} more entries are not listed."
