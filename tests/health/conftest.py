from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.health.status import check_status
from bcdesk.project import ScheduleSettings
from tests.support.alerts import (
    hooks,  # noqa: F401
    run,  # noqa: F401
)

SYNC = ScheduleSettings(name="Sync", every="15m")
NIGHT = ScheduleSettings(name="Night", command="verify", at="02:07", repair=True)


@pytest.fixture
def loaded(site):
    site.change(schedules=(SYNC, NIGHT))
    site.copy(site.customers())
    site.sync(schedule="Sync")
    return site


def health(site, **later):
    return check_status(site.project, datetime.now(UTC) + timedelta(**later), ask_bc=False)


def codes(site, **later):
    return [each.code for each in health(site, **later).concerns]


def states(site):
    """Each table's state in the status, and in bcdesk_status."""
    in_view = dict(site.sql('SELECT "table_name", "state" FROM "bcdesk_status"'))
    return {each.output: (each.state, in_view.get(each.output)) for each in health(site).tables}


def edit_a_name(site):
    site.sql("""UPDATE "Customer" SET "Name" = 'Edited' WHERE "No" = '10000'""")
