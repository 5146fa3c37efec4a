"""What each change of a profile's update costs, once the next run carries it out."""

from dataclasses import replace

from bcdesk.mapping import default_names
from bcdesk.mapping.file import default_fields
from bcdesk.model.names import join_first
from bcdesk.model.tables import Table
from bcdesk.profiles.lacking import Described, ref_of
from bcdesk.profiles.merging import Merged
from bcdesk.profiles.tree import HEADER, Difference, Tree, differences, mapping_of
from bcdesk.profiles.wording import Change, described, setting_path

_Cost = tuple[str, bool]
"""A sentence, and whether the change loses or uncovers data, or runs something new."""
_TASKS = "The scheduled tasks must be installed again: run `bcdesk tasks install`."
_FILL = "The next sync reads the whole table to fill"


def changes_with_costs(merged: Merged, found: Described) -> list[Change]:
    changes = []
    for difference in differences(merged.old, merged.new):
        costs = _costs(difference, merged, found)
        change = described(difference, merged.new, merged.old)
        changes.append(replace(change, costs=tuple(text for text, _ in costs), is_destructive=any(d for _, d in costs)))
    return changes


def _costs(difference: Difference, merged: Merged, found: Described) -> list[_Cost]:
    new = difference.new
    match difference.path:
        case ("tables", key, *_):
            entry = merged.new["tables"].get(key) or merged.old["tables"][key]
            table = found.get(ref_of(entry))
            costs = _table_costs(difference, entry, table if isinstance(table, Table) else None)
            costs += _shared_mask_costs(difference, merged)
            return costs + [(_TASKS, False)] * (merged.after.settings.bundle.style == "classic")
        case ("schedules" | "bundle", *_):
            return [(_TASKS, False)]
        case ("exports", _, "mask", _) if not new:
            return [("The mask is taken off, so the next export writes the real values.", True)]
        case ("exports", _) if not new:
            return [("Its file stays, and is no longer written.", False)]
        case ("exports", *_):
            return [("The next export writes the file in this form, and replaces any that is there.", False)]
        case ("after", "command") if new:
            return [(f"After runs, this command is run on the server:\n{new}", True)]
        case ("after", "sql") if new:
            return [(f"After runs, this SQL is run in the database:\n{new}", True)]
        case ("purge", key):
            old, now = (getattr(project.settings.purge, key) for project in (merged.before, merged.after))
            if now is not None and (old is None or now < old):
                return [(f"The next purge removes what is older than {now:,} days.", True)]
        case ("monitor", "fleet") if new:
            return [("The project's health is sent to that place.", False)]
        case ("reports", "enabled"):
            return [
                ("The next sync makes the report views." if new else "The views are no longer kept in step.", False)
            ]
        case ("agent", _):
            return [("An agent that is running must be restarted.", False)]
    return []


def _shared_mask_costs(difference: Difference, merged: Merged) -> list[_Cost]:
    """A table's masks also cover its other entries and its exports."""
    entry = difference.new or difference.old
    if setting_path(difference) or not entry["mask"]:
        return []
    others = (other for name in ("tables", "exports") for other in merged.new[name].values() if other is not entry)
    if all(ref_of(other) != ref_of(entry) for other in others):
        return []
    if difference.new:
        return [("Its masks also cover the table's other entries and exports, whose copies are rewritten.", True)]
    return [("Its masks are taken off the table's other entries and exports, which get the real values.", True)]


def _table_costs(difference: Difference, entry: Tree, table: Table | None) -> list[_Cost]:
    old, new = difference.old, difference.new
    match setting_path(difference):
        case () if new:
            return [("The next sync loads the whole table.", False)]
        case ():
            return [("Its SQL table stays, and is no longer updated.", False)]
        case ("output",):
            return [("A full reload into a new SQL table. The old one stays, and is no longer updated.", False)]
        case ("view",):
            costs = [("The next sync reloads the whole table.", False)]
            fate = "flagged as deleted" if entry.get("keep_deleted") else "removed"
            return costs + [(f"Copied rows outside the new filter are {fate}.", True)] * bool(new)
        case ("mapping",):
            return _mapping_costs(old, new, table)
        case ("mapping", key) if key != HEADER:
            if old and new:
                return [("Its column is renamed, which breaks queries that name it.", False)] * (
                    old.mapped_name != new.mapped_name
                )
            if new:
                return [(f'A new column, "{new.mapped_name}". {_FILL} it.', False)]
            return [(f'The column "{old.mapped_name}" is emptied.', True)]
        case ("mask", _) if new:
            return [("The table and its history are rewritten, and the values that they had are gone for good.", True)]
        case ("mask", _):
            return [(f"The mask is taken off, so the real values are copied. {_FILL} the column.", True)]
        case ("history",):
            kept = "A history table is made, which starts with a copy of every row."
            return [(kept if new else "No more versions are kept.", False)]
        case ("keep_deleted",) if not new:
            return [("Rows that are flagged as deleted stay until you keep or remove them.", False)]
    return []


def _mapping_costs(old: Tree | None, new: Tree | None, table: Table | None) -> list[_Cost]:
    if not table:
        return [("Columns that are no longer mapped are emptied, and new ones are filled from BC.", True)]

    names = default_names(table)

    def fields(tree: Tree | None) -> dict[int, str]:
        if tree:
            return {entry.column_no: entry.mapped_name for entry in mapping_of(tree).numbered_for(table).entries}
        return {no: names[no] for no in default_fields(table)}

    before, after = fields(old), fields(new)
    always = {each.no for each in table.always_copied}
    costs = []
    if emptied := [name for no, name in before.items() if no not in after and no not in always]:
        costs.append((f"These columns are emptied: {join_first(emptied, ', ', 10)}.", True))
    if added := [name for no, name in after.items() if no not in before and no not in always]:
        costs.append((f"New columns: {join_first(added, ', ', 10)}. {_FILL} them.", False))
    if new and (renamed := [f"{before[no]} to {name}" for no, name in after.items() if before.get(no, name) != name]):
        costs.append(
            (f"Columns are renamed, which breaks queries that name them: {join_first(renamed, ', ', 10)}.", False)
        )
    return costs
