"""What is known of Business Central's standard tables, beyond what it says of them itself."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.model.tables import Field, Table

_POSTED_VIEW = "WHERE(status=FILTER(Open|Paid|Canceled|Corrective))"
_POSTED_HEADERS = (112, 114, 122, 124)
_POSTED_LINES = (113, 115, 123, 125)


@cache
def _read_preset(name: str) -> dict[str, Any]:
    return tomllib.loads((files("bcdesk_resources") / "presets" / f"{name}.toml").read_text("utf-8"))


@cache
def shipped_profile_folders() -> dict[str, Path]:
    """By the profile's name. A folder's name starts with a number, which gives their order."""
    folders = sorted(Path(str(files("bcdesk_resources") / "profiles")).glob("*-*"))
    return {folder.name.partition("-")[2]: folder for folder in folders}


@cache
def presets() -> dict[str, list[int]]:
    """The tables that each shipped profile lists."""
    texts = {name: (folder / "profile.toml").read_text("utf-8") for name, folder in shipped_profile_folders().items()}
    return {name: [entry["table"] for entry in tomllib.loads(text)["tables"]] for name, text in texts.items()}


def closest_api(table: int) -> str:
    return str(_read_preset("apis").get(str(table), ""))


def closest_api_gaps(table: int) -> Wording:
    """How the closest API's rows differ from the table's, for invoices and credit memos."""
    if table in _POSTED_HEADERS:
        drafts: Wording = Remedy.LEAVE_OUT_DRAFTS.of(_POSTED_VIEW)
    elif table in _POSTED_LINES:
        drafts = f"Lines have no status, so join them to {closest_api(table - 1)} to leave out the drafts."
    else:
        return ""
    return sentences(
        f"{closest_api(table)} is not table {table}: it also has unposted documents, it silently hides those that the "
        "account may not read, and after a cloud migration it can lack old ones.",
        drafts,
    )


def flow_field_alternative(table: Table, field: Field) -> str:
    """What to copy in place of a FlowField."""
    if not field.is_flow_field:
        return ""
    for start, number, name in _read_preset("details").get(str(table.id), ()):
        if re.match(start, field.name):
            return f"Add table {number} ({name}), and sum it in the report."
    return "Add the table that it is calculated from."


def detail_tables(table: int) -> list[int]:
    """The tables that this one's well-known FlowFields are summed from."""
    return [number for _, number, _ in _read_preset("details").get(str(table), ())]
