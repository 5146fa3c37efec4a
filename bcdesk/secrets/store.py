"""Secrets in the operating system's keyring, or in the machine's store for a scheduled task."""

import getpass
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.project.settings import SourceSettings
from bcdesk.secrets import machine_store

FORMAT_VERSION = 1
MAX_LENGTH = 1280
"""Windows' Credential Manager holds 2,560 bytes of UTF-16."""
DEMO_SECRET = "demo"
_USER = "bcdesk"
_TASK_ADVICE: Wording = Remedy.GIVE_TASK_SECRETS if os.name == "nt" else ""
_ENTER_ADVICE = {
    "source": Remedy.ENTER_SECRET,
    "remembered": Remedy.ENTER_SECRET,
    "destination": Remedy.ENTER_DATABASE_SECRET,
    "fleet": Remedy.ENTER_FLEET_SECRET,
}


@dataclass(frozen=True)
class Secret:
    """Where one secret is stored. The entry is named after what it opens, so an edited address never receives it."""

    kind: Literal[
        "source", "destination", "remembered", "mail", "teams", "slack", "webhook", "heartbeat", "fleet", "export",
        "mask",
    ]  # fmt: skip
    account: str
    server: str
    via: str = ""
    """Who is sent the secret, if not the server itself, or whatever else tells two entries apart."""

    @classmethod
    def of_source(cls, source: SourceSettings) -> "Secret":
        """Each sign-in method has its own entry, so changing `auth` never sends one kind of secret as another."""
        # The suffix is part of the stored name. A browser and a device code give the same sign-in, so they share one.
        method = {"s2s": "", "basic": "", "browser": "#device"}.get(source.auth, f"#{source.auth}")
        login_url = source.login_url if source.uses_entra else ""
        return cls("source", source.account, source.url, login_url + method)

    @property
    def variable(self) -> str:
        return f"BCDESK_{self.kind.upper()}_SECRET"

    @property
    def service(self) -> str:
        # Each secret has its own service name, because on Windows a lookup falls back to other entries of the service.
        digest = hashlib.sha256(f"{self.account}\n{self.server}\n{self.via}".casefold().encode()).hexdigest()
        return f"bcdesk/{FORMAT_VERSION}/{self.kind}/{digest[:32]}"

    @property
    def file_name(self) -> str:
        """The secret's name in the machine's store."""
        return self.service.removeprefix("bcdesk/").replace("/", "-")

    def find(self) -> str | None:
        """The machine's copy goes first: `store` keeps it up to date, and cannot reach another account's keyring."""
        value = os.environ.get(self.variable) or _from_systemd(self.file_name) or machine_store.find(self.file_name)
        if value:
            return value
        import keyring

        with self._keyring_errors():
            return keyring.get_password(self.service, _USER)

    def find_optional(self) -> str:
        """For a secret that may not be needed. If it is, the failure that follows says how to store it."""
        with suppress(BcdeskError):
            return self.find() or ""
        return ""

    def read(self) -> str:
        value = self.find()
        if value is None:
            step = _ENTER_ADVICE.get(self.kind, Remedy.ENTER_ALERT_SECRET).of(self.variable, self.kind)
            if self.kind == "export":
                login = self.server.replace("://", f"://{quote(self.account, safe='')}@")
                step = Remedy.ENTER_EXPORT_SECRET.of(self.variable, login)
            raise BcdeskError(
                "secret.missing",
                f"The keyring of the account {_current_account()} holds no secret for {self.account} at {self.server}.",
                sentences(step, _TASK_ADVICE),
            )
        return value

    def store(self, value: str) -> None:
        if not value:
            raise InputError("secret.empty", "The secret is empty.", "Enter it again.")
        if len(value.encode("utf-16-le", "surrogatepass")) > 2 * MAX_LENGTH:
            raise InputError(
                "secret.too_long",
                f"The secret is longer than the {MAX_LENGTH:,} characters that a keyring entry holds.",
                f"Check what was pasted, or pass it in {self.variable}.",
            )
        machine_store.replace_copies(self.file_name, value)
        self.store_in_keyring(value)

    def store_in_keyring(self, value: str) -> None:
        import keyring

        # On Windows an overwritten secret would live on under a second name.
        self._forget_in_keyring()
        with self._keyring_errors():
            keyring.set_password(self.service, _USER, value)
            was_kept = keyring.get_password(self.service, _USER) == value
        if not was_kept:
            raise BcdeskError(
                "secret.no_keyring",
                f"The keyring of the account {_current_account()} did not keep the secret.",
                f"Switch the keyring on, or pass the secret in the environment variable {self.variable}.",
            )

    def forget(self) -> bool:
        """Deletes every copy, and returns whether there was any. The list makes both deletions run."""
        return any([machine_store.forget(self.file_name), self._forget_in_keyring()])

    def _forget_in_keyring(self) -> bool:
        import keyring

        with self._keyring_errors():
            stored = keyring.get_password(self.service, _USER) is not None
            if stored:
                keyring.delete_password(self.service, _USER)
        return stored

    @contextmanager
    def _keyring_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each backend lets its own system's errors through.
            raise BcdeskError(
                "secret.no_keyring",
                f"The keyring of the account {_current_account()} is missing or locked ({type(error).__name__}).",
                sentences(f"Unlock it, or pass the secret in the environment variable {self.variable}.", _TASK_ADVICE),
            ) from None


def source_secret(source: SourceSettings) -> str:
    secret = Secret.of_source(source)
    if source.secret_use == "none":
        return ""
    if source.demo and source.address.is_loopback:
        return os.environ.get(secret.variable) or DEMO_SECRET
    if source.is_delegated:
        return secret.find() or ""
    if source.secret_use == "optional":
        return secret.find_optional()  # A certificate's file may have no password.
    return secret.read()


def _from_systemd(name: str) -> str | None:
    """systemd decrypts a unit's credentials into a folder in memory that only the unit can read."""
    with suppress(KeyError, OSError, ValueError):
        return Path(os.environ["CREDENTIALS_DIRECTORY"], name).read_bytes().decode()
    return None


def _current_account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):
        return "that runs bcdesk"
