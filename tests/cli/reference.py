"""Writes the manual's reference of commands and of settings from the code: python dev.py docs.

A command is described by its help. A setting is described by the docstring under its field, which only the source
holds, so the packaged program never reads it.
"""

import ast
import inspect
import json
import textwrap
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

import click
from pydantic import BaseModel

from bcdesk.cli import bccl, bcdesk
from bcdesk.project import Settings
from bcdesk.reporting.catalog import VIEWS
from bcdesk.reporting.needs import NEEDS

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
COMMON_OPTIONS = ("--project", "--json")

COMMANDS_INTRODUCTION = """\
# Commands

<!-- Written by `python dev.py docs`. To change it, edit the help in bcdesk/cli/. -->

`bcdesk COMMAND --help` prints the same descriptions, and `bcdesk --version` prints the version. With no command,
`bcdesk` opens the window. Two options are shared by the commands whose usage shows them:

| Option | Meaning |
|---|---|
| `--project DIR` | The folder of the [project](project.md), if it is not the current folder. |
| `--json` | Print the result as [JSON](output.md#json). |

For scripts, see the [exit codes](output.md#exit-codes)."""

GUIDES = {
    "[The window](../guide/window.md)": "gui",
    "[The demo](demo.md)": "demo",
    "[A first visit](../guide/first-visit.md)": "init check checklist",
    "[Profiles](../guide/profiles.md)": "profile",
    "[Secrets](../guide/secrets.md)": "secret",
    "[Uploading](files.md#uploading)": "trust",
    "[Signing in](../guide/sign-in.md)": "signin environments",
    "[Choosing what to copy](../guide/tables.md)": "tables fields mapping dimensions",
    "[Personal data](../guide/personal-data.md)": "mask",
    "[Preparing the database](../guide/database.md)": "ddl",
    "[Loading and syncing](../guide/syncing.md)": "load sync drift cancel",
    "[Building reports](../guide/reports.md)": "reports",
    "[Reconciling](../guide/reconciling.md)": "reconcile",
    "[Exports](../guide/exports.md)": "export",
    "[Verifying](../guide/verifying.md)": "verify trace find",
    "[Monitoring and maintenance](../guide/monitoring.md)": "status logcheck alerts push fleet purge",
    "[Troubleshooting](../guide/troubleshooting.md#collect-logs-for-support)": "support",
    "[Deleted rows and leftovers](../guide/leftovers.md)": "leftovers",
    "[History](../guide/history.md)": "erase",
    "[Scheduling](../guide/scheduling.md)": "schedule bundle tasks after",
    "[Service mode](../guide/service-mode.md)": "agent",
    "[Moving from BCCL](../guide/moving-from-bccl.md)": "import",
    "[Installing the connector](../guide/connector.md)": "connector",
}

SETTINGS_INTRODUCTION = """\
# Settings

<!-- Written by `python dev.py docs`. To change it, edit the docstrings of the fields in bcdesk/project/. -->

These are all the keys of `bcdesk.toml`. [The project folder](project.md) has an example of the file. Write a length
of time as `15m`, `2h`, `1h30m` or `1d`, from one minute to 31 days. Where no default is shown, the key is empty unless
its description says otherwise."""

SECTIONS = {
    "": "These keys come first in the file, before any section.",
    "source": "Where Business Central (BC) is, and how to [sign in](../guide/sign-in.md) to it.",
    "destination": "The [database](../guide/database.md) that holds the copy.",
    "tables": "One entry for each [table](../guide/tables.md) or [endpoint](../guide/endpoints.md) to copy.",
    "exports": "One entry for each [file that is exported](../guide/exports.md).",
    "schedules": "One entry for each [schedule](../guide/scheduling.md#change-the-schedules). A project that lists "
    "none syncs every 15 minutes and verifies every night.",
    "bundle": "How the [scripts and scheduled tasks](bundle.md) are written.",
    "agent": "What the agent does in [service mode](../guide/service-mode.md).",
    "monitor": "What [the status](status.md) and the log check report.",
    "alerts": "Where [alerts](../guide/monitoring.md#set-up-alerts) are sent.",
    "purge": "How long [`bcdesk purge`](../guide/monitoring.md#remove-old-logs-and-data) keeps things.",
    "reports": "The [views for reports](../guide/reports.md).",
    "after": "Your own SQL and command, which [follow a run](../guide/scheduling.md#start-something-after-a-run).",
}


def table(headings, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (headings, *rows)]
    lines = [f"| {line} |" for line in lines]
    lines.insert(1, "|---" * len(headings) + "|")
    return "\n".join(lines)


def one_line(text):
    return " ".join(text.split())


def commands(command=bcdesk, name="bcdesk"):
    """Every command that can be run, by its full name. `bcdesk agent` is both a command and a group."""
    is_group = isinstance(command, click.Group)
    if command is not bcdesk and (not is_group or command.invoke_without_command):
        yield name, command
    if is_group:
        for word, subcommand in command.commands.items():
            yield from commands(subcommand, f"{name} {word}")


def options(command):
    return [option for option in command.params if isinstance(option, click.Option) and not option.hidden]


def option_row(option, context):
    names, _ = option.get_help_record(context)
    extra = option.get_help_extra(context)
    notes = [option.help]
    if "default" in extra:
        notes.append(f"Default: `{extra['default']}`.")
    if "range" in extra:
        notes.append(f"Range: `{extra['range']}`.")
    if "required" in extra:
        notes.append("Required.")
    return f"`{names}`", " ".join(notes)


def command_section(name, command):
    context = click.Context(command)
    own = [option for option in options(command) if option.opts[0] not in COMMON_OPTIONS]
    usage = [name, *(piece for parameter in command.params for piece in parameter.get_usage_pieces(context))]
    if own:
        usage.append("[OPTIONS]")
    usage += [f"[{option.get_help_record(context)[0]}]" for option in options(command) if option not in own]
    parts = [f"## {name}", f"```\n{' '.join(usage)}\n```", inspect.cleandoc(command.help)]
    if own:
        parts.append(table(("Option", "Meaning"), [option_row(option, context) for option in own]))
    guides = {word: guide for guide, words in GUIDES.items() for word in words.split()}
    parts.append(f"See {guides[name.split()[1]]}.")
    return "\n\n".join(parts)


def commands_page():
    summaries = [
        (f"[`{name}`](#{name.replace(' ', '-')})", command.get_short_help_str(limit=200))
        for name, command in commands()
    ]
    summaries.append(("[`bccl`](#bccl)", "Run one of BCCL's own command lines."))
    parts = [COMMANDS_INTRODUCTION, table(("Command", "What it does"), summaries)]
    parts += [command_section(name, command) for name, command in commands()]
    parts += ["## bccl", f"```\n{bccl.HELP}\n```", "`bcdesk -t ...` is the same. See [The bccl command](bccl.md)."]
    return "\n\n".join(parts) + "\n"


def sections():
    """The models of bcdesk.toml by section name. The top level has the empty name."""
    found = {"": Settings}
    for name, field in Settings.model_fields.items():
        model = (*get_args(field.annotation), field.annotation)[0]
        if issubclass(model, BaseModel):
            found[name] = model
    return found


def keys(model):
    return {name: field for name, field in model.model_fields.items() if not (model is Settings and name in sections())}


def descriptions(model):
    """The docstring that follows each field in the model's source."""
    statements = ast.parse(textwrap.dedent(inspect.getsource(model))).body[0].body
    return {
        field.target.id: one_line(following.value.value)
        for field, following in pairwise(statements)
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr)
    }


def choices(annotation):
    if get_origin(annotation) is Literal:
        return tuple(filter(None, get_args(annotation)))
    if get_origin(annotation) in (tuple, Annotated):
        return choices(get_args(annotation)[0])
    return ()


def setting_row(name, field, description):
    if field.is_required():
        default = "Required"
    elif field.default is False or field.default:
        default = f"`{json.dumps(field.default)}`"
    else:
        default = ""
    notes = [description]
    if allowed := choices(field.annotation):
        notes.append(f"Choices: {', '.join(f'`{choice}`' for choice in allowed)}.")
    limits = {kind: getattr(rule, kind) for rule in field.metadata for kind in ("ge", "le") if hasattr(rule, kind)}
    if field.default and len(limits) == 2:
        notes.append(f"From {limits['ge']:,} to {limits['le']:,}.")
    return f"`{field.alias or name}`", default, " ".join(notes)


def section_heading(name):
    if not name:
        return "Top level"
    if get_origin(Settings.model_fields[name].annotation) is tuple:
        return f"`[[{name}]]`"
    return f"`[{name}]`"


def settings_page():
    parts = [SETTINGS_INTRODUCTION]
    for name, introduction in SECTIONS.items():
        model = sections()[name]
        described = descriptions(model)
        rows = [setting_row(key, field, described[key]) for key, field in keys(model).items()]
        parts += [f"## {section_heading(name)}", introduction, table(("Key", "Default", "Meaning"), rows)]
    return "\n\n".join(parts) + "\n"


REPORTS_INTRODUCTION = """\
# Report views

<!-- Written by `python dev.py docs`. To change it, edit catalog.py and needs.py in bcdesk/reporting/. -->

[Building reports](../guide/reports.md) shows how to make and use these views. They are in the project's schema, also
where each company's tables have a schema of their own.

No view shows a row that is flagged `_deleted`. Today is the database server's date. A posting date before 1900 is shown
as 1900-01-01. A text is empty, and not NULL, where BC's is blank. An amount is a `decimal(19,4)`, or in SQLite a REAL.
One that does not fit gives an error. A quantity is a double, and a flag is the integer 0 or 1.

PostgreSQL must be version 12 or later. There, the G/L's table also gets a small index of its closing entries."""


def reports_page():
    parts = [REPORTS_INTRODUCTION]
    for view in VIEWS:
        rows = [(f"`{column.name}`", str(column.kind), column.meaning.replace("<", "&lt;")) for column in view.columns]
        parts += [f"## {view.name}", textwrap.fill(view.description, 120), table(("Column", "Type", "Meaning"), rows)]
    needs = [(str(need.table), need.name, ", ".join(map(str, sorted(need.fields.values())))) for need in NEEDS.values()]
    parts += [
        "## Tables",
        "The views and the reconciliation read these tables.",
        table(("No.", "Table", "Fields"), needs),
    ]
    return "\n\n".join(parts) + "\n"


PAGES = {"reports.md": reports_page, "commands.md": commands_page, "settings.md": settings_page}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        (REFERENCE / file_name).write_text(page(), encoding="utf-8", newline="\n")
        print(f"Wrote {REFERENCE / file_name}")
