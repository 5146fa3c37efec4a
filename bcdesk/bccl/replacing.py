"""The entries of a project that imported lines would replace, and what that would change."""

from collections.abc import Collection, Sequence

from bcdesk.bccl.survey import Group
from bcdesk.mapping import sql_name
from bcdesk.model.errors import BcdeskError
from bcdesk.model.names import same_name
from bcdesk.model.tables import Table
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.project import FILE_NAME, Project, TableSettings


def outputs_of(project: Project, group: Group) -> list[str]:
    """The SQL table of each entry. One with no output is named after its table, which only BC can tell.

    If BC does not, the name is empty, provided that no line copies the same table.
    """
    entries = project.settings.tables
    described = _describe(project, group, {entry.ref for entry in entries if not entry.output})
    imported = {table.number for table in group.tables.values()}
    outputs = []
    for entry in entries:
        table = described.get(entry.ref)
        if isinstance(table, BcdeskError) and not entry.output and entry.table in imported:
            raise BcdeskError(
                "import.output_unknown",
                f"The project copies table {entry.table} under its default name, which a line may also write. "
                f"Business Central could not be asked for that name: {table.what}",
                f"Give that table an output in {FILE_NAME}, or correct the connection, and import again.",
            )
        outputs.append(entry.output or (sql_name(table.name) if isinstance(table, Table) else ""))
    return outputs


def _describe(project: Project, group: Group, refs: Collection[int | str]) -> dict[int | str, Table | BcdeskError]:
    if not refs:
        return {}
    link = group.connection
    secret = link.secret if link.account.casefold() == project.settings.source.account.casefold() else None
    try:
        with open_source(with_few_retries(project), secret=secret) as source:
            return dict(source.find(browsing_company(project, source.companies()), list(refs)))
    except BcdeskError as error:
        return dict.fromkeys(refs, error)


def changes_between(old: TableSettings, new: TableSettings, companies: Sequence[str]) -> list[str]:
    """A line for each, for a person. An entry that names no companies is copied for all of `companies`."""
    found = []
    if old.ref != new.ref:
        found.append(f"it would hold table {new.table} instead of {old.endpoint or f'table {old.table}'}")
    if old.mapping != new.mapping:
        before, after = (entry.mapping or "none (all fields are copied)" for entry in (old, new))
        found.append(f"its mapping would change from {before} to {after}")
    if old.view.strip() != new.view.strip():
        before, after = (entry.view or "none (all rows are copied)" for entry in (old, new))
        found.append(f"its view would change from {before} to {after}")
    if old.keep_deleted and not new.keep_deleted:
        found.append("keep_deleted would be turned off")
    had, has = old.companies or companies, new.companies or companies
    if lost := _not_among(had, has):
        found.append(f"it would no longer be copied for {lost}")
    if gained := _not_among(has, had):
        found.append(f"it would also be copied for {gained}")
    return found


def _not_among(names: Sequence[str], others: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names if not any(same_name(name, other) for other in others))
