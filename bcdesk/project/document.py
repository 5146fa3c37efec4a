"""Turning bcdesk.toml into settings, and back without losing its comments."""

import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from bcdesk.model.errors import InputError
from bcdesk.project.exports import ExportSettings
from bcdesk.project.schedules import ScheduleSettings
from bcdesk.project.section import Section, first_invalid_value
from bcdesk.project.settings import FORMAT_VERSION, Settings

_Entry = TypeVar("_Entry", ScheduleSettings, ExportSettings)
_File = TypeVar("_File", bound=Section)
_SECTIONS = ("source", "destination", "bundle", "monitor", "alerts", "purge", "after", "agent")
_SINGLE_QUOTES = "Put text that holds a backslash in single quotes: 'Server=host\\instance'."
# Valid TOML, but "data\replica.db" would name a file with a carriage return in it.
_ESCAPE_BY_ACCIDENT = re.compile(
    r"(?m)^[ \t]*((?i:connect|mapping|ca_file|certificate|user|account|program|folder|fleet|command|to))"
    r'\s*=\s*"(?:[^"\\\n]|\\.)*?(\\[btnfr])'
)

MAX_KEY_PARTS = 10
"""No setting has more than two, and tomllib's time and memory grow with the square of their number."""
# A text that is not closed matches too. Otherwise the search would start again at each quotation mark in it.
_TEXT_OR_COMMENT = "|".join(
    [
        r'"{3}(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}',
        r"'{3}(?:[^']|'(?!''))*+'{0,5}",
        r'"(?:[^"\\\n]|\\.)*+"?',
        r"'[^'\n]*'?",
        r"#.*",
    ]
)
_TEXT_OR_HARD_SPACE = re.compile(_TEXT_OR_COMMENT + r"|\xa0")
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_KEY_PARTS}}}")


def _replace_hard_spaces(text: str) -> str:
    """Text pasted from a web page has non-breaking spaces, which TOML allows only in values and comments.

    tomllib refuses the others. They are replaced because stored projects may hold them, and must keep running.
    """
    return _TEXT_OR_HARD_SPACE.sub(lambda found: " " if found[0] == "\xa0" else found[0], text)


def _refuse_long_key(text: str, source: str) -> None:
    # Each text becomes one letter, since it may be a part of a key, and keeps its line ends.
    bare = re.sub(_TEXT_OR_COMMENT, lambda found: "x" + "\n" * found[0].count("\n"), text)
    if found := _LONG_KEY.search(bare):
        line = bare.count("\n", 0, found.start()) + 1
        what = f"{source}, line {line}: a key has more than {MAX_KEY_PARTS} parts between dots."
        raise InputError("project.syntax", what, "Correct that line. If it is a value, put it in quotes.")


def parse(text: str, source: str) -> Settings:
    return validate(load(text, source), source)


def load(text: str, source: str) -> dict[str, Any]:
    """Reads the TOML of a project or a profile, and checks the version of its format."""
    text = _replace_hard_spaces(text)
    _refuse_long_key(text, source)
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        step = "Correct that line."
        if "Unescaped '\\'" in str(error) or "Invalid hex value" in str(error):
            step = _SINGLE_QUOTES
        elif re.search("[=[] *[“”„‘’]", text):
            step = 'Replace curly quotation marks with straight ones (").'
        raise InputError("project.syntax", f"{source} is not valid TOML: {error}.", step) from None
    if found := _ESCAPE_BY_ACCIDENT.search(text):
        what = f"{source}: in {found[1]}, TOML takes {found[2]} for a control character."
        raise InputError("project.syntax", what, _SINGLE_QUOTES)
    version = next((value for key, value in data.items() if key.lower() == "version"), FORMAT_VERSION)
    if str(version) != str(FORMAT_VERSION):
        raise InputError(
            "project.version",
            f"{source} has format version {version}, and this bcdesk reads version {FORMAT_VERSION}.",
            "Upgrade bcdesk.",
        )
    return data


def validate(data: Mapping[str, Any], source: str) -> Settings:
    return validate_as(Settings, data, source)


def validate_as(kind: type[_File], data: Mapping[str, Any], source: str) -> _File:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise _settings_error(error, f"{source}: {_describe_location(error.errors()[0]['loc'])}") from None


def validate_schedule(data: Mapping[str, Any], name_of: Callable[[str], str] = str) -> ScheduleSettings:
    """`name_of` gives the caller's own name for a key, such as a form's label."""
    return _validate_entry(ScheduleSettings, data, "The schedule", name_of)


def validate_export(data: Mapping[str, Any]) -> ExportSettings:
    return _validate_entry(ExportSettings, data, "The export")


def _validate_entry(
    kind: type[_Entry], data: Mapping[str, Any], subject: str, name_of: Callable[[str], str] = str
) -> _Entry:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        key = "".join(map(str, error.errors()[0]["loc"][:1]))
        raise _settings_error(error, f'The value of "{name_of(key)}"' if key else subject) from None


def _settings_error(error: ValidationError, place: str) -> InputError:
    if error.errors()[0]["type"] == "missing":
        return InputError("project.invalid", f"{place} is missing.", "Add it.")
    return InputError("project.invalid", *first_invalid_value(error).about(place))


def _describe_location(location: tuple[int | str, ...]) -> str:
    match location:
        case ():
            return "the file"
        case ("tables" | "exports" | "schedules" as section, int(index), *keys):
            heading = f"[[{section}]] number {index + 1}"
        case (str(section), *keys) if section in _SECTIONS:
            heading = f"[{section}]"
        case ("exports",):
            return "[[exports]]"
        case _:
            return str(location[0])
    return f"{keys[0]} in {heading}" if keys else heading


def render(settings: Section, earlier: str = "") -> str:
    """Returns the file's text. Whatever in `earlier` still holds, comments included, stays as it was written."""
    # Only saving needs tomlkit, and a run should not wait for it to load.
    from bcdesk.project.editing import write_settings

    return write_settings(_replace_hard_spaces(earlier), settings)
