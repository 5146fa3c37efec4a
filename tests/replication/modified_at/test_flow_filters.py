"""A page's FlowFilters are no data, and stored text with such a name is."""

import json

import pytest

from bcdesk.bc.odata import metadata
from tests.support.databases import on
from tests.support.site import insert

pytestmark = on("sqlite")

PAGE = "ODataV4/Card"
FIELDS = {"No": 1, "dateFilter": 55, "Name": 2, "City_Filter": 7, "Global_Dimension_1_Filter": 56, "Date_Filter": 55}


def columns(site):
    return [name for name in site.database.records('SELECT * FROM "T"')[0] if not name.startswith("_")]


def next_day(site):
    site.steps({"do": "clock", "offset": 24 * 3600})


def map_fields(site, *names):
    entries = [{"FieldName": name, "MappedName": name} for name in names]
    site.project.path("card.json").write_text(json.dumps({"Card": entries}), "utf-8")
    return "card.json"


def test_flow_filters_are_left_out_by_name_so_a_new_work_date_changes_nothing(site, copy):
    copy(PAGE, FIELDS)
    assert any("left out: dateFilter, Global_Dimension_1_Filter, Date_Filter." in each for each in site.load().warnings)
    assert columns(site) == ["No", "Name", "City_Filter"]
    next_day(site)

    assert site.verify().is_equal
    assert site.sync().row_counts.updated == 0


@pytest.mark.parametrize("name", ["UpdateFilter", "Account_Filter", "Location_Filter", "dateFilter"])
def test_stored_text_whose_name_ends_in_filter_is_copied(site, copy, name):
    copy(PAGE, {"No": 1, name: 2, "City": 7})

    site.load()

    assert dict(site.sql(f'SELECT "No", "{name}" FROM "T"')) == dict(map(tuple, site.bc.rows(18, [1, 2])))


def test_a_mapping_can_ask_for_one(site, copy):
    copy(PAGE, {"No": 1, "Location_Filter": 7, "Date_Filter": 55}, mapping=map_fields(site, "No", "Location_Filter"))
    site.load()
    assert dict(site.sql('SELECT "No", "Location_Filter" FROM "T"')) == dict(map(tuple, site.bc.rows(18, [1, 7])))

    map_fields(site, "No", "Date_Filter")

    assert any("can change daily in every row" in each for each in site.load().warnings)
    assert site.value('SELECT "Date_Filter" FROM "T"').startswith("''..")


def test_a_table_that_already_has_the_columns_stops_copying_only_the_date_filter(site, copy, monkeypatch):
    copy(PAGE, {"No": 1, "Location_Filter": 7, "Date_Filter": 55})
    with monkeypatch.context() as earlier:
        earlier.setattr(metadata, "is_likely_flow_filter", lambda *_: False)
        site.load()
    site.steps(insert(18, {1: "NEW", 7: "Stored"}))
    next_day(site)

    state = site.sync()

    assert (state.row_counts.inserted, state.row_counts.updated) == (1, 0)
    assert any('"Date_Filter" of T is no longer updated' in each for each in state.warnings)
    assert site.sql("""SELECT "Location_Filter", "Date_Filter" FROM "T" WHERE "No" = 'NEW'""") == [("Stored", None)]
    assert site.verify().is_equal
