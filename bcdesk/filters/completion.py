"""What may be typed next in a view."""

import re

from bcdesk.filters.fields import can_filter, field_number, simplified_name
from bcdesk.filters.look_back import is_change_date
from bcdesk.filters.spelling import in_quotes
from bcdesk.model.tables import Field, FieldType, Table

_QUOTED = re.compile(r"""(?<=[(,|&=<>.\s@])(?:'[^']*'|"[^"]*")""")
_DATES = ("{today}", "{today(-7D)}", "{today(-1M)}", "{today(-1Y)}")
_VALUES: dict[str, tuple[str, ...]] = {
    FieldType.BOOLEAN: ("true", "false"),
    FieldType.DATE: _DATES,
    FieldType.DATE_TIME: (*_DATES, "{minutes(-30M)}", "{minutes(-2H)}"),
}


def completions(before: str, table: Table) -> tuple[int, list[str]]:
    """Takes the text before the cursor. Returns where the word being typed starts, and what could take its place."""
    # Whatever stands between quotes is masked, so that no parenthesis or comma in it counts.
    masked = _QUOTED.sub(lambda found: "_" * len(found[0]), before)
    opened: list[int] = []
    condition_start = 0
    for place, character in enumerate(masked):
        if character == "(":
            opened.append(place)
        elif character == ")" and opened:
            opened.pop()
        if character in "(," and len(opened) == 1:
            condition_start = place + 1
    equals = masked.find("=", condition_start)
    if not opened:
        start = masked.rfind(")") + 1
        choices = [] if "where" in masked.lower() else ["WHERE("]
    elif not masked[: opened[0]].rstrip().lower().endswith("where"):
        return len(before), []
    elif equals < 0:
        start = condition_start
        choices = [f"{_field_spelling(field)}=" for field in table.fields if can_filter(field, table)]
    elif opened[-1] < equals:
        start, choices = equals + 1, ["FILTER(", "CONST("]
    else:
        start = max(found.end() for found in re.finditer(r"(?<!\{today)(?<!\{minutes)\(|[|&<>=]|\.\.", masked))
        choices = _value_choices(before[condition_start:equals], table)
    start += len(before[start:]) - len(before[start:].lstrip())
    typed = before[start:].strip("\"'").casefold()
    matches = [choice for choice in choices if typed in choice.casefold() and choice != before[start:]]
    return start, sorted(matches, key=lambda choice: not choice.strip("\"'{").casefold().startswith(typed))


def _field_spelling(field: Field) -> str:
    if '"' in field.name or not field.name.strip():
        return f"Field{field.no}"
    is_plain = re.fullmatch(r"[\w. ]+", field.name) and field_number(field.name) is None
    return field.name if is_plain else f'"{field.name}"'


def _value_choices(name: str, table: Table) -> list[str]:
    number, simplified = field_number(name), simplified_name(name)
    matches = (field for field in table.fields if field.no == number or simplified_name(field.name) == simplified)
    field = next(matches, None)
    if field is None:
        return []
    if field.type in (FieldType.DATE, FieldType.DATE_TIME) and is_change_date(field.name):
        return []  # The usual date expressions would make a look-back window.
    members = [text if re.fullmatch(r"\w[\w ]*\w", text) else in_quotes(text) for _, text in field.members]
    return members or list(_VALUES.get(field.type, ()))
