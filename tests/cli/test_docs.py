"""The manual covers what the code offers, and its links lead somewhere."""

import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import get_args
from urllib.parse import unquote

import click
import pytest
from markdown_it import MarkdownIt

from bcdesk.cli import bcdesk
from bcdesk.model.errors import ExitCode
from bcdesk.model.events import Event
from bcdesk.project import document
from tests.cli import reference

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
OUTPUT = (reference.REFERENCE / "output.md").read_text("utf-8")
COMMANDS = dict(reference.commands())


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def links(page):
    """Each link or picture that stays within the repository, as a path and an anchor."""
    for token in tokens(page):
        for child in token.children or ():
            target = child.attrs.get("href") or child.attrs.get("src")
            if target and "://" not in target:
                path, _, anchor = unquote(target).partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings. It numbers those that repeat."""
    parsed, seen = tokens(page), Counter()
    for position, token in enumerate(parsed):
        if token.type == "heading_open":
            text = "".join(child.content for child in parsed[position + 1].children)
            anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def example_commands(page):
    """The words after `bcdesk` in each command that the page shows, in a block or within a sentence."""
    lines = []
    for token in tokens(page):
        if token.type == "fence":
            lines += [line.removeprefix("> ").partition(" # ")[0] for line in token.content.splitlines()]
        lines += [child.content for child in token.children or () if child.type == "code_inline"]
    return [line.split()[1:] for line in lines if re.match(r"bcdesk [a-z]", line)]


def unknown_words(words):
    """The subcommands and options among these words that bcdesk does not have."""
    command = bcdesk
    while isinstance(command, click.Group) and words and words[0].isalpha():
        if words[0] not in command.commands:
            return [words[0]]
        command, words = command.commands[words[0]], words[1:]
    if command is bcdesk.commands["demo"]:
        command = command.commands["open"]  # The word `open` may be left out.
    known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
    return [word for word in words if word.startswith("--") and word not in known]


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_generated_reference_is_current(name):
    written = (reference.REFERENCE / name).read_text("utf-8")
    assert written == reference.PAGES[name](), "Run `python dev.py docs`."


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help(name):
    assert COMMANDS[name].help
    assert [option.name for option in reference.options(COMMANDS[name]) if not option.help] == []


@pytest.mark.parametrize("section", reference.sections())
def test_every_setting_has_a_description(section):
    model = reference.sections()[section]
    assert section in reference.SECTIONS
    assert set(reference.keys(model)) - set(reference.descriptions(model)) == set()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) - {path for path, _ in links(ROOT / "README.md")} == set()


@pytest.mark.parametrize("page", sorted((ROOT / "docs" / "internals").glob("*.md")), ids=name_of)
def test_every_source_path_in_the_internals_exists(page):
    """A path starts at the repository or at the engine's package."""
    named = re.findall(r"`([\w./]+(?:\.py|/))`", page.read_text("utf-8"))
    assert [path for path in named if not ((ROOT / path).exists() or (ROOT / "bcdesk" / path).exists())] == []


def test_every_page_that_the_code_names_exists():
    sources = [path for folder in ("bcdesk", "ui", "packaging", "tests") for path in (ROOT / folder).rglob("*.py")]
    named = {page for path in sources for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text("utf-8"))}
    assert named
    assert {page for page in named if not (ROOT / page).exists()} == set()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_example_uses_commands_and_options_that_exist(page):
    assert [words for words in example_commands(page) if unknown_words(words)] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_example_uses_settings_that_exist(page):
    sections = reference.sections()
    for token in tokens(page):
        if token.type == "fence" and token.info == "toml":
            for name, section in tomllib.loads(token.content).items():
                if isinstance(section, dict | list):
                    known = {field.alias or key for key, field in sections[name].model_fields.items()}
                    entries = section if isinstance(section, list) else [section]
                    assert {key for entry in entries for key in entry} - known == set()


def test_the_example_project_is_valid():
    example = (reference.REFERENCE / "project.md").read_text("utf-8").partition("```toml")[2].partition("```")[0]
    assert document.parse(example, "example").tables[0].output == "Customer"


@pytest.mark.parametrize("event", get_args(Event))
def test_every_event_is_documented_with_its_members(event):
    row = re.search(rf"(?m)^\| `{event.__struct_config__.tag}` .*", OUTPUT)
    assert row
    assert set(event.__struct_encode_fields__) - {"at"} <= set(re.findall(r"`(\w+)`", row[0]))


def test_every_exit_code_is_documented():
    assert [int(code) for code in re.findall(r"(?m)^\| (\d+) \|", OUTPUT)] == sorted(ExitCode)
