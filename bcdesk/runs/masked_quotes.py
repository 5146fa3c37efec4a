"""Taking a newly masked field's values out of journals, logs, verify results and the stored reconciliation."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import msgspec

from bcdesk.destinations.database import SqlDestination
from bcdesk.health.reconciliations import last_reconciliation, store_reconciliation
from bcdesk.health.scrubbing import scrub, stored_verdicts
from bcdesk.journal.files import list_runs
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import TableCompany, TableFinished
from bcdesk.model.layout import Column, Layout
from bcdesk.model.particulars import Particulars, particulars_of
from bcdesk.model.reconciliation import CHECK_WORDS, Check
from bcdesk.model.verdict import Cell, Verdict
from bcdesk.planning.tables import TablePlan
from bcdesk.project import Project
from bcdesk.transforms.masks import FieldMasks

_NAME_FIELD = 2
_CARD_SUBJECTS = {15: "Account", 18: "Customer", 23: "Vendor"}
"""A reconciliation quotes the names of these tables' records, in the checks that have this subject."""


def remove_quotes(
    project: Project, destination: SqlDestination, plan: TablePlan, masks: FieldMasks, output: str
) -> None:
    columns = [name for no, name in destination.column_names(output).items() if no in masks.by_number]
    names = {*columns, *(field.name for field in masks.fields)}
    only_masked = Layout(output, plan.table, tuple(Column(field.name, field) for field in masks.fields))
    describes_rows = particulars_of(only_masked, ("1",) * len(masks.fields)) != Particulars()

    def is_of_table(place: TableCompany) -> bool:
        return place.output.casefold() == output.casefold()

    def without_values(cell: Cell) -> Cell:
        if cell.label not in names:
            return cell
        return replace(cell, bc=cell.bc and "*", sql=cell.sql and "*", bc_name=None, sql_name=None)

    def change(place: TableCompany, verdict: Verdict) -> Verdict:
        if not is_of_table(place):
            return verdict
        # Where each difference is described by a masked field, such as its document's number, only the counts stay.
        listed = [] if describes_rows else verdict.differences
        return replace(
            verdict,
            differences=[replace(each, cells=tuple(map(without_values, each.cells))) for each in listed],
            totals=[total for total in verdict.totals if (total.field or total.column) not in names],
        )

    texts = set(_quoted_in_errors(project, output, names))
    for place, verdict in stored_verdicts(project):
        for difference in verdict.differences if is_of_table(place) else ():
            cells = [cell for cell in difference.cells if cell.label in names]
            texts.update(text for cell in cells for text in (cell.bc, cell.sql, *cell.texts()) if text)
            if describes_rows:
                texts.update((difference.particulars.document, difference.particulars.account))
    subject = _CARD_SUBJECTS.get(plan.table.id) if _NAME_FIELD in masks.by_number else None
    texts.update(_names_in_differences(project, subject))
    for problem in scrub(project, destination, texts, change).problems:
        raise BcdeskError(problem.code, problem.what, problem.step)
    if subject:
        _remove_reconciled_names(project, subject)


def _quoted_in_errors(project: Project, output: str, names: Collection[str]) -> Iterator[str]:
    """An error about a value that cannot be stored names its field or column, and has the value in quotes."""
    for files in list_runs(project.logs):
        with suppress(OSError), files.journal.open("rb") as file:
            for line in file:
                if b'"unit_finished"' in line and b'"failed"' in line:
                    with suppress(msgspec.DecodeError, UnicodeDecodeError):
                        event = msgspec.json.decode(line, type=TableFinished)
                        what = event.problem.what if event.problem and event.table_company.output == output else ""
                        if any(name in what for name in names):
                            yield from (text for text in re.findall('"([^"]+)"', what) if text not in names)


def _names_in_differences(project: Project, subject: str | None) -> Iterator[str]:
    """The names that a reconcile has printed, and that may therefore be in a log."""
    result = last_reconciliation(project, with_figures=False) if subject else None
    for company in result.companies if result else ():
        for check in company.checks:
            if CHECK_WORDS[check.kind].subject == subject:
                yield from (difference.name for difference in check.differences)


def _remove_reconciled_names(project: Project, subject: str) -> None:
    changed = msgspec.structs.replace

    def without_names(check: Check) -> Check:
        if CHECK_WORDS[check.kind].subject != subject:
            return check
        figures = tuple(changed(figure, name="") for figure in check.figures)
        return changed(check, figures=figures, differences=tuple(changed(each, name="") for each in check.differences))

    if result := last_reconciliation(project):
        companies = tuple(changed(each, checks=tuple(map(without_names, each.checks))) for each in result.companies)
        store_reconciliation(project, changed(result, companies=companies), is_for_all_companies=False)
