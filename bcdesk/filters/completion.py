"""What may be typed next in a view."""

import re

from bcdesk.filters.fields import field_number, simplified_name
from bcdesk.filters.look_back import is_change_date
from bcdesk.model.tables import Field, FieldType, Table

_QUOTED = re.compile(r"""(?<=[(,|&=<>.\s@])(?:'[^']*'|"[^"]*")""")
_DATES = ("{today}", "{today(-7D)}", "{today(-1M)}", "{today(-1Y)}")
_VALUES = {
    FieldType.BOOLEAN: ("true", "false"),
    FieldType.DATE: _DATES,
    FieldType.DATE_TIME: (*_DATES, "{minutes(-30M)}", "{minutes(-2H)}"),
}
_UNFILTERABLE = (FieldType.BLOB, FieldType.MEDIA, FieldType.MEDIA_SET)


def completions(before: str, table: Table) -> tuple[int, list[str]]:
    """For the text before the cursor: where the word being typed starts, and what could take its place."""
    masked = _QUOTED.sub(lambda found: "_" * len(found[0]), before)
    opened: list[int] = []
    condition = 0
    for place, character in enumerate(masked):
        if character == "(":
            opened.append(place)
        elif character == ")" and opened:
            opened.pop()
        if character in "(," and len(opened) == 1:
            condition = place + 1
    equals = masked.find("=", condition)
    if not opened:
        start, choices = masked.rfind(")") + 1, [] if "where" in masked.lower() else ["WHERE("]
    elif not masked[: opened[0]].rstrip().lower().endswith("where"):
        return len(before), []
    elif equals < 0:
        start, choices = condition, [f"{_name(f)}=" for f in table.fields if _can_filter(f) and f not in table.made_up]
    elif opened[-1] < equals:
        start, choices = equals + 1, ["FILTER(", "CONST("]
    else:
        start = max(found.end() for found in re.finditer(r"(?<!\{today)(?<!\{minutes)\(|[|&<>=]|\.\.", masked))
        choices = _values(before[condition:equals], table)
    start += len(before[start:]) - len(before[start:].lstrip())
    typed = before[start:].strip("\"'").casefold()
    found = [each for each in choices if typed in each.casefold() and each != before[start:]]
    return start, sorted(found, key=lambda each: not each.strip("\"'{").casefold().startswith(typed))


def _can_filter(field: Field) -> bool:
    return field.state != "Removed" and field.enabled and field.type in set(FieldType).difference(_UNFILTERABLE)


def _name(field: Field) -> str:
    if '"' in field.name or not field.name.strip():
        return f"Field{field.no}"
    return (
        field.name if re.fullmatch(r"[\w. ]+", field.name) and field_number(field.name) is None else f'"{field.name}"'
    )


def _values(name: str, table: Table) -> list[str]:
    number = field_number(name)
    field = next(
        (each for each in table.fields if each.no == number or simplified_name(each.name) == simplified_name(name)),
        None,
    )
    if field is None:
        return []
    if field.type in (FieldType.DATE, FieldType.DATE_TIME) and is_change_date(field.name):
        return []  # The usual date expressions would make a look-back window.
    members = [
        text if re.fullmatch(r"\w[\w ]*\w", text) else "'" + text.replace("'", "''") + "'" for _, text in field.members
    ]
    return members or [value for kind, values in _VALUES.items() if kind == field.type for value in values]
