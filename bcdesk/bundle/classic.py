"""The classic style: BCCL's own lines, one or two for each table, and a script for each company."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from string import punctuation
from urllib.parse import quote

from bcdesk.bundle.scripts import FIRST_RUN, LOADS, RUN, SYNCS, CmdScript, command_line
from bcdesk.filters import parse_view
from bcdesk.mapping import MappingFile
from bcdesk.model.control import RunControl
from bcdesk.model.durations import minutes_in_words
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.layout import COMPANY_COLUMN
from bcdesk.model.names import slug
from bcdesk.model.tables import SYSTEM_MODIFIED_AT
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.companies import company_names_to_copy, find_company
from bcdesk.planning.connect import open_destination, open_source, with_few_retries
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.planning.unlogged_deletions import unlogged_deletions_problem
from bcdesk.project import Project, ScheduleSettings, Settings, TableSettings
from bcdesk.project.durations import MINUTES_IN_A_DAY
from bcdesk.project.mappings import free_path
from bcdesk.project.timetable import covers, is_same_company, task_limit_minutes

_RETENTION = ((1, 5, 30), (5, 15, 60), (15, 30, 120), (60, 120, 360), (1440, 1440, 2880))
"""BCCL's manual gives, for each interval, the least look-back and the recommended one, in minutes."""

_LOGGED_AT = 2
"""The Change Log's field Date and Time."""
_LOOK_BACK_WARNING = (
    "Classic scripts lose the changes of an outage that is longer than their look-back, and cannot be verified. "
    'The style "bcdesk" has neither fault.'
)


def _look_back_limits(gap: int) -> tuple[int, int]:
    """Returns the least look-back and the recommended one for a schedule's longest pause, all in minutes."""
    for interval, least, recommended in _RETENTION:
        if gap <= interval:
            # A pause between two rows of the table needs twice its length, kept between the two rows' least values.
            least_below = max(minutes for shorter, minutes, _ in _RETENTION if shorter <= gap)
            # A look-back that only equals the pause loses whatever changes while a run starts late.
            return max(gap + 1, min(least, max(2 * gap, least_below))), recommended
    return gap + 1, gap + MINUTES_IN_A_DAY


def look_back(schedule: ScheduleSettings) -> int:
    """Returns how many minutes back the schedule's lines read."""
    return schedule.look_back.minutes or _look_back_limits(schedule.longest_gap)[1]


def _since(field: int, minutes: int) -> str:
    """Returns the condition, in BCCL's syntax, that a time lies within the look-back."""
    length = f"{minutes}M" if minutes % 60 else f"{minutes // 60}H"
    return f"Field{field}=1({{minutes(-{length})}}..)"


@dataclass(frozen=True)
class ClassicTable:
    entry: TableSettings
    """It has an output and a mapping, even if the project's own entry has none yet."""
    per_company: bool
    needs_full_read: bool
    """Its rows can change, or enter its view, while SystemModifiedAt stands still."""
    new_mapping: str
    """The text of the mapping file, if that is still to be written."""


def classic_tables(
    project: Project, control: RunControl | None, warn: Callable[[str], None]
) -> tuple[list[str], list[ClassicTable]]:
    """Asks BC for what the scripts need: the project's companies, and each table's name and mapping."""
    _require_supported(project.settings)
    with open_source(with_few_retries(project), control) as source:
        companies = source.companies()
        names = list(company_names_to_copy(project.settings.source.companies, companies))
        planned = plan_tables(project, source, browsing_company(project, companies), datetime.now(UTC))
        if broken := [plan for plan in planned if isinstance(plan, BrokenTable)]:
            raise broken[0].error
        plans = [plan for plan in planned if isinstance(plan, TablePlan)]
        for name in names:
            if problem := unlogged_deletions_problem(project.settings, source, find_company(name, companies), plans):
                warn(str(problem))
    column_names = _existing_column_names(project, plans, len(names), control, warn)
    tables: list[ClassicTable] = []
    for plan in plans:
        path, text = plan.settings.mapping, ""
        if not path:
            path = free_path(project.folder, plan.output, (table.entry.mapping for table in tables))
            text = MappingFile.for_table(plan.table, None, column_names.get(plan.output, {})).dumps()
        entry = plan.settings.model_copy(update={"output": plan.output, "mapping": path})
        layout = plan.layout(None)[0]
        is_calculated = plan.view.moving or plan.view.on_flow_field or layout.has_flow_fields or bool(layout.dimensions)
        tables.append(ClassicTable(entry, plan.table.per_company, is_calculated, text))
    return names, tables


def _existing_column_names(
    project: Project, plans: list[TablePlan], companies: int, control: RunControl | None, warn: Callable[[str], None]
) -> dict[str, dict[int, str]]:
    """Returns the database's column names by output and field number, for new mappings to keep.

    It also refuses a table that merges several companies' rows without a column that tells them apart. `companies`
    is how many the project copies.
    """
    merged = [plan for plan in plans if plan.table.per_company and (len(plan.settings.companies) or companies) > 1]
    if project.settings.destination.schema_per_company:
        merged = []
    column_names: dict[str, dict[int, str]] = {}
    try:
        with open_destination(project, control, create=False) as destination:
            schemas = ((plan, destination.inspect(destination.location(plan.output))) for plan in merged)
            unsafe = [plan for plan, schema in schemas if schema and not schema.find(COMPANY_COLUMN)]
            if destination.is_set_up():
                column_names = {plan.output: destination.column_names(plan.output) for plan in plans}
    except Cancelled:
        raise
    except BcdeskError as error:
        unsafe = [plan for plan in merged if plan.settings.adopt]
        warn(f"The database could not be asked, so any new mapping has the default column names. {error.what}")
    if unsafe:
        raise InputError(
            "bundle.classic",
            f"{unsafe[0].output} is not known to have {COMPANY_COLUMN}, so companies would replace each other's rows.",
            "Set adopt = true for it and run `bcdesk load`, which adds that column.",
        )
    return column_names


def classic_scripts(settings: Settings, companies: list[str], tables: list[ClassicTable], bccl: str) -> list[CmdScript]:
    """With several companies, each gets its own two scripts, and the main scripts call those."""
    writer = _ScriptWriter(settings, companies, tables, bccl)
    if len(companies) == 1:
        return writer.scripts(companies[0])
    loads, syncs, slugs = [], [], Counter(map(slug, companies))
    for company in companies:
        name = slug(company, with_digest=slugs[slug(company)] > 1)
        load, sync = writer.scripts(company)
        loads.append(_as_company_script(load, name))
        syncs.append(_as_company_script(sync, name))
    ids = [schedule.id for schedule in settings.timetable]
    steps = {step: [f"{_call_line(part)} {step}" for part in syncs if step in part.steps] for step in ids}
    load = CmdScript(FIRST_RUN, LOADS, list(map(_call_line, loads)), {})
    return [load, CmdScript(RUN, SYNCS, list(map(_call_line, syncs)), steps), *loads, *syncs]


def _as_company_script(script: CmdScript, company_slug: str) -> CmdScript:
    purpose = f"The part of {script.path} that is about one company."
    steps = {step: lines for step, lines in script.steps.items() if lines}
    return CmdScript(f"companies/{company_slug}-{script.path}", purpose, script.everything, steps, logs=False)


def _call_line(script: CmdScript) -> str:
    return "call " + script.path.replace("/", "\\")


def _require_supported(settings: Settings) -> None:
    schedules, tables = settings.timetable, settings.tables
    needs = [f'The schedule "{schedule.name}" verifies' for schedule in schedules if schedule.command == "verify"]
    needs += [f"{table.output or f'Table {table.table}'} has keep_deleted" for table in tables if table.keep_deleted]
    needs += [f"{table.output or f'Table {table.table}'} has history" for table in tables if table.history]
    needs += [f"{table.output or f'Table {table.table}'} has a mask" for table in tables if table.mask]
    others = [schedule for schedule in schedules if not schedule.is_for_tables]
    needs += [f'The schedule "{schedule.name}" runs {schedule.command}' for schedule in others]
    needs += [f"{table.title} is an endpoint" for table in tables if table.endpoint]
    if not tables:
        needs.append("The project has only exports")
    if settings.source.auth not in ("s2s", "basic"):
        needs.append(f"The sign-in is {settings.source.auth}")
    if needs:
        what = f"{needs[0]}, which classic scripts cannot do."
        raise InputError("bundle.classic", what, 'Take that out, or use the style "bcdesk".')


def classic_warnings(settings: Settings, tables: list[ClassicTable]) -> Iterator[str]:
    yield _LOOK_BACK_WARNING
    for schedule in settings.timetable:
        least, recommended = _look_back_limits(schedule.longest_gap)
        if schedule.command == "sync" and look_back(schedule) < least:
            actual, pause, advice = map(minutes_in_words, (look_back(schedule), schedule.longest_gap, recommended))
            yield (
                f'The schedule "{schedule.name}" looks back {actual}, but pauses for up to {pause}, '
                f"so changes can be lost. Set look_back to {advice}."
            )
    for schedule in settings.timetable:
        if task_limit_minutes(settings.bundle, schedule):
            yield f'The time limit of "{schedule.name}" can end a script midway, and later tables lose changes.'
    if not settings.bundle.add_deletions_from_change_log:
        yield "Without add_deletions_from_change_log, rows that are deleted in BC stay in SQL."
    if filtered := [table.output or f"table {table.table}" for table in settings.tables if table.view]:
        yield f"With classic scripts, a row that leaves its table's view may stay in SQL: {', '.join(filtered)}."
    if read_in_full := [table.entry.output for table in tables if table.needs_full_read]:
        yield f"Every run reads these in full, because of a FlowField or a moving date: {', '.join(read_in_full)}."


@dataclass(frozen=True)
class _ScriptWriter:
    settings: Settings
    companies: Sequence[str]
    tables: Sequence[ClassicTable]
    bccl: str

    def scripts(self, company: str) -> list[CmdScript]:
        """Returns the company's script for the first run, and that for later runs."""
        schedules = self.settings.timetable
        steps = {schedule.id: self._lines(company, schedule) for schedule in schedules}
        sync = self._lines(company, minutes=max(map(look_back, schedules)))
        return [CmdScript(FIRST_RUN, LOADS, self._lines(company), {}), CmdScript(RUN, SYNCS, sync, steps)]

    def _lines(self, company: str, schedule: ScheduleSettings | None = None, minutes: int = 0) -> list[str]:
        """A schedule that syncs has its own look-back, and otherwise `minutes` is it. With none, the lines load."""
        minutes = look_back(schedule) if schedule and schedule.command == "sync" else minutes
        chosen = [table for table in self.tables if company in self._companies_of(table, schedule)]
        return [self._line(words, company) for table in chosen for words in self._commands(table, minutes)]

    def _companies_of(self, table: ClassicTable, schedule: ScheduleSettings | None) -> list[str]:
        """A table that the companies share is read once, through the first of them."""
        found = [company for company in self.companies if not schedule or covers(schedule, table.entry, company)]
        if not table.per_company:
            return found[:1]
        named = table.entry.companies
        return [company for company in found if not named or any(is_same_company(company, name) for name in named)]

    def _commands(self, table: ClassicTable, minutes: int) -> Iterator[list[str]]:
        entry, is_incremental = table.entry, minutes > 0 and not table.needs_full_read
        output = entry.output if entry.output.isidentifier() else "[" + entry.output.replace("]", "]]") + "]"
        conditions = [condition.text for condition in parse_view(entry.view).conditions]
        if is_incremental:
            conditions.append(_since(SYSTEM_MODIFIED_AT, minutes))
        view = [f"view=WHERE({','.join(conditions)})"] if conditions else []
        source = ["-s", f"table={entry.table}"]
        target = ["-o", output, *_option("-m", entry.mapping.replace("/", "\\"))]
        getdata = ["-t", "getdata", *source, *view, "-f", "sql", *target]
        yield getdata if is_incremental else [*getdata, "--sqlprecommand", f"TRUNCATE TABLE {output}"]
        if is_incremental and self.settings.bundle.add_deletions_from_change_log:
            yield ["-t", "changelog", *source, f"view=WHERE({_since(_LOGGED_AT, minutes)})", *target]

    def _line(self, words: list[str], company: str) -> str:
        words = [*words, *_option("--company", company)]
        # A script is ASCII, so bccl gets any other text percent-encoded.
        if not all(word.isascii() and word.isprintable() for word in words):
            words = [*(quote(word, safe=" " + punctuation.replace("%", "")) for word in words), "--escaped"]
        return command_line(self.bccl, *words)


def _option(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]
