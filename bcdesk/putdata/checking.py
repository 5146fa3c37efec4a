"""Reading a whole file, and checking each of its values and keys against the table's definition."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from bcdesk.files.paths import reason, refuse_device, retry_while_in_use
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError
from bcdesk.model.names import join_first
from bcdesk.model.tables import Field, FieldType
from bcdesk.model.writing import Action, Value
from bcdesk.putdata.checked_rows import CheckedRow, CheckedRows
from bcdesk.putdata.columns import Columns
from bcdesk.putdata.damage import damage_to_key
from bcdesk.putdata.mistakes import Mistakes
from bcdesk.putdata.notation import Mistake, Notation
from bcdesk.putdata.readers import read_records
from bcdesk.putdata.readers.records import InputFile, RawValue, Record, Unreadable, is_empty
from bcdesk.putdata.request import WriteRequest
from bcdesk.putdata.values import Converter, blank_of, shown

MOST_COLUMNS = 20_000
_WHOLE_NUMBERS = (FieldType.INTEGER, FieldType.BIG_INTEGER)


@contextmanager
def checked_file(request: WriteRequest, control: RunControl) -> Iterator[tuple[CheckedRows, Mistakes]]:
    """Yields the rows that are right, and the mistakes in the others."""
    columns, options = Columns(request), request.options
    notation = Notation(
        options.decimal_mark, options.date_order, (bool(options.decimal_mark), bool(options.date_order))
    )
    with ExitStack() as stack:
        with _private_copy(request.path) as data:
            if request.fingerprint and _fingerprint(data) != request.fingerprint:
                what = f"{request.path.name} has changed since its preview, so nothing was written."
                raise InputError("putdata.changed", what, "Preview it again.")
            file = InputFile(
                request.path.name,
                data,
                options,
                lambda name: columns.find(name) is not None,
                columns.letters,
                request.table.name,
                control.warn,
            )
            rows = stack.enter_context(closing(CheckedRows(columns)))
            mistakes = _Check(request, rows, Converter(notation, control.warn)).read(file, control)
            if shown_by_file := notation.as_shown_by_file():
                rows.close()
                rows = stack.enter_context(closing(CheckedRows(columns)))
                mistakes = _Check(request, rows, Converter(shown_by_file, control.warn)).read(file, control)
                for reading in shown_by_file.readings.values():
                    control.warn(f"{file.name}: {reading}, as the file's other values show.")
        yield rows, mistakes


def fingerprint_of(path: Path) -> str:
    with _private_copy(path) as data:
        return _fingerprint(data)


def _fingerprint(data: BinaryIO) -> str:
    data.seek(0)
    return hashlib.file_digest(cast(BufferedReader, data), "sha256").hexdigest()


@contextmanager
def _private_copy(path: Path) -> Iterator[BinaryIO]:
    """The file is read more than once, and each reading must see the same bytes."""
    refuse_device(path)
    with ExitStack() as stack:
        try:
            copy = stack.enter_context(tempfile.TemporaryFile())
            with retry_while_in_use(lambda: path.open("rb")) as original:
                before = os.fstat(original.fileno())
                shutil.copyfileobj(original, copy)
                after = os.fstat(original.fileno())
            copy.flush()
        except (FileNotFoundError, NotADirectoryError):
            raise InputError("putdata.file", f"The input file {path} does not exist.", "Check the path.") from None
        except OSError as error:
            step = "Check that it is a file that this account may read, and that the temporary folder has room for it."
            raise InputError("putdata.file", f"{path} cannot be read: {reason(error)}.", step) from None
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            raise InputError("putdata.file", f"{path} is still being written.", "Run again when it is complete.")
        if not copy.tell():
            raise InputError("putdata.file", f"{path} is empty.", "Check that it was saved whole.")
        yield cast(BinaryIO, copy)


class _Check:
    def __init__(self, request: WriteRequest, rows: CheckedRows, converter: Converter) -> None:
        self._request, self._rows, self._columns, self._converter = request, rows, rows.columns, converter
        self._key_fields = [request.table.by_number[no] for no in request.table.key]
        self._names: dict[str, None] = {}
        self._may_be_numbered = self._gets_number(self._key_fields[-1], self._columns.key[-1])
        self.mistakes = Mistakes(request.path.name)

    def read(self, file: InputFile, control: RunControl) -> Mistakes:
        with closing(read_records(file)) as records:
            for record in records:
                control.check()
                self._names.update(dict.fromkeys(record.cells))
                if len(self._names) > MOST_COLUMNS:
                    raise file.error(f"It has more than {MOST_COLUMNS:,} columns.", "Check that it is the right file.")
                if record.fault:
                    self.mistakes.add(record.row, "", record.fault)
                elif record.is_hidden and self._request.action == Action.DELETE:
                    self.mistakes.add(record.row, "", "It is hidden. Show it to delete its record, or remove the row")
                else:
                    if record.is_hidden:
                        file.warn(f"{file.name} has hidden rows, which are written like the others.")
                    self._check(record)
        for warning in self._columns.warnings(self._names):
            control.warn(warning)
        if self._names:
            self._require_key_columns(file)
        return self.mistakes

    def _require_key_columns(self, file: InputFile) -> None:
        """One message serves better than the same mistake in every row."""
        # If one of these is the key, misspelled, then numbering the rows would insert every record once more.
        has_unknown = any(self._columns.find(name) is None for name in self._names)
        for field, at in zip(self._key_fields, self._columns.key, strict=True):
            if at in self._rows.names or (self._gets_number(field, at) and (at is None or not has_unknown)):
                continue
            listed = join_first([name[:40] for name in self._names], ", ", 10)
            step = f'Add the column "{field.name if at is None else self._columns.targets[at].name}"'
            step += ", to the mapping too." if at is None else "."
            if self._request.action == Action.PUT and self._is_number_field(field):
                step += ' For numbers from a number series, give a mapping without it, and with "ValidateOnInsert".'
            raise file.error(f"No column is for the key field {field.name}. Its columns are {listed}.", step)

    def _check(self, record: Record) -> None:
        earlier_mistakes = self.mistakes.count
        values: dict[int, Value] = {}
        raws: dict[int, RawValue] = {}
        for name, raw in record.cells.items():
            if (at := self._columns.find(name)) is None or at not in self._columns.used:
                continue
            field = self._columns.targets[at].field
            if at in raws:
                self.mistakes.add(record.row, name, f"The column {self._rows.names[at]} is also for {field.name}")
                continue
            self._rows.names[at], raws[at] = name, raw
            if isinstance(raw, Unreadable):
                self.mistakes.add(record.row, name, raw.cause)
                continue
            try:
                values[at] = self._converter.convert(field, raw, record.has_decimal_point)
            except Mistake as mistake:
                self.mistakes.add(record.row, name, f"{shown(raw)} {mistake}")
        row = CheckedRow(record.row, values)
        if all(map(is_empty, raws.values())) and (not raws or self._may_be_numbered):
            self.mistakes.add(record.row, "", "It has no value for any field")
        elif (key := self._key(row, raws)) is not None:
            # A row with a mistake is kept for its key alone, so that a later row with the same key is reported too.
            if self.mistakes.count > earlier_mistakes:
                row.values = {at: value for at, value in values.items() if at in self._columns.key}
            if earlier := self._rows.add(row, key):
                names = ", ".join(self._rows.names[at] for at in self._columns.key if at in raws)
                shown_key = ", ".join(shown(raws[at]) for at in self._columns.key if at in raws)
                self.mistakes.add(record.row, names, f"The key {shown_key} is also that of row {earlier}")

    def _key(self, row: CheckedRow, raws: dict[int, RawValue]) -> list[Value] | None:
        """Returns None if a field of the key has a mistake."""
        key = []
        for field, at in zip(self._key_fields, self._columns.key, strict=True):
            is_absent = at is None or at not in raws
            if not is_absent and at not in row.values:
                return None
            key.append(blank_of(field) if at is None else row.values.get(at, blank_of(field)))
            if at is not None and isinstance(raw := raws.get(at), str) and (damage := damage_to_key(field, raw)):
                row.damaged_key = at, f"{shown(raw)} {damage}"
            if key[-1] != blank_of(field):
                continue
            if self._gets_number(field, at):
                row.is_numbered = True
            elif at is None or is_absent:
                self.mistakes.add(row.row, field.name, "The row lacks this field of the key")
                return None
            elif is_empty(raws[at]) and self._needs_value(field):
                row.blank_key = at
        return key

    def _is_number_field(self, field: Field) -> bool:
        has_series = any(other.name == "No. Series" for other in self._request.table.fields)
        return field == self._key_fields[-1] and field.type == FieldType.CODE and (field.name == "No." or has_series)

    def _gets_number(self, field: Field, target: int | None) -> bool:
        """BC does not say which fields it numbers. A blank value can also be meant, as in a posting setup."""
        if self._request.action == Action.DELETE or field != self._key_fields[-1]:
            return False
        if field.type in _WHOLE_NUMBERS and field.name == "Entry No.":
            return True
        can_be_numbered = self._is_number_field(field) or (
            target is None and field.type in (FieldType.CODE, *_WHOLE_NUMBERS)
        )
        return self._request.triggers[0] and can_be_numbered

    def _needs_value(self, field: Field) -> bool:
        """Many keys have parts that may be blank, such as a variant or a posting group, and so has a setup table."""
        if field.type == FieldType.OPTION:
            return bool(dict(field.members).get(0, "").strip())
        if blank_of(field) not in ("", None):
            return True
        is_main_part = len(self._key_fields) == 1 or field.name in ("No.", "Code", "Document No.")
        return is_main_part and field.name != "Primary Key"
