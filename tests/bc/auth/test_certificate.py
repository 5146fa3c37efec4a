import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat

from bcdesk.diagnostics.catalog import list_companies
from bcdesk.model.errors import BcdeskError
from tests.support.entra import locked_with, new_certificate, pfx

OWN, OTHER, EXPIRED = new_certificate(), new_certificate(), new_certificate(days=-2)


def pem(key, certificate, password=""):
    chain = OTHER[1].public_bytes(Encoding.PEM) + certificate.public_bytes(Encoding.PEM)
    return b"Bag Attributes\n" + chain + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, locked_with(password))


@pytest.fixture
def certified(project_with, entra):
    entra.certificates += [OWN[1], EXPIRED[1]]
    return project_with(auth="certificate", certificate="app.key")


@pytest.mark.parametrize("password", ["", "blåbær 1"])
@pytest.mark.parametrize("form", [pfx, pem])
def test_a_certificate_signs_in_and_its_password_stays_here(certified, entra, cli, request, form, password):
    certified.path("app.key").write_bytes(form(*OWN, password))
    if password:
        request.getfixturevalue("vault")
        cli("secret", "--project", certified.folder, input=password)
    result = cli("load", "--project", certified.folder)
    assert result.exit_code == 0, result.output
    assert [("client_assertion" in form, "client_secret" in form) for form in entra.forms] == [(True, False)]


def test_an_earlier_files_password_does_not_stop_a_file_that_has_none(certified):
    certified.path("app.key").write_bytes(pfx(*OWN))
    assert list_companies(certified, None, "left over")


FAULTS = {
    "wrong password": (pfx(*OWN, "right"), "wrong", "with the password given"),
    "wrong pem password": (pem(*OWN, "right"), "wrong", "with the password given"),
    "no password": (pfx(*OWN, "right"), "", "with no password"),
    "no pem password": (pem(*OWN, "right"), "", "with no password"),
    "expired": (pfx(*EXPIRED), "", "expired on"),
    "no key": (pfx(None, OWN[1]), "", "does not hold both"),
    "no pem key": (OWN[1].public_bytes(Encoding.PEM), "", "does not hold both"),
    "cer": (OWN[1].public_bytes(Encoding.DER), "", "does not hold both"),
    "another's key": (pem(EXPIRED[0], OWN[1]), "", "does not hold both"),
    "empty": (b"", "", "does not open"),
    "not uploaded": (pfx(*OTHER), "", "Entra does not know this certificate"),
    "missing": (None, "", "app.key"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_certificate_that_cannot_sign_in_says_why(certified, fault):
    content, password, words = FAULTS[fault]
    if content is not None:
        certified.path("app.key").write_bytes(content)
    with pytest.raises(BcdeskError, match=words) as caught:
        list_companies(certified, None, password)
    assert caught.value.next_step
