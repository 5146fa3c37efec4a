"""A proof in words, the same in the terminal, the window and the report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from bcdesk.diagnostics.proof import Proof, ProofOutcome, TableProof
from bcdesk.journal.wording import STATUS_WORDS, counted, with_full_stop
from bcdesk.model.coverage import Coverage
from bcdesk.model.names import join_first
from bcdesk.model.numbers import number_text
from bcdesk.model.verdict import Difference, TotalLine, Verdict

UNFINISHED = "Only some rows have been compared so far. The schedule's next run goes on with the rest."
NOT_RECORDED = "This verify did not record which filter the table had, or which fields it left out."
PARTICULARS = ("Date", "Document", "No.", "Amount")
_NOT_PROVED = "The copy is not proved to be right."
_NAMED_FIELDS = 10
_WORDS: dict[ProofOutcome, str] = {
    "different": "Still differs",
    "failed": "Failed",
    "unfinished": "Unfinished",
    "unproved": "Not proved",
    "outdated": "Out of date",
    "absent": "No result",
    "repaired": "Repaired",
    "equal": "Equal",
}


@dataclass(frozen=True)
class Headline:
    tone: Literal["good", "limited", "open", "bad"]
    """The tone is limited if nothing is wrong, but not all of BC's rows were compared in full."""
    text: str
    details: Sequence[str] = ()
    """Why, and what the result does not cover."""


@dataclass(frozen=True)
class VerifiedScope:
    """What the verify of one table covered, for the companies in which that is the same."""

    output: str
    coverage: Coverage | None
    verdicts: dict[str, Verdict]
    """The key is the company."""


def result_word(table: TableProof) -> str:
    """The table's result in a word or two. "Equal" alone is only for all rows, compared in full."""
    verdict = table.verdict
    match table.outcome:
        case "different" if verdict and verdict.note:
            return "Not loaded"
        case "different" if verdict and not (verdict.is_equal or verdict.repaired):
            return f"{number_text(verdict.missing + verdict.extra + verdict.different)} wrong"
        case "failed" if table.result:
            return STATUS_WORDS[table.result.status]
        case "equal" if verdict and verdict.quick:
            return "Same rows"
        case "equal" if table.coverage and table.coverage.filter:
            return "Equal in filter"
        case "equal" if table.coverage is None:
            return "None wrong"
    return _WORDS[table.outcome]


def headline(proof: Proof) -> Headline:
    def tables_with(*outcomes: ProofOutcome) -> list[TableProof]:
        return [table for table in proof.tables if table.outcome in outcomes]

    templates: dict[ProofOutcome, str] = {
        "different": "Different from Business Central: {}",
        "failed": "Not compared: {}",
        "unfinished": "Compared only in part so far, until the schedule's next run goes on: {}",
        "outdated": "The result is out of date for: {}",
        "unproved": "Not proved: {}",
    }
    limits = _limits(proof)
    details = [
        _sentence_naming(text, tables) for outcome, text in templates.items() if (tables := tables_with(outcome))
    ]
    details += limits
    verdicts = [table.verdict for table in proof.tables if table.verdict]
    if tables_with("different"):
        return Headline("bad", f"Differences found. {_NOT_PROVED}", details)
    if tables_with("unfinished") and not tables_with("failed"):
        return Headline("open", f"The verify is unfinished. {_NOT_PROVED}", details)
    if proof.stopped:
        cause = [str(proof.stopped.problem)] if proof.stopped.problem else []
        return Headline("bad", f"{STATUS_WORDS[proof.stopped.status]}. {_NOT_PROVED}", [*cause, *details])
    if tables_with("failed"):
        return Headline("bad", f"Some tables could not be compared. {_NOT_PROVED}", details)
    if undated := sum(verdict.undated for verdict in verdicts if not verdict.repaired):
        why = (
            "They differ in a FlowField, or are gone from Business Central with no Change Log entry, so nothing shows "
            "when that happened. Sync, and verify again."
        )
        return Headline(
            "open", f"No row is known to be wrong, but {number_text(undated)} could not be proved.", [why, *details]
        )
    if tables_with("unproved", "outdated") or not verdicts:
        return Headline("open", _NOT_PROVED, details)
    if tables_with("repaired"):
        details = ["The figures are from before the repair.", *details]
        return Headline("limited" if limits else "good", "Differences were found and repaired.", details)
    if limits:
        return Headline("limited", "No difference was found, but not everything was compared.", details)
    text = "The copy is equal to Business Central"
    if any(verdict.coverage and verdict.coverage.fields_left_out for verdict in verdicts):
        text += " in the fields that it copies"
    if any(verdict.pending for verdict in verdicts):
        text += ", as of its last sync"
    return Headline("good", f"{text}.")


def verdict_sentence(proof: Proof) -> str:
    """The headline in one short sentence, for a page that lists the tables itself."""
    different = [table for table in proof.tables if table.outcome == "different"]
    if not different:
        return with_full_stop(headline(proof).text.partition(". ")[0])
    tables = len({table.table_company.output for table in different})
    verdicts = [table.verdict for table in different if table.verdict and not table.verdict.repaired]
    counts = [verdict.missing + verdict.extra + verdict.different for verdict in verdicts]
    rows = sum(counts) if len(counts) == len(different) and all(counts) else 0
    subject = f"{counted(rows, 'row')} in {counted(tables, 'table')}" if rows else counted(tables, "table")
    return f"{subject} {'differs' if (rows or tables) == 1 else 'differ'} from Business Central."


def particulars_in_use(differences: Sequence[Difference]) -> list[int]:
    """The positions in `PARTICULARS` that some row has a value for, beyond what its key shows."""
    rows = [(difference.key, vars(difference.particulars).values()) for difference in differences]
    return sorted({at for key, texts in rows for at, text in enumerate(texts) if text and (at == 3 or text not in key)})


def decimal_places(lines: Sequence[TotalLine]) -> int:
    """The decimals that all these totals are shown with, so that their points line up."""
    amounts: list[Decimal] = [amount for line in lines for amount in (line.bc, line.sql)]
    return max([2, *(len(f"{amount:f}".partition(".")[2].rstrip("0")) for amount in amounts)])


def _total_lines(table: TableProof) -> list[str]:
    totals = [line for line in table.verdict.total_lines if line.difference] if table.verdict else []
    if not totals or table.outcome != "different":
        return []
    places = decimal_places(totals)
    rows = [["Total", "In BC", "In SQL", "Difference"]]
    rows += [[label, *(number_text(amount, places) for amount in amounts)] for label, *amounts in totals]
    first, width = max(len(row[0]) for row in rows), max(len(text) for row in rows for text in row[1:]) + 2
    lines = [f"  {label.ljust(first)}{''.join(text.rjust(width) for text in texts)}" for label, *texts in rows]
    return [f"Totals that differ in {table.table_company}:", *lines]


def _limits(proof: Proof) -> list[str]:
    """Each way in which less than all values of all of BC's rows was compared, fields left out aside."""
    limits = []
    if filtered := [scope for scope in verified_scopes(proof) if scope.coverage and scope.coverage.filter]:
        counts = "; ".join(f"{scope.output} has {rows_in_filter(scope.verdicts.values())}" for scope in filtered)
        limits.append(f"Filters leave rows out: {counts}.")
    if quick := [table for table in proof.tables if table.verdict and table.verdict.quick]:
        limits.append(_sentence_naming("Only ids and row versions were compared, and no values, for: {}", quick))
    if filling := [table for table in proof.tables if table.verdict and table.verdict.filling]:
        limits.append(_sentence_naming("Columns were still being filled, and not fully compared, in: {}", filling))
    if absent := [table for table in proof.tables if table.outcome == "absent"]:
        limits.append(_sentence_naming("Not part of this result: {}", absent))
    if unknown := [table for table in proof.tables if table.verdict and table.coverage is None]:
        limits.append(_sentence_naming("Filters and fields left out were not recorded for: {}", unknown))
    return limits


def verified_scopes(proof: Proof) -> list[VerifiedScope]:
    found: dict[tuple[str, Coverage | None], VerifiedScope] = {}
    for table in proof.tables:
        if table.verdict:
            key = table.table_company.output, table.coverage
            found.setdefault(key, VerifiedScope(*key, {})).verdicts[table.table_company.company] = table.verdict
    return list(found.values())


def rows_in_filter(verdicts: Iterable[Verdict]) -> str:
    """Returns a phrase such as "1,336 of BC's 3,999 rows"."""
    verdicts = list(verdicts)
    totals = [verdict.unfiltered_rows for verdict in verdicts if verdict.unfiltered_rows is not None]
    whole = (
        f"BC's {number_text(sum(totals))} rows"
        if len(totals) == len(verdicts)
        else "BC's rows, whose number is not known"
    )
    # Such a verify has not counted all the rows within the filter.
    if any(verdict.unfinished or verdict.note for verdict in verdicts):
        return f"some of {whole}"
    return f"{number_text(sum(verdict.bc_rows for verdict in verdicts))} of {whole}"


def terminal_lines(proof: Proof) -> list[str]:
    lines = [line for table in proof.tables for line in _total_lines(table)]
    for scope in verified_scopes(proof):
        if scope.coverage and scope.coverage.filter:
            lines.append(f"{scope.output} is filtered by {scope.coverage.filter}")
        if scope.coverage and (fields := scope.coverage.fields_left_out):
            line = f"{scope.output} leaves out: {'; '.join(fields[:_NAMED_FIELDS])}"
            if len(fields) > _NAMED_FIELDS:
                line += f"; and {number_text(len(fields) - _NAMED_FIELDS)} more fields, which --report and --json list"
            lines.append(line)
    result = headline(proof)
    return [*lines, result.text, *(f"  {detail}" for detail in result.details)]


def _sentence_naming(sentence: str, tables: Sequence[TableProof]) -> str:
    names = join_first([str(table.table_company) for table in tables], "; ", 5)
    return with_full_stop(sentence.format(names))
