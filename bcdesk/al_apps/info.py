"""Asks which connector is installed, however old it is."""

from dataclasses import dataclass

from bcdesk.al_apps.versions import Version
from bcdesk.bc.connector.calls import decode, post_action
from bcdesk.bc.connector.protocol import SERVICE, VERSION, Operation
from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk.bc.source import BusinessCentral
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import Company

DENIED = ("bc.forbidden", "sign_in.rejected")


@dataclass(frozen=True)
class ConnectorInfo:
    """What the connector says of itself, or why it does not."""

    version: Version | None = None
    user: str = ""
    error: BcdeskError | None = None


def ask_connector(source: BusinessCentral, company: Company) -> ConnectorInfo:
    """Not through `source.call`, which refuses the very connectors that need an upgrade."""
    try:
        text = post_action(source.http, f"{SERVICE}_{Operation.INFO}", company.id, {"protocol": VERSION})
    except BcdeskError as error:
        if error.code not in (NO_CONNECTOR, *DENIED):
            raise
        return ConnectorInfo(error=error)
    reply = decode(text, dict[str, object])
    return ConnectorInfo(Version.parse(reply.get("connector")), str(reply.get("user") or ""))
