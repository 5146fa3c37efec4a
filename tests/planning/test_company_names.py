"""Companies go by id, whichever of their names the project uses."""

from urllib.parse import quote

import pytest

from bcdesk.diagnostics.check import project_advice
from bcdesk.diagnostics.trace import trace
from bcdesk.health.status import check_status
from bcdesk.model.control import RunControl
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.connect import open_source
from bcdesk.planning.recorded_companies import stored_companies_or_empty
from bcdesk_ui.connection.companies import CompanyChoices
from tests.support.databases import on
from tests.support.site import insert, problem

pytestmark = on("sqlite", "postgres")


def renamed(company, to):
    return {"do": "rename_company", "company": company, "to": to}


def displayed(company, to):
    return {"do": "display_name", "company": company, "to": to}


def in_bc(site):
    with open_source(site.project) as source:
        return source.companies()


def meant(site, name):
    record = recorded_company(name, stored_companies_or_empty(site.project))
    return record and record.id


def synced(site, **request):
    return [table.company for table in site.sync(**request).tables]


@pytest.fixture(autouse=True)
def customers(site):
    site.copy(site.customers())


def test_the_database_knows_every_name_that_a_run_accepts(site):
    company = in_bc(site)[0]
    site.steps(displayed(company.id, "Head Office"))
    site.change("source", companies=("Head Office",))
    site.sync()
    site.steps(renamed(company.id, "Second Name"), displayed(company.id, "Second Display"))
    site.sync()
    site.steps(renamed(company.id, "Third Name"), displayed(company.id, "Third & Display"))
    site.sync()

    names = [company.name, company.id.upper(), "head office", "Second Name", "Second Display", "Third Name"]
    for name in [*names, "Third & Display", quote("Third & Display"), quote(company.name)]:
        assert meant(site, name) == company.id, name
        assert synced(site, companies=(name,)) == [company.name]
    assert meant(site, "Another") is None
    assert meant(site, "") is None


def test_a_listed_name_outlasts_renames_and_a_new_company_that_takes_it(site):
    first, second = in_bc(site)[:2]
    site.sync()
    site.steps(renamed(first.id, "Holding"))
    site.change("source", companies=("Holding",))
    site.sync()
    site.steps(renamed(first.id, "Group"), renamed(second.id, "Holding"))
    assert synced(site) == synced(site) == [first.name]
    assert meant(site, "Holding") == first.id

    site.change("source", companies=("Holding", "Group"))
    assert synced(site) == synced(site) == ["Holding", first.name]
    assert (meant(site, "Holding"), meant(site, "Group")) == (second.id, first.id)
    assert not site.differences({"Holding": "Holding", "Group": first.name})


def test_a_company_listed_under_its_old_and_its_new_name_is_one_company(site):
    first = site.bc.companies[0]
    site.sync()
    site.steps(renamed(first, "Holding"), insert(18, {1: "NEW"}))
    for listed in [(first, "Holding"), ("Holding", first)]:
        site.change("source", companies=listed)
        assert synced(site) == synced(site) == [first]
    assert not site.differences({"Holding": first})


def test_a_display_name_does_not_hide_the_company_that_has_it_as_its_name(site):
    first, second = in_bc(site)[:2]
    site.steps(displayed(first.id, second.name))
    site.sync()
    site.change("source", companies=(first.name, second.name))
    assert synced(site) == [first.name, second.name]
    assert meant(site, second.name) == second.id


def test_a_listed_display_name_stays_with_its_company_when_another_gets_it_too(site):
    first, second = in_bc(site)[:2]
    site.steps(displayed(first.id, "Contoso"))
    site.change("source", companies=("Contoso", second.name))
    site.sync()
    site.steps(displayed(second.id, "Contoso"))
    assert synced(site) == synced(site) == [first.name, second.name]
    assert meant(site, "Contoso") == first.id


def test_two_companies_that_swap_names_keep_their_tables(site):
    first, second = in_bc(site)[:2]
    site.change("source", companies=(first.name, second.name))
    site.copy(site.customers(companies=(first.name,)))
    site.sync()
    site.steps(renamed(first.id, "Aside"), renamed(second.id, first.name), renamed(first.id, second.name))
    assert synced(site) == synced(site) == [first.name]
    assert not site.differences({second.name: first.name})


def test_a_table_and_a_schedule_may_keep_the_old_name(site, cli):
    first, second = site.bc.companies[:2]
    schedule = site.project.settings.timetable[0].model_copy(update={"name": "Own", "companies": (first,)})
    site.change("source", companies=(first, second))
    site.change(tables=(site.customers(companies=(first,)), site.table(3, "Terms")), schedules=(schedule,))
    site.sync()
    site.steps(renamed(first, "Holding"))
    site.change("source", companies=("Holding", second))

    assert sorted(synced(site)) == sorted([first, first, second])
    assert synced(site, schedule="Own") == [first, first]
    assert cli("check", "--project", site.project.folder).exit_code == 0

    site.copy(site.customers(companies=(site.bc.companies[2],)))
    assert problem(site.sync(expect=2)).code == "company.unknown"


def test_the_other_commands_follow_a_rename(site):
    second = in_bc(site)[1]
    site.change("source", companies=(second.name,))
    site.steps(insert(18, {1: "K1"}, company=second.id))
    site.sync()
    site.steps(renamed(second.id, "Holding"), displayed(second.id, "The Holding"))

    assert browsing_company(site.project, in_bc(site)).id == second.id
    assert browsing_company(site.project, in_bc(site), second.name).id == second.id
    assert project_advice(site.project, RunControl())
    for name in (second.name, "Holding", "The Holding"):
        assert trace(site.project, "18", ["K1"], name).status == "equal"


def test_a_run_copies_just_the_companies_that_are_ticked_whatever_their_names_have_been(site):
    first, second, third = in_bc(site)[:3]
    site.change("source", companies=(first.name, second.name, third.name))
    site.sync()
    site.steps(renamed(first.id, "Holding"), renamed(second.id, first.name), displayed(third.id, second.name))
    stored = {each.id: each.name for each in (first, second, third)}
    listed, wanted = (first.name,), {first.id}
    for company in (second, first, third, first, second, third):
        known = CompanyChoices(in_bc(site), stored_companies_or_empty(site.project))
        (choice,) = (each for each in known.choices(listed, ()) if each.key == company.id)
        listed = known.without_tick(listed, choice) if company.id in wanted else known.with_tick(listed, listed, choice)
        wanted ^= {company.id}
        site.change("source", companies=listed)
        assert known.ticked(listed) == wanted
        assert set(synced(site)) == {stored[each] for each in wanted}


def test_a_company_that_is_listed_by_its_display_name_is_healthy_after_a_sync(site):
    company = in_bc(site)[0]
    site.steps(displayed(company.id, "Head Office"))
    site.change("source", companies=("Head Office",))
    for display_name in ("Head Office", "Main Office"):
        site.steps(displayed(company.id, display_name))
        site.sync()
        health = check_status(site.project)
        assert health.concerns == []
        assert [table.state for table in health.tables] == ["current"]


def test_classic_scripts_refuse_a_table_that_spells_its_company_in_another_way(site, cli):
    site.copy(site.customers(companies=(in_bc(site)[0].id,)))
    result = cli("bundle", "--style", "classic", "--project", site.project.folder)
    assert result.exit_code == 2
    assert "not among the companies in [source]" in result.output


def test_a_schedule_may_keep_the_name_that_its_company_had(site, cli):
    company = in_bc(site)[0]
    site.sync()
    site.steps(renamed(company.id, "Holding"))
    site.change("source", companies=("Holding",))
    site.sync()

    for command in (("schedule", "set", "Sync", "--company", company.name), ("bundle",)):
        result = cli(*command, "--project", site.project.folder)
        assert (result.exit_code, "does not have" in result.output) == (0, False), result.output
