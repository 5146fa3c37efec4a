"""The key with which a project's masked fields are hashed."""

import hmac
import secrets
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project
from bcdesk.secrets.project_secrets import mask_secret

KEY_SETTING = "mask_key"
"""The row of bcdesk_settings that holds the check value of the key that the database's hashes were made with."""
_RESTORE_OR_REPLACE = (
    "Store the earlier key with `bcdesk secret mask`, or pass it in BCDESK_MASK_SECRET. If it is lost, "
    "`bcdesk mask key --new` goes on with another, and blanks the hashes that cannot be made again."
)


@dataclass(frozen=True)
class MaskKey:
    """It is read when it is first needed, so an account without it can still plan the project's tables."""

    folder: Path = field(compare=False)

    @cached_property
    def found(self) -> str | None:
        try:
            return mask_secret(self.folder).find()
        except BcdeskError as error:
            # Under the keyring's own code, the run would also give up the tables that need no key.
            raise BcdeskError("mask.no_key", f"The key for hashes cannot be read. {error.what}", error.step) from None

    @property
    def value(self) -> bytes:
        if not self.found:
            raise BcdeskError(
                "mask.no_key",
                "The project hashes fields, and this account has no key for that.",
                "Make the first key with `bcdesk mask key`. If the project has one, store it with "
                "`bcdesk secret mask`, or pass it in BCDESK_MASK_SECRET.",
            )
        return self.found.encode(errors="surrogatepass")

    @cached_property
    def check(self) -> str:
        """Tells this key from another, and gives nothing of it away. No value's hash starts from this text."""
        return hmac.digest(self.value, b"bcdesk check", "sha256")[:16].hex().upper()

    def require_same(self, stored_check: str | None) -> None:
        """Without a stored check value, any key will do."""
        if stored_check and not self.found:
            what = "The database holds hashes, and this account lacks the key that they were made with."
            raise BcdeskError("mask.key_lost", what, _RESTORE_OR_REPLACE)
        if self.check != (stored_check or self.check):
            what = "The database holds hashes that were made with another key than the project now has."
            raise BcdeskError("mask.key_changed", what, _RESTORE_OR_REPLACE)


def make_key_if_missing(project: Project) -> bool:
    """Call this when a person adds a hash, and never in a run. Returns whether it made a key.

    If the database has hashes of a lost key, runs refuse this one until someone chooses to go on with it.
    """
    secret = mask_secret(project.folder)
    if secret.find():
        return False
    secret.store(secrets.token_hex(32))
    return True
