"""An app's version. The first three numbers name the source, and the fourth tells its builds apart."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

_FIRST_BUILD = datetime(2025, 1, 1, tzinfo=UTC)


class Version(NamedTuple):
    major: int
    minor: int
    patch: int
    build: int

    @classmethod
    def parse(cls, text: object) -> "Version | None":
        match = re.fullmatch(r"([0-9]{1,10})\.([0-9]{1,10})\.([0-9]{1,10})\.([0-9]{1,10})", str(text))
        return cls(*map(int, match.groups())) if match else None

    @property
    def source(self) -> tuple[int, int, int]:
        """The version of the source code, which all its builds share."""
        return self.major, self.minor, self.patch

    def __str__(self) -> str:
        return ".".join(map(str, self))


def next_build_version(source: Version, used: Iterable[Version]) -> Version:
    """A version above `source` and all that are `used`.

    BC refuses a second package with the same id and version, even after a failed deployment or from another tenant.
    So the build number is the time in seconds, which also rises between folders and machines that share no record.
    """
    seconds = int((datetime.now(UTC) - _FIRST_BUILD).total_seconds())
    highest = max([source, *used])
    return highest._replace(build=max(seconds, highest.build + 1))
