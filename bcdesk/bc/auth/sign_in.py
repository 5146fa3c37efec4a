"""The Authorization header: Basic, or a token from Microsoft Entra that renews itself."""

import base64
import json
import logging
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import httpx

from bcdesk.bc import failures
from bcdesk.bc.auth.entra_errors import ENTRA_ERRORS, OAUTH_ERRORS, Explanations
from bcdesk.files.paths import find_in_any_case
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.project import SourceSettings
from bcdesk.project.folder import Tokens

SCOPE = "https://api.businesscentral.dynamics.com/.default"
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

# msal logs an answer that it cannot read whole and with a traceback, and such an answer may echo the secret.
logging.getLogger("msal").setLevel(logging.CRITICAL)

_S2S_CODES = ("secret", "secret_expired", "client", "tenant")
"""With auth = "s2s", every other refusal has the code sign_in.refused, on which users' scripts rely."""
_RENEWAL_SECONDS = 300
_TRANSIENT_ERRORS = ("temporarily_unavailable", "server_error")


def looks_like_id(secret: str) -> bool:
    return bool(_GUID.fullmatch(secret))


class SignIn(Protocol):
    advice_on_401: Wording
    """What to do when BC answers 401."""

    def header(self) -> str: ...

    def renew(self, refused_header: str) -> bool:
        """Drops a header that BC refused. Returns False if a new one would be the same."""

    def secrets(self) -> list[str]:
        """Returns the texts that must be hidden in every message."""


class BasicSignIn:
    advice_on_401: Wording = Remedy.STORE_ACCESS_KEY

    def __init__(self, user: str, secret: str) -> None:
        self._secret = secret
        self._encoded = base64.b64encode(f"{user}:{secret}".encode(errors="replace")).decode()

    def header(self) -> str:
        return f"Basic {self._encoded}"

    def renew(self, refused_header: str) -> bool:
        return False

    def secrets(self) -> list[str]:
        return [self._encoded, self._secret]


class WindowsSignIn(BasicSignIn):
    """This only supplies the advice and the secrets. `Negotiator` signs in, because that takes several requests."""

    advice_on_401: Wording = (
        "Check the account and its password, and that it is a user in BC. If Kerberos is not set up for the server, "
        "switch on Use NTLM Authentication for the instance."
    )


class _MsalHttpClient:
    def __init__(self, client: httpx.Client) -> None:
        self._client, self.get, self.close = client, client.get, client.close

    def post(self, url: str, data: dict[str, Any] | None = None, **options: Any) -> httpx.Response:
        """msal gives a certificate's assertion as bytes, which httpx would send as the text b'…'."""
        form = {name: value.decode() if isinstance(value, bytes) else value for name, value in (data or {}).items()}
        return self._client.post(url, data=form, **options)


class EntraSignIn:
    """Service-to-service sign-in. msal keeps the token in memory and replaces it shortly before it expires."""

    advice_on_401: Wording = (
        "Entra issued a token, but BC does not accept it. On BC's page Microsoft Entra Applications, add the client id "
        "and enable it; in Entra, grant it API.ReadWrite.All with an administrator's consent."
    )

    def __init__(
        self,
        source: SourceSettings,
        secret: str,
        client: httpx.Client,
        credential: object | None = None,
        *,
        scope: str = SCOPE,
        explanations: Explanations = ENTRA_ERRORS,
    ) -> None:
        """To sign in with a certificate, pass its `credential`. `secret` is then the password of its file."""
        self._scope = scope
        self._explanations = explanations
        self._source = source
        self._secret = secret
        self._credential = credential or secret
        self._client = client
        self._application: Any = None
        self._token = ""
        self.shared_tokens: Tokens | None = None
        """Clients share tokens here, because Entra throttles one that asks for a new token every few seconds."""
        self._lock = threading.Lock()

    def header(self) -> str:
        return f"Bearer {self.token()}"

    def token(self) -> str:
        with self._lock:
            self._token, renew_at = (self.shared_tokens or {}).get(self._secret, ("", 0))
            if time.time() >= renew_at:
                granted = self._request_token(self._acquire)
                self._token = str(granted["access_token"])
                if self.shared_tokens is not None:
                    renew_at = time.time() + float(granted.get("expires_in") or 0) - _RENEWAL_SECONDS
                    self.shared_tokens[self._secret] = self._token, renew_at
            return self._token

    def _request_token(self, acquire: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        from msal.exceptions import MsalServiceError

        try:
            result = acquire()
        except httpx.HTTPError as error:
            raise failures.from_transport(error, self._source.login_url, self.secrets()) from None
        except MsalServiceError as error:
            raise self._busy_error(str(error)) from None
        except json.JSONDecodeError:
            raise self._refusal_error("its answer is not JSON") from None
        except (ValueError, RuntimeError, KeyError, TypeError, AttributeError) as error:
            # msal reports an unknown tenant, and a page that is not Entra's, while it reads the tenant's settings.
            raise self._refusal_error(f"{error} {error.__cause__ or error.__context__ or ''}") from None
        if "access_token" not in result:
            if result.get("error") in OAUTH_ERRORS and "AADSTS" not in str(result.get("error_description")):
                code, what, next_step = OAUTH_ERRORS[result["error"]]
                raise BcdeskError(f"sign_in.{code}", what, next_step)
            description = str(result.get("error_description") or result.get("error") or "no reason is given")
            if result.get("error") in _TRANSIENT_ERRORS:
                raise self._busy_error(description)
            raise self._refusal_error(description)
        return result

    def renew(self, refused_header: str) -> bool:
        with self._lock:
            if refused_header == f"Bearer {self._token}":
                (self.shared_tokens or {}).pop(self._secret, None)
                self._forget_token()
        return True

    def _forget_token(self) -> None:
        if self._application:
            self._application.remove_tokens_for_client()

    def secrets(self) -> list[str]:
        return [self._secret, self._token]

    def _acquire(self) -> dict[str, Any]:
        import msal

        if self._application is None:
            self._application = msal.ConfidentialClientApplication(
                self._source.client_id, client_credential=self._credential, azure_region=False, **self._msal_options()
            )
        result: dict[str, Any] = self._application.acquire_token_for_client([self._scope])
        return result

    def _msal_options(self) -> dict[str, Any]:
        authority = f"{self._source.login_url}/{self._source.entra_tenant}"
        return {"authority": authority, "instance_discovery": False, "http_client": _MsalHttpClient(self._client)}

    def _busy_error(self, description: str) -> BcdeskError:
        text = failures.excerpt(redact(description, self.secrets()))
        return BcdeskError(failures.ENTRA_BUSY, f"Entra is not answering: {text}", "Run again later.", retryable=True)

    def _refusal_error(self, description: str) -> BcdeskError:
        match = re.search(r"AADSTS(\d+)", description)
        if match and int(match[1]) in self._explanations:
            code, what, next_step = self._explanations[int(match[1])]
            if code == "secret" and looks_like_id(self._secret):
                what += " What is stored looks like the secret's ID."
            if self._source.auth == "s2s" and code not in _S2S_CODES:
                code = "refused"
            what = what.format(tenant=self._source.entra_tenant, client=self._source.client_id)
            return BcdeskError(f"sign_in.{code}", what, next_step)
        text = failures.excerpt(redact(description, self.secrets()))
        if match:
            return BcdeskError(
                "sign_in.refused", f"Entra refused to sign in: {text}", "Show this to the tenant's administrator."
            )
        return BcdeskError(
            "sign_in.unavailable",
            f"{self._source.login_url} gave no token for the tenant {self._source.entra_tenant}: {text}",
            "Check the tenant, and that no proxy or firewall stands in the way.",
            retryable=True,
        )


def certificate_credential(source: SourceSettings, password: str, folder: Path) -> object | None:
    """Returns None for an application that signs in with a secret."""
    if source.auth != "certificate":
        return None
    from bcdesk.bc.auth.certificate import Certificate

    path = find_in_any_case(folder / source.certificate.replace("\\", "/"))
    return Certificate.read(path, password).credential
