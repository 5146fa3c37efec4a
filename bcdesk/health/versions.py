"""The versions of BC and the connector that a run last saw, kept in logs/ so that no report needs to ask BC."""

from contextlib import suppress
from pathlib import Path

import msgspec

from bcdesk.bc.connector.protocol import InfoReply
from bcdesk.files.versioned import FORMAT_VERSION, VersionedFile, read_versioned
from bcdesk.files.writing import write_bytes
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project


class SeenVersions(VersionedFile):
    environment: str = ""
    connector: str = ""
    bc: str = ""


def record_versions(project: Project, info: InfoReply) -> None:
    """It writes only when a version has changed, and cannot fail a run."""
    environment = project.settings.source.address.environment
    seen = SeenVersions(environment, info.connector, info.application, version=FORMAT_VERSION)
    if seen != seen_versions(project):
        with suppress(BcdeskError):
            write_bytes(_versions_file(project), msgspec.json.encode(seen))


def seen_versions(project: Project) -> SeenVersions:
    """The versions are empty until a run has seen them at the project's present address."""
    seen = read_versioned(_versions_file(project), SeenVersions)
    return seen if seen and seen.environment == project.settings.source.address.environment else SeenVersions()


def _versions_file(project: Project) -> Path:
    return project.logs / "versions.json"
