import pytest

from bcdesk.project import Project
from tests.bundle.conftest import configure  # noqa: F401

SAMPLE = """\
# Kept by the consultant.
version = 1
name = "Müller & Söhne"  # as on the invoice

[source]
url = "https://bc.example:7048/BC"
auth = "basic"
user = "ann"  # a limited user
companies = ["Müller & Söhne GmbH"]

[destination]
connect = "sqlite:///replica.db"

# Master data
[[tables]]
table = 18  # customers
output = "Customer"

# The big one
[[tables]]
table = 17  # entries
output = "GL_Entry"
"""


@pytest.fixture
def sample():
    return SAMPLE


@pytest.fixture
def opened(tmp_path):
    def write_and_open(content=SAMPLE):
        (tmp_path / "bcdesk.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Project.open(tmp_path)

    return write_and_open
