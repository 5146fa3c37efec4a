"""The dictionary's page, alone and in the handover."""

import html
import json
import re
from urllib.parse import unquote

from bcdesk.bundle.updating import update_bundle
from bcdesk.project import TableSettings
from bcdesk.reporting import catalog
from bcdesk.reporting.dictionary.page import write_dictionary
from tests.support.databases import on

MARKUP = '<script>"&'


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def row(page, output, column):
    return text_of(re.search(f'<tr id="column/{output}/{column}">(.*?)</tr>', page, re.DOTALL)[1])


def page_of(site):
    assert write_dictionary(site.project, site.project.path("d.html")) == []
    return site.project.path("d.html").read_text("utf-8")


def test_each_join_runs_and_keeps_the_number_of_rows_unless_it_warns(site):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.copy(
        site.table(21, "Entry", [1, 3, 480]),
        site.table(17, "Ledger", [1, 23]),
        site.table(18, "Card", [1, 27], {1: "Number"}),
        site.table(3, "Terms", [1], keep_deleted=True),
        site.table(480, "Sets", [1, 2, 3]),
        site.table(349, "Values", [1, 2, 9]),
    )
    site.sync()
    page, joined = page_of(site), {}
    for output, cell in re.findall(r'<tr id="column/(\w+)/\w+">(.*?)</tr>', page, re.DOTALL):
        for join, notes in re.findall(r'<code class="join">(.*?)</code>(.*?)</p>', cell):
            other = re.search(r"LEFT JOIN \S*?(\w+)\W ", html.unescape(join))[1]
            rows = site.value(f'SELECT count(*) FROM "{output}"')
            query = f'SELECT count(*), count("{other}"."_company") FROM "{output}" {html.unescape(join)}'
            ((found, matched),) = site.sql(query)
            assert matched, query
            assert found == rows or "rows repeat" in notes
            joined[output, other] = notes
    assert joined[("Entry", "Card")] == joined[("Card", "Terms")] == joined[("Ledger", "Values")] == ""
    assert joined[("Entry", "Sets")].startswith("Add a condition on Dimension_Code")
    assert re.search(r"_deleted_at\W IS NULL", row(page, "Card", "Payment_Terms_Code"))


@on("sqlite")
def test_the_page_describes_tables_endpoints_and_views_before_any_load(site, cli):
    site.steps(
        {"do": "add_field", "table": 21, "field": 50900, "name": MARKUP, "type": "Option", "members": [[4, MARKUP]]}
    )
    entries = [{"FieldNo": no, "MappedName": name} for no, name in {1: "No", 3: "Who", 4: "Day", 50900: "Odd"}.items()]
    entries.append({"FieldNo": 480, "MappedName": "Team", "Function": "DimensionFromSet(DEPARTMENT)"})
    site.project.path("m.json").write_text(json.dumps({"Cust. Ledger Entry": entries}))
    view = "WHERE(Entry No.=FILTER(<301))"
    site.copy(
        TableSettings(table=21, output="Entry", mapping="m.json", view=view),
        TableSettings(endpoint="api/v2.0/customers", output="Api"),
        TableSettings(table=99999, output="Gone"),
    )
    site.change("reports", enabled=True)
    path = site.project.path("d.html")

    done = cli("reports", "dictionary", path, "--project", site.project.folder)

    assert done.exit_code == 0, done.output
    assert "lacks the columns of Gone" in done.stderr
    page = path.read_text("utf-8")
    assert row(page, "Entry", "No") == "No key INTEGER 1 Entry No. Integer"
    assert row(page, "Entry", "Odd") == f"Odd INTEGER 50900 {MARKUP} Option 4 = {MARKUP}"
    assert row(page, "Entry", "Who").endswith("Refers to table 18 (Customer). That table is not copied.")
    assert "dimension DEPARTMENT in the set that Dimension_Set_ID names" in row(page, "Entry", "Team")
    assert "closing date" in row(page, "Entry", "_closing")
    assert row(page, "Api", "displayName") == "displayName TEXT displayName Text[100]"
    assert f"Filter: {view}" in text_of(page)
    assert all(column.meaning in text_of(page) for column in catalog.BY_NAME["rpt_trial_balance"].columns)
    assert not re.search("<script|src=|<link", page)
    links = {unquote(link) for link in re.findall('href="([^"]*)"', page)}
    assert {"#rpt_sales", "#table/Api"} <= links <= {f"#{name}" for name in re.findall(' id="([^"]*)"', page)}
    assert not site.database.tables()

    for refused in (path, path.with_suffix(".toml")):
        assert cli("reports", "dictionary", refused, "--project", site.project.folder).exit_code == 2


@on("sqlite")
def test_the_bundle_is_written_without_business_central_and_keeps_the_last_page(site):
    site.copy(site.table(3, "Terms"))
    url, path = site.project.settings.source.url, site.project.path("DataDictionary.html")

    def write(reachable):
        site.change("source", url=url if reachable else re.sub(r":\d+", ":1", url))
        update = update_bundle(site.project)
        assert any("was not brought up to date" in str(text) for text in update.warnings) != reachable
        return path.read_text("utf-8")

    assert "has not described these tables yet" in write(reachable=False)
    page = write(reachable=True)
    assert "Code[10]" in row(page, "Terms", "Code")
    assert 'href="DataDictionary.html"' in site.project.path("Runbook.html").read_text("utf-8")
    assert write(reachable=False) == page

    path.write_bytes(path.read_bytes() + b"Mine")
    assert write(reachable=False) == write(reachable=True) == page + "Mine"
