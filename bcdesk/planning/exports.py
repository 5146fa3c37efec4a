"""From a project's exports to the files that a run writes. The database is not asked, so names mean what BC says."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from bcdesk.bc.source import BusinessCentral
from bcdesk.filters import parse_view, resolve_view
from bcdesk.model.errors import BcdeskError, InputError, result_or_error, unwrap
from bcdesk.model.tables import Company, Table
from bcdesk.planning.companies import (
    CompanyNames,
    company_names_to_copy,
    find_company,
    require_company_of_endpoint,
    require_company_of_url,
)
from bcdesk.planning.tables import TablePlan, tracking_of, with_masks
from bcdesk.project import ExportSettings, Project, TableSettings
from bcdesk.project.exports import COMPANY, is_own_file, target_key


@dataclass(frozen=True)
class ExportFile:
    plan: TablePlan
    """Its `output` is the file's path or address."""
    companies: tuple[Company, ...]
    """With more than one, the file has a column for the company."""


class ExportPlanner:
    def __init__(self, project: Project, source: BusinessCentral, now: datetime) -> None:
        """Date expressions are resolved at `now`, so that all the files of a run cover the same window."""
        self._project, self._source, self._now = project, source, now
        in_bc = source.companies()
        self._names = CompanyNames(company_names_to_copy(project.settings.source.companies, in_bc), in_bc)
        require_company_of_url(project.settings.source, self._names)

    def files(self, export: ExportSettings) -> list[ExportFile | BcdeskError]:
        """A file that cannot be written is an error in the list. An error that concerns them all is raised."""
        companies = self._companies(export)
        readable = [company for company in companies if isinstance(company, Company)] or [unwrap(companies[0])]
        table = unwrap(self._source.find(readable[0], [export.ref])[export.ref])
        if export.has_file_per_company:
            return [
                result_or_error(partial(self._file, export, table, (company,)))
                if isinstance(company, Company)
                else company
                for company in companies
            ]
        # A shared file that lacked one company's rows would look complete.
        return [self._file(export, table, tuple(map(unwrap, companies)) if table.per_company else (readable[0],))]

    def _companies(self, export: ExportSettings) -> list[Company | BcdeskError]:
        for name in export.companies:
            if not self._names.is_listed(name):
                raise InputError(
                    "company.unknown",
                    f'The export is for "{name}", which is not among the companies in [source].',
                    "Add it there, or spell it as it is spelled there.",
                )
        names = export.companies or self._names.listed
        return list(
            dict.fromkeys(result_or_error(partial(find_company, name, self._names.companies)) for name in names)
        )

    def _file(self, export: ExportSettings, table: Table, companies: tuple[Company, ...]) -> ExportFile:
        project, target = self._project, export.target_for(companies[0].name)
        shared = export.model_dump(include={"table", "endpoint", "mapping", "view", "mask"})
        entry = TableSettings.model_validate(shared)
        if table.per_company:
            require_company_of_endpoint(entry, export.companies or self._names.listed, self._names)
        self._require_own_target(export, target)
        mapping = project.mapping(export.mapping) if export.mapping else None
        view = resolve_view(parse_view(export.view), table, self._now, project.settings.zone)
        plan = TablePlan(entry, target, table, mapping, view, tracking_of(entry, table))
        return ExportFile(with_masks(project, plan), companies)

    def _require_own_target(self, export: ExportSettings, target: str) -> None:
        """The settings have been checked as they are written. Only now are the folder and the companies known."""
        settings, key = self._project.settings, self._key(export, target)
        if not export.is_remote and is_own_file(key, [self._local_key(name) for name in settings.named_files]):
            what = f"{target} is a place that the project itself uses."
            raise InputError("export.target", what, "Write the export to another folder, such as out.")
        writers = [other.name for other in settings.exports for own in self._keys(other) if own == key]
        if len(writers) > 1:
            who = "Two companies" if len(set(writers)) == 1 else f'The exports "{writers[0]}" and "{writers[-1]}"'
            step = f"Give each a file of its own, with another name or another place for {COMPANY}."
            raise InputError("export.target", f"{who} would both write {target}.", step)

    def _keys(self, export: ExportSettings) -> Sequence[str]:
        if not export.has_file_per_company:
            return [self._key(export, export.to)]
        names = {self._names.present_name(name) for name in export.companies or self._names.listed}
        return [self._key(export, export.target_for(name)) for name in names]

    def _key(self, export: ExportSettings, target: str) -> str:
        return target_key(target) if export.is_remote else self._local_key(target)

    def _local_key(self, path: str) -> str:
        """A path in the project's folder is made relative to it, however it was written."""
        folder, full = (target_key(os.path.realpath(self._project.path(part))) for part in ("", path))
        return full.removeprefix(folder.rstrip("/") + "/")
