import pytest

from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.project import SourceSettings
from bcdesk.secrets.store import Secret, source_secret

S2S = {"url": "https://bc.example/BC", "client_id": "app", "tenant": "contoso"}


def service(**changes):
    return Secret.of_source(SourceSettings(**S2S | changes)).service


@pytest.mark.parametrize(
    "change",
    [
        {"url": "https://other.example/BC"},
        {"url": "https://bc.example/BC?tenant=north"},
        {"url": "http://bc.example/BC", "allow_http": True},
        {"client_id": "another"},
        {"login_url": "https://login.example"},
    ],
    ids=str,
)
def test_an_edited_address_or_account_does_not_receive_the_secret(change):
    assert service(**change) != service()


def test_another_spelling_of_the_same_place_finds_the_secret():
    assert service(url="https://BC.example/bc/ODataV4/", client_id="APP", companies="A") == service()


def test_the_environment_needs_no_keyring(monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "from the environment")
    assert source_secret(SourceSettings(**S2S)) == "from the environment"


def test_only_a_demo_on_loopback_has_the_demos_secret():
    assert source_secret(SourceSettings(url="http://127.0.0.1/BC", auth="basic", user="demo", demo=True)) == "demo"
    with pytest.raises(BcdeskError, match="keyring"):
        source_secret(SourceSettings(**S2S, demo=True))


@pytest.mark.parametrize(("value", "words"), [("", "empty"), ("x" * 1281, "1,280"), ("😀" * 641, "1,280")], ids=len)
def test_a_secret_that_no_keyring_could_hold_is_refused(value, words):
    with pytest.raises(InputError, match=words):
        Secret.of_source(SourceSettings(**S2S)).store(value)
