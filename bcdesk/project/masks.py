"""The setting `mask`, which names the fields whose values are blanked or hashed."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator

from bcdesk.model.errors import InvalidValue
from bcdesk.project.section import refuse_control_characters

MaskKind = Literal["blank", "hash"]
_EXAMPLE = 'Write it as in mask = { "102" = "hash", "Phone No." = "blank" }.'


class _HashableMasks(dict[str, MaskKind]):
    """Settings are frozen, and are used as keys."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _check_masks(masks: Any) -> dict[str, str]:
    if not isinstance(masks, dict):
        raise InvalidValue("must give each field a kind of mask", _EXAMPLE)
    checked: dict[str, str] = {}
    seen = set()
    for written, kind in masks.items():
        name = str(written).strip()
        refuse_control_characters(name)
        if not name:
            raise InvalidValue("has a field with no name", _EXAMPLE)
        if isinstance(kind, dict):
            raise InvalidValue(f"has a name that starts with {name} and lacks its quotes", _EXAMPLE)
        if not isinstance(kind, str) or kind.strip().lower() not in get_args(MaskKind):
            raise InvalidValue(f'has neither "blank" nor "hash" for the field {name}', _EXAMPLE)
        if name.casefold() in seen:
            raise InvalidValue(f"has the field {name} twice", "Remove one.")
        seen.add(name.casefold())
        checked[name] = kind.strip().lower()
    return checked


NO_MASKS: dict[str, MaskKind] = _HashableMasks()
Masks = Annotated[dict[str, MaskKind], BeforeValidator(_check_masks), AfterValidator(_HashableMasks)]
