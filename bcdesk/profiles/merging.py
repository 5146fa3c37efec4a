"""Merging a profile into a project, and writing the result all at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bcdesk.files.writing import write_all
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.profiles.building import profile_of, project_with
from bcdesk.profiles.lacking import Described, Fitted, fit
from bcdesk.profiles.link import LINK_FILE, Link, profile_in
from bcdesk.profiles.profile import Profile, ProfileSettings
from bcdesk.profiles.tree import Difference, Tree, Trees, differences, merge
from bcdesk.profiles.wording import Change, described
from bcdesk.project import FILE_NAME, Project, document
from bcdesk.project.mappings import mapping_bytes, mapping_path

NOTHING = Profile(ProfileSettings(name="none"))


@dataclass(frozen=True)
class Merged:
    before: Project
    after: Project
    """Its `unsaved` mappings are those that must be written."""
    link: Link
    old: Tree
    new: Tree
    kept: list[Difference]
    read: dict[str, bytes | None]
    """The files that the result rests on, as they were."""

    def write(self) -> Project:
        """Writes every file or none, and returns the project as it now is."""
        folder = self.before.folder
        self.before.require_unchanged()
        for path, data in self.read.items():
            if mapping_bytes(mapping_path(folder, path)) != data:
                what = f"{folder / path} was changed by something else after the update was worked out."
                raise InputError("project.changed", what, "Start the update again.")
        files = {mapping_path(folder, path): mapping.dumps().encode() for path, mapping in self.after.unsaved.items()}
        if self.after.settings != self.before.settings:
            text = document.render(self.after.settings, self.before.text)
            document.parse(text, FILE_NAME)
            files[folder / FILE_NAME] = text.encode()
        # The link comes last. If the machine stops before it, the same update can simply be made again.
        write_all(files | {folder / LINK_FILE: self.link.dumps()})
        return replace(Project.open(folder), tokens=self.before.tokens)


def merged(project: Project, link: Link | None, offered: Profile, found: Described | None) -> Merged:
    """`found` has BC's descriptions of the profile's tables, or is None if BC could not be asked."""
    base = profile_in(link.taken) if link else NOTHING
    had = profile_in(link.before_unchecked) if link and link.before_unchecked else project
    trees = Trees(project, base, offered, had)
    old, wanted, kept = trees.of(project), trees.of(offered), list[Difference]()
    absent_masks = link.absent_masks if link else []
    if found is not None:
        fitted = fit(wanted, trees.of(had), found, absent_masks)
    elif link and link.before_unchecked is None and wanted == trees.of(profile_in(link.offered)):
        fitted = Fitted(trees.of(base), link.lacking, absent_masks)
    else:
        fitted = Fitted(wanted, absent_masks=absent_masks, is_checked=False)
    new = merge(trees.of(base), old, fitted.tree, kept)
    after = project_with(new, trees, project, offered)
    unchecked = None if fitted.is_checked else _without_customer(trees, had)
    new_link = Link.to(offered, profile_of(fitted.tree, trees, offered), unchecked)
    new_link.lacking, new_link.absent_masks = fitted.lacking, fitted.absent_masks
    read = {path: mapping_bytes(mapping_path(project.folder, path)) for path in (*after.unsaved, LINK_FILE)}
    return Merged(project, after, new_link, old, new, kept, read)


def _without_customer(trees: Trees, had: Project | Profile) -> Profile:
    """Only the tables, fields and filters matter here, and an export's own place has no room in a profile."""
    tree = trees.of(had)
    for entry in tree["exports"].values():
        entry["to"] = f"out.{entry.get('format') or entry['to'].rpartition('.')[2]}"
    return profile_of(trees.of(NOTHING) | {name: tree[name] for name in ("tables", "exports")}, trees, NOTHING)


def refs_of(profile: Profile) -> list[int | str]:
    settings = profile.settings
    return list(dict.fromkeys([*(entry.ref for entry in settings.tables), *(entry.ref for entry in settings.exports)]))


def checked_against_bc(project: Project, find: Callable[[Sequence[int | str]], Described]) -> tuple[Project, list[str]]:
    """Sets aside what BC lacks, if the profile was taken where BC could not be asked, as it is before sign-in.

    It returns the project to run, and a warning for each thing that BC lacks. The profile itself is not read.
    """
    try:
        link = Link.read(project.folder)
        if not link or link.before_unchecked is None:
            return project, link.lacking if link else []
        offered = profile_in(link.offered)
    except InputError as error:
        return project, [str(error)]
    found = find(refs_of(offered))
    try:
        result = merged(project, link, offered, found)
    except InputError as error:
        return project, [f"The profile could not be compared with Business Central. {error}"]
    result.link.place, result.link.digest = link.place, link.digest
    try:
        return result.write(), result.link.lacking
    except BcdeskError as error:
        return result.after, [*result.link.lacking, f"That could not be recorded in the project. {error}"]


def overrides(project: Project) -> list[Change]:
    """How the project differs from its copy of the profile. It is empty for a project that has none."""
    if not (link := Link.read(project.folder)):
        return []
    base = profile_in(link.taken)
    trees = Trees(project, base)
    old, new = trees.of(base), trees.of(project)
    return [described(difference, new, old) for difference in differences(old, new)]
