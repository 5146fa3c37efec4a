"""How alerts reach the network: with the trust and the proxy of [source]."""

import ssl

import httpx

from bcdesk.bc.clients import certificate_failure, new_client, tls_context
from bcdesk.bc.failures import excerpt
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact
from bcdesk.project import Project
from bcdesk.project.address import Address

TIMEOUT_SECONDS = 20


def tls_of(project: Project) -> ssl.SSLContext:
    ca_file = project.settings.source.ca_file
    return tls_context(project.existing_path(ca_file) if ca_file else None)


def client_for(project: Project, server: Address) -> httpx.Client:
    proxy = "none" if server.is_loopback else project.settings.source.proxy
    return new_client(server, tls_of(project), TIMEOUT_SECONDS, proxy)


def certificate_error(error: Exception, server: str, secret_host: str = "") -> BcdeskError | None:
    """The error to report if a certificate is the cause. `server` is what the message calls the other side."""
    reason = certificate_failure(error)
    if reason is None:
        return None
    return BcdeskError(
        "alert.failed",
        f"The certificate of {server} is not trusted: {excerpt(redact(reason, [secret_host]))}",
        "Check that it is valid for that server. Add a private issuer to this machine's certificate store, or name "
        "the issuer's file as ca_file in [source].",
    )
