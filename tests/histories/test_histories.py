"""A quick, seeded sample of the histories. `python -m tests.histories` runs thousands."""

from collections import Counter

import pytest

from tests.histories.batches import sabotaged
from tests.histories.columns import ColumnHistory
from tests.histories.endpoints import EndpointHistory
from tests.histories.health.history import run_history
from tests.histories.large import LargeHistory
from tests.histories.machine import AlHistory, run_histories
from tests.histories.shared_database import SharedDatabaseHistory
from tests.histories.slow import SlowHistory
from tests.support import databases


@pytest.mark.parametrize(("kind", "histories"), [("sqlite", 50), ("postgres", 20)])
def test_no_history_loses_a_row(kind, histories, request, monkeypatch):
    monkeypatch.setenv("BCDESK_DESTINATION_SECRET", databases.PASSWORD)

    ran = run_histories(lambda folder: databases.new_database(kind, request, folder), histories, 2025)

    assert ran >= histories / 2


def test_no_history_loses_a_row_through_the_shipped_al():
    assert run_histories(databases.sqlite_database, 40, 2027, AlHistory) >= 20


def test_no_history_loses_a_row_of_an_endpoint():
    assert run_histories(databases.sqlite_database, 40, 2025, EndpointHistory) >= 20


def test_no_history_loses_a_row_of_a_table_that_is_read_in_key_ranges():
    assert run_histories(databases.sqlite_database, 20, 2025, SlowHistory) >= 10


def test_no_history_loses_a_row_of_a_large_table_with_or_without_a_version_key():
    assert run_histories(databases.sqlite_database, 50, 2027, LargeHistory) >= 25


def test_no_history_leaves_a_wrong_value_in_a_new_column_or_a_flow_field():
    assert run_histories(databases.sqlite_database, 12, 2027, ColumnHistory) >= 6


def test_no_history_keeps_what_an_administrator_or_a_second_project_did():
    assert run_histories(databases.sqlite_database, 20, 2025, SharedDatabaseHistory) >= 10


def test_the_histories_can_fail():
    _, broken = sabotaged("sqlite", 200, 2025, "count")

    assert "copy" in broken


@pytest.mark.parametrize(
    ("kind", "seeds"), [("sqlite", range(1, 46)), ("postgres", range(1001, 1013))], ids=["sqlite", "postgres"]
)
def test_whenever_the_status_is_healthy_every_table_equals_bc(kind, seeds, request, monkeypatch):
    """What is exempt, and for how long, is stated in health/judge.py."""
    monkeypatch.setenv("BCDESK_DESTINATION_SECRET", databases.PASSWORD)
    counts = Counter()

    for seed in seeds:
        counts += run_history(lambda folder: databases.new_database(kind, request, folder), seed)

    print(f"The status was healthy in {counts['healthy']:,} of {counts['checks']:,} checks.")
    assert counts["checks"] / 3 < counts["healthy"] < counts["checks"]
    assert counts["rows compared"] > 3 * (counts["exempt rows"] + counts["rows with exempt values"])


def test_the_histories_of_the_status_can_fail():
    _, broken = sabotaged("sqlite", 40, 1, "changed-definition")

    assert broken.startswith("healthy, but")
