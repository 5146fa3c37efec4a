"""A project's link to a profile, with its own copy of it, in bcdesk-profile.json."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from bcdesk.files.reading import read_bytes
from bcdesk.files.versioned import FORMAT_VERSION, VersionedFile, decode_versioned
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.profiles.profile import Profile, shipped_name

LINK_FILE = "bcdesk-profile.json"
Files = dict[str, str]


class Link(VersionedFile, kw_only=True):
    place: str
    name: str
    revision: int
    digest: str
    offered: Files
    """The profile as it was at the last update."""
    taken: Files
    """The same without what BC lacks. The project's overrides are its differences from this."""
    lacking: list[str] = msgspec.field(default_factory=list)
    """A sentence for each thing that BC lacks."""
    absent_masks: list[tuple[int | str, str]] = msgspec.field(default_factory=list)
    """The masked fields that BC lacks, by table. Their masks stay, so that the field is masked if BC ever gains it."""
    before_unchecked: Files | None = None
    """Set while BC has not been asked about what was taken. It holds what the project had before."""

    @classmethod
    def read(cls, folder: Path) -> "Link | None":
        path = folder / LINK_FILE
        if not path.exists():
            return None
        later = InputError("profile.version", f"{path} was written by a later bcdesk.", "Upgrade bcdesk.")
        if link := decode_versioned(read_bytes(path, "profile's copy"), cls, later):
            return link
        step = "Delete it, and link the project again with `bcdesk profile update DIR`."
        raise InputError("profile.damaged", f"The project's copy of its profile, {path}, is damaged.", step)

    @classmethod
    def to(cls, offered: Profile, taken: Profile, before_unchecked: Profile | None = None) -> "Link":
        return cls(
            version=FORMAT_VERSION,
            place=offered.place,
            name=offered.name,
            revision=offered.revision,
            digest=offered.digest,
            offered=offered.files,
            taken=taken.files,
            before_unchecked=before_unchecked.files if before_unchecked else None,
        )

    def dumps(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

    def latest(self) -> Profile:
        """Reads the profile where it is kept."""
        return Profile.shipped(name) if (name := shipped_name(self.place)) else Profile.read(self.place)


def profile_in(files: Files) -> Profile:
    return Profile.of_files(files, LINK_FILE)


@dataclass(frozen=True)
class ProfileStatus:
    name: str
    revision: int
    digest: str
    place: str
    state: Literal["current", "behind", "unknown"]
    """It is unknown if the profile cannot be read from here."""
    latest_revision: int | None = None
    problem: str = ""
    """Why the state is unknown."""
    lacking: tuple[str, ...] = ()

    @property
    def is_behind(self) -> bool:
        return self.state == "behind"


def profile_status(folder: Path) -> ProfileStatus | None:
    """Returns None if the project in `folder` has no profile. It reads only files, and never raises."""
    try:
        link = Link.read(folder)
    except BcdeskError as error:
        return ProfileStatus("", 0, "", "", "unknown", problem=error.what)
    if not link:
        return None
    own, lacking = (link.name, link.revision, link.digest, link.place), tuple(link.lacking)
    try:
        latest = link.latest()
    except (BcdeskError, OSError) as error:
        return ProfileStatus(*own, "unknown", problem=str(error), lacking=lacking)
    return ProfileStatus(*own, "current" if latest.digest == link.digest else "behind", latest.revision, "", lacking)
