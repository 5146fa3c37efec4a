"""The windows with which BCCL fetches recent changes would empty a project's table."""

import pytest

from bcdesk.project import Project, TableSettings
from tests.support.databases import on
from tests.support.site import problem

WINDOW = "WHERE(SystemModifiedAt=FILTER({minutes(-2H)}..))"


@on("sqlite", "postgres")
def test_check_and_runs_refuse_it_and_the_rows_stay(site, cli):
    site.copy(site.customers())
    site.sync()
    site.copy(site.customers(view=WINDOW))

    checked = cli("check", "--project", site.project.folder)

    assert checked.exit_code == 2
    assert "look-back" in checked.output
    for command in ("sync", "load", "verify"):
        refusal = problem(site.run(command, expect=2))
        assert "would delete every row that is older than the window" in refusal.what
        assert refusal.next_step.startswith("Remove the condition")
    assert site.value('SELECT COUNT(*) FROM "Customer"') == 40


@on("sqlite")
@pytest.mark.parametrize(
    ("table", "condition", "refused"),
    [
        (18, "Field2000000003=1({today(-2Y)}..)", True),
        (18, "No.=FILTER(1..),systemmodifiedat=FILTER(''|>{today(-1)})", True),
        (18, "SystemModifiedAt=CONST({today})", True),
        (18, "SystemCreatedAt=FILTER({today(-7)}..{today})", True),
        (18, "Last Date Modified=FILTER({today(-11M)}..)", True),
        (18, "Field54=1({today(-364)}..)", True),
        ("api/v2.0/customers", "lastModifiedDateTime=FILTER({minutes(-30M)}..)", True),
        (18, "Last Date Modified=FILTER({today(-1Y)}..)", False),
        (18, "SystemCreatedAt=FILTER({today(-365)}..)", False),
        (18, "SystemModifiedAt=FILTER(2020-01-01..{today})", False),
        (17, "Posting Date=FILTER({today(-7)}..)", False),
    ],
)
def test_only_a_window_on_the_time_of_a_change_is_refused(site, table, condition, refused):
    source = {"endpoint" if isinstance(table, str) else "table": table}
    site.copy(TableSettings(**source, view=f"WHERE({condition})"))

    state = site.sync(expect=2 if refused else 0)

    assert ["look-back" in each.what for each in state.problems] == ([True] if refused else [])


@on("sqlite")
@pytest.mark.parametrize("field", ["SystemModifiedAt", "Last Date Modified", "Field2000000001"])
def test_an_imported_line_loses_its_window_even_if_it_empties_the_table(site, cli, field):
    site.copy()
    view = f"view=WHERE({field}=FILTER({{today(-1)}}..))"
    script = site.project.path("sync.cmd")
    script.write_text(f'BCCL -t getdata -s table=18 "{view}" -o Customer --sqlprecommand "TRUNCATE TABLE Customer"')

    assert cli("import", script, "--project", site.project.folder).exit_code == 0

    site.project = Project.open(site.project.folder)
    assert site.sync().row_counts.inserted == 40
