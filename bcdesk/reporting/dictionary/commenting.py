"""Keeping the database's comments in step with the project.

A setting for each table holds a digest of all that its comments were made from. While the digests hold, a run pays for
one query. Comments only help, so no failure to write them fails a run.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

import msgspec

from bcdesk import __version__
from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.records import TableRecord, records_by_table
from bcdesk.destinations.metadata.tables import decode_json, encode_json, table_key
from bcdesk.destinations.schema.comments import REPORT_VIEWS, Comments, comment_changes, comment_store, comments_setting
from bcdesk.destinations.schema.target import location_of
from bcdesk.destinations.tables import TableSchema
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.values import digest
from bcdesk.planning.companies import ProjectCompany
from bcdesk.planning.tables import BrokenTable, TablePlan
from bcdesk.project import Project
from bcdesk.reporting.dictionary.entries import table_entry
from bcdesk.reporting.dictionary.relations import Catalogue, CopiedTable, company_schemas
from bcdesk.reporting.dictionary.wording import report_comments, table_comments


@dataclass(frozen=True)
class Commenter:
    project: Project
    destination: SqlDestination
    plans: Sequence[TablePlan | BrokenTable]
    """These are all the project's tables, since a comment says whether a related table is copied."""
    companies: Sequence[ProjectCompany]

    def keep_in_step(self) -> None:
        control = self.destination.session.control
        try:
            control.check()
            failure = self._write_outdated()
        except Cancelled:
            return
        except BcdeskError as error:
            failure = error
        if failure:
            step = "" if failure.retryable else "`bcdesk ddl --comments` prints them for an administrator."
            control.info(f"Some comments were not written to the database. {failure.what} {step}".strip())

    def script(self) -> tuple[list[str], list[TableSchema]]:
        """What an administrator must run to bring the comments up to date, and the views that could not be found."""
        missing, unseen = self.destination.session.read(lambda: self._missing(self._keys()))
        return [statement for statements in missing.values() for statement in statements], unseen

    def _write_outdated(self) -> BcdeskError | None:
        session, metadata = self.destination.session, self.destination.metadata
        names, own = {key: comments_setting(key) for key in self._keys()}, digest(self.project.name)[:8]
        if not names:
            return None
        stored = session.run_once(lambda: metadata.some_settings(session, list(names.values())), write=False)
        # Projects that share a table each have a digest, or they would rewrite its comments in turn.
        states = {key: decode_json(stored.get(name), dict[str, str]) or {} for key, name in names.items()}
        done = self._digest()
        refused = f"{done} refused on {datetime.now(UTC):%Y-%m-%d}"
        outdated = [key for key in names if states[key].get(own) not in (done, refused)]
        if not outdated:
            return None

        missing, _ = session.run_once(lambda: self._missing(outdated), write=False)
        store, failure, rows = comment_store(session.dialect), None, []
        for key in outdated:
            state = done
            try:
                if missing.get(key):
                    session.control.check()
                    session.run_once(partial(store.write, session, missing[key]), write=True)
            except Cancelled:
                raise
            except BcdeskError as error:
                failure, state = error, refused
                if error.retryable:
                    break
            rows.append({"name": names[key], "value": encode_json(states[key] | {own: state})})
        if rows:
            session.run_once(lambda: metadata.settings.put_all(session, "name", rows), write=True)
        return failure

    def _digest(self) -> str:
        made_from = [
            (plan.output, repr(plan.settings), plan.table, plan.mapping and plan.mapping.dumps())
            for plan in self.plans
            if isinstance(plan, TablePlan)
        ]
        broken = [plan.settings.ref for plan in self.plans if isinstance(plan, BrokenTable)]
        return digest(repr(msgspec.msgpack.encode([__version__, made_from, broken])))

    def _keys(self) -> list[str]:
        """The key of each table, and one for all the rpt_ views."""
        return [*self._places(), *([REPORT_VIEWS] if self.project.settings.reports.enabled else [])]

    def _places(self) -> dict[str, tuple[TablePlan, str]]:
        """Each SQL table's plan and its company's schema, by the table's key."""
        dialect, schema_name = self.destination.session.dialect, self.project.settings.destination.schema_name
        return {
            table_key(location_of(dialect, schema_name, schema, plan.output)): (plan, schema)
            for plan in self.plans
            if isinstance(plan, TablePlan)
            for schema in company_schemas(plan, self.companies)
        }

    def _missing(self, keys: Collection[str]) -> tuple[dict[str, list[str]], list[TableSchema]]:
        """The statements that each key needs, and what was not found. Call this within a transaction."""
        session = self.destination.session
        store, wanted = comment_store(session.dialect), dict(self._of_tables(keys))
        if REPORT_VIEWS in keys:
            wanted[REPORT_VIEWS] = report_comments(self.project, session.dialect)
        locations = [comments.location for group in wanted.values() for comments in group]
        found = store.read(session, locations)
        statements = {
            key: [
                statement
                for comments in group
                if (present := found.get(comments.location))
                for statement in store.statements(present, comment_changes(comments, present))
            ]
            for key, group in wanted.items()
        }
        return statements, [location for location in locations if location not in found]

    def _of_tables(self, keys: Collection[str]) -> Iterator[tuple[str, list[Comments]]]:
        """A table that is not bcdesk's, or does not yet have the project's columns, is left out."""
        records = records_by_table(self.destination.session, self.destination.metadata)
        catalogue = self._catalogue(records)
        by_output = {copied.layout.output: copied for copied in catalogue.copied}
        for key, (plan, schema) in self._places().items():
            record, copied = records.get(key), by_output.get(plan.output)
            if not (key in keys and record and copied and record.table == plan.table.id):
                continue
            written = {(field.no, field.name.casefold(), field.members) for field in record.fields if not field.retired}
            if written == {(each.field.no, each.name.casefold(), each.field.members) for each in copied.layout.columns}:
                yield key, table_comments(table_entry(catalogue, copied, schema))

    def _catalogue(self, records: Mapping[str, TableRecord]) -> Catalogue:
        known: dict[str, dict[int, str]] = {}
        for key, (placed, _) in self._places().items():
            if (record := records.get(key)) and record.table == placed.table.id:
                known.setdefault(placed.output, {}).update({field.no: field.name for field in record.fields})
        copied, broken = [], []
        for plan in self.plans:
            try:
                if isinstance(plan, BrokenTable):
                    raise plan.error
                layout, _ = plan.layout_with_names(known.get(plan.output, {}))
                copied.append(CopiedTable(plan, replace(layout, keep_deleted=plan.settings.keep_deleted)))
            except BcdeskError:
                broken.append(plan.settings.ref)  # The run has reported it.
        schema_name = self.project.settings.destination.schema_name
        return Catalogue(self.destination.session.dialect, schema_name, copied, broken, {})
