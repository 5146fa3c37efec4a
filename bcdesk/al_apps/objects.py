"""Which objects an AL file declares."""

import re
from typing import NamedTuple

_DECLARATION = re.compile(r'^[ \t]*([a-z]+)[ \t]+([0-9]{1,9})[ \t]+(?:"([^"\n]+)"|(\w+))', re.MULTILINE | re.IGNORECASE)


class AlObject(NamedTuple):
    kind: str
    id: int
    name: str
    """In lower case, as is `kind`: AL ignores case."""


def objects_in(content: bytes) -> list[AlObject]:
    found = _DECLARATION.finditer(content.decode("utf-8-sig", errors="replace"))
    return [AlObject(each[1].lower(), int(each[2]), (each[3] or each[4]).lower()) for each in found]
