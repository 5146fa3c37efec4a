import re
from pathlib import Path
from typing import get_args

import click
import pytest

from bcdesk.cli import bcdesk
from bcdesk.model.errors import ExitCode
from bcdesk.model.events import Event
from bcdesk.project import (
    BundleSettings,
    DestinationSettings,
    ScheduleSettings,
    Settings,
    SourceSettings,
    TableSettings,
    document,
)

OPERATIONS = ("monitor", "alerts", "purge", "after", "agent")
DOCS = Path(__file__).parents[2] / "docs"
COMMANDS, PROJECT = ((DOCS / name).read_text("utf-8") for name in ("commands.md", "project.md"))


def commands(group, name):
    for word, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} {word}")
        else:
            yield pytest.param(f"{name} {word}", command, id=f"{name} {word}")


def row(start):
    found = re.search(rf"(?m)^\| {re.escape(start)}[ `].*", COMMANDS)
    assert found, f"docs/commands.md has no row for {start}"
    return found[0]


@pytest.mark.parametrize(("name", "command"), list(commands(bcdesk, "bcdesk")))
def test_every_command_is_documented_with_exactly_its_options(name, command):
    shown = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
    options = {name for each in shown for name in (max(each.opts, key=len), *each.secondary_opts)}
    synopsis = row(f"`{name}").split("`")[1]
    assert set(re.findall(r"--[\w-]+", synopsis)) == options - {"--project", "--json"}


@pytest.mark.parametrize(
    ("heading", "section"),
    [
        ("Top level", Settings),
        ("`[source]`", SourceSettings),
        ("`[destination]`", DestinationSettings),
        ("`[[tables]]`", TableSettings),
        ("`[[schedules]]`", ScheduleSettings),
        ("`[bundle]`", BundleSettings),
        *((f"`[{name}]`", Settings.model_fields[name].annotation) for name in OPERATIONS),
    ],
)
def test_every_project_key_is_documented_under_its_section(heading, section):
    table = PROJECT.partition(f"| {heading}")[2].partition("\n\n")[0]
    keys = {field.alias or name for name, field in section.model_fields.items()}
    keys -= {"source", "destination", "tables", "schedules", "bundle", *OPERATIONS} if section is Settings else set()
    assert set(re.findall(r"(?m)^\| `(\w+)`", table)) == keys


def test_the_example_project_is_valid():
    example = PROJECT.partition("```toml")[2].partition("```")[0]
    assert document.parse(example, "example").tables[0].output == "Customer"


@pytest.mark.parametrize("event", get_args(Event))
def test_every_event_is_documented_with_its_members(event):
    documented = re.findall(r"`(\w+)`", row(f"`{event.__struct_config__.tag}"))
    assert set(event.__struct_fields__) - {"at"} <= set(documented)


def test_every_exit_code_is_documented():
    assert [int(code) for code in re.findall(r"(?m)^\| (\d+) \|", COMMANDS)] == sorted(ExitCode)
