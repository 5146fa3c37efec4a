"""Which values of a row go to a file, and their spelling there."""

import base64
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bcdesk.destinations.cells import Convert, convert_columns
from bcdesk.model.layout import CLOSING_COLUMN, Layout, Row
from bcdesk.model.tables import Field, FieldType

TEXT_TYPES = (FieldType.TEXT, FieldType.CODE, FieldType.DATE_FORMULA, FieldType.RECORD_ID, FieldType.TABLE_FILTER)


@dataclass(frozen=True)
class FileOptions:
    option_names: bool = False
    """Options are written as names, and not as ordinals."""
    raw_csv: bool = False
    """No apostrophe is put before text that a spreadsheet would take for a formula."""
    worksheet: str = ""


class Sheet:
    def __init__(
        self, layout: Layout, mapped: Collection[int] | None, options: FileOptions, warn: Callable[[str], None]
    ) -> None:
        """With `mapped`, the file has exactly those fields, since some program expects just them."""
        self.title = layout.table.name
        self.options = options
        self.warn = warn
        self._positions = [
            at for at, column in enumerate(layout.columns) if mapped is None or column.field.no in mapped
        ]
        fields = [layout.columns[at].field for at in self._positions]
        self._drops_closing = mapped is not None and any(field.type == FieldType.DATE for field in fields)
        if layout.has_closing and mapped is None:
            self._positions.append(len(layout.columns))
            fields.append(Field(-1, CLOSING_COLUMN, FieldType.BOOLEAN))
        self.names = [layout.names[at] for at in self._positions]
        named = [options.option_names and field.type == FieldType.OPTION for field in fields]
        self.types = [FieldType.TEXT if is_named else field.type for field, is_named in zip(fields, named, strict=True)]
        self._converters = list(map(self._converter, fields))

    def _converter(self, field: Field) -> Convert | None:
        if field.type == FieldType.OPTION and self.options.option_names:
            names = dict(field.members)
            return lambda ordinal: names.get(ordinal, str(ordinal)).strip()
        if field.type == FieldType.DATE_TIME:
            return lambda text: f"{text.replace(' ', 'T')}Z"
        if field.type == FieldType.BLOB:
            return lambda data: base64.b64encode(data).decode()
        return None

    def rows(self, pages: Iterable[Sequence[Row]]) -> Iterator[Row]:
        for page in pages:
            if self._drops_closing and any(row[-1] for row in page):
                self.warn(
                    "Some rows have a closing date, which looks like an ordinary date in the file. "
                    f"Without a mapping, the file has the column {CLOSING_COLUMN}."
                )
            yield from convert_columns([[row[at] for at in self._positions] for row in page], self._converters)
