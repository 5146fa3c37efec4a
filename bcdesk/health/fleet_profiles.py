"""Which customers are behind their profile, also where their own servers cannot reach it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from bcdesk.model.errors import BcdeskError
from bcdesk.profiles.link import Link, profile_status
from bcdesk.profiles.profile import Profile, shipped_name


class ReportedProfile(msgspec.Struct, frozen=True):
    """Its place is left out, so that nobody who reads a report is sent to a folder that another machine chose."""

    name: str = ""
    """It is empty if the project has no profile."""
    revision: int = 0
    digest: str = ""
    behind: bool = False
    """The customer's server has seen that the profile has changed."""
    latest_revision: int | None = None
    """The revision that the customer's server has seen, if it can reach the profile."""


class ProfileStanding(NamedTuple):
    is_behind: bool
    newest_revision: int


def reported_profile(folder: Path) -> ReportedProfile | None:
    """Returns None if the project's link to its profile cannot be read."""
    status = profile_status(folder)
    if status is None:
        return ReportedProfile()
    if not status.name:
        return None
    return ReportedProfile(status.name, status.revision, status.digest, status.is_behind, status.latest_revision)


def profiles_of(projects: Iterable[Path]) -> list[Profile]:
    """The profiles that these projects link to, as far as this machine can read them.

    A profile that ships with bcdesk is left out, since each customer's server judges that by its own bcdesk.
    """
    links: dict[str, Link] = {}
    for folder in projects:
        with suppress(BcdeskError, OSError):
            if (link := Link.read(folder)) and not shipped_name(link.place):
                links[link.place] = link
    found = []
    for link in links.values():
        with suppress(BcdeskError, OSError):
            found.append(link.latest())
    return found


def standing_of(own: ReportedProfile, reported: Sequence[ReportedProfile], here: Sequence[Profile]) -> ProfileStanding:
    """`reported` has every customer's profile, and `here` those that this machine sees. They are matched by name."""
    name = own.name.casefold()
    peers = [peer for peer in (own, *reported) if peer.name.casefold() == name]
    seen = [profile for profile in here if profile.name.casefold() == name]
    revisions = [max(peer.revision, peer.latest_revision or 0) for peer in peers]
    newest = max(revisions + [profile.revision for profile in seen])
    # An edit by hand leaves the revision as it was, so only one who can read the profile can tell.
    if any(peer.behind and (peer.revision, peer.digest) == (own.revision, own.digest) for peer in peers):
        return ProfileStanding(True, newest)
    # This machine's copy of the profile decides, unless a customer shows that the copy is itself out of date.
    if current := {profile.digest for profile in seen if profile.revision == newest}:
        return ProfileStanding(own.digest not in current, newest)
    return ProfileStanding(own.digest not in {peer.digest for peer in peers if peer.revision == newest}, newest)
