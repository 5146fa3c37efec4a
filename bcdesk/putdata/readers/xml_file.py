"""XML: an element for each record, with an element or an attribute for each field."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from bcdesk.destinations.exports.escapes import unescape_xml
from bcdesk.model.names import join_first
from bcdesk.putdata.readers.records import InputFile, RawValue, Record, Unreadable

_PATH = re.compile(r"/{0,2}(?:[^/\[\]@()|]+/)*[^/\[\]@()|]+/?")
_MOST_DEPTH = 50


def read_xml(file: InputFile) -> Iterator[Record]:
    file.data.seek(0)
    try:
        yield from _records(file, file.options.record_path or "/*/*")
    except DefusedXmlException:
        raise file.error("It declares entities, which are not read.", "Remove its DOCTYPE.") from None
    except (ParseError, LookupError, ValueError) as error:
        step = "Correct it, and check that it is saved in the encoding that its first line names, or else as UTF-8."
        raise file.error(f"It is not valid XML: {error}.", step) from None


def _records(file: InputFile, path: str) -> Iterator[Record]:
    if not _PATH.fullmatch(path):
        raise file.error(f"-r {path} is not a plain path.", "Write it as /Customer/Record or //Record.")
    steps = [step.rpartition(":")[2] for step in path.strip("/").split("/")]
    starts_at_root = path.startswith("/") and not path.startswith("//")
    parents: list[Element] = []
    others: dict[str, None] = {}
    row, record = 0, None
    for event, element in iterparse(file.data, ("start", "end")):
        if event == "start":
            parents.append(element)
            if len(parents) > _MOST_DEPTH:
                raise file.error(
                    f"Elements are nested more than {_MOST_DEPTH} deep.", "Check that it is the right file."
                )
            if len(parents) == 1 and not file.options.record_path:
                file.warn_of_other_table(_name(element.tag))
            if record is None:
                names = [_name(parent.tag) for parent in parents]
                compared = names if starts_at_root else names[-len(steps) :]
                if _matches(steps, compared):
                    record = element
                elif len(names) > 1 and len(others) < 5:
                    others["/" + "/".join(names)] = None
                if record is None and _matches([*map(str.lower, steps)], [*map(str.lower, compared)]):
                    file.warn(f"{file.name}: /{'/'.join(names)} differs from -r {path} in case, and is left out.")
            continue
        parents.pop()
        if record is not None and element is record:
            row, record = row + 1, None
            if cells := _cells(element):
                yield Record(row, cells)
            elif (element.text or "").strip():
                yield Record(row, {}, f"<{_name(element.tag)}> holds text, and no fields. Give the records with -r.")
        if record is None and parents:
            parents[-1].remove(element)
    if others and not row:
        raise file.error(f"No element has the path {path}.", f"Give -r a path such as {join_first([*others], ', ')}.")


def _matches(steps: Sequence[str], names: Sequence[str]) -> bool:
    return len(steps) == len(names) and all(
        step == "*" or unescape_xml(step) == name for step, name in zip(steps, names, strict=True)
    )


def _cells(record: Element) -> dict[str, RawValue]:
    cells: dict[str, RawValue] = {_name(name): unescape_xml(value) for name, value in record.attrib.items()}
    for child in record:
        if (name := _name(child.tag)) in cells:
            cells[name] = Unreadable("The record has it twice.")
        elif len(child):
            cells[name] = Unreadable("It holds other elements, not a single value.")
        else:
            cells[name] = unescape_xml(child.text or "")
    return cells


def _name(tag: str) -> str:
    return unescape_xml(tag.rpartition("}")[2])
