"""A cache only saves time. Two threads can miss one together, and each then gets an object of its own."""

import sys

import pytest

from tests.support.site import delete, insert, modify


@pytest.fixture
def every_cache_misses(monkeypatch):
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("bcdesk.") and not module_name.startswith("bcdesk.demo"):
            for name, value in list(vars(module).items()):
                if callable(value) and hasattr(value, "cache_info"):
                    monkeypatch.setattr(module, name, value.__wrapped__)


def test_load_sync_and_verify_need_no_cache(site, every_cache_misses):
    site.steps(insert(18, {1: "A"}), insert(18, {1: "B"}))
    site.copy(site.customers(view="WHERE(No.=FILTER(<>X))"))
    site.load()
    site.steps(modify(18, ["A"], {2: "Changed"}), delete(18, ["B"]), insert(18, {1: "C"}))

    counts = site.sync().row_counts

    assert (counts.inserted, counts.updated, counts.deleted) == (1, 1, 1)
    assert site.verify().is_equal
    assert site.differences() == []
