"""Reaches a project's Business Central for the apps' tooling, which has clients of its own."""

from contextlib import closing
from typing import TypeVar

from bcdesk.bc.http import BcHttp
from bcdesk.model.control import RunControl
from bcdesk.project import Project, SourceSettings
from bcdesk.secrets.store import source_secret

Http = TypeVar("Http", bound=BcHttp)


def is_online(source: SourceSettings) -> bool:
    return source.address.path[:1] == ("v2.0",)


def open_http(
    kind: type[Http], project: Project, control: RunControl | None = None, secret: str | None = None
) -> closing[Http]:
    """`secret` stands in for the stored one."""
    source = project.settings.source
    ca_file = project.path(source.ca_file) if source.ca_file else None
    return closing(kind(source, secret or source_secret(source), control, ca_file, project.folder, project.tokens))
