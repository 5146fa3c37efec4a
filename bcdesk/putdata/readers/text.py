"""Opening a text file in the encoding that it was saved in."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

from bcdesk.putdata.readers.records import InputFile

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NAME_ENCODING = "Save it as UTF-8, or name its encoding, as in -s encoding=cp1250."


@contextmanager
def open_text(file: InputFile) -> Iterator[TextIO]:
    """Line ends are left as they are, because they can be part of a value."""
    encoding = _encoding(file)
    file.data.seek(0)
    text = io.TextIOWrapper(file.data, encoding, newline="")
    try:
        yield text
    except UnicodeError:
        raise file.error(f"It is not valid {encoding.removesuffix('-sig')} text.", _NAME_ENCODING) from None
    finally:
        text.detach()


def _encoding(file: InputFile) -> str:
    file.data.seek(0)
    start = file.data.read(4)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise file.error("It is a workbook or an archive, not text.", "For an .xlsx workbook, give -f xlsx.")
    if marked := next((name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark)), ""):
        return marked
    if file.options.encoding:
        return file.options.encoding
    if b"\0" in start[:2]:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    has_other_bytes, has_utf8 = _survey(file.data)
    if not has_other_bytes:
        return "utf-8"
    if has_utf8:
        raise file.error("Only a part of it is UTF-8, so its encoding is not known.", _NAME_ENCODING)
    file.warn(f"{file.name} is not UTF-8, and is read as Windows-1252. Name another code page with -s encoding=.")
    return "cp1252"


def _survey(data: BinaryIO) -> tuple[bool, bool]:
    """Whether there are bytes that are not UTF-8, and whether there are UTF-8 characters beyond ASCII."""
    data.seek(0)
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    decoded_bytes, has_utf8 = 0, False
    while chunk := data.read(1 << 20):
        text = decoder.decode(chunk)
        decoded_bytes += len(text.encode())
        has_utf8 = has_utf8 or not text.isascii()
    return decoded_bytes != data.tell(), has_utf8
