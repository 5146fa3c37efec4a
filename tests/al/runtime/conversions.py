"""What happens at run time when a value is assigned to a variable of another type."""

from decimal import Decimal
from functools import cache

from bcdesk.demo.tables.values import to_upper
from tests.al.compiler import types
from tests.al.runtime import formats
from tests.al.runtime.values import AlError, UnknownBehaviour

_RANGES = {"BigInteger": 63, "Duration": 63, "Integer": 31, "Option": 31, "Enum": 31}
_HELD_AS = {"Media": types.GUID, "MediaSet": types.GUID}


@cache
def converter(source, target):
    """The function that converts, for types that the compiler accepts, or None if a value can stay as it is."""
    if target.kind in types.TEXTS:
        return _to_text(source, target)
    if source.kind == target.kind:
        return None
    if target.kind == "Guid":
        return _to_guid
    if target.kind == "Decimal":
        return Decimal
    bits = _RANGES.get(target.kind, 16)
    if source.kind != "Decimal" and _RANGES.get(source.kind, 16) <= bits:
        return None

    def narrow(number):
        if target.kind == "Duration" and number != int(number):
            raise UnknownBehaviour("A duration with a part of a millisecond")
        if number != int(number) or not (0 if target.kind == "Char" else -(2**bits)) <= number < 2**bits:
            raise AlError(f"Overflow under type conversion of {source.kind} value {number} to {target.kind}.")
        return int(number)

    return narrow


def _to_text(source, target):
    fits = not target.length or 0 < source.length <= target.length
    if fits and source.kind in ("Code", target.kind):
        return None

    def convert(value):
        text = value if source.kind in types.TEXTS else formats.written(source, value)
        if target.kind == "Code":
            text = text.strip()
        if len(text) > target.length > 0:
            raise AlError(
                f"The length of the string is {len(text)}, but it must be less than or equal to {target.length} "
                f"characters. Value: {text}"
            )
        return to_upper(text) if target.kind == "Code" else text

    return convert


def _to_guid(text):
    try:
        return formats.evaluated(types.GUID, text)
    except AlError:
        raise AlError(f"Invalid format of GUID string: {text}") from None


def unwrap(dynamic, target):
    """The value of a Variant or a FieldRef as that type."""
    source, value = dynamic
    if source.kind == target.kind and not (target.length or target.name or target.items):
        return value
    if source.kind == "FieldRef":
        return unwrap(value.read(), target)
    source = _HELD_AS.get(source.kind, source)
    target = _HELD_AS.get(target.kind, target)
    if source.kind in ("Integer", "BigInteger", "Decimal") and target.kind in types.TEXTS:
        return unwrap((types.TEXT, formats.written(source, value)), target)
    if not types.converts(source, target):
        # BC converts some such pairs and refuses others.
        raise UnknownBehaviour(f"A Variant that holds {source}, as {target}")
    convert = converter(source, target)
    return convert(value) if convert else value


class ConvertedVariable:
    """A variable that is passed to a var parameter of another type of number, or of another length."""

    def __init__(self, variable, own, passed_as):
        self._variable, self._own, self._passed_as = variable, own, passed_as

    def __getitem__(self, _):
        return unwrap((self._own, self._variable[0]), self._passed_as)

    def __setitem__(self, _, value):
        self._variable[0] = unwrap((self._passed_as, value), self._own)
