"""Which values of a row go to a file, and the spelling that all formats share."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bcdesk.destinations.cells import Convert, convert_columns
from bcdesk.model import values
from bcdesk.model.layout import Layout, Row
from bcdesk.model.tables import Field, FieldType

TEXT_TYPES = (
    FieldType.TEXT,
    FieldType.CODE,
    FieldType.DATE_FORMULA,
    FieldType.RECORD_ID,
    FieldType.TABLE_FILTER,
    FieldType.ENUM,
)
NUMBER_TYPES = (FieldType.INTEGER, FieldType.OPTION, FieldType.BIG_INTEGER, FieldType.DURATION, FieldType.DECIMAL)


@dataclass(frozen=True)
class FileOptions:
    option_names: bool = False
    """Options are written as names, and not as ordinals."""
    raw_csv: bool = False
    """No apostrophe is put before text that a spreadsheet would take for a formula."""
    worksheet: str = ""
    separator: str = ","
    """The character between the values of a CSV file."""
    allow_ftp: bool = False
    """The file may go to another machine by plain FTP."""
    password: str = field(default="", repr=False)
    """The server's password, if a BCCL line gives it. Otherwise it is the stored one."""


class Sheet:
    def __init__(
        self, layout: Layout, names: Collection[str], options: FileOptions, warn: Callable[[str], None]
    ) -> None:
        """The file has just the columns with these `names`. The layout has more, by which rows are told apart."""
        self.title = layout.table.name
        self.options = options
        self.warn = warn
        self._positions = [at for at, column in enumerate(layout.columns) if column.name in names]
        fields = [layout.columns[at].field for at in self._positions]
        self.names = [layout.columns[at].name for at in self._positions]
        named = [options.option_names and field.type == FieldType.OPTION for field in fields]
        self.types = [FieldType.TEXT if is_named else field.type for field, is_named in zip(fields, named, strict=True)]
        self._converters = [self._converter(field, field.no in layout.table.key) for field in fields]

    def _converter(self, field: Field, is_key: bool) -> Convert | None:
        if field.type == FieldType.OPTION and self.options.option_names:
            names = dict(field.members)
            return lambda ordinal: names.get(ordinal, str(ordinal)).strip()
        spell = _SPELLINGS.get(field.type)
        if spell and is_key:
            return lambda text: None if text in (values.BLANK_KEY_DATE, values.BLANK_KEY_MOMENT) else spell(text)
        return spell

    def rows(self, pages: Iterable[Sequence[Row]]) -> Iterator[Row]:
        """A blank date or time is None."""
        for page in pages:
            yield from convert_columns([[row[at] for at in self._positions] for row in page], self._converters)


def _date(text: str) -> str:
    return f"C{text.removesuffix(values.CLOSING_TIME)}" if text.endswith(values.CLOSING_TIME) else text


_SPELLINGS: dict[str, Convert] = {
    FieldType.DATE: _date,
    FieldType.TIME: lambda text: text.removeprefix(values.KEY_TIME_DAY).removesuffix(".000"),
    FieldType.DATE_TIME: lambda text: f"{text.replace(' ', 'T').removesuffix('.000')}Z",
    FieldType.GUID: lambda text: f"{{{text.upper()}}}",
}
