"""Running a putdata or deletedata line, and printing its result as BCCL does."""

import json
from collections.abc import Callable
from functools import partial

from bcdesk.bc.source import BusinessCentral
from bcdesk.bccl.line import BcclLine
from bcdesk.mapping import MappingFile
from bcdesk.model.control import RunControl
from bcdesk.model.tables import Company, Table
from bcdesk.model.writing import Action, Outcome
from bcdesk.project import Project
from bcdesk.putdata import ReadOptions, RowChange, WriteRequest, preview_file, write_file

_VERBS = {Outcome.INSERTED: "insert", Outcome.MODIFIED: "change", Outcome.DELETED: "delete"}
_DECIMAL_MARKS = {"point": ".", "comma": ",", "": ""}
_as_json = partial(json.dumps, ensure_ascii=False)


def run_writing_line(
    line: BcclLine,
    project: Project,
    source: BusinessCentral,
    company: Company,
    table: Table,
    control: RunControl,
    say: Callable[[str], None],
) -> None:
    action = Action.PUT if line.task == "putdata" else Action.DELETE
    mapping = MappingFile.read(project.existing_path(line.mapping)) if line.mapping else None
    request = WriteRequest(
        action, company, table, project.existing_path(line.input), _options(line), mapping, line.restart
    )
    control.info(f"{'Comparing' if line.dry_run else 'Writing'} {line.input}: {table} in {company.name}.")

    def show(change: RowChange) -> None:
        if change.outcome in _VERBS:
            say(_describe(change))

    outcomes = preview_file(source, request, control, show) if line.dry_run else write_file(source, request, control)
    result = {"Table": table.id}
    if action == Action.DELETE:
        result["Deleted"] = outcomes[Outcome.DELETED]
    else:
        # To BCCL, every record that was already there is a modified one.
        result["Inserted"] = outcomes[Outcome.INSERTED]
        result["Modified"] = outcomes[Outcome.MODIFIED] + outcomes[Outcome.UNCHANGED]
    if line.dry_run:
        result |= {"Unchanged": outcomes[Outcome.UNCHANGED]} if action == Action.PUT else {}
        result["DryRun"] = True
    say(json.dumps(result, indent=2))


def _options(line: BcclLine) -> ReadOptions:
    return ReadOptions(
        format=line.format,
        record_path=line.record_path,
        worksheet=line.worksheet,
        cell_range=line.cell_range,
        separator=line.separator,
        encoding=line.settings.get("encoding", ""),
        raw_csv=line.settings.get("csv") == "raw",
        decimal_mark=_DECIMAL_MARKS[line.settings.get("decimal", "")],
        date_order=line.settings.get("dates", ""),
    )


def _describe(change: RowChange) -> str:
    key = ", ".join(map(_as_json, change.key)) or "a record with a new number"
    values = ", ".join(f"{name} to {_as_json(value)}" for name, value in change.values.items())
    return f"Row {change.row} would {_VERBS[change.outcome]} {key}{values and ': ' + values}"
