"""Streams of text on a Blob field."""

from dataclasses import dataclass

from tests.al.compiler import types
from tests.al.compiler.library import method
from tests.al.runtime.values import UnknownBehaviour, from_units, to_units

_UTF8 = types.ordinal(types.SIMPLE["textencoding"], "UTF8")


@dataclass
class _TextStream:
    field: object
    content: bytes


def _open(field, encoding, content):
    if encoding != _UTF8:
        raise UnknownBehaviour("A stream in another encoding than UTF-8")
    return _TextStream(field, content)


@method("Blob", "CreateOutStream(var OutStream, TextEncoding)")
def open_for_writing(variable, stream, encoding):
    stream[0] = _open(variable, encoding, b"")


@method("Blob", "CreateInStream(var InStream, TextEncoding)")
def open_for_reading(variable, stream, encoding):
    """The stream is empty unless the field has been calculated."""
    stream[0] = _open(variable, encoding, variable[0])


@method("OutStream", "WriteText(Text) ?Integer")
def write_text(stream, text):
    written = from_units(text).encode()
    stream.content += written
    stream.field[0] = stream.content
    return len(written)


@method("InStream", "ReadText(var Text) ?Integer")
def read_line(stream, target):
    line, _, stream.content = stream.content.partition(b"\n")
    target[0] = to_units(line.removesuffix(b"\r").decode())
    return len(line)
