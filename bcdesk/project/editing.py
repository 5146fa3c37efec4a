"""Writing settings into the text of bcdesk.toml, so that each comment stays with what it is about."""

import re
from collections.abc import Collection, Mapping, MutableMapping, Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from pydantic import BaseModel
from tomlkit.items import AoT, Table

from bcdesk.model.endpoints import Endpoint
from bcdesk.project.settings import FORMAT_VERSION

_LISTS = {"tables": ("ref", "output"), "exports": ("name", "to"), "schedules": ("name", "command")}
"""For each list: the key by which an entry is recognised, and a second that tells entries apart if that is equal."""


def write_settings(text: str, settings: BaseModel) -> str:
    document = tomlkit.parse(text if text.endswith("\n") or not text else f"{text}\n")
    document[_written_key(document, "version")] = FORMAT_VERSION
    _update(document, settings, skipped=_LISTS)
    for name, keys in _LISTS.items():
        _update_list(document, name, getattr(settings, name), *keys)
    return tomlkit.dumps(document)


def _update_list(
    document: MutableMapping[str, Any], name: str, models: Sequence[BaseModel], identity: str, tiebreaker: str
) -> None:
    """Each model takes over the entry that it was read from, with that entry's comments, wherever it now stands."""

    def has_value_of(entry: Table, key: str, model: BaseModel) -> bool:
        keys = ("table", "endpoint") if key == "ref" else (key,)
        written = str(entry.get(_written_key(entry, *keys), "")).strip()
        if key == "ref":
            with suppress(ValueError):
                written = str(Endpoint.parse(written))
        return written == str(getattr(model, key))

    key = _written_key(document, name)
    listed = document.get(key)
    if not (models and isinstance(listed, AoT)):
        document.pop(key, None)
        if not models:
            return
        document[key] = tomlkit.aot()
        listed = document[key]
    *headings, following = _take_headings(listed)
    unused = list(zip(listed, headings, strict=True))
    present = {str(getattr(model, identity)) for model in models}
    entries: list[tuple[Table, str]] = []
    for position, model in enumerate(models):
        candidates = [old for old in unused if has_value_of(old[0], identity, model)]
        if identity == "name" and len(models) == len(listed) and not candidates:
            # A renamed export or schedule is recognised by its position.
            previous = listed[position]
            candidates = [
                old
                for old in unused
                if old[0] is previous and str(previous.get(_written_key(previous, identity))) not in present
            ]
        exact = [old for old in candidates if has_value_of(old[0], tiebreaker, model)]
        entry, heading = next(iter(exact or candidates), (tomlkit.table(), "\n"))
        unused = [old for old in unused if old[0] is not entry]
        _update(entry, model)
        entries.append((entry, heading or entry.trivia.indent))
    del listed[:]
    for entry, heading in entries:
        listed.append(entry)
        entry.trivia.indent = heading
    _put_tail(listed[-1], following)


def _take_headings(entries: Sequence[Table]) -> list[str]:
    """Removes and returns the comments above each entry, and last those above whatever follows the list.

    tomlkit attaches them to the entry before. A heading starts at the last blank line above its entry.
    """
    headings = [""]
    for entry in entries:
        tail = _take_tail(entry)
        start = max((blank.start() for blank in re.finditer(r"(?m)^(?:[ \t]*\n)+", tail)), default=0)
        _put_tail(entry, tail[:start])
        headings.append(tail[start:])
    return headings


def _take_tail(section: Mapping[str, Any]) -> str:
    """Removes the comments and blank lines after a section's last key, where tomlkit would put a new key below them."""
    tail = ""
    while isinstance(section, Table) and section.value.body and section.value.body[-1][0] is None:
        tail = section.value.body.pop()[1].as_string() + tail
    return tail


def _put_tail(section: Mapping[str, Any], tail: str) -> None:
    if isinstance(section, Table):
        section.value.body.extend(tomlkit.parse(tail).body)


def _written_key(section: Mapping[str, Any], *keys: str) -> str:
    """Returns one of the keys as the file spells it, which may be in any case, or else the first."""
    return next((written for written in section if written.strip().lower() in keys), keys[0])


def _update(section: MutableMapping[str, Any], model: BaseModel, skipped: Collection[str] = ()) -> None:
    tail = _take_tail(section)
    for name, field in type(model).model_fields.items():
        key, value = _written_key(section, field.alias or name, name), getattr(model, name)
        if name in skipped:
            continue
        if name in ("url", "endpoint"):
            value = model.model_dump()[name]  # This puts back the company that the address named.
        if key not in section and value == field.default and name != "auth":
            continue  # A default is not written out, apart from the way of signing in.
        value = list(value) if isinstance(value, tuple) else value
        if isinstance(value, BaseModel):
            _update(section.setdefault(key, {}), value)
        elif isinstance(value, dict) and isinstance(section.get(key), Table):
            _update_keys(section[key], value)
        elif value in ("", None, {}):
            section.pop(key, None)
        elif isinstance(value, dict) and section.get(key) != value:
            # As a table of its own, it would take in any key that someone adds at the end of the entry.
            inline = tomlkit.inline_table()
            inline.update(value)
            section[key] = inline
        elif section.get(key) != value:
            section[key] = value
    _put_tail(section, tail)


def _update_keys(table: Table, values: Mapping[str, Any]) -> None:
    """The table stays, since it also holds the comments above whatever follows it."""
    tail = _take_tail(table)
    for key in [key for key in table if key not in values]:
        del table[key]
    table.update({key: value for key, value in values.items() if table.get(key) != value})
    _put_tail(table, tail)
