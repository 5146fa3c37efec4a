"""Changing which fields of a project's tables are masked, and saying what the next run then does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bcdesk.mapping import build_layout, sql_name
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError
from bcdesk.model.names import did_you_mean, join_first
from bcdesk.model.tables import Field, Table
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.planning.personal import field_named, refusal, suggested_masks, written_masks
from bcdesk.planning.tables import pick_tables
from bcdesk.project import Project, TableSettings
from bcdesk.project.masks import MaskKind
from bcdesk.reporting.views.rules import is_needed_for_figures
from bcdesk.setup.mask_key import make_key_for_first_hash

_VERBS = {"hash": "hashes", "blank": "blanks"}


@dataclass(frozen=True)
class FieldMask:
    output: str
    no: int | None
    """An endpoint's property has no number."""
    field: str
    kind: MaskKind | None


@dataclass
class MaskChanges:
    tables: tuple[TableSettings, ...]
    """The project's entries with the changes."""
    fields: list[FieldMask] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Each names a table that could not be looked at."""
    _edits: list[tuple[Table, Mapping[int, MaskKind | None]]] = field(default_factory=list)

    def add(self, entry: TableSettings, table: Table, changes: Mapping[int, MaskKind | None]) -> None:
        self._edits.append((table, changes))
        self.tables = with_masks(self.tables, table, changes)
        self.fields += _listed(entry, table, changes)

    def applied_to(self, tables: tuple[TableSettings, ...]) -> tuple[TableSettings, ...]:
        """Makes the same changes to entries that may have been edited meanwhile."""
        for table, changes in self._edits:
            tables = with_masks(tables, table, changes)
        return tables


def with_masks(
    tables: Iterable[TableSettings], table: Table, changes: Mapping[int, MaskKind | None]
) -> tuple[TableSettings, ...]:
    """None takes a mask off. A mask counts for every entry of its table, so all of them are changed."""

    def changed(entry: TableSettings) -> TableSettings:
        masks: dict[str, MaskKind] = {}
        pending = dict(changes)
        for name, kind in entry.mask.items():
            found = field_named(table, name)
            if not found or found.no not in changes:
                masks[name] = kind
            elif new := pending.pop(found.no, None):
                masks[name] = new
        masks |= {_spelling(table, table.by_number[no]): new for no, new in pending.items() if new}
        return _with_mask(entry, masks)

    return tuple(changed(entry) if entry.number == table.id else entry for entry in tables)


def _with_mask(entry: TableSettings, masks: Mapping[str, MaskKind]) -> TableSettings:
    """Only the masks are validated, since the rest of an entry may be half typed."""
    return entry.model_copy(update={"mask": TableSettings.model_validate({"table": 1, "mask": masks}).mask})


def _spelling(table: Table, masked: Field) -> str:
    """A number survives the renaming of its field."""
    return masked.name if table.endpoint else str(masked.no)


def _output(entry: TableSettings, table: Table) -> str:
    return entry.output or sql_name(table.name)


def _listed(entry: TableSettings, table: Table, masks: Mapping[int, MaskKind | None]) -> list[FieldMask]:
    output = _output(entry, table)
    return [
        FieldMask(output, None if table.endpoint else no, table.by_number[no].name, kind) for no, kind in masks.items()
    ]


def _described(
    project: Project, only: Sequence[str], control: RunControl | None = None, secret: str | None = None
) -> tuple[list[tuple[TableSettings, Table]], list[str]]:
    """No plans are made, because a mask with a mistake stops its table's plan, and must still be corrected."""
    entries = project.settings.tables
    if not entries:
        raise InputError("project.no_tables", "The project lists no tables.", "Add some before you mask their fields.")
    with open_source(with_few_retries(project), control, secret) as source:
        found = source.find(browsing_company(project, source.companies()), [entry.ref for entry in entries])

    def names(entry: TableSettings) -> list[str]:
        table = found[entry.ref]
        own = [_output(entry, table), table.name] if isinstance(table, Table) else [entry.label]
        return [*own, str(entry.ref)]

    described, warnings = [], []
    for entry in pick_tables(entries, only, names):
        if isinstance(table := found[entry.ref], Table):
            described.append((entry, table))
        else:
            warnings.append(f"{entry.label}: {table.what}")
    return described, warnings


def present_masks(project: Project, only: Sequence[str] = ()) -> tuple[list[FieldMask], list[str]]:
    """Returns the masks that apply to each entry, and warnings about those that cannot."""
    described, warnings = _described(project, only)
    masks = []
    for entry, table in described:
        masks += _listed(entry, table, written_masks(project.settings.tables, table))
        for name, kind in entry.mask.items():
            found = field_named(table, name)
            if mistake := refusal(table, found, kind) if found else f'It masks "{name}", and has no such field.':
                warnings.append(f"{_output(entry, table)}: {mistake}")
    return masks, warnings


def mask_suggested(
    project: Project, only: Sequence[str] = (), control: RunControl | None = None, secret: str | None = None
) -> MaskChanges:
    """Works out the masks for all likely personal fields that are copied in the clear. It saves nothing."""
    described, warnings = _described(project, only, control, secret)
    changes = MaskChanges(project.settings.tables, warnings=warnings)
    for entry, table in described:
        try:
            layout, _ = build_layout(table, "", project.mapping(entry.mapping) if entry.mapping else None)
        except InputError as error:
            warnings.append(f"{_output(entry, table)}: {error.what}")
        else:
            changes.add(entry, table, suggested_masks(table, layout.positions, written_masks(changes.tables, table)))
    return changes


def mask_fields(project: Project, table_name: str, names: Sequence[str], kind: MaskKind | None) -> MaskChanges:
    """Works out the entries with these fields masked, or with their masks off. It saves nothing."""
    described, warnings = _described(project, [table_name])
    if not described:
        raise InputError("table.unknown", warnings[0], "Run `bcdesk check` to see what the table needs.")
    (entry, table), changes = described[0], MaskChanges(project.settings.tables)
    present, wanted = written_masks(changes.tables, table), dict[int, MaskKind | None]()
    for name in names:
        if found := field_named(table, name):
            if kind and (reason := why_refused(table, found, kind, project.settings.reports.enabled)):
                raise InputError("mask.refused", reason, "Nothing was changed. Choose another field or kind of mask.")
            wanted |= {found.no: kind} if present.get(found.no) != kind else {}
        elif not kind and any(name in each.mask for each in changes.tables if each.number == table.id):
            # The field has left Business Central.
            changes.tables = tuple(_without(each, name) if each.number == table.id else each for each in changes.tables)
            changes.fields.append(FieldMask(_output(entry, table), None, name, None))
        else:
            step = f"{did_you_mean(name, (each.name for each in table.fields))}See `bcdesk fields {table.ref}`."
            raise InputError("mask.field", f'{_output(entry, table)} has no field "{name}".', step)
    changes.add(entry, table, wanted)
    return changes


def save_masks(project: Project, changes: MaskChanges) -> bool:
    """Returns whether a key was made. It is only made for the project's first hash."""
    saved = project.save(project.settings.model_copy(update={"tables": changes.tables}))
    return make_key_for_first_hash(project.settings, saved)


def why_refused(table: Table, masked: Field, kind: MaskKind, has_reports: bool) -> str:
    reason = refusal(table, masked, kind)
    if not reason and has_reports and is_needed_for_figures(table.id, masked.no):
        return f"{masked.name} cannot be masked: the reports need it for their figures."
    return reason


def _without(entry: TableSettings, name: str) -> TableSettings:
    return _with_mask(entry, {other: kind for other, kind in entry.mask.items() if other != name})


def mask_warnings(earlier: Sequence[TableSettings], tables: Sequence[TableSettings]) -> list[str]:
    """What the next run does to those of `tables` that are already copied, now that their masks differ."""
    warnings, is_masked = [], False
    for entry in tables:
        if not any((each.number, each.output) == (entry.number, entry.output) for each in earlier):
            continue
        before, after = (_shared_masks(entries, entry.number) for entries in (earlier, tables))
        places = [*(["its deleted rows"] if entry.keep_deleted else []), *(["its history"] if entry.history else [])]
        where = f", also in {' and '.join(places)}" if places else ""
        actions = [
            f"{verb} {_fields(names)}"
            for kind, verb in _VERBS.items()
            if (names := [name for name in after if after[name] == kind != before.get(name)])
        ]
        if actions:
            is_masked = True
            warnings.append(f"The next run rewrites {entry.label}{where}: it {' and '.join(actions)}.")
        if freed := [name for name in before if name not in after]:
            past = " Deleted rows and earlier versions stay masked." if places else ""
            warnings.append(f"The next run copies {_fields(freed)} of {entry.label} in the clear.{past}")
    if is_masked:
        warnings.append(
            "What BC no longer has cannot be got back. Backups, and files that were exported earlier, stay as they are."
        )
    return warnings


def _shared_masks(tables: Iterable[TableSettings], number: int) -> dict[str, MaskKind]:
    return {name: kind for entry in tables if entry.number == number for name, kind in entry.mask.items()}


def _fields(names: Sequence[str]) -> str:
    return f"{'field' if len(names) == 1 else 'fields'} {join_first(names, ', ', 10)}"
