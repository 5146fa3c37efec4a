"""SystemIds that can be computed from a row's number, and back."""

import uuid

USER_ID = "5d0c1e7a-93b4-4c2f-8a61-0de30000b0b5"
_MASK = 0xFFFF_FFFF
# An odd factor permutes the 32-bit numbers, so ids are scattered and never collide.
_FACTOR = 0x9E37_79B1
_INVERSE = pow(_FACTOR, -1, _MASK + 1)


class SystemIds:
    def __init__(self, id_source: str, table: int) -> None:
        self._tail = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{id_source} {table}"))[8:]

    def id(self, number: int) -> str:
        return f"{number * _FACTOR & _MASK:08x}{self._tail}"

    def number(self, system_id: str) -> int:
        """Returns the row's number, or 0 if the id belongs to another table or company."""
        return int(system_id[:8], 16) * _INVERSE & _MASK if system_id[8:] == self._tail else 0
