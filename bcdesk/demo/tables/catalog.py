"""Reads the table definitions that ship as resources."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files

import msgspec

from bcdesk.demo.tables.schema import BcField, BcTable

_Members = tuple[tuple[int, str], ...]


@cache
def catalog() -> Mapping[int, BcTable]:
    """The tables of the standard profile, by number."""
    folder = files("bcdesk_resources") / "demo"
    texts = [(folder / name).read_text(encoding="utf-8") for name in ("standard.txt", "extra.txt")]
    return {table.id: table for text in texts for table in _parse_tables(text)}


def _parse_tables(text: str) -> Iterator[BcTable]:
    options: dict[str, _Members] = {}
    for paragraph in text.split("\n\n"):
        lines = paragraph.splitlines()
        if paragraph.startswith("option "):
            for line in lines:
                name, members = line.removeprefix("option ").split("|", 1)
                options[name] = tuple(msgspec.json.decode(members, type=dict[int, str]).items())
        elif paragraph.startswith("table "):
            number, name, key, *flags = lines[0].removeprefix("table ").split("|")
            fields = sorted((_parse_field(line, options) for line in lines[1:]), key=lambda field: field.no)
            numbers = tuple(map(int, key.split(",")))
            sums = [flag.removeprefix("Sums ") for flag in flags if flag.startswith("Sums ")]
            sum_key = tuple(int(no) for text in sums for no in text.split(","))
            by_number = {field.no: field for field in fields}
            yield BcTable(int(number), name, numbers, by_number, "Shared" not in flags, sum_key=sum_key)


def _parse_field(line: str, options: Mapping[str, _Members]) -> BcField:
    number, name, declaration, *flags = line.split("|")
    type_name, _, detail = declaration.partition(" ")
    return BcField(
        int(number),
        name,
        type_name,
        length=int(detail) if type_name in ("Text", "Code") else 0,
        kind=next((flag for flag in flags if flag in ("FlowField", "FlowFilter")), "Normal"),
        state=next((flag for flag in flags if flag in ("Removed", "Pending")), "No"),
        enabled="Disabled" not in flags,
        members=options[detail] if type_name == "Option" else (),
    )
