"""Bringing what was copied earlier into line with a table's masks, before a run writes the table."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import nullcontext

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.free_space import clear_free_space
from bcdesk.destinations.metadata.company_state import CompanyState
from bcdesk.destinations.metadata.locks import session_lock
from bcdesk.destinations.metadata.tables import decode_json, encode_json, table_key
from bcdesk.destinations.tables import TableSchema
from bcdesk.destinations.writing.masking import CopiedValues, Hashing
from bcdesk.model.destination import ALL_COMPANIES, CompanyRecord
from bcdesk.model.values import digest
from bcdesk.planning.owners import write_permission_check
from bcdesk.planning.tables import TablePlan
from bcdesk.project import Project
from bcdesk.runs.masked_quotes import remove_quotes
from bcdesk.secrets.mask_key import KEY_SETTING
from bcdesk.transforms.masks import FieldMasks, blank_of

_Applied = dict[str, list[str]]
"""For each company's id, the masks that everything stored about its rows is known to have."""


def apply_masks(
    project: Project,
    destination: SqlDestination,
    plan: TablePlan,
    listed_outputs: Collection[str],
    taken_over: Collection[str] = (),
) -> None:
    """Call this with the table's lock held. Another project's rows stay as they are, unless they are `taken_over`.

    It also masks the copies of the same table that the project made under outputs that it no longer lists.
    """
    if plan.masks and plan.masks.has_hashes:
        _record_key(destination, plan.masks)
    for output in (plan.output, *(_former_outputs(destination, plan, listed_outputs) if plan.masks else ())):
        is_own = output == plan.output
        with nullcontext() if is_own else session_lock(destination.session, destination.metadata, output):
            _apply_to_output(project, destination, plan, output, taken_over if is_own else ())


def _record_key(destination: SqlDestination, masks: FieldMasks) -> None:
    if not (stored := destination.setting(KEY_SETTING)):
        with destination.database_lock():
            if not (stored := destination.setting(KEY_SETTING)):
                destination.update_setting(KEY_SETTING, masks.key.check)
    masks.key.require_same(stored)


def _former_outputs(destination: SqlDestination, plan: TablePlan, listed: Collection[str]) -> list[str]:
    session, metadata = destination.session, destination.metadata
    tables, results = session.read(lambda: (metadata.tables.rows(session), metadata.results.rows(session)))
    spelled = {row["output_key"]: row["table_name"] for row in results}
    keys = {row["output_key"] for row in tables if row["table_no"] == plan.table.id}
    return [spelled.get(key) or key for key in sorted(keys - {name.casefold() for name in (plan.output, *listed)})]


def _apply_to_output(
    project: Project, destination: SqlDestination, plan: TablePlan, output: str, taken_over: Collection[str]
) -> None:
    setting, masks = "mask:" + digest(output.casefold()), plan.masks
    applied = decode_json(destination.setting(setting), _Applied) or {}
    if not (masks or applied):
        return
    wanted = [_label(masks, no) for no in masks.by_number] if masks else []
    companies = destination.companies() if plan.table.per_company else [ALL_COMPANIES]
    changed = [company for company in companies if applied.get(company.id, []) != wanted]
    changed = [each for each in changed if each.id in taken_over or _is_ours(project, destination, plan, output, each)]
    due = [company for company in changed if not set(wanted).issubset(applied.get(company.id, ()))]
    if masks and due:
        by_location = defaultdict(list)
        for company in companies:
            by_location[destination.location(output, company)].append(company)
        copies = list(_copies_of(destination, by_location, due))
        if any(copy.awaits_adoption for copy in copies):
            return
        # A company that is new to the project has no rows, and a mask that is new may have left values behind.
        is_new = not any(set(wanted).issubset(labels) for labels in applied.values())
        copies = [copy for copy in copies if copy.exists and (is_new or copy.has_rows())]
        if copies:
            destination.session.control.info(f"Masking the values that {output} already holds.")
            _rewrite(copies, masks, {each.stored_name: _new_masks(masks, applied.get(each.id, ())) for each in due})
            destination.forget_tables()
        if copies or is_new:
            remove_quotes(project, destination, plan, masks, output)
        if copies:
            clear_free_space(destination.session)
    # A mask that was taken off is forgotten here, before any clear value is written.
    if changed:
        now = applied | {company.id: wanted for company in changed}
        destination.update_setting(setting, encode_json({key: labels for key, labels in now.items() if labels}))


def _label(masks: FieldMasks, no: int) -> str:
    return f"{no}:hash:{masks.key.check}" if masks.by_number[no].mask == "hash" else f"{no}:blank"


def _new_masks(masks: FieldMasks, applied: Collection[str]) -> dict[int, str]:
    return {field.no: field.mask for field in masks.fields if _label(masks, field.no) not in applied}


def _is_ours(
    project: Project, destination: SqlDestination, plan: TablePlan, output: str, company: CompanyRecord
) -> bool:
    session, key = destination.session, table_key(destination.location(output, company))
    owner = session.read(CompanyState(session, destination.metadata, key, company.id).owner)
    return owner is None or write_permission_check(project, plan.settings)(owner, company.id)


def _copies_of(
    destination: SqlDestination, companies: Mapping[TableSchema, list[CompanyRecord]], due: list[CompanyRecord]
) -> Iterator[CopiedValues]:
    for location, sharing in companies.items():
        if len(spared := [company for company in sharing if company not in due]) < len(sharing):
            yield CopiedValues(destination.session, destination.metadata, location, spared)


def _rewrite(copies: list[CopiedValues], masks: FieldMasks, new_masks: Mapping[str, Mapping[int, str]]) -> None:
    for copy in copies:
        copy.forget_progress(new_masks)
    for copy in copies:
        for field in masks.fields:
            if field.mask == "hash":
                copy.hash(field, Hashing(masks.prefix, masks.hash_stored))
            else:
                copy.blank(field, blank_of(field))
        copy.refresh_statistics()
