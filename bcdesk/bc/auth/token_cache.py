"""A person's sign-in, kept between runs.

It is too large for a keyring entry, so it lies encrypted in the project, and the keyring holds the key.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from bcdesk.files.versioned import FORMAT_VERSION, read_versioned
from bcdesk.files.writing import write_bytes
from bcdesk.project import Project, SourceSettings
from bcdesk.secrets.store import Secret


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
