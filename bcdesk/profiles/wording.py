"""Differences between shared settings, in words."""

import json
from dataclasses import dataclass
from typing import Any

from bcdesk.mapping import MappingEntry
from bcdesk.profiles.scope import LISTS
from bcdesk.profiles.tree import HEADER, Difference, Tree


@dataclass(frozen=True)
class Change:
    subject: str
    """A table, an export, a schedule or a section."""
    what: str
    costs: tuple[str, ...] = ()
    is_destructive: bool = False
    """Whether it loses or uncovers data, or runs something new on the server."""

    @property
    def text(self) -> str:
        return f"{self.subject}: {self.what}"


def title_of(name: str, entry: Tree) -> str:
    if name != "tables":
        return f'{name.removesuffix("s").capitalize()} "{entry["name"]}"'
    source = entry.get("endpoint") or f"table {entry['table']}"
    return f"{entry['output']} ({source})" if "output" in entry else str(source).replace("table ", "Table ", 1)


def _subject(path: tuple[Any, ...], *trees: Tree) -> str:
    if path[0] not in LISTS:
        return f"[{path[0]}]"
    return title_of(path[0], next(tree[path[0]][path[1]] for tree in trees if path[1] in tree[path[0]]))


def setting_path(difference: Difference) -> tuple[Any, ...]:
    """The path below the section or the entry. It is empty for a whole entry."""
    return difference.path[2 if difference.path[0] in LISTS else 1 :]


def _shown(value: Any) -> str:
    if isinstance(value, MappingEntry):
        return f'the column "{value.mapped_name}"'
    if isinstance(value, dict):
        return f"{len(value) - 1} fields"
    if value is None:
        return "not set"
    return f'"{value}"' if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _name(difference: Difference) -> str:
    match setting_path(difference):
        case ("mask", field):
            return f"the mask of field {field}"
        case ("mapping", _):
            entry = difference.new or difference.old
            return f'the field "{entry.dimension or entry.field_name or entry.no}"'
        case path:
            return str(path[0])


def described(difference: Difference, *trees: Tree) -> Change:
    old, new, path = difference.old, difference.new, setting_path(difference)
    if not path:
        details = [
            f"{key} {_shown(new[key])}" for key in ("view", "to", "command", "every", "at") if key in (new or ())
        ]
        what = ("added" if new else "removed") + (f", with {', '.join(details)}" if details else "")
    elif path == ("mapping", HEADER):
        what = "the mapping's table name or Validate flags differ"
    elif len(path) == 2 and path[0] == "mapping" and not (old and new):
        what = f"{_name(difference)} is " + (f"mapped to {_shown(new)}" if new else "taken out of the mapping")
    elif old is None:
        what = f"{_name(difference)} is set to {_shown(new)}"
    elif new is None:
        what = f"{_name(difference)} was {_shown(old)}, and is no longer set"
    else:
        what = f"{_name(difference)} changes from {_shown(old)} to {_shown(new)}"
    return Change(_subject(difference.path, *trees), f"{what}.")


def described_conflict(difference: Difference, *trees: Tree) -> Change:
    """`old` is the profile's value, and `new` is the project's, which stays."""
    path = setting_path(difference)
    if not path:
        what = "the profile has removed it, but the project has changed it, so it stays"
        what = what if difference.new else "the profile has changed it, but the project has removed it, so it stays out"
    elif path == ("mapping", HEADER):
        what = "the mapping keeps the project's table name and Validate flags"
    else:
        what = f"{_name(difference)} stays {_shown(difference.new)}. In the profile it is {_shown(difference.old)}"
    return Change(_subject(difference.path, *trees), f"{what}.")
