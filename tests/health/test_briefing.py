"""The verdict, and the concerns in short words."""

from datetime import UTC, datetime, timedelta

from bcdesk.health.briefing import brief, next_run
from bcdesk.health.concerns import Concern, Health, TableHealth
from bcdesk.model.remedies import Remedy
from bcdesk.project import ScheduleSettings

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)
COMPANIES = {name: name for name in "ABC"}


def about(state, output, companies, error=""):
    tables = tuple(TableHealth(output, company, state, last_error=error) for company in companies)
    return Concern(f"status.{state}", "A long sentence.", key=f"table:{state}:{output}", tables=tables)


def test_one_cause_is_one_thing_to_do_and_the_worst_comes_first():
    concerns = [
        Concern("secret.expiring", "It expires.", Remedy.RENEW_SECRET, "secret"),
        about("unloaded", "Item", "AB"),
        about("failed", "Customer", "ABC", "No access."),
        about("failed", "Vendor", "ABC", "No access."),
        about("failed", "GL", "B", "Too long."),
        Concern("sign_in.rejected", "Rejected.", key="source"),
    ]
    notices = [about("repaired", "Item", company) for company in "ABC"]
    briefing = brief(Health("P", NOW, concerns=concerns, notices=notices, companies=COMPANIES))

    assert briefing.verdict == "5 things need attention"
    assert [(each.title, each.where, each.cause) for each in briefing.open_matters] == [
        ("Business Central cannot be asked", "", "Rejected."),
        ("2 tables could not be copied", "Customer, Vendor.", "No access."),
        ("GL could not be copied", "In B.", "Too long."),
        ("Item is not loaded yet", "In 2 companies.", ""),
        ("The sign-in must be renewed", "", "It expires."),
    ]
    assert [each.title for each in briefing.matters[5:]] == ["Item was repaired"]
    assert briefing.matters[4].remedies == [Remedy.RENEW_SECRET]


def test_the_verdict_vouches_only_for_the_oldest_data_and_proof():
    earlier = NOW - timedelta(hours=1)
    tables = [TableHealth("T", "A", "current", at, verified=at) for at in (NOW, earlier)]
    briefing = brief(Health("P", NOW, tables))
    assert (briefing.verdict, briefing.as_of, briefing.proved) == ("Everything is right", earlier, earlier)
    assert brief(Health("P", NOW, [*tables, TableHealth("U", "A", "current", NOW)])).proved is None


def test_the_next_run_is_no_status_check_and_none_that_is_switched_off(project):
    schedules = (
        ScheduleSettings(name="Status", command="status", every="1m"),
        ScheduleSettings(name="Off", every="1m", enabled=False),
        ScheduleSettings(name="Night", at="02:00"),
    )
    due, schedule = next_run(project.settings.model_copy(update={"schedules": schedules}), NOW)
    assert (schedule.name, due.hour) == ("Night", 2)
