"""Judges the status from outside: by the tables' rows, the view bcdesk_status and the snapshots of BC.

The invariant: whenever the status is healthy, every table equals BC as of its `current_as_of`. A row may be newer than
that, so each row, or its absence, must be right for that moment or for a later one. While BC is quiet, that leaves
one right answer.

A status reads no rows, so it cannot know of a change that no run has had a chance to see. Hence two exemptions, each
only for the rows concerned:

- A row that a DBA has deleted, inserted or put back is exempt until the next load or sync of it that ends well, or the
  next verify that is complete. A dropped table has no exemption.
- A value that was changed under an unchanged version, by a DBA or by an app's upgrade, is exempt until a verify of all
  values has covered it, or until the status's `values_verified` says that one has. If BC has changed the row since
  `current_as_of`, no verify can tell what the value should be, and it is exempt until the sync that brings that change.
  A verify that leaves undated rows in an endpoint has covered no values, and the status must not say that it has.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.histories.health.business_central import ID, VERSION
from tests.histories.health.tables import is_flagged_as_deleted
from tests.histories.health.timetable import latest_healthy_moment

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_FLAGGED_ROWS = "flagged rows"


@dataclass
class Evidence:
    """What the judge has seen happen to one company's rows in one table."""

    altered: dict[object, datetime] = field(default_factory=dict)
    """When a DBA last changed each row."""
    rows_checked: datetime = _LONG_AGO
    values_checked: datetime = _LONG_AGO
    upgrades_checked: datetime = _LONG_AGO
    unfinished_verify_began: datetime | None = None
    finding: datetime | None = None
    """When a verify found differences that no later check has seen the end of."""
    verify_has_failed: bool = False
    sync_has_failed: bool = False
    kept: set[str] = field(default_factory=set)
    """The leftovers that someone has chosen to keep."""


class Judge:
    def __init__(self, database, bc, tables, schedules, companies):
        """`companies` are the names under which the rows are stored."""
        self.evidence = defaultdict(Evidence)
        """By output and company."""
        self.counts = Counter()
        self._upgrades = {}
        self._database = database
        self._bc = bc
        self._tables = tables
        self._schedules = schedules
        self._companies = companies
        self._company_names = {name: number for number, name in enumerate(companies)}

    def know_company_as(self, company, name):
        self._company_names[name] = company

    def note_altered_rows(self, table, rows_before, rows_after, at):
        for rows, others in ((rows_before or [], rows_after or []), (rows_after or [], rows_before or [])):
            for row in rows:
                if row not in others:
                    self.evidence[table.output, self._company_names[row["_company"]]].altered[table.identity(row)] = at

    def note_upgrade(self, field_number, at):
        self._upgrades[field_number] = at

    def note_leftovers(self, decided):
        for leftover in decided:
            for name in leftover.companies:
                kept = self.evidence[leftover.output, self._company_names[name]].kept
                if leftover.state == "kept":
                    kept.add(leftover.column or _FLAGGED_ROWS)

    def note_load(self, table_company):
        """It replaces every row. If it was resumed and has kept a wrong value, then the rows will show that."""
        evidence = self.evidence[table_company.output, self._company_names[table_company.company]]
        evidence.finding, evidence.verify_has_failed = None, False

    def note_run(self, request, state, began, *, was_killed):
        for result in state.tables.values():
            if result.table_company.company not in self._company_names:
                continue
            evidence = self.evidence[result.table_company.output, self._company_names[result.table_company.company]]
            if request.command == "verify":
                self._note_verify(evidence, request, result, began, was_killed)
            elif result.status == "done":
                evidence.rows_checked = began
                evidence.sync_has_failed = False
            elif result.status in ("failed", "held") and not was_killed:
                evidence.sync_has_failed = True

    def _note_verify(self, evidence, request, result, began, was_killed):
        if request.schedule:
            evidence.unfinished_verify_began = evidence.unfinished_verify_began or began
        if was_killed:
            # It may or may not have stored a result, and may have repaired what an earlier one found.
            evidence.finding, evidence.verify_has_failed = None, False
            return
        if result.status == "failed" and request.schedule:
            evidence.verify_has_failed = True
        if result.status not in ("done", "different"):
            return
        verdict = result.verdict
        self.counts["unfinished verifies"] += verdict.unfinished
        if verdict.unfinished and not verdict.began:
            return  # It had no time for this table.
        evidence.verify_has_failed = False
        if result.status == "different" and not verdict.note:
            evidence.finding = began
        if verdict.unfinished or (verdict.note and not verdict.repaired):
            return
        first_began = began
        if request.schedule:
            first_began, evidence.unfinished_verify_began = evidence.unfinished_verify_began, None
        if result.status == "done" and evidence.finding and first_began > evidence.finding:
            # If it was quick and could not see the finding, then the rows will show that.
            evidence.finding = None
        evidence.rows_checked = began
        is_endpoint = any(table.endpoint for table in self._tables if table.output == result.table_company.output)
        if not request.quick and not (is_endpoint and verdict.undated and not verdict.repaired):
            evidence.values_checked = max(evidence.values_checked, first_began)
            evidence.upgrades_checked = began

    def check(self, health, now):
        self.counts["checks"] += 1
        if not health.is_healthy:
            self.counts.update({f"concern {each.code}" for each in health.concerns})
            return
        self.counts["healthy"] += 1
        shown, view = self._by_table_and_company(health), self._view()
        for table in self._tables:
            rows = table.stored_rows(self._database)
            assert rows is not None, "healthy, but a table does not exist"
            for company, stored_name in enumerate(self._companies):
                key = table.output, company
                assert key in shown, "healthy, but the status leaves out a table"
                assert shown[key].as_of, "healthy, but a table has no current_as_of"
                assert view[key]["current_as_of"] == shown[key].as_of, "the view has another current_as_of"
                latest = latest_healthy_moment(self._schedules, table, shown[key].as_of)
                assert now <= latest, f"healthy, but a turn of the schedule was missed\n{shown[key]}"
                self._check_runs(self.evidence[key], shown[key])
                own_rows = [row for row in rows if row["_company"] == stored_name]
                self._check_rows(table, company, own_rows, shown[key])
            assert {row["_company"] for row in rows} <= set(self._companies), "healthy, but a company has two names"

    def check_view(self, health, request, state):
        """A row of the view is as of the last run that had a result for it, so call this just after a run."""
        view, shown = self._view(), self._by_table_and_company(health)
        # Whoever starts a verify by hand sees it fail, so that is not stored.
        stores_failures = request.command != "verify" or request.schedule
        results = ("done", "different", "failed", "held") if stores_failures else ("done", "different")
        keys = [
            (table.output, self._company_names.get(table.company))
            for table, each in state.tables.items()
            if each.status in results and (each.problem is None or each.problem.code != "held.owner")
            # If the run has hung since, only the database's own clock tells the view that the row is behind.
            if health.at.timestamp() - each.ended < 60
        ]
        if state.status == "failed" and not state.tables and stores_failures and not request.companies:
            # A row that is held for another project tells how that project's runs went.
            outputs = self._outputs_of(request)
            keys = [key for key, each in shown.items() if each.output in outputs and each.state != "held"]
            # If the project lists a company by a name that no run has resolved, nothing links it to a row of the view.
            keys = [key for key in keys if not (shown[key].state == "unloaded" and shown[key].rows is None)]
        for key in shown.keys() & keys:
            word = view[key]["state"] if key in view else None
            is_current = shown[key].state == "current"
            self.counts["view rows compared"] += 1
            assert (word == "ok") == is_current, f"the view and the status disagree\n{word} {shown[key]}"

    def _outputs_of(self, request):
        schedules = [each for each in self._schedules if each.settings.id == request.schedule]
        return [table.output for table in self._tables if all(each.takes(table.output) for each in schedules)]

    def _check_runs(self, evidence, shown):
        assert not evidence.sync_has_failed, "healthy, but the last sync failed"
        assert not evidence.verify_has_failed, "healthy, but the scheduled verify failed"
        if evidence.finding:
            was_read_again = (shown.values_verified or _LONG_AGO) > evidence.finding
            assert was_read_again, "healthy, but no check has passed since a finding"

    def _check_rows(self, table, company, rows, shown):
        evidence = self.evidence[table.output, company]
        if table.keep_deleted or _FLAGGED_ROWS in evidence.kept:
            rows = [row for row in rows if not is_flagged_as_deleted(row)]
        columns = [name for name in rows[0] if name.startswith("F")] if rows else []
        snapshots = self._bc.since(shown.as_of)
        states = [table.expected_rows(snapshot, company, columns) for snapshot in snapshots]
        maintained = table.columns(self._bc.snapshots[-1], columns).values()
        for identity in {*map(table.identity, rows), *(identity for state in states for identity in state)}:
            altered = evidence.altered.get(identity)
            if altered and altered > evidence.rows_checked:
                self.counts["exempt rows"] += 1
                continue
            found = [row for row in rows if table.identity(row) == identity]
            assert len(found) <= 1, "healthy, but a row is there twice"
            row = found[0] if found else None
            exempt = self._exempt_columns(table, company, identity, columns, snapshots, shown)
            self.counts["rows with exempt values" if exempt else "rows compared"] += 1
            # A column that is no longer maintained may have been emptied already.
            exempt |= {name for name in columns if row and row[name] is None and name not in maintained}
            right = [state.get(identity) for state in states if _agree(row, state.get(identity), exempt)]
            details = f"{shown}\nSQL: {row}\nBC:  {states[0].get(identity)}\n{evidence}"
            assert right, f"healthy, but the copy differs from BC as of its current_as_of\n{details}"
            if row and not altered:
                left = {name for name in columns if row[name] and not any(name in each for each in right)}
                left -= evidence.kept
                assert not left, f"healthy, but a column that is no longer copied has values\n{left} {details}"

    def _exempt_columns(self, table, company, identity, columns, snapshots, shown):
        evidence = self.evidence[table.output, company]
        values_checked = max(evidence.values_checked, shown.values_verified or _LONG_AGO)
        # Only the connector tells which apps are installed.
        upgrades_checked = values_checked if table.endpoint else max(evidence.upgrades_checked, values_checked)
        if self._has_changed(table, company, identity, snapshots):
            values_checked = upgrades_checked = _LONG_AGO
        if evidence.altered.get(identity, _LONG_AGO) > values_checked:
            return set(columns) - {table.version_column}
        upgraded = tuple(f"F{no}" for no, at in self._upgrades.items() if at > upgrades_checked)
        return {name for name in columns if name.startswith(upgraded)}

    def _has_changed(self, table, company, identity, snapshots):
        system_id = identity[0] if table.endpoint else identity
        versions = ([row[VERSION] for row in each.rows[company] if row[ID] == system_id] for each in snapshots)
        return len(set(map(tuple, versions))) > 1

    def _by_table_and_company(self, health):
        known = (each for each in health.tables if each.company in self._company_names)
        return {(each.output, self._company_names[each.company]): each for each in known}

    def _view(self):
        if "bcdesk_status" not in self._database.tables():
            return {}
        rows = self._database.records("SELECT * FROM bcdesk_status")
        for row in rows:
            if row["current_as_of"]:
                row["current_as_of"] = datetime.fromisoformat(str(row["current_as_of"])).replace(tzinfo=UTC)
        return {(row["table_name"], self._company_names.get(row["company"])): row for row in rows}


def _agree(row, expected, exempt):
    if row is None or expected is None:
        return row is expected
    return all(row.get(name) == value for name, value in expected.items() if name not in exempt)
