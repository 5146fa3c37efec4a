"""Microsoft Entra's token service, and the certificates and the browser that people bring to it."""

import base64
import hashlib
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import httpx
import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, NoEncryption, pkcs12

from bcdesk.bc.auth.sign_in import SCOPE


def encoded(data):
    return base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).decode().rstrip("=")


def new_certificate(days=30):
    key, name = rsa.generate_private_key(65537, 2048), x509.Name.from_rfc4514_string("CN=bcdesk")
    end = datetime.now(UTC) + timedelta(days)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, end - timedelta(365), end)
    return key, builder.sign(key, hashes.SHA256())


def locked_with(password):
    return BestAvailableEncryption(password.encode()) if password else NoEncryption()


def pfx(key, certificate, password=""):
    return pkcs12.serialize_key_and_certificates(b"bcdesk", key, certificate, None, locked_with(password))


class Entra:
    secret = "Qx8~p+Lm/3 zV=w&Kd7.aa"
    code = "HX7K2PQ9"

    def __init__(self):
        self.url = ""
        self.user = "ann@contoso.example"
        self.has_entered_code = True
        self.lifetime = 3599
        self.tokens = []
        self.token_padding = ""
        self.scopes = {}
        self.refresh_tokens = []
        self.certificates = []
        self.forms = []
        self.discovery_fault = self.token_fault = lambda request: None
        self._visit = {}

    def answer(self, request):
        path = urlsplit(request.path).path
        root = f"{self.url}/{path.split('/')[1]}"
        if path.endswith("/.well-known/openid-configuration"):
            settings = {
                "issuer": f"{root}/v2.0",
                "authorization_endpoint": f"{root}/oauth2/v2.0/authorize",
                "token_endpoint": f"{root}/oauth2/v2.0/token",
                "device_authorization_endpoint": f"{root}/oauth2/v2.0/devicecode",
            }
            return self.discovery_fault(request) or (200, settings)
        self.forms.append(form := dict(parse_qsl(request.body)))
        if fault := self.token_fault(request):
            return fault
        if path.endswith("/devicecode"):
            codes = {"user_code": self.code, "device_code": "the-device", "verification_uri": f"{self.url}/device"}
            return 200, codes | {"expires_in": 900, "interval": 1}
        if refusal := self._refusal(form, self.url + path):
            return refusal
        self.tokens.append(f"issued-token-{len(self.tokens):04}{self.token_padding}")
        self.scopes[self.tokens[-1]] = form.get("scope")
        grant = {"token_type": "Bearer", "expires_in": self.lifetime, "access_token": self.tokens[-1]}
        return 200, grant if form["grant_type"] == "client_credentials" else grant | self._person(form, root)

    def browse(self, url, **answer):
        """Does what a browser does once the person has signed in, or with `answer` has declined."""
        self._visit = visit = dict(parse_qsl(urlsplit(url).query))
        assert visit["response_mode"] == "form_post"
        form = (answer or {"code": "the-code"}) | {"state": visit["state"]}
        httpx.post(visit["redirect_uri"].replace("localhost", "127.0.0.1"), data=form, trust_env=False, timeout=30)

    def _refusal(self, form, endpoint):
        match form["grant_type"]:
            case "client_credentials" if "client_assertion" in form:
                return None if self._is_signed(form, endpoint) else self.error(700027)
            case "client_credentials":
                return None if form["client_secret"] == self.secret else self.error(7000215)
            case "refresh_token":
                return None if form["refresh_token"] in self.refresh_tokens else self.error(50173, kind="invalid_grant")
            case "authorization_code":
                proof = encoded(hashlib.sha256(form["code_verifier"].encode()).digest())
                return None if proof == self._visit["code_challenge"] else self.error(501481)
        return None if self.has_entered_code else self.error(70016, kind="authorization_pending")

    def _is_signed(self, form, endpoint):
        assertion = form["client_assertion"]
        thumbprint = jwt.get_unverified_header(assertion)["x5t"].rstrip("=")
        return any(
            jwt.decode(assertion, each.public_key(), ["RS256"], audience=endpoint, issuer=form["client_id"])
            for each in self.certificates
            if encoded(each.fingerprint(hashes.SHA1())) == thumbprint
        )

    def _person(self, form, root):
        self.refresh_tokens.append(f"issued-token-refresh-{len(self.tokens)}-{'x' * 5000}")
        now = int(datetime.now(UTC).timestamp())
        claims = {"iss": f"{root}/v2.0", "aud": form["client_id"], "sub": self.user, "iat": now, "exp": now + 3600}
        claims |= {"preferred_username": self.user, "nonce": self._visit.get("nonce")}
        return {
            "scope": SCOPE,
            "refresh_token": self.refresh_tokens[-1],
            "id_token": f"{encoded({'alg': 'none'})}.{encoded(claims)}.",
            "client_info": encoded({"uid": self.user, "utid": "contoso"}),
        }

    @staticmethod
    def error(number, text="Refused.", kind="invalid_client"):
        return 400, {"error": kind, "error_description": f"AADSTS{number}: {text}", "error_codes": [number]}
