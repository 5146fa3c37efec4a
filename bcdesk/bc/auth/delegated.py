"""Signing in as a person: once with a code or a browser, and from then on with the saved sign-in."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import msal
from msal.oauth2cli.authcode import AuthCodeReceiver

from bcdesk.bc.auth.entra_errors import DEVICE_CODE_ERRORS, ENTRA_ERRORS
from bcdesk.bc.auth.sign_in import SCOPE, EntraSignIn
from bcdesk.bc.auth.token_cache import cache_path, read_cache, write_cache
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.project import SourceSettings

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
