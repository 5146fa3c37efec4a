"""Users' text stays text in a mail's headers."""

import pytest

from tests.support.databases import on

# aiosmtpd warns about its own use of an old attribute.
pytestmark = [on("sqlite", "postgres"), pytest.mark.filterwarnings("ignore:Session.login_data:DeprecationWarning")]
ENCODED = "=?utf-8?q?x=0D=0AX-Added:z?="
HEADERS = [
    "From",
    "To",
    "Subject",
    "Date",
    "Auto-Submitted",
    "Message-ID",
    "Content-Type",
    "Content-Transfer-Encoding",
    "MIME-Version",
]


@pytest.mark.parametrize(
    "name", [f"B {ENCODED}", f"Łódź {ENCODED} " * 4 + "x", "long name " * 12 + "x", "x" * 120], ids=range(4)
)
def test_the_projects_name_arrives_as_it_is_written(site, mail, run, name):
    box = mail()
    site.change(name=name)

    run("alerts", "test")

    (message,) = box.messages
    assert sorted(message.keys()) == sorted(HEADERS)
    assert message["Subject"] == f"bcdesk, {name}: a test"


def test_addresses_arrive_as_they_are_written(site, mail, run):
    box = mail()
    address = "=?utf-8?q?x=0D=0AX-Added=3Az?=@example.com"
    recipients = (address, *(f"person{number}@example.com" for number in range(60)))
    site.change("alerts", mail_from=address, mail_to=recipients)

    run("alerts", "test")

    (message,) = box.messages
    written = dict(message.raw_items())
    assert sorted(written) == sorted(HEADERS)
    assert (written["From"], tuple(written["To"].replace(",", " ").split())) == (address, recipients)
