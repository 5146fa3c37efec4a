"""The benchmark's G/L entries: every value follows from the entry's number, so that any can be checked."""

import random
from datetime import date, timedelta
from functools import cache

SYSTEM_ID, VERSION, MODIFIED_AT = 2000000000, 0, 2000000003
BODIES = 50_000
"""Beyond this many, the values repeat under new keys, ids and versions. A page never holds one twice."""
FIRST_VERSION = 4_300_000_000
NO_GUID = "00000000-0000-0000-0000-000000000000"
_EXTREMES = ["999999999999999.99", "0.333333333333333333", "0.00000000000000001", "-123456789012345.67891"]
_KINDS = ["Integer"] * 6 + ["Code"] * 23 + ["Text"] * 3 + ["Date"] * 4 + ["DateTime", "Guid"] + ["Boolean"] * 5
_KINDS += ["Decimal"] * 10
_SYSTEM = [(2000000001, "SystemCreatedAt", "DateTime"), (2000000002, "SystemCreatedBy", "Guid")]
_SYSTEM += [(MODIFIED_AT, "SystemModifiedAt", "DateTime"), (2000000004, "SystemModifiedBy", "Guid")]
HEAD = [(1, "Entry_No", "Integer"), (SYSTEM_ID, "SystemId", "Guid"), (VERSION, "SystemRowVersion", "BigInteger")]


class Ledger:
    """With 61 columns: 8 whole numbers, 23 codes, 3 texts, 4 dates, 3 date-times, 4 GUIDs, 5 flags and 10 decimals."""

    def __init__(self, rows, columns=61):
        self.rows = rows
        own = [_KINDS[at % len(_KINDS)] for at in range(columns - len(HEAD) - len(_SYSTEM))]
        self.body = [(no, f"{kind}_Field_{no}", kind) for no, kind in enumerate(own, 2)] + _SYSTEM
        self.fields = HEAD + self.body
        self.values = cache(self._values)

    def is_changed(self, number, edition):
        return edition > 0 and number % 10 == 0

    def version(self, number, edition):
        return FIRST_VERSION + (self.rows + number // 10 if self.is_changed(number, edition) else number)

    def row(self, number, edition):
        """In the form in which SQLite holds it, and in the order of `fields`."""
        body = self.values(number % BODIES, self.is_changed(number, edition))
        return (number, system_id(number), self.version(number, edition), *body)

    def _values(self, index, is_changed):
        chance = random.Random(index * 2 + is_changed).random
        day = date(2023, 1, 1) + timedelta(index // 50 + (1200 if is_changed else 0))
        return tuple(_value(no, kind, index, day, chance()) for no, _, kind in self.body)


def system_id(number):
    digits = f"{number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}"
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def _value(no, kind, index, day, chance):
    many = int(chance * 10**9)
    match kind:
        case "Integer":
            return index // 3 if no % 2 else many % 12
        case "Code":
            return f"D{many % 10**7:07}" if no % 8 == 0 else "" if no % 3 == 0 else f"CODE{many % 200}"
        case "Text":
            return f"Invoice {many % 100_000}, Müller & Söhne" if no % 2 else f"Posting {many % 1000}"
        case "Date":
            return None if no % 4 == 0 else day.isoformat()
        case "DateTime":
            return f"{day} {many % 24:02}:{many // 24 % 60:02}:{many // 1440 % 60:02}.{many % 997:03}"
        case "Guid":
            return system_id(many % 40 + 1) if no % 4 else system_id(many)
        case "Boolean":
            return int(chance < 0.3)
    if many % 100 == 0:
        return _EXTREMES[many // 100 % len(_EXTREMES)]
    if no % 3 == 0 or many % 7 == 0:
        return "0"
    return f"{'-' * (many % 2)}{many // 1000 % 100_000 + 1}.{many // 10 % 100:02}".rstrip("0").rstrip(".")
