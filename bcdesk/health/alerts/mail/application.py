"""The Entra application that sends mail at Microsoft 365: the one that reads BC, or another."""

from bcdesk.bc import failures
from bcdesk.bc.auth.entra_errors import ENTRA_ERRORS, Explanations
from bcdesk.bc.auth.sign_in import EntraSignIn, certificate_credential
from bcdesk.health.alerts.outbound import client_for
from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.project import Project
from bcdesk.project.address import Address
from bcdesk.secrets.project_secrets import secret_for
from bcdesk.secrets.store import source_secret


def _with_step(number: int, next_step: Wording) -> Explanations:
    code, what, _ = ENTRA_ERRORS[number]
    return {number: (code, what, next_step)}


_ERRORS: Explanations = {
    **ENTRA_ERRORS,
    500011: ("refused", "The tenant {tenant} has no Exchange Online.", Remedy.CHECK_MAIL_TENANT),
    **_with_step(90002, Remedy.CHECK_MAIL_TENANT),
    **_with_step(900023, Remedy.CHECK_MAIL_TENANT),
    **_with_step(53003, "Ask the tenant's administrator for an exception."),
}
_SEPARATE_APPLICATION_ERRORS: Explanations = {
    **_ERRORS,
    **_with_step(7000215, Remedy.STORE_MAIL_SECRET_VALUE),
    **_with_step(7000222, Remedy.STORE_NEW_MAIL_SECRET),
    **_with_step(700016, Remedy.CHECK_MAIL_APPLICATION),
}


def client_id(project: Project) -> str:
    return project.settings.alerts.mail_client_id or project.settings.source.client_id


def access_token(project: Project, resource: str) -> str:
    alerts, source = project.settings.alerts, project.settings.source
    identity = {"client_id": client_id(project), "tenant": alerts.mail_tenant or source.entra_tenant}
    if alerts.mail_client_id:
        secret, explanations = secret_for(project, "mail").read(), _SEPARATE_APPLICATION_ERRORS
        identity["auth"] = "s2s"
    else:
        secret, explanations = source_secret(source), _ERRORS
    application = source.model_copy(update=identity)
    try:
        credential = certificate_credential(application, secret, project.folder)
        with client_for(project, Address.parse(source.login_url)) as client:
            scope = f"{resource}/.default"
            return EntraSignIn(application, secret, client, credential, scope=scope, explanations=explanations).token()
    except BcdeskError as error:
        if error.code == failures.TIMEOUT:
            raise BcdeskError("alert.failed", "Entra took too long to answer.", "Check the network.") from None
        raise BcdeskError("alert.failed", f"The sign-in for mail failed. {error.what}", error.step) from None
