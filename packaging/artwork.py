"""Writes the application's icon as a Windows icon file: python artwork.py FILE"""

import struct
import sys
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QBuffer, Qt
from PySide6.QtGui import QImage, QImageWriter, QPainter
from PySide6.QtSvg import QSvgRenderer

SIZES = (16, 20, 24, 32, 48, 64, 256)


def png(size: int) -> bytes:
    image, buffer = QImage(size, size, QImage.Format.Format_ARGB32), QBuffer()
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(files("bcdesk_resources") / "icons" / "bcdesk.svg")).render(painter)
    QImageWriter(buffer, b"png").write(image)
    return bytes(buffer.data().data())


def icon() -> bytes:
    """Writes the icon format itself, because Qt's own writer stores one size only."""
    pictures = [png(size) for size in SIZES]
    directory, offset = struct.pack("<3H", 0, 1, len(SIZES)), 6 + 16 * len(SIZES)
    for size, picture in zip(SIZES, pictures, strict=True):
        directory += struct.pack("<4B2H2I", size % 256, size % 256, 0, 0, 1, 32, len(picture), offset)
        offset += len(picture)
    return directory + b"".join(pictures)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(icon())
