"""A person's sign-in, kept between runs.

It is too large for a keyring entry, so it lies encrypted in the project, and the keyring holds the key.
"""

import base64
import hashlib
import json
import os
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from bcdesk.files.writing import write_text
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project, SourceSettings
from bcdesk.secrets.store import Secret

FORMAT_VERSION = 1


def cache_path(folder: Path, source: SourceSettings) -> Path:
    """Under logs, since the tasks' account must write it too."""
    return Project.logs_of(folder) / f"sign-in-{Secret.of_source(source).service[-16:]}.cache"


def read_cache(path: Path, key: str) -> str:
    """Empty if there is none that this key opens."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] != FORMAT_VERSION:
            raise BcdeskError("secret.version", f"{path} was written by a later bcdesk.", "Upgrade bcdesk.")
        salt, data = (base64.b64decode(stored[name]) for name in ("salt", "data"))
        return _cipher(key, salt).decrypt(salt[:12], data, None).decode()
    except (OSError, ValueError, KeyError, TypeError, InvalidTag):
        return ""


def write_cache(path: Path, key: str, text: str) -> None:
    salt = os.urandom(32)
    parts = {"salt": salt, "data": _cipher(key, salt).encrypt(salt[:12], text.encode(), None)}
    encoded = {name: base64.b64encode(value).decode() for name, value in parts.items()}
    write_text(path, json.dumps({"version": FORMAT_VERSION} | encoded))


def _cipher(key: str, salt: bytes) -> AESGCM:
    # The key may be a password from BCDESK_SOURCE_SECRET, which must not be cheap to guess.
    return AESGCM(hashlib.scrypt(key.encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=32))
