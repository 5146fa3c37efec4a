"""Signing in as a person: once with a code or a browser, and from then on with the saved sign-in.

The saved sign-in is too large for a keyring entry, so it lies encrypted in the project, and the keyring holds the key.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import msal
import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msal.oauth2cli.authcode import AuthCodeReceiver

from bcdesk.bc.auth.entra_errors import DEVICE_CODE_ERRORS, ENTRA_ERRORS
from bcdesk.bc.auth.sign_in import SCOPE, EntraSignIn
from bcdesk.files.versioned import FORMAT_VERSION, read_versioned
from bcdesk.files.writing import write_bytes
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.project import Project, SourceSettings
from bcdesk.secrets.store import Secret

_BROWSER_SECONDS = 600


@dataclass(frozen=True)
class SignInPrompt:
    """Where the person is to go, and what to type there."""

    url: str
    code: str = ""


def saved_user(saved: str) -> str:
    """The user in a serialized token cache, or an empty text if it has none."""
    cache = msal.SerializableTokenCache()
    cache.deserialize(saved)
    return _user_name(cache)


def _user_name(cache: Any) -> str:
    return next((str(account.get("username") or "a user") for account in cache.search("Account")), "")


class DelegatedSignIn(EntraSignIn):
    advice_on_401: Wording = (
        "Entra signed the user in, but BC does not accept them. Give the user a BC licence and access to this "
        "environment, and the application the delegated permission Financials.ReadWrite.All."
    )

    def __init__(self, source: SourceSettings, key: str, client: httpx.Client, folder: Path) -> None:
        explanations = DEVICE_CODE_ERRORS if source.auth == "device" else ENTRA_ERRORS
        super().__init__(source, key, client, explanations=explanations)
        self._path = cache_path(folder, source)
        self._cache = msal.SerializableTokenCache()
        self._must_refresh = False

    @property
    def user(self) -> str:
        return _user_name(self._cache)

    def _forget_token(self) -> None:
        self._must_refresh = True

    def secrets(self) -> list[str]:
        return [*super().secrets(), *(token["secret"] for token in self._cache.search("RefreshToken"))]

    def sign_in_interactively(self, prompt: Callable[[SignInPrompt], object], control: RunControl) -> None:
        """Waits for the person, and saves their sign-in in place of any other."""
        flow = self._device_code_flow if self._source.auth == "device" else self._browser_flow
        self._request_token(lambda: flow(prompt, control))
        write_cache(self._path, self._secret, self._cache.serialize())

    def _device_code_flow(self, prompt: Callable[[SignInPrompt], object], control: RunControl) -> dict[str, Any]:
        application = self._public_application()
        flow: dict[str, Any] = application.initiate_device_flow([SCOPE])
        if "user_code" not in flow:
            return flow
        prompt(SignInPrompt(flow["verification_uri"], flow["user_code"]))
        result: dict[str, Any] = application.acquire_token_by_device_flow(
            flow, exit_condition=lambda flow: control.cancelled or flow["expires_at"] < time.time()
        )
        control.check()
        return result

    def _browser_flow(self, prompt: Callable[[SignInPrompt], object], control: RunControl) -> dict[str, Any]:
        application = self._public_application()
        with AuthCodeReceiver(port=0) as receiver:
            flow = application.initiate_auth_code_flow(
                [SCOPE], f"http://localhost:{receiver.get_port()}", prompt="select_account", response_mode="form_post"
            )
            prompt(SignInPrompt(flow["auth_uri"]))
            answer = control.in_background(
                lambda: receiver.get_auth_response(timeout=_BROWSER_SECONDS, state=flow["state"])
            )
        if not answer:
            raise BcdeskError("sign_in.code_expired", "Nobody signed in within ten minutes.", Remedy.SIGN_IN)
        result: dict[str, Any] = application.acquire_token_by_auth_code_flow(flow, answer)
        return result

    def _public_application(self) -> Any:
        return msal.PublicClientApplication(self._source.client_id, token_cache=self._cache, **self._msal_options())

    def _acquire(self) -> dict[str, Any]:
        if not self.user:
            self._cache.deserialize(read_cache(self._path, self._secret) if self._secret else "")
        if not self.user:
            what = f"Nobody has signed in for this project with a key that this account has ({self._path.name})."
            raise BcdeskError("sign_in.needed", what, sentences(Remedy.SIGN_IN, Remedy.GIVE_TASK_SIGN_IN))
        self._application = self._application or self._public_application()
        account = next(iter(self._application.get_accounts()), None)
        result: dict[str, Any] | None = self._application.acquire_token_silent_with_error(
            [SCOPE], account, force_refresh=self._must_refresh
        )
        if result is None:
            raise BcdeskError("sign_in.expired", "The saved sign-in cannot be renewed.", Remedy.SIGN_IN)
        self._must_refresh = False
        if self._cache.has_state_changed and "access_token" in result:
            # Entra honours the earlier refresh token too, so a file that cannot be written stops nothing today.
            with suppress(BcdeskError):
                write_cache(self._path, self._secret, self._cache.serialize())
        return result


class _Encrypted(msgspec.Struct):
    version: int
    salt: bytes
    """Its first 12 bytes are also the nonce. Each salt gives a new key, so no nonce is used twice with one key."""
    data: bytes


def cache_path(folder: Path, source: SourceSettings) -> Path:
    """The file lies under logs, since the account of the scheduled tasks must write it too."""
    return Project.logs_of(folder) / f"sign-in-{Secret.of_source(source).service[-16:]}.cache"


def read_cache(path: Path, key: str) -> str:
    """Returns an empty text if there is no cache that this key opens."""
    if stored := read_versioned(path, _Encrypted, "secret.version"):
        with suppress(ValueError, InvalidTag):
            return _cipher(key, stored.salt).decrypt(stored.salt[:12], stored.data, None).decode()
    return ""


def write_cache(path: Path, key: str, text: str) -> None:
    salt = os.urandom(32)
    data = _cipher(key, salt).encrypt(salt[:12], text.encode(), None)
    write_bytes(path, msgspec.json.encode(_Encrypted(FORMAT_VERSION, salt, data)))


def _cipher(key: str, salt: bytes) -> AESGCM:
    # The key may be a password from BCDESK_SOURCE_SECRET, which must not be cheap to guess.
    return AESGCM(hashlib.scrypt(key.encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=32))
