"""The manual covers what the code offers, and its links lead somewhere."""

import re
from collections import Counter
from pathlib import Path
from typing import get_args
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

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


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_generated_reference_is_current(name):
    written = (reference.REFERENCE / name).read_text("utf-8")
    assert written == reference.PAGES[name](), "Run `python dev.py docs`."


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help(name):
    assert COMMANDS[name].help
    assert [each.name for each in reference.options(COMMANDS[name]) if not each.help] == []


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


def test_the_example_project_is_valid():
    example = (reference.REFERENCE / "project.md").read_text("utf-8").partition("```toml")[2].partition("```")[0]
    assert document.parse(example, "example").tables[0].output == "Customer"


@pytest.mark.parametrize("event", get_args(Event))
def test_every_event_is_documented_with_its_members(event):
    row = re.search(rf"(?m)^\| `{event.__struct_config__.tag}` .*", OUTPUT)
    assert row
    assert set(event.__struct_fields__) - {"at"} <= set(re.findall(r"`(\w+)`", row[0]))


def test_every_exit_code_is_documented():
    assert [int(code) for code in re.findall(r"(?m)^\| (\d+) \|", OUTPUT)] == sorted(ExitCode)
