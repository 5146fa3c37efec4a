import pytest

from bcdesk_ui.connection.database import ConnectionFields


@pytest.mark.parametrize(
    "connect",
    [
        "sqlite:///data/replica.db",
        "postgresql://bi%40corp:p%40ss@db:5433/my%20books?sslmode=require",
        "Server=a\\b;Database={x;y};User ID=u;Password={ p}}};TrustServerCertificate=yes;Encrypt=strict",
        "Server=a;Database=b;Authentication=ActiveDirectoryMsi",
    ],
)
def test_a_connection_string_survives_the_form(connect):
    assert ConnectionFields.of(connect).text() == connect
