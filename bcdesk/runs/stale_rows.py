"""Warning of rows in the run's tables that no run updates. Reports read a table whole, and take them for current."""

from contextlib import suppress

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.facts import is_company_kept, stored_facts
from bcdesk.model.errors import BcdeskError
from bcdesk.planning.unlisted_companies import (
    ABANDONED_AFTER,
    UnlistedRows,
    companies_with_current_schemas,
    find_unlisted_rows,
)
from bcdesk.runs.results import facts_by_output
from bcdesk.runs.scheduler import TableScheduler


def warn_of_stale_rows(scheduler: TableScheduler) -> None:
    project, destination, warn = scheduler.project, scheduler.destination, scheduler.control.warn
    with suppress(BcdeskError):
        by_output = facts_by_output(stored_facts(destination))
        records = companies_with_current_schemas(project, destination)
        for plan in scheduler.plans:
            table_facts = by_output[plan.output.casefold()]
            companies = plan.companies_among(scheduler.companies, scheduler.any_company)
            listed = {company.record.id: company.record for company in companies}
            if any(facts.key[1] not in listed for facts in table_facts):
                for unlisted in find_unlisted_rows(project, destination, plan.settings, table_facts, records):
                    if warning := _unlisted_rows_warning(destination, unlisted):
                        warn(warning)
            for facts in table_facts:
                table_key, company_id = facts.key
                if not facts.rows or company_id not in listed:
                    continue
                if facts.key != destination.key_of(plan.output, listed[company_id]):
                    warn(
                        f'The table {table_key} holds rows of "{facts.company}", which this project now copies to '
                        "another schema. If no other project updates them, drop that table, and delete its rows in "
                        "bcdesk_results."
                    )
                elif not facts.as_of:
                    warn(f'The rows of "{facts.company}" in {facts.output} are incomplete until they are loaded again.')


def _unlisted_rows_warning(destination: SqlDestination, unlisted: UnlistedRows) -> str:
    facts = unlisted.facts
    what = f'{facts.output} holds rows of "{facts.company}" that this project does not update.'
    if unlisted.is_ours:
        if is_company_kept(destination, facts.key):
            return ""
        return f"{what} Run `bcdesk leftovers` to keep or remove them."
    if facts.owner is None:
        return f"{what} If no other does for {ABANDONED_AFTER.days} days, `bcdesk leftovers` offers to remove them."
    if unlisted.is_abandoned:
        return f"{what} They belong to the project {facts.owner}, which has not done so for over a week."
    return ""
