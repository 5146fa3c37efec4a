"""Shared settings as nested dictionaries, in which they can be compared and merged part by part.

The levels are: section or list, entry, setting, and for a mask or a mapping, field. A default is left out.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import BaseModel

from bcdesk.mapping import MappingFile
from bcdesk.profiles.profile import Profile, ProfileSettings
from bcdesk.profiles.scope import LISTS, SECTIONS, SHARED
from bcdesk.project import Project, Settings
from bcdesk.project.schedules import DEFAULT_SYNC, DEFAULT_VERIFY

Tree = dict[Any, Any]
HEADER = "header"
"""In a mapping's tree, this key has all that is not a field."""


class Difference(NamedTuple):
    path: tuple[Any, ...]
    old: Any
    new: Any
    """None stands for a default, or for something that is not there."""


class Trees:
    """Gives the entries of several versions the same keys, so that their trees can be compared."""

    def __init__(self, *versions: Project | Profile) -> None:
        counts = [Counter(entry.ref for entry in version.settings.tables) for version in versions]
        self._repeated = {ref for count in counts for ref, number in count.items() if number > 1}
        self._lists_schedules = any(version.settings.schedules for version in versions)

    def entries(self, settings: Settings | ProfileSettings, name: str) -> dict[Any, Any]:
        if name == "exports":
            return {entry.name.casefold(): entry for entry in settings.exports}
        if name == "schedules":
            # An empty list stands for the default schedules, which must not vanish when another version lists some.
            defaults = (DEFAULT_SYNC, DEFAULT_VERIFY) if self._lists_schedules else ()
            return {entry.id: entry for entry in settings.schedules or defaults}
        return {
            (entry.ref, entry.output.casefold() if entry.ref in self._repeated else ""): entry
            for entry in settings.tables
        }

    def of(self, version: Project | Profile) -> Tree:
        read = version.mapping if isinstance(version, Project) else version.mappings.__getitem__
        tree = {name: _shared(getattr(version.settings, name), name) for name in SECTIONS}
        for name in LISTS:
            entries = self.entries(version.settings, name)
            tree[name] = {key: _entry_tree(entry, name, read) for key, entry in entries.items()}
        return tree


def _shared(section: BaseModel, name: str) -> Tree:
    fields = type(section).model_fields
    values = {key: getattr(section, key) for key in SHARED[name]}
    return {key: value for key, value in values.items() if value != fields[key].get_default(call_default_factory=True)}


def _entry_tree(entry: Any, name: str, read: Callable[[str], MappingFile]) -> Tree:
    tree = _shared(entry, name)
    if "endpoint" in tree:
        tree["endpoint"] = entry.ref
    if name != "schedules":
        tree["mask"] = dict(entry.mask)
    if "mapping" in tree:
        mapping = read(entry.mapping)
        tree["mapping"] = {HEADER: replace(mapping, entries=[]), **{each.column_no: each for each in mapping.entries}}
    return tree


def mapping_of(tree: Tree) -> MappingFile:
    header: MappingFile = tree[HEADER]
    return replace(header, entries=[entry for key, entry in tree.items() if key != HEADER])


def differences(old: Any, new: Any, path: tuple[Any, ...] = ()) -> Iterator[Difference]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key), new.get(key), (*path, key))
    elif old != new:
        yield Difference(path, old, new)


def merge(base: Any, own: Any, offered: Any, kept: list[Difference], path: tuple[Any, ...] = ()) -> Any:
    """Where both sides have changed the same thing, `own` wins, and `kept` gets the offered value and the own."""
    if offered in (base, own):
        return own
    if isinstance(own, dict) and isinstance(offered, dict):
        before: Mapping[Any, Any] = base or {}
        if base is None and path[0] == "tables" and len(path) == 2:
            # A table that the project had before the profile did keeps its name, and so its rows.
            before = {"output": offered.get("output")}
        parts = {
            key: merge(before.get(key), own.get(key), offered.get(key), kept, (*path, key)) for key in own | offered
        }
        return {key: part for key, part in parts.items() if part is not None}
    if own == base:
        return offered
    kept.append(Difference(path, offered, own))
    return own
