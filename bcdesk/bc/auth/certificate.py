"""An Entra application's certificate, from a .pfx or .pem file."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import pkcs12

from bcdesk.files.reading import read_bytes
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy


@dataclass(frozen=True, repr=False)
class Certificate:
    key: RSAPrivateKey
    public: x509.Certificate

    @classmethod
    def read(cls, path: Path, password: str) -> "Certificate":
        data = read_bytes(path, "certificate file", Remedy.CHECK_CERTIFICATE)
        try:
            key, certificates = _parse_file(data, password.encode() or None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            how = "the password given" if password else "no password"
            what = f"{path} does not open as a certificate and its private key with {how}."
            raise InputError("sign_in.certificate_file", what, Remedy.EXPORT_CERTIFICATE) from None
        public = next((item for item in certificates if key and item.public_key() == key.public_key()), None)
        if public is None or not isinstance(key, RSAPrivateKey):
            what = f"{path} does not hold both a certificate and its RSA private key."
            raise InputError("sign_in.certificate_file", what, Remedy.EXPORT_CERTIFICATE)
        if public.not_valid_after_utc < datetime.now(UTC):
            what = f"The certificate in {path} expired on {public.not_valid_after_utc:%Y-%m-%d}."
            raise BcdeskError("sign_in.certificate_expired", what, Remedy.RENEW_CERTIFICATE)
        return cls(key, public)

    @property
    def expires(self) -> date:
        return self.public.not_valid_after_utc.date()

    @property
    def credential(self) -> dict[str, str]:
        """The key and thumbprint in the form that msal takes."""
        key = self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return {"private_key": key.decode(), "thumbprint": self.public.fingerprint(hashes.SHA1()).hex()}


def _parse_file(data: bytes, password: bytes | None) -> tuple[PrivateKeyTypes | None, list[x509.Certificate]]:
    # Dropping the NULs also makes a PEM file readable that was saved as UTF-16.
    text = data.replace(b"\0", b"")
    if b"-----BEGIN" in text:
        text = text[text.index(b"-----BEGIN") :]
        if b"PRIVATE KEY" not in text or b"BEGIN CERTIFICATE" not in text:
            return None, []
        key = serialization.load_pem_private_key(text, password if b"ENCRYPTED" in text else None)
        return key, x509.load_pem_x509_certificates(text)
    with suppress(ValueError):
        return None, [x509.load_der_x509_certificate(data)]
    try:
        private_key, first, others = pkcs12.load_key_and_certificates(data, password)
    except ValueError:
        # The password may be left over from an earlier file.
        private_key, first, others = pkcs12.load_key_and_certificates(data, None)
    return private_key, [*filter(None, [first]), *others]
