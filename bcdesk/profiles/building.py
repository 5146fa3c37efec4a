"""Turning a tree of shared settings back into a profile, or into a project's settings and mapping files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from bcdesk.mapping import MappingFile
from bcdesk.model.names import numbered_names
from bcdesk.profiles.profile import Profile, ProfileSettings, stays_inside
from bcdesk.profiles.scope import LISTS, SECTIONS, SHARED
from bcdesk.profiles.tree import Tree, Trees, mapping_of
from bcdesk.project import Project, document
from bcdesk.project.mappings import mapping_path

_WITH_MAPPINGS = ("tables", "exports")


def _place(mapping: MappingFile, hint: str, placed: dict[str, MappingFile], project: Project | None = None) -> str:
    """Adds the mapping to `placed`, at a path in the folder `mapping` that holds nothing else, and returns that."""
    stem, _, ending = PureWindowsPath(hint).name.partition(".")
    ending = ending if ending.lower().endswith("json") and stays_inside(ending) else "mapping.json"

    def is_free(path: str) -> bool:
        if other := next((other for other in placed if other.casefold() == path.casefold()), ""):
            return other == path and placed[path].dumps() == mapping.dumps()
        file = mapping_path(project.folder, path) if project else None
        return not (file and file.exists()) or file.read_bytes() == mapping.dumps().encode()

    path = next(filter(is_free, (f"mapping/{name}.{ending}" for name in numbered_names(stem or "Table"))))
    placed[path] = mapping
    return path


def _mapping_paths(trees: Trees, *versions: Project | Profile) -> dict[tuple[str, Any], str]:
    """The last version that gives an entry a mapping decides its path."""
    return {
        (name, key): entry.mapping
        for version in versions
        for name in _WITH_MAPPINGS
        for key, entry in trees.entries(version.settings, name).items()
        if entry.mapping
    }


def profile_of(tree: Tree, trees: Trees, like: Profile, *sources: Project | Profile) -> Profile:
    """`like` gives the name, the revision and the comments. It and `sources` give the mappings' file names."""
    hints, placed = _mapping_paths(trees, *sources, like), dict[str, MappingFile]()
    values = like.settings.model_dump(include={"name", "revision", "description"})
    values |= {name: tree[name] for name in SECTIONS}
    for name in LISTS:
        values[name] = [
            entry | {"mapping": _place(mapping_of(entry["mapping"]), hints.get((name, key), ""), placed)}
            if "mapping" in entry
            else entry
            for key, entry in tree[name].items()
        ]
    return replace(like, settings=document.validate_as(ProfileSettings, values, "The profile"), mappings=placed)


def project_with(tree: Tree, trees: Trees, project: Project, profile: Profile) -> Project:
    """Returns the project with these shared settings. The mappings that must be written are its `unsaved` ones."""
    values, own = project.settings.model_dump(), trees.of(project)
    paths, placed = _place_mappings(tree, own, trees, project, profile)
    for name in SECTIONS:
        values[name] = _with_shared(values[name], name, own[name], tree[name])
    for name in (name for name in LISTS if tree[name] != own[name] or name in _WITH_MAPPINGS):
        earlier = {key: entry.model_dump() for key, entry in trees.entries(project.settings, name).items()}
        values[name] = [
            _with_shared(earlier.get(key, {}), name, own[name].get(key, {}), entry)
            | ({"mapping": paths[name, key]} if "mapping" in entry else {})
            for key, entry in tree[name].items()
        ]
    settings = document.validate(values, f"The project with the profile {profile.name}")
    return replace(project, settings=settings, unsaved=placed)


def _with_shared(values: Mapping[str, Any], name: str, own: Tree, wanted: Tree) -> dict[str, Any]:
    """A setting that does not change stays as it is written, such as an endpoint whose address names a company."""
    changed = [key for key in SHARED[name] if own.get(key) != wanted.get(key)]
    kept = {key: value for key, value in values.items() if key not in changed}
    return kept | {key: wanted[key] for key in changed if key in wanted}


def _place_mappings(
    tree: Tree, own: Tree, trees: Trees, project: Project, profile: Profile
) -> tuple[dict[tuple[str, Any], str], dict[str, MappingFile]]:
    """A file is changed in place, unless it is outside the project, or its entries no longer agree on its fields."""
    wanted = {(name, key): entry.get("mapping") for name in _WITH_MAPPINGS for key, entry in tree[name].items()}
    present = {user: path for user, path in _mapping_paths(trees, project).items() if wanted.get(user)}
    hints, paths, placed = _mapping_paths(trees, profile, project), {}, dict[str, MappingFile]()
    for (name, key), path in present.items():
        fields, file = wanted[name, key], project.existing_path(path)
        users = [user for user, other in present.items() if project.existing_path(other) == file]
        if fields == own[name][key]["mapping"]:
            paths[name, key] = path
        elif fields and stays_inside(path) and all(wanted[user] == fields for user in users):
            paths[name, key], placed[path] = path, mapping_of(fields)
    for user, fields in wanted.items():
        if fields and user not in paths:
            paths[user] = _place(mapping_of(fields), hints.get(user, ""), placed, project)
    return paths, placed
