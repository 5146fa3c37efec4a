"""Dimensions as columns. A row holds the id of a set, and Dimension Set Entry has the set's value of each dimension."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from bcdesk.model.destination import SetEntries
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Column, Layout, version_range
from bcdesk.model.source import Source, TableReader
from bcdesk.model.tables import DIMENSION_CODE_LENGTH, SYSTEM_FIELDS, Company, Field, FieldType, Table

_NOT_PERMITTED = ("connector.no_permission", "connector.security_filter")
_MOST_REMEMBERED = 500_000


def _layout(number: int, name: str, key: tuple[int, ...], *fields: Field) -> Layout:
    table = Table(number, name, key, (*fields, *SYSTEM_FIELDS))
    return Layout("", table, tuple(Column(field.name, field) for field in (*fields, SYSTEM_FIELDS[-1])))


SET_ENTRIES = _layout(
    480,
    "Dimension Set Entry",
    (1, 2),
    Field(1, "Dimension Set ID", FieldType.INTEGER),
    Field(2, "Dimension Code", FieldType.CODE, length=DIMENSION_CODE_LENGTH),
    Field(3, "Dimension Value Code", FieldType.CODE, length=DIMENSION_CODE_LENGTH),
)
_DIMENSIONS = _layout(
    348,
    "Dimension",
    (1,),
    Field(1, "Code", FieldType.CODE, length=DIMENSION_CODE_LENGTH),
    Field(2, "Name", FieldType.TEXT),
)


def dimensions_of(source: Source, company: Company) -> dict[str, str]:
    """The names of the company's dimensions, by their codes."""
    reader = source.table_reader(company, _DIMENSIONS)
    pages = [reader.page()]
    while pages[-1].more:
        pages.append(reader.page(cursor=pages[-1].cursor))
    return {code: name for page in pages for code, name, _ in page.rows}


def unknown_code_warnings(source: Source, company: Company, layout: Layout) -> list[str]:
    """A company may rightly lack a dimension that another has, so that is no error."""
    try:
        known = dimensions_of(source, company)
    except BcdeskError as error:
        if error.code not in _NOT_PERMITTED:
            raise
        return [f"The dimension codes in the mapping of {layout.output} were not checked. {error.what}"]
    return [
        f'{company.name} has no dimension "{code}", so {layout.output}.{column.name} is blank for it. '
        f"Its dimensions are: {', '.join(known) or 'none'}."
        for column in layout.columns
        if (code := column.field.dimension) and code not in known
    ]


def check_dimensions(source: Source, company: Company, layout: Layout) -> list[str]:
    """Raises if the sets cannot be read, and returns the warnings that a load would give."""
    if not layout.dimensions:
        return []
    with reading_set_entries():
        source.table_reader(company, SET_ENTRIES).page(limit=1)
    return unknown_code_warnings(source, company, layout)


def changed_entries(source: Source, company: Company, sets: SetEntries) -> int:
    """How many of the entries that a copy has caught up with have been changed or deleted since."""
    (unchanged,), _ = source.table_reader(company, SET_ENTRIES).count([[version_range(below=sets.version)]])
    return abs(sets.entries - unchanged)


@contextmanager
def reading_set_entries() -> Iterator[None]:
    """Says why the table is needed, since a refusal names a table that the project may not list."""
    try:
        yield
    except BcdeskError as error:
        if error.code not in _NOT_PERMITTED:
            raise
        raise BcdeskError(
            error.code,
            f"Dimension columns are read from {SET_ENTRIES.table}. {error.what}",
            "Let bcdesk's user read all of that table, or take the dimensions out of the mapping.",
        ) from None


class SetValues:
    """Looks up the values of some dimensions in one company's sets, and remembers them."""

    def __init__(self, entries: TableReader, codes: Sequence[str]) -> None:
        self._entries, self._codes = entries, codes
        self._known: dict[int, tuple[str, ...]] = {}

    def of(self, sets: Collection[int], afresh: Collection[int] = ()) -> dict[int, tuple[str, ...]]:
        """A value for each code, by set. It is blank where the set lacks the dimension, and set 0 lacks them all."""
        if len(self._known) > _MOST_REMEMBERED:
            self._known = {}
        known = self._known
        wanted = sorted({*afresh, *(set_id for set_id in sets if set_id not in known)})
        with reading_set_entries():
            rows = self._entries.lookup_keys([(no, code) for no in wanted if no for code in dict.fromkeys(self._codes)])
        found = {(set_id, code): value for set_id, code, value, _ in rows}
        known |= {set_id: tuple(found.get((set_id, code), "") for code in self._codes) for set_id in wanted}
        return {set_id: known[set_id] for set_id in sets}
