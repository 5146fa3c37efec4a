"""The window's words for a preview and a write."""

from collections import Counter

from bcdesk.journal.wording import counted
from bcdesk.model.errors import Problem
from bcdesk.model.values import display_text
from bcdesk.model.writing import Action, Outcome
from bcdesk.putdata import RowChange
from bcdesk.putdata.mistakes import describe
from bcdesk.runs.file_import import FileResult, PreviewedFile
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.numbers import number_text

PHRASES = {
    "-s decimal=point or -s decimal=comma": "Decimal mark, under File options",
    "-s dates=dmy or -s dates=mdy": "Dates, under File options",
    "--restart would write all rows.": "To write all rows, tick Start afresh.",
    "add --restart": "tick Start afresh",
    "name its encoding, as in -s encoding=cp1250": "enter its Encoding under File options",
    "Name another code page with -s encoding=.": "If letters look wrong, enter its Encoding under File options.",
    "give -f xlsx": "choose the Format Excel under File options",
    "Give -x with one of": "Under File options, enter as Sheet one of",
    "Give the records' cells with -y, as in -y A2..D50, or -y A2..D": (
        "Enter Cells under File options, such as A2..D50, or A2..D"
    ),
    "outside -y ": "outside the cells ",
    "and -l another.": "and File options another.",
    "Remove -l.": "Clear Separator.",
    "the MappedNames of the mapping that -m gives": "the names in the mapping",
    "differs from -r ": "differs from the record path ",
    "Give the records with -r.": "Enter the Record path under File options.",
    "Give -r a path such as": "Under File options, enter a Record path such as",
    'a mapping that has "ValidateOnInsert": true': "a mapping that validates on insert",
    'and with "ValidateOnInsert"': "that validates on insert",
    "To go on, run the same line again: it leaves out": "To go on, preview the same file again. That leaves out",
    "An administrator can install it with `bcdesk connector install --writer`.": "An administrator can install it.",
    "Run `bcdesk connector install --writer`.": "Install it again.",
}
"""The engine names the options of a BCCL line. These are the same instructions in terms of the dialog."""

_PLANNED = {
    Outcome.INSERTED: "to insert",
    Outcome.MODIFIED: "to change",
    Outcome.DELETED: "to delete",
    Outcome.UNCHANGED: "already right",
    Outcome.ABSENT: "not in BC",
}
_DONE = _PLANNED | {Outcome.INSERTED: "inserted", Outcome.MODIFIED: "changed", Outcome.DELETED: "deleted"}
VERBS = {Outcome.INSERTED: "Insert", Outcome.MODIFIED: "Change", Outcome.DELETED: "Delete"}


def plain(text: str) -> str:
    for phrase, words in PHRASES.items():
        text = text.replace(phrase, words)
    return text.removeprefix("-y ").removeprefix("-r ")


def step_of(problem: Problem) -> str:
    return plain(window_text(problem.step))


def counts(outcomes: Counter[Outcome], *, are_done: bool = False) -> str:
    words = _DONE if are_done else _PLANNED
    return ", ".join(f"{number_text(outcomes[kind])} {word}" for kind, word in words.items() if outcomes[kind])


def key_text(change: RowChange) -> str:
    return ", ".join(display_text(part) or "" for part in change.key) if change.key else "New number"


def values_text(change: RowChange) -> str:
    return "; ".join(f"{name}: {display_text(value) or '(blank)'}" for name, value in change.values.items())


def environment_fact(previewed: PreviewedFile) -> str:
    name = previewed.project.settings.source.address.name
    if previewed.environment_type == "sandbox":
        return "This is a sandbox."
    if previewed.environment_type == "production":
        return "This is a PRODUCTION environment."
    return f"BC does not say that {name} is a sandbox, so take it for PRODUCTION."


def question(previewed: PreviewedFile, result: FileResult) -> tuple[str, str]:
    """The title and the text of the question before a write."""
    request, address = previewed.request, previewed.project.settings.source.address
    company = request.company.name if request.table.per_company else "All companies, which share this table"
    verb = "Delete records in" if request.action == Action.DELETE else "Write to"
    lines = [
        environment_fact(previewed),
        "",
        f"Environment: {address.name} at {address.host}",
        f"Company: {company}",
        f"Table: {request.table.name} ({request.table.id})",
        f"{request.path.name}: {counts(result.outcomes)}",
        *([f"The preview gave {counted(len(result.warnings), 'warning')}."] if result.warnings else []),
        "",
        "This cannot be undone.",
        "If it stops halfway, the rows that went in stay in BC.",
    ]
    return f"{verb} {address.name}?", "\n".join(lines)


def saved_text(about: list[str], verdict: str, result: FileResult, planned: list[RowChange]) -> str:
    parts = {
        "Warnings": map(plain, result.warnings),
        "Mistakes": (plain(describe(*mistake)) for mistake in result.mistakes),
        "Log": result.log,
        "Rows, as previewed": (
            f"Row {change.row}: {VERBS[change.outcome]} {key_text(change)}  {values_text(change)}".rstrip()
            for change in planned
        ),
    }
    sections = [f"{title}\n{text}" for title, lines in parts.items() if (text := "\n".join(lines))]
    return "\n\n".join(["\n".join(about), verdict, *sections]) + "\n"
