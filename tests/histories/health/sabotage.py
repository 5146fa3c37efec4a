"""Each rule behind the status taken out, to show that the histories would notice."""

from copy import copy
from dataclasses import replace
from datetime import timedelta

from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.writing import leftovers
from bcdesk.health import database_facts, evidence, judgement, tables
from bcdesk.replication import comparison
from bcdesk.replication.verify import Verification
from bcdesk.runs import results


def _finding_stands(patch):
    """Any verify that passes ends a finding, also a quick one."""
    patch.setattr(evidence, "_could_have_seen", lambda verdict, finding, now: True)


def _finding_outlasts_a_sync(patch):
    after_copying = evidence.after_copying

    def forgetting(facts, *arguments, **options):
        return after_copying(replace(facts, evidence=replace(facts.evidence, finding=None)), *arguments, **options)

    patch.setattr(evidence, "after_copying", forgetting)


def _failed_verify(patch):
    patch.setattr(evidence, "after_failed_verifying", lambda facts, *arguments, **options: facts)


def _failed_sync(patch):
    patch.setattr(evidence, "after_failed_copying", lambda facts, *arguments, **options: facts)


def _changed_definition(patch):
    for module in (results, database_facts):
        patch.setattr(module, "definition_of", lambda settings, entry, mapping: "always the same")


def _definition_under_way(patch):
    """A run that was stopped under a new filter or mapping counts for nothing once the old one is back."""
    mark_unfinished = results.Results.mark_unfinished

    def only_for_changed_columns(self, *arguments, **options):
        without_earlier_facts = copy(self)
        without_earlier_facts._at_start_by_output = results.facts_by_output(())
        mark_unfinished(without_earlier_facts, *arguments, **options)

    patch.setattr(results.Results, "mark_unfinished", only_for_changed_columns)


def _calendar(patch):
    """A schedule's longest pause, such as the weekend, is allowed on every day."""

    def after_longest_pause(schedule, after):
        return after + timedelta(minutes=max(schedule.interval_minutes, 56 * 60 if schedule.days else 0))

    patch.setattr(tables, "next_due_time", after_longest_pause)


def _companies_by_id(patch):
    """The status knows a company only by its present name."""

    def by_name(name, records):
        return next((record for record in records if record.present_name == name), None)

    patch.setattr(database_facts, "recorded_company", by_name)


def _dropped_table(patch):
    patch.setattr(database_facts, "dropped_tables", lambda destination, stored: set())


def _emptied_columns(patch):
    """A column that has left the mapping is taken for empty."""
    first_state = leftovers._first_state
    patch.setattr(leftovers, "_first_state", lambda *arguments: first_state(*arguments).replace("emptying", "empty"))


def _leftovers(patch):
    patch.setattr(database_facts, "undecided_leftovers", lambda destination, only: {})


def _flagged_rows(patch):
    patch.setattr(leftovers, "flagged_state", lambda *arguments, **options: "empty")


def _starting_over(patch):
    """A verify goes on where it stopped, though BC's apps have changed."""
    verify_next_portion = Verification.verify_next_portion
    patch.setattr(
        Verification,
        "verify_next_portion",
        lambda self, job, stop: verify_next_portion(self, replace(job, apps=""), stop),
    )


def _first_portion(patch):
    """The values count as verified when a verify ends, however long ago it began."""
    after_verifying = evidence.after_verifying
    patch.setattr(
        evidence,
        "after_verifying",
        lambda facts, verdict, apps, now, **options: after_verifying(
            facts, replace(verdict, began=now), apps, now, **options
        ),
    )


def _extra_rows(patch):
    """A verify in portions does not look for rows that are only in SQL."""
    patch.setattr(Verification, "_may_have_extra_rows", lambda *arguments: False)


def _pending_rows(patch):
    """A verify takes a row for pending, though something else has changed the copy."""
    patch.setattr(comparison, "is_as_bcdesk_left_it", lambda live, bookmark: True)


def _reported_repair(patch):
    patch.setattr(judgement, "_repair_notices", lambda *arguments: ())


def _judgement_in_the_view(patch):
    """bcdesk_status says ok unless the last sync failed."""
    status_view = MetadataTables.status_view

    def without_judgement(books, dialect):
        return [statement.replace("r.judged_state", "'current'") for statement in status_view(books, dialect)]

    patch.setattr(MetadataTables, "status_view", without_judgement)


HEALTH_RULES = {
    "finding-stands": _finding_stands,
    "finding-outlasts-a-sync": _finding_outlasts_a_sync,
    "failed-verify": _failed_verify,
    "failed-sync": _failed_sync,
    "changed-definition": _changed_definition,
    "definition-under-way": _definition_under_way,
    "calendar": _calendar,
    "companies-by-id": _companies_by_id,
    "dropped-table": _dropped_table,
    "emptied-columns": _emptied_columns,
    "leftovers": _leftovers,
    "flagged-rows": _flagged_rows,
    "starting-over": _starting_over,
    "first-portion": _first_portion,
    "extra-rows": _extra_rows,
    "pending-rows": _pending_rows,
    "reported-repair": _reported_repair,
    "judgement-in-the-view": _judgement_in_the_view,
}
