"""Setting aside the parts of a profile that one customer's Business Central does not have."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime

from bcdesk.filters import parse_view, resolve_view
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.names import did_you_mean
from bcdesk.model.tables import Table
from bcdesk.profiles.idle_masks import has_field, may_be_idle
from bcdesk.profiles.tree import HEADER, Tree, mapping_of
from bcdesk.profiles.wording import title_of

Described = Mapping[int | str, Table | BcdeskError]
_ABSENT = ("connector.no_table", "connector.refused", "endpoint.unknown")


@dataclass
class Fitted:
    tree: Tree
    lacking: list[str] = field(default_factory=list)
    absent_masks: list[tuple[int | str, str]] = field(default_factory=list)
    is_checked: bool = True
    """False if BC could not say whether it has one of the tables."""


def ref_of(entry: Tree) -> int | str:
    ref: int | str = entry.get("endpoint") or entry["table"]
    return ref


def fit(offered: Tree, had: Tree, described: Described, absent_masks: list[tuple[int | str, str]]) -> Fitted:
    """What the project `had` is never set aside: a table that vanishes from BC after it was copied is a fault."""
    fitted = Fitted(deepcopy(offered))
    gone: dict[str, set[str]] = {"tables": set(), "exports": set()}
    for name, names in gone.items():
        for key, entry in list(fitted.tree[name].items()):
            table, earlier, title = described.get(ref_of(entry)), had[name].get(key), title_of(name, entry)
            if isinstance(table, Table):
                stays = _fit_filter(fitted, title, entry, earlier, table)
                if stays:
                    _fit_mapping(fitted, title, entry, earlier or {}, table)
            elif table and table.code in _ABSENT:
                stays = bool(earlier)
                if not stays:
                    why = f" {table.what}" if table.code == "connector.refused" else ""
                    fitted.lacking.append(f"{title} is left out, since this Business Central lacks it.{why}")
            else:
                stays, fitted.is_checked = True, False
            if not stays:
                del fitted.tree[name][key]
                names.update(_names(name, entry))
        names.difference_update(*(_names(name, entry) for entry in fitted.tree[name].values()))
    _keep_masks(fitted, offered)
    for name in gone:
        for key, entry in fitted.tree[name].items():
            if isinstance(table := described.get(ref_of(entry)), Table):
                _note_masks(fitted, title_of(name, entry), entry, had[name].get(key, {}), table, absent_masks)
            else:
                fitted.absent_masks += [mask for mask in absent_masks if mask[0] == ref_of(entry)]
    _fit_schedules(fitted, gone)
    return fitted


def _keep_masks(fitted: Fitted, offered: Tree) -> None:
    """A table's masks also cover its other entries and its exports, which must not lose them when it is set aside."""
    for gone in (entry for key, entry in offered["tables"].items() if key not in fitted.tree["tables"]):
        for entry in (*fitted.tree["tables"].values(), *fitted.tree["exports"].values()):
            if ref_of(entry) == ref_of(gone):
                blanked = {name: kind for name, kind in gone["mask"].items() if kind == "blank"}
                entry["mask"] = gone["mask"] | entry["mask"] | blanked


def _names(name: str, entry: Tree) -> set[str]:
    names = (entry["name"],) if name == "exports" else (str(ref_of(entry)), entry.get("output", ""))
    return {called.casefold() for called in names}


def _fit_filter(fitted: Fitted, title: str, entry: Tree, earlier: Tree | None, table: Table) -> bool:
    """Returns whether the entry stays. It never loses its filter, since it would then copy rows that are not wanted."""
    if "view" not in entry or (earlier and earlier.get("view") == entry["view"]):
        return True
    try:
        resolve_view(parse_view(entry["view"]), table, datetime.now(UTC), None)
    except InputError as error:
        outcome = "keeps its earlier filter" if earlier else "is left out"
        fitted.lacking.append(
            f"{title} {outcome}, since the profile's does not fit this Business Central. {error.what}"
        )
        del entry["view"]
        if earlier and "view" in earlier:
            entry["view"] = earlier["view"]
        return bool(earlier)
    return True


def _fit_mapping(fitted: Fitted, title: str, entry: Tree, earlier: Tree, table: Table) -> None:
    if not (fields := entry.get("mapping")):
        return
    keys = [key for key in fields if key != HEADER]
    for key, mapped in zip(keys, mapping_of(fields).numbered_for(table).entries, strict=True):
        if mapped.no not in table.by_number and key not in earlier.get("mapping", ()):
            del fields[key]
            label = mapped.field_name or mapped.no
            fitted.lacking.append(f'The field "{label}" of {title} is left out, since this Business Central lacks it.')


def _note_masks(
    fitted: Fitted, title: str, entry: Tree, earlier: Tree, table: Table, known: list[tuple[int | str, str]]
) -> None:
    for name in entry.get("mask", ()):
        mask = ref_of(entry), name
        if has_field(table, name):
            continue
        if not may_be_idle(table, name):
            hint = did_you_mean(name, [each.name for each in table.fields])
            fitted.lacking.append(
                f'{title} is not copied while it masks "{name}", which this Business Central lacks. '
                f"The name may be mistyped, or the field renamed. {hint}Correct the mask in the profile."
            )
        elif name not in earlier.get("mask", ()) or mask in known:
            fitted.absent_masks.append(mask)
            fitted.lacking.append(f"The mask of field {name} of {title} is idle, since this Business Central lacks it.")


def _fit_schedules(fitted: Fitted, gone: Mapping[str, set[str]]) -> None:
    """A schedule that loses all that it names goes too, because with no names it would cover everything."""
    for key, schedule in list(fitted.tree["schedules"].items()):
        for name, names in gone.items():
            left = tuple(called for called in schedule.get(name, ()) if called.casefold() not in names)
            is_idle = name == "exports" and schedule.get("command") == "export" and names and not fitted.tree[name]
            if left:
                schedule[name] = left
            elif name in schedule or is_idle:
                del fitted.tree["schedules"][key]
                fitted.lacking.append(f"{title_of('schedules', schedule)} is left out, with all that it covers.")
                break
