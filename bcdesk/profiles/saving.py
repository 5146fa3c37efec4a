"""Making a profile of a project."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

from bcdesk.files.writing import write_all
from bcdesk.model.errors import InputError
from bcdesk.model.names import slug
from bcdesk.profiles.building import profile_of
from bcdesk.profiles.link import LINK_FILE, Link, profile_in
from bcdesk.profiles.profile import PROFILE_FILE, Profile, ProfileSettings, folder_of, stays_inside
from bcdesk.profiles.scope import CUSTOMERS_KEYS, CUSTOMERS_PARTS, LISTS
from bcdesk.profiles.tree import Tree, Trees, merge
from bcdesk.profiles.wording import title_of
from bcdesk.project import FILE_NAME, Project, document
from bcdesk.project.exports import COMPANY

_SECRET = re.compile(
    r"(?i)password|passwd|\bpwd\b|secret|token|bearer|credential|api.?key|\bsig=|\s[-/]+(?:key|pass)\b|(?-i:\s-P\s*\S)"
)
_ADDRESS = re.compile(r"://|\w@[\w-]+\.\w")
_MACHINE_PATH = re.compile(r"""(?:^|[\s"'=>])(?:[A-Za-z]:[\\/]|\\\\\w|~?/[\w.-]+/)""")
_DATABASE = re.compile(r"(?i)(?:database|initial catalog)\s*=\s*([^;]+)|://.*/([^/?]+)")


@dataclass(frozen=True)
class LeftOut:
    what: str
    why: str

    @property
    def text(self) -> str:
        return f"{self.what}: {self.why}."


@dataclass(frozen=True)
class SavedProfile:
    profile: Profile
    left_out: list[LeftOut]
    is_changed: bool
    """False if the folder already held just this."""
    warnings: list[str]
    """What names the customer and had to stay, as a filter must."""


def save_profile(project: Project, place: Path | str, name: str = "", overwrite: bool = False) -> SavedProfile:
    """Writes the project's shared settings to a folder, and links the project to it.

    Without `overwrite`, a profile that is there is replaced only if the project has its latest contents.
    """
    folder, link = folder_of(place), Link.read(project.folder)
    earlier = _earlier(folder, link, overwrite)
    header = earlier.settings.model_dump(include={"name", "revision", "description"}) if earlier else {}
    header["name"] = name or header.get("name") or folder.name
    settings = document.validate_as(ProfileSettings, header, "The profile")
    like = Profile(settings, place=str(folder), text=earlier.text if earlier else "")

    copies = [profile_in(link.taken), profile_in(link.offered)] if link else []
    trees = Trees(project, *copies)
    tree = trees.of(project)
    left_out = [*_customers_settings(project, trees, tree), *_take_out_customer(project, tree, trees, copies)]
    taken = profile_of(tree, trees, like, project)
    if copies:
        # What this customer's BC lacks stays in the profile for the others.
        tree = merge(trees.of(copies[0]), tree, trees.of(copies[1]), [])
    profile = profile_of(tree, trees, like, *copies, project)
    is_changed = not earlier or (profile.digest, profile.name) != (earlier.digest, earlier.name)
    if is_changed:
        profile = replace(profile, settings=profile.settings.model_copy(update={"revision": like.revision + 1}))
    new_link = Link.to(profile, taken)
    if link:
        new_link.lacking, new_link.absent_masks = link.lacking, link.absent_masks
        new_link.before_unchecked = link.before_unchecked
    files: dict[Path, bytes | None] = {folder / path: text.encode() for path, text in profile.files.items()}
    if not (earlier or overwrite) and (present := next(filter(Path.exists, files), None)):
        raise InputError("file.exists", f"{present} already exists.", "Choose an empty folder.")
    written = {path.casefold() for path in profile.mappings}
    for path in earlier.mappings if earlier else ():
        if path.replace("\\", "/").casefold() not in written:
            files.setdefault(folder / path.replace("\\", "/"), None)
    write_all(files | {project.folder / LINK_FILE: new_link.dumps()})
    return SavedProfile(profile, left_out, is_changed, list(_still_named(project, profile)))


def _earlier(folder: Path, link: Link | None, overwrite: bool) -> Profile | None:
    if (folder / FILE_NAME).exists():
        raise InputError("profile.in_project", f"{folder} holds a project.", "Give the profile a folder of its own.")
    if not (folder / PROFILE_FILE).exists():
        return None
    earlier = Profile.read(folder)
    if not overwrite and (not link or link.digest != earlier.digest):
        raise InputError(
            "profile.exists",
            f"{folder} holds the profile {earlier.name}, with changes that this project has not taken.",
            "Update the project from it first, or choose another folder.",
        )
    return earlier


def _customers_settings(project: Project, trees: Trees, tree: Tree) -> Iterator[LeftOut]:
    settings = project.settings
    for name, why in CUSTOMERS_PARTS.items():
        if value := getattr(settings, name):
            yield LeftOut(name if isinstance(value, str) else f"[{name}]", why)
    for name, keys in CUSTOMERS_KEYS.items():
        if name in LISTS:
            parts = [(title_of(name, tree[name][key]), entry) for key, entry in trees.entries(settings, name).items()]
        else:
            parts = [(f"[{name}]", getattr(settings, name))]
        for title, section in parts:
            for key, why in keys.items():
                if getattr(section, key) != type(section).model_fields[key].default:
                    yield LeftOut(f"{key} in {title}", why)
            if getattr(section, "addressed_company", ""):
                yield LeftOut(f"The company in the address of {title}", "it is this customer's")


def _take_out_customer(project: Project, tree: Tree, trees: Trees, copies: list[Profile]) -> Iterator[LeftOut]:
    """Removes from `tree` the values that turn out to be this customer's. What came from a profile stays."""
    base = trees.of(copies[0]) if copies else {}
    for name, key in (("after", "command"), ("after", "sql"), ("monitor", "fleet"), ("bundle", "contact")):
        text, inherited = tree[name].get(key), base.get(name, {}).get(key)
        if text and text != inherited and (why := _why_customers(project, key, text)):
            del tree[name][key]
            tree[name] |= {key: inherited} if inherited else {}
            yield LeftOut(f"{key} in [{name}]", why)
    for key, export in trees.entries(project.settings, "exports").items():
        if not stays_inside(export.to) or _why_customers(project, "to", export.to):
            entry = tree["exports"][key]
            stem = slug(export.name) + (f"-{COMPANY}" if export.has_file_per_company else "")
            inherited = base.get("exports", {}).get(key, {}).get("to", "")
            fits = export.format or inherited.lower().endswith(f".{export.file_format}")
            entry["to"] = inherited if inherited and fits else f"out/{stem}.{export.file_format}"
            why = f"it is a place of this customer's. The profile has {entry['to']} instead"
            yield LeftOut(f"to in {title_of('exports', entry)}", why)


def _still_named(project: Project, profile: Profile) -> Iterator[str]:
    for path, text in profile.files.items():
        places = [(f"The name of {path}", PureWindowsPath(path).name)]
        places += [(f"Line {number} of {path}", line) for number, line in enumerate(text.splitlines(), 1)]
        for place, words in places:
            if name := _customers_name(project, words):
                yield f'{place} has "{name}" in it, which is this customer\'s. Read it before you share the profile.'


def _customers_name(project: Project, text: str) -> str:
    """The first name or address of this customer's that the text has, or an empty text."""
    settings, source, alerts = project.settings, project.settings.source, project.settings.alerts
    database = _DATABASE.search(settings.destination.connect)
    names = [project.name, *source.companies, source.entra_tenant, source.client_id, str(project.folder)]
    names.append((database[1] or database[2]).strip() if database else "")
    names += [*alerts.mail_to, alerts.mail_from, alerts.smtp_host, urlsplit(source.url).hostname or ""]
    found = (name for name in names if re.search(rf"(?i)(?<![^\W_]){re.escape(name)}(?![^\W_])", text))
    return next((name for name in found if len(name) > 2), "")


def _why_customers(project: Project, key: str, text: str) -> str:
    if name := _customers_name(project, text):
        return f'it has "{name}" in it, which is this customer\'s'
    if key in ("command", "sql") and _SECRET.search(text):
        return "it may hold a secret"
    if key in ("command", "sql") and _ADDRESS.search(text):
        return "it holds an address, which may be this customer's or a secret"
    is_on_drive = key == "fleet" and PureWindowsPath(text).drive.endswith(":")
    return "it holds a path on this machine" if is_on_drive or (key == "command" and _MACHINE_PATH.search(text)) else ""
