"""What every part of bcdesk.toml has in common."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from bcdesk.model.errors import InvalidValue
from bcdesk.model.names import did_you_mean


def first_invalid_value(error: ValidationError) -> InvalidValue:
    """Returns our validator's own error, or else pydantic's message reworded to follow the setting's name."""
    first = error.errors()[0]
    if first["type"] == "value_error":
        return InvalidValue.of(first["ctx"]["error"])
    message = re.sub(r"^(Input|String) ", "", first["msg"]).replace("a valid tuple", "a list")
    return InvalidValue(message.partition(" or instance of")[0].removesuffix("."))


def to_lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def refuse_control_characters(name: str) -> None:
    if any(character < " " for character in name):
        raise InvalidValue("holds a control character", "Remove it.")


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise InvalidValue("must be a number")
    return value


def _as_list(value: Any) -> Any:
    """A single name may stand without brackets, and a table's number without quotes."""
    values = [value] if isinstance(value, str | int) else value
    return [str(name) if type(name) is int else name for name in values] if isinstance(values, list) else values


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Number = Annotated[int, BeforeValidator(_refuse_boolean)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, str_strip_whitespace=True, populate_by_name=True, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, data: Any) -> Any:
        """Keys may be in any case. An unknown one is refused, since a mistyped `veiw` would silently drop a filter."""
        if not isinstance(data, dict):
            return data
        keys = {field.alias or name for name, field in cls.model_fields.items()}
        folded: dict[str, Any] = {}
        for key, value in data.items():
            name = key.strip().lower()
            if name in ("secret", "password", "client_secret", "smtp_password"):
                raise InvalidValue(
                    f"has the key {key}, but a project holds no secret", "Remove it and run `bcdesk secret`."
                )
            if name not in keys and name not in cls.model_fields:
                hint = did_you_mean(name, keys) or f"The keys are {', '.join(sorted(keys))}."
                raise InvalidValue(f"has the unknown key {key}", hint.strip())
            if name in folded:
                raise InvalidValue(f"has the key {name} twice", "Remove one.")
            folded[name] = value
        return folded
