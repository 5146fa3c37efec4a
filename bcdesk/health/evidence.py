"""How the result of a run changes what is known about a table.

A finding stands until a check that could have seen it has passed.
"""

from dataclasses import replace

from bcdesk.model.facts import Evidence, Repair, TableFacts, UnrepairedDifferences, VerifyFailure
from bcdesk.model.remedies import Wording, parts_of
from bcdesk.model.verdict import Verdict


def after_copying(
    facts: TableFacts, rows: int, apps: str, now: str, *, all_read_since: str, was_loaded: bool
) -> TableFacts:
    """Records a load or sync that ended well. `all_read_since` is empty unless it read every value."""
    evidence = replace(_with_current_apps(facts.evidence, apps, now), undated=0, remedy=())
    if was_loaded:
        evidence = replace(evidence, verify_failure=None)
    # A sync that leaves a fill unfinished has recorded it under the bookmark's present time.
    if evidence.filling and (was_loaded or facts.as_of > evidence.filling.as_of):
        evidence = replace(evidence, filling=None)
    if was_loaded or (all_read_since and evidence.finding):
        facts = replace(facts, last_verified_at="", verify_result="")
    if all_read_since:
        evidence = replace(
            evidence, finding=None, values_verified=min(all_read_since, now), apps=apps, apps_changed=False
        )
    return replace(facts, rows=rows, last_run_at=now, last_result="done", last_error="", evidence=evidence)


def after_failed_copying(facts: TableFacts, result: str, error: Wording, now: str) -> TableFacts:
    evidence = replace(facts.evidence, remedy=parts_of(error))
    return replace(facts, last_run_at=now, last_result=result, last_error=str(error), evidence=evidence)


def after_verifying(facts: TableFacts, verdict: Verdict, apps: str, now: str, *, is_endpoint: bool) -> TableFacts:
    """Records a verify. A finding ends only if this verify compared all that the one which found it did."""
    evidence = _with_current_apps(facts.evidence, apps, now)
    has_differences = bool(verdict.findings)
    if verdict.unfinished and not (has_differences or verdict.bc_rows):
        return facts  # The run had no time for this table.
    if evidence.verify_failure and (evidence.verify_failure.was_quick or not verdict.quick):
        evidence = replace(evidence, verify_failure=None)
    if verdict.repaired and not (verdict.filling or verdict.unfinished):
        evidence = replace(evidence, filling=None)  # The repair may have loaded the table.
    if has_differences and verdict.repaired:
        evidence = replace(evidence, repair=Repair(now, verdict.missing, verdict.extra, verdict.different))
    elif verdict.note and verdict.repaired and facts.last_run_at:
        evidence = replace(evidence, repair=Repair(now, 0, 0, 0, was_loaded=True))

    earlier = evidence.finding
    # An endpoint's row that differs, and whose change BC cannot date, may just as well have been edited in SQL.
    leaves_values_open = is_endpoint and bool(verdict.undated) and not verdict.repaired
    if has_differences and not verdict.repaired:
        in_values = (bool(verdict.different) and not verdict.quick) or bool(earlier and earlier.in_values)
        evidence = replace(evidence, finding=UnrepairedDifferences(now, in_values))
    elif verdict.unfinished or (earlier and (leaves_values_open or not _could_have_seen(verdict, earlier, now))):
        # The last result that says something about the whole table stays on show.
        return replace(facts, evidence=evidence)
    else:
        evidence = replace(evidence, finding=None, undated=0 if verdict.repaired else verdict.undated)
        if not (verdict.quick or verdict.filling or leaves_values_open) and (verdict.repaired or not verdict.note):
            # A sync may have read all values since a pass of several nights began.
            since = max(evidence.values_verified, verdict.began)
            evidence = replace(evidence, values_verified=since, apps=apps, apps_changed=False)
    return replace(facts, last_verified_at=now, verify_result=str(verdict), evidence=evidence)


def after_failed_verifying(facts: TableFacts, error: Wording, *, was_quick: bool) -> TableFacts:
    """Records that a schedule's verify failed. Whoever starts one by hand sees it fail, so that is not recorded."""
    earlier = facts.evidence.verify_failure
    failure = VerifyFailure(str(error), was_quick and (not earlier or earlier.was_quick), parts_of(error))
    return replace(facts, evidence=replace(facts.evidence, verify_failure=failure))


def _could_have_seen(verdict: Verdict, finding: UnrepairedDifferences, now: str) -> bool:
    if (verdict.note and not verdict.repaired) or (verdict.quick and finding.in_values):
        return False
    # A pass over several nights may have been past those rows when the finding was made. A finding that is dated
    # after `now` was made while the clock was ahead.
    return not verdict.began < finding.at <= now


def _with_current_apps(evidence: Evidence, apps: str, now: str) -> Evidence:
    """Notes a change of BC's apps, because upgrade code may change values under their old row versions.

    A time after `now` was stored while a clock was ahead, and must not keep the table fresh until that day.
    """
    return replace(
        evidence,
        apps=evidence.apps or apps,
        apps_changed=evidence.apps_changed or bool(apps and evidence.apps and apps != evidence.apps),
        values_verified=min(evidence.values_verified, now),
        first_recorded=min(evidence.first_recorded or now, now),
    )
