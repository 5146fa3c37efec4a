"""A filter on one field as a tree. Its leaves are words as they were typed, and later values of the field's type."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Generic, TypeAlias, TypeVar
from uuid import UUID

Leaf = TypeVar("Leaf", covariant=True)
T = TypeVar("T")


@dataclass(frozen=True)
class Compare(Generic[Leaf]):
    operator: str
    """This is one of = <> < <= > >=. A range with an open end is a comparison too."""
    value: Leaf


@dataclass(frozen=True)
class Between(Generic[Leaf]):
    """Both ends are included."""

    low: Leaf
    high: Leaf


@dataclass(frozen=True)
class AllOf(Generic[Leaf]):
    parts: "tuple[Expression[Leaf], ...]"


@dataclass(frozen=True)
class AnyOf(Generic[Leaf]):
    parts: "tuple[Expression[Leaf], ...]"


Expression: TypeAlias = Compare[Leaf] | Between[Leaf] | AllOf[Leaf] | AnyOf[Leaf]


@dataclass(frozen=True)
class Pattern:
    """A text in which `*` and `?` are wildcards. It only follows = and <>."""

    text: str
    ignore_case: bool = False


@dataclass(frozen=True)
class ClosingDate:
    """A date that lies after its day and before the next."""

    day: date


Value: TypeAlias = str | Pattern | bool | int | Decimal | date | ClosingDate | time | datetime | UUID | None
"""An option is its ordinal, and a datetime is in UTC. None is a blank date or time, which lies below all others."""


def join_parts(kind: type[AllOf[T]] | type[AnyOf[T]], parts: Iterable[Expression[T]]) -> Expression[T]:
    """The parts as one expression, with no needless level and no part twice."""
    flat: dict[Expression[T], None] = {}
    for part in parts:
        flat |= dict.fromkeys(part.parts if isinstance(part, kind) else [part])
    return next(iter(flat)) if len(flat) == 1 else kind(tuple(flat))


def leaves(expression: Expression[T]) -> Iterator[T]:
    if isinstance(expression, Compare):
        yield expression.value
    elif isinstance(expression, Between):
        yield from (expression.low, expression.high)
    else:
        for part in expression.parts:
            yield from leaves(part)
