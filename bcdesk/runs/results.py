"""Storing how each table's load, sync or verify went, with the judgement that bcdesk_status then shows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import msgspec

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.facts import Update, stored_facts, update_facts, update_facts_of_companies
from bcdesk.health import evidence
from bcdesk.health.database_facts import company_matcher, definition_of, failure_setting
from bcdesk.health.tables import ListedTable, facts_of_entry, judge_table
from bcdesk.mapping import sql_name
from bcdesk.model.coverage import coverage_of
from bcdesk.model.destination import Bookmark, CompanyRecord, Owner, RowCounts
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableFinished
from bcdesk.model.facts import TableFacts, TableJudgement
from bcdesk.model.layout import Layout
from bcdesk.model.values import now_text
from bcdesk.model.verdict import Verdict
from bcdesk.planning.owners import write_permission_check
from bcdesk.planning.tables import TablePlan
from bcdesk.project import Project, TableSettings
from bcdesk.replication.job import CopyResult
from bcdesk.runs.request import RunRequest

_UNFINISHED = "unfinished"
"""This takes the place of a definition while the table is on its way from one to another."""


def facts_by_output(stored: Iterable[TableFacts]) -> dict[str, list[TableFacts]]:
    """The keys are casefolded, and one that is missing gives no facts."""
    by_output = defaultdict(list)
    for facts in stored:
        by_output[facts.output.casefold()].append(facts)
    return by_output


class Results:
    """Stores one run's results. A row tells how its owner's runs went, so it takes no other project's failure."""

    def __init__(
        self, project: Project, request: RunRequest, destination: SqlDestination, apps: str = "", began: str = ""
    ) -> None:
        self.project, self.request, self.apps = project, request, apps
        self.began = began
        """The server's time when the run planned its tables, and resolved the dates in their filters."""
        self.companies = destination.companies()
        self.at_start = stored_facts(destination)
        self._as_of_at_start = {facts.key: facts.as_of for facts in self.at_start}
        self._at_start_by_output = facts_by_output(self.at_start)
        self._definitions: dict[str, str] = {}
        self._being_written: set[str] = set()

    def mark_unfinished(
        self, destination: SqlDestination, plan: TablePlan, company: CompanyRecord, columns_change: bool
    ) -> None:
        """Call this before a table is written. It then counts as unfinished until its load or sync ends.

        Once a table is written under a new definition, going back to the old one does not make it right. That holds for
        all the project's companies in it, since a column that is no longer mapped is emptied for all. The same is true
        of this company's rows with `columns_change`, which means that BC's fields no longer fit the table.
        """
        may_write, definition = write_permission_check(self.project, plan.settings), self._definition(plan)
        outdated = []
        if plan.output not in self._being_written:
            own = self._at_start_by_output[plan.output.casefold()]
            outdated = [facts for facts in own if facts.evidence.definition not in ("", _UNFINISHED, definition)]

        def as_unfinished(facts: TableFacts) -> TableFacts:
            return replace(facts, evidence=replace(facts.evidence, definition=_UNFINISHED))

        def update(facts: TableFacts) -> tuple[TableFacts, TableJudgement] | None:
            if facts.evidence.definition == definition or (facts.owner and not may_write(facts.owner, facts.key[1])):
                return None
            return self._with_judgement(plan.settings, as_unfinished(facts), definition)

        def work() -> None:
            for facts in outdated:
                update_facts(destination, facts.key, facts.output, facts.company, update)
            if columns_change:
                self._update(destination, plan, company, lambda facts: as_unfinished(facts) if facts.as_of else None)

        if outdated or columns_change:
            destination.session.write(work)
        self._being_written.add(plan.output)

    def copied(
        self, destination: SqlDestination, plan: TablePlan, company: CompanyRecord, result: CopyResult, layout: Layout
    ) -> None:
        change = partial(self._after_copying, plan, layout, result)
        destination.session.write(partial(self._update, destination, plan, company, change))

    def synced_unchanged(
        self,
        destination: SqlDestination,
        plan: TablePlan,
        layout: Layout,
        owner: Owner,
        bookmarks: Mapping[CompanyRecord, Bookmark],
    ) -> None:
        """Like `copied`, for several companies of one SQL table. Call it in the transaction that stores `bookmarks`."""
        results = {company.id: CopyResult(bookmark.rows, RowCounts()) for company, bookmark in bookmarks.items()}
        update = self._as_update(plan, lambda facts: self._after_copying(plan, layout, results[facts.key[1]], facts))
        update_facts_of_companies(destination, plan.output, owner, bookmarks, update)

    def _after_copying(self, plan: TablePlan, layout: Layout, result: CopyResult, facts: TableFacts) -> TableFacts:
        began = facts.evidence.sync_began
        if facts.as_of != self._as_of_at_start.get(facts.key):
            # A load that was resumed has the time of its first start.
            began = self.began if self.request.command == "sync" else ""
        definition, coverage = self._definition(plan), coverage_of(layout, plan.settings.view)
        known = replace(facts.evidence, sync_began=began, definition=definition, coverage=coverage)
        return evidence.after_copying(
            replace(facts, evidence=known),
            result.rows,
            self.apps,
            now_text(),
            all_read_since=result.all_read_since,
            was_loaded=result.was_loaded,
        )

    def verified(
        self,
        destination: SqlDestination,
        plan: TablePlan,
        company: CompanyRecord,
        verdict: Verdict,
        result: TableFinished,
    ) -> None:
        now = now_text()

        def change(facts: TableFacts) -> TableFacts:
            if result.status == "done" and not verdict.unfinished:
                facts = replace(facts, rows=result.rows)
            if verdict.note and verdict.repaired:  # It has loaded the table.
                loaded = replace(facts.evidence, definition=self._definition(plan), coverage=verdict.coverage)
                facts = replace(facts, evidence=loaded)
            return evidence.after_verifying(facts, verdict, self.apps, now, is_endpoint=bool(plan.table.endpoint))

        destination.session.write(partial(self._update, destination, plan, company, change))

    def failed(
        self, destination: SqlDestination, plan: TablePlan, company: CompanyRecord, result: TableFinished
    ) -> None:
        """If the failure cannot be stored, that error is dropped, so that it does not hide the failure itself."""
        if result.problem and self._should_store(result.status):
            change = partial(self._with_failure, plan.settings, result.status, result.problem)
            destination.session.try_quietly(partial(self._update, destination, plan, company, change), write=True)

    def failed_for_all(
        self, destination: SqlDestination, entry: TableSettings, problem: Problem, only: Collection[str] = ()
    ) -> None:
        """Stores a failure that came before the companies were reached, for all of them or for the ids in `only`."""

        def update(facts: TableFacts) -> tuple[TableFacts, TableJudgement] | None:
            changed = self._with_failure(entry, "failed", problem, facts)
            return self._with_judgement(entry, changed, facts.evidence.definition) if changed else None

        def work() -> None:
            for facts in facts_of_entry(self.project.settings, entry, self.at_start):
                if not only or facts.key[1] in only:
                    update_facts(destination, facts.key, facts.output, facts.company, update)

        if self._should_store("failed"):
            destination.session.try_quietly(work, write=True)

    def could_not_plan(self, destination: SqlDestination, entry: TableSettings, problem: Problem) -> None:
        if facts_of_entry(self.project.settings, entry, self.at_start):
            self.failed_for_all(destination, entry, problem)
        elif self.request.command != "verify":
            name, text = failure_setting(entry), msgspec.json.encode(problem).decode()
            session, settings = destination.session, destination.metadata.settings
            session.try_quietly(lambda: settings.put(session, name=name, value=text), write=True)

    def _should_store(self, status: str) -> bool:
        return status in ("failed", "held") and (self.request.command != "verify" or bool(self.request.schedule))

    def _with_failure(
        self, entry: TableSettings, status: str, problem: Problem, facts: TableFacts
    ) -> TableFacts | None:
        if facts.owner and not write_permission_check(self.project, entry)(facts.owner, facts.key[1]):
            return None
        if self.request.command == "verify":
            return evidence.after_failed_verifying(facts, problem.wording, was_quick=self.request.quick)
        return evidence.after_failed_copying(facts, status, problem.wording, now_text())

    def _update(
        self,
        destination: SqlDestination,
        plan: TablePlan,
        company: CompanyRecord,
        change: Callable[[TableFacts], TableFacts | None],
    ) -> None:
        key = destination.key_of(plan.output, company)
        update_facts(destination, key, plan.output, company.stored_name, self._as_update(plan, change))

    def _as_update(self, plan: TablePlan, change: Callable[[TableFacts], TableFacts | None]) -> Update:
        has_own_name = plan.output.casefold() != sql_name(plan.table.name).casefold()

        def update(facts: TableFacts) -> tuple[TableFacts, TableJudgement] | None:
            if (facts.evidence.table, facts.evidence.has_own_name) != (plan.settings.number, has_own_name):
                known = replace(facts.evidence, table=plan.settings.number, has_own_name=has_own_name)
                facts = replace(facts, evidence=known)
            changed = change(facts)
            return self._with_judgement(plan.settings, changed, self._definition(plan)) if changed else None

        return update

    def _with_judgement(
        self, entry: TableSettings, facts: TableFacts, definition: str
    ) -> tuple[TableFacts, TableJudgement]:
        listed = ListedTable(entry, company_matcher(facts.key[1], self.companies), definition)
        return facts, judge_table(self.project.settings, listed, facts, datetime.now(UTC))

    def _definition(self, plan: TablePlan) -> str:
        if plan.output not in self._definitions:
            self._definitions[plan.output] = definition_of(self.project.settings, plan.settings, plan.mapping)
        return self._definitions[plan.output]
