"""Browsing Business Central for someone who is waiting: one sign-in, few retries, and no question asked twice."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

from bcdesk.bc.source import BusinessCentral, Environment
from bcdesk.filters import resolve_view
from bcdesk.mapping import MappingFile, build_layout
from bcdesk.model.control import RunControl
from bcdesk.model.endpoints import REMOVED_IN_30, Endpoint, is_property_number
from bcdesk.model.errors import BcdeskError, InvalidValue, Problem
from bcdesk.model.events import Message
from bcdesk.model.limits import DEFAULT_LIMITS
from bcdesk.model.source import EndpointReader, Selection
from bcdesk.model.tables import Company, Field, FieldType, Table, TableSummary
from bcdesk.model.tracking import Tracking, TrackingDescription, describe_endpoint_tracking, describe_table_tracking
from bcdesk.model.values import display_text
from bcdesk.planning.browsing import all_tables, browsing_company, looks_like_endpoint
from bcdesk.planning.companies import CompanyNames, other_company
from bcdesk.planning.connect import open_destination, open_source, with_few_retries
from bcdesk.planning.counting import count_in_view, known_count
from bcdesk.planning.dimensions import project_dimensions
from bcdesk.planning.tables import tracking_of
from bcdesk.project import Project, TableSettings

SAMPLE_ROWS = 20


def list_companies(project: Project, control: RunControl, secret: str | None = None) -> list[Company]:
    with open_source(with_few_retries(project), control, secret) as source:
        return source.companies()


def list_environments(
    project: Project, control: RunControl | None = None, secret: str | None = None
) -> list[Environment]:
    with open_source(with_few_retries(project), control, secret) as source:
        return source.environments()


def endpoint_method(reader: EndpointReader, tracking: Tracking, rows: int | None) -> TrackingDescription:
    first = reader.keys_only().first_rows(1)
    has_dates = any(column.field.type == FieldType.DATE for column in reader.layout.columns)
    has_etags = first.has_etags or not first.rows
    is_small = (rows or 0) <= DEFAULT_LIMITS.small_endpoint_rows
    method = describe_endpoint_tracking(tracking, is_small, has_etags, has_dates)
    # A published query has no ETags, and only published pages are to go.
    is_page = has_etags and Endpoint.parse(reader.layout.table.endpoint).is_published
    return replace(method, warning=f"{tracking.warning} {REMOVED_IN_30}".strip() if is_page else tracking.warning)


def endpoint_in(text: str, copied: Sequence[str], companies: Sequence[Company]) -> Endpoint | Problem | None:
    """What a search text names if it begins like a path or an address, or why it names nothing.

    A ticked endpoint is copied for all the companies in `copied`, so its address may name no other.
    """
    if not looks_like_endpoint(text):
        return None
    try:
        endpoint = Endpoint.parse(text)
    except ValueError as error:
        return Problem.of("endpoint.unknown", *InvalidValue.of(error).about("This"))
    names = CompanyNames(copied, companies)
    if other := other_company(endpoint.company, copied, names):
        return Problem(
            "company.unknown",
            f'This address is for "{names.present_name(endpoint.company)}", but the project copies "{other}".',
            f"Search for {endpoint} to copy it for the project's companies, which are ticked in Settings.",
        )
    return endpoint


class Catalog:
    """BC's tables and endpoints, which any thread may ask for. Nothing is opened until the first question."""

    def __init__(self, project: Project, secret: str | None = None) -> None:
        self._project = with_few_retries(project)
        self._secret = secret
        self.warnings: list[str] = []
        """A warning may say, for example, that a service's endpoints could not be listed."""
        self.companies: Sequence[Company] = ()
        """The list is empty until the first answer."""
        self._control = RunControl(self._collect_warning)
        self._stack = ExitStack()
        self._lock = threading.Lock()
        self._opened: tuple[BusinessCentral, Company] | None = None
        self._described: dict[int | str, Table] = {}
        self._dimensions: dict[str, str] | None = None

    def connector_tables(self) -> list[TableSummary] | None:
        """Returns None where the connector is not installed."""
        return all_tables(*self._open())

    def endpoints(self, named: Sequence[str] = ()) -> list[TableSummary]:
        """Returns the endpoints that BC lists, and then those of `named` that it has without listing them."""
        source, company = self._open()
        listed = {summary.id: summary for summary in source.endpoints.summaries()}
        unlisted = [path for path in named if Endpoint.parse(path).number not in listed]
        found = [table for table in source.find(company, unlisted).values() if isinstance(table, Table)]
        return list((listed | {table.id: self.endpoint(table.endpoint) for table in found}).values())

    def endpoint(self, path: str) -> TableSummary:
        table = self.table(path)
        return TableSummary(table.id, table.name, table.endpoint, table.per_company, table.endpoint)

    def mapped_by(self, mapping: MappingFile, named: Sequence[str] = ()) -> Table | None:
        """The table that a mapping is for. Several services may have such an endpoint, so `named` ones come first."""

        def with_its_name(tables: Sequence[TableSummary]) -> list[TableSummary]:
            name = mapping.table_name.casefold()
            return [table for table in tables if name in (table.name.casefold(), table.caption.casefold())]

        is_numbered = not any(is_property_number(entry.no) for entry in mapping.entries)
        found = with_its_name(self.connector_tables() or []) if is_numbered else []
        found = found or sorted(with_its_name(self.endpoints(named)), key=lambda table: table.endpoint not in named)
        return self.table(found[0].ref) if found else None

    def method(self, table: Table, entry: TableSettings | None, has_flow_fields: bool) -> TrackingDescription:
        """How the table's changes are found, in the first company."""
        if not table.endpoint:
            return describe_table_tracking(has_flow_fields)
        source, company = self._open()
        entry = entry or TableSettings(endpoint=table.endpoint)
        view = resolve_view(entry.view, table, datetime.now(UTC), self._project.settings.zone).text
        reader = source.endpoint_reader(company, build_layout(table, "")[0], view)
        return endpoint_method(reader, tracking_of(entry, table), known_count(self.counts([table.ref], view)[0]))

    def table(self, number: int | str) -> Table:
        if number not in self._described:
            source, company = self._open()
            self._described[number] = source.table(company, number)
        return self._described[number]

    @property
    def company(self) -> str:
        """The company whose rows are counted and shown. It is empty until the first answer."""
        return self._opened[1].name if self._opened else ""

    @property
    def is_closed(self) -> bool:
        return self._control.cancelled

    def counts(self, numbers: Sequence[int | str], view: str = "") -> list[int | BcdeskError]:
        """Counts rows within a resolved view. A table that this account may not read gives that error."""
        source, company = self._open()
        whole, _ = source.count(company, [Selection(number) for number in numbers])
        if not view:
            return whole
        tables = map(self.table, numbers)
        return [count_in_view(source, company, table, view, rows) for table, rows in zip(tables, whole, strict=True)]

    def count_filtered(self, ref: int | str, view: str) -> int | BcdeskError:
        """Counts rows within a filter as the project has it. A mistake in the filter is returned, too."""
        try:
            resolved = resolve_view(view, self.table(ref), datetime.now(UTC), self._project.settings.zone)
        except BcdeskError as error:
            return error
        return self.counts([ref], resolved.text)[0]

    def sample(self, table: Table, view: str = "") -> list[dict[int, str]]:
        """The first rows as a person would read them, by field number. FlowFields and Blobs are not asked for."""
        source, company = self._open()
        layout, _ = build_layout(table, "")
        if table.endpoint:
            rows = source.endpoint_reader(company, layout, view).first_rows(SAMPLE_ROWS).rows
        else:
            rows = source.table_reader(company, layout, view).page(limit=SAMPLE_ROWS).rows
        fields = [column.field for column in layout.columns]
        return [{f.no: _display_value(f, value) for f, value in zip(fields, row, strict=False)} for row in rows]

    def dimensions(self) -> dict[str, str]:
        """The names of the dimensions in the project's companies, by their codes."""
        if self._dimensions is None:
            self._dimensions = project_dimensions(self._project, self._open()[0])
        return self._dimensions

    def close(self) -> None:
        """Returns at once, even while a question waits for the keyring or the network."""
        self._control.cancel()
        threading.Thread(target=self._release, name="bcdesk-catalog", daemon=True).start()

    def _open(self) -> tuple[BusinessCentral, Company]:
        with self._lock:
            self._control.check()
            if not self._opened:
                source = self._stack.enter_context(open_source(self._project, self._control, self._secret))
                self.companies = source.companies()
                self._opened = source, browsing_company(self._project, self.companies)
            return self._opened

    def _collect_warning(self, event: object) -> None:
        if isinstance(event, Message) and event.level == "warning":
            self.warnings.append(event.text)

    def _release(self) -> None:
        with self._lock:
            self._stack.close()


def _display_value(field: Field, value: object) -> str:
    return next((name for ordinal, name in field.members if ordinal == value), display_text(value) or "")


def written_columns(project: Project, output: str, control: RunControl) -> dict[int, str]:
    """The columns that the database already has, which keep their names whatever BC now calls the fields."""
    with open_destination(project, control, create=False) as destination:
        return destination.column_names(output) if destination.is_set_up() else {}
