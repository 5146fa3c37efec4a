"""What Microsoft's checkers miss: names that nothing defines, clashing names, and ambiguous paths."""

import json
import re
from collections import Counter
from itertools import combinations

from bcdesk.reporting import catalog
from bcdesk.reporting.powerbi.star import build_model

MODEL = build_model()
COLUMNS = {(table.name, column.name): column for table in MODEL.tables for column in table.columns}
MEASURES = {measure.name: measure for measure in MODEL.measures}


def columns_in(dax):
    return re.findall(r"'([^']+)'\[([^]]+)]", dax)


def measures_in(dax):
    return re.findall(r"(?<!')\[([^]]+)]", dax)


def fields_in(node):
    if isinstance(node, dict):
        for kind in node.keys() & {"Column", "Measure"}:
            if table := node[kind]["Expression"]["SourceRef"].get("Entity"):
                yield kind, table, node[kind]["Property"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from fields_in(child)


def visuals_of(pbip):
    return {path: json.loads(path.read_bytes()) for path in pbip.parent.rglob("visual.json")}


def test_dax_names_only_what_exists():
    for measure in MODEL.measures:
        assert set(columns_in(measure.dax)) <= COLUMNS.keys(), measure.name
        assert set(measures_in(measure.dax)) <= MEASURES.keys(), measure.name
        assert set(re.findall(r"'([^']+)'", measure.dax)) <= {table.name for table in MODEL.tables}, measure.name
        assert set(re.findall(r"\b_\w+", measure.dax)) == set(re.findall(r"VAR (\w+)", measure.dax)), measure.name
        assert measure.dax.count("(") == measure.dax.count(")"), measure.name
        assert measure.table in {table.name for table in MODEL.tables}


def test_no_measure_depends_on_itself():
    settled = set()
    for _ in MEASURES:
        settled |= {name for name, measure in MEASURES.items() if set(measures_in(measure.dax)) <= settled}
    assert settled == MEASURES.keys()


def test_dax_compares_only_with_categories_that_the_views_give():
    compared = {text for measure in MODEL.measures for text in re.findall(r'\[Category] = "([^"]*)"', measure.dax)}
    assert compared == set(catalog.CATEGORIES)


def test_names_are_unique_in_any_case():
    names = [measure.name.casefold() for measure in MODEL.measures]
    assert len(set(names)) == len(names) >= 30
    assert not set(names) & {name.casefold() for _, name in COLUMNS}
    for table in MODEL.tables:
        assert len({column.name.casefold() for column in table.columns}) == len(table.columns)


def test_amounts_are_added_only_within_one_currency():
    amounts = {place for place, column in COLUMNS.items() if column.data_type == "amount"}
    assert all(COLUMNS[place].hidden for place in amounts)
    views = {table.name: catalog.BY_NAME[table.view] for table in MODEL.tables}
    companies = {each.many_table for each in MODEL.relationships if each.one_table == "Company" and each.active}
    adding = [measure for measure in MODEL.measures if amounts & set(columns_in(measure.dax))]
    assert adding
    for measure in adding:
        assert measure.dax.startswith("IF(\n    HASONEVALUE('Company'[Currency]),"), measure.name
        for table, name in amounts & set(columns_in(measure.dax)):
            assert table in companies
            assert views[table].by_name[COLUMNS[table, name].source].currency == "currency"


def test_balances_by_month_are_read_at_one_month_end():
    monthly = {table for table, name in COLUMNS if name == "Month End" and table != "Date"}
    summed = [(m, table) for m in MODEL.measures for table in re.findall(r"SUM\('([^']+)'", m.dax) if table in monthly]
    assert {table for _, table in summed} == monthly
    assert all(f"KEEPFILTERS('{table}'[Month End] = _day)" in measure.dax for measure, table in summed)


def test_there_is_one_path_between_two_tables():
    assert not {each.one_table for each in MODEL.relationships} & {each.many_table for each in MODEL.relationships}
    assert set(Counter((each.many_table, each.one_table) for each in MODEL.relationships).values()) == {1}
    related = {table for each in MODEL.relationships if each.active for table in (each.one_table, each.many_table)}
    assert related == {table.name for table in MODEL.tables}
    for each in MODEL.relationships:
        assert (
            COLUMNS[each.many_table, each.many_column].data_type == COLUMNS[each.one_table, each.one_column].data_type
        )


def test_visuals_name_only_what_exists_and_is_shown(write):
    used = set(fields_in(list(visuals_of(write().path).values())))
    shown = {("Column", *place) for place, column in COLUMNS.items() if not column.hidden}
    assert len(used) > 40
    assert used <= shown | {("Measure", measure.table, measure.name) for measure in MODEL.measures}


def test_visuals_lie_on_their_page_and_do_not_overlap(write):
    places = [(path.parents[1], visual["position"]) for path, visual in visuals_of(write().path).items()]
    assert all(at["x"] + at["width"] <= 1280 and at["y"] + at["height"] <= 720 for _, at in places)
    for (page, a), (other_page, b) in combinations(places, 2):
        spans = (("x", "width"), ("y", "height"))
        assert page != other_page or any(a[at] + a[size] <= b[at] or b[at] + b[size] <= a[at] for at, size in spans)


def test_the_date_table_is_marked_and_nothing_is_summed_implicitly(write):
    definition = write().path.with_suffix(".SemanticModel") / "definition"
    dates = (definition / "tables/Date.tmdl").read_text()
    assert "\tdataCategory: Time\n" in dates
    assert re.search(r"column 'Date'\n(\t\t.*\n)*\t\tisKey\n", dates)
    assert "\tdiscourageImplicitMeasures\n" in (definition / "model.tmdl").read_text()
