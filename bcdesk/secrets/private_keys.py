"""Private keys for SFTP, in a form that is short enough for a keyring's entry."""

import base64
from typing import Any

from bcdesk.model.errors import InputError

_MARK = "bcdesk-private-key:"
_FILE_STARTS = ("-----BEGIN", "PuTTY-User-Key-File")


class PassphraseNeeded(InputError):
    def __init__(self) -> None:
        step = "Store it with `bcdesk secret export --key FILE`, which asks for the passphrase."
        super().__init__("secret.passphrase", "The private key has a passphrase.", step)


def is_key_file(text: str) -> bool:
    return text.lstrip().startswith(_FILE_STARTS)


def is_private_key(secret: str) -> bool:
    return secret.startswith(_MARK) or is_key_file(secret)


def key_as_secret(key_file: str, passphrase: str = "") -> str:
    """Unlocks the key. The file of an RSA key is too long for Windows' keyring, but its two primes define it."""
    from cryptography.hazmat.primitives import serialization as forms

    kind, key = _load_file(key_file, passphrase)
    if kind == "rsa":
        numbers = key.private_numbers()
        parts = [n.to_bytes((n.bit_length() + 7) // 8) for n in (numbers.public_numbers.e, numbers.p, numbers.q)]
    else:
        parts = [key.private_bytes(forms.Encoding.DER, forms.PrivateFormat.PKCS8, forms.NoEncryption())]
    return _MARK + ":".join([kind, *(base64.b64encode(part).decode() for part in parts)])


def openssh_text(secret: str) -> tuple[str, str]:
    """The kind of the key, and the key in OpenSSH's form. The secret is a stored key, or the text of a key's file."""
    from cryptography.hazmat.primitives import serialization as forms

    kind, key = _load_stored(secret) if secret.startswith(_MARK) else _load_file(secret, "")
    return kind, key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, forms.NoEncryption()).decode()


def _load_file(text: str, passphrase: str) -> tuple[str, Any]:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

    load = forms.load_ssh_private_key if "BEGIN OPENSSH" in text else forms.load_pem_private_key
    try:
        key = load(text.strip().encode(errors="replace") + b"\n", passphrase.encode() or None)
    except (TypeError, ValueError, UnsupportedAlgorithm) as error:
        if passphrase:
            raise InputError("secret.passphrase", "The passphrase does not open the key.", "Enter it again.") from None
        if isinstance(error, TypeError) or "password" in str(error):
            raise PassphraseNeeded from None
        raise _not_a_key() from None
    kinds = {"rsa": rsa.RSAPrivateKey, "ecdsa": ec.EllipticCurvePrivateKey, "ed25519": ed25519.Ed25519PrivateKey}
    for kind, key_class in kinds.items():
        if isinstance(key, key_class):
            return kind, key
    raise _not_a_key()


def _load_stored(secret: str) -> tuple[str, Any]:
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import load_der_private_key

    kind, *texts = secret.removeprefix(_MARK).split(":")
    try:
        parts = list(map(base64.b64decode, texts))
        if kind != "rsa":
            return kind, load_der_private_key(b"".join(parts), None)
        e, p, q = map(int.from_bytes, parts)
        d = pow(e, -1, (p - 1) * (q - 1))
        derived = rsa.rsa_crt_dmp1(d, p), rsa.rsa_crt_dmq1(d, q), rsa.rsa_crt_iqmp(p, q)
        return kind, rsa.RSAPrivateNumbers(p, q, d, *derived, rsa.RSAPublicNumbers(e, p * q)).private_key()
    except ValueError:
        raise _not_a_key() from None


def _not_a_key() -> InputError:
    return InputError(
        "secret.not_a_key",
        "That is not an Ed25519, ECDSA or RSA private key in OpenSSH's or PEM form.",
        "Give the private key, not the .pub file. For a .ppk file, choose Export OpenSSH key in PuTTYgen.",
    )
