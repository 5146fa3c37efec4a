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
from bcdesk.project.schedules import MAINTENANCE_COMMANDS
from bcdesk.project.timetable import covers, is_same_company, task_limit_minutes

_RETENTION = (
    (1, 5, 30),
    (5, 15, 60),
    (15, 30, 120),
    (60, 120, 360),
    (MINUTES_IN_A_DAY, MINUTES_IN_A_DAY, 2 * MINUTES_IN_A_DAY),
)
"""In minutes: the interval, the least look-back and the recommended one."""

_LOGGED_AT = 2
"""The Change Log's field Date and Time."""
_WINDOWS = (
    "Classic scripts lose the changes of an outage that is longer than their look-back, and cannot be verified. "
    'The style "bcdesk" has neither fault.'
)


def _limits(gap: int) -> tuple[int, int]:
    for interval, least, recommended in _RETENTION:
        if gap <= interval:
            # A look-back that only equals the pause loses whatever changes while a run starts late.
            return max(gap + 1, min(least, max(2 * gap, _least_below(gap)))), recommended
    return gap + 1, gap + MINUTES_IN_A_DAY


def _least_below(gap: int) -> int:
    return max(least for interval, least, _ in _RETENTION if interval <= gap)


def look_back(schedule: ScheduleSettings) -> int:
    return schedule.look_back.minutes or _limits(schedule.longest_gap)[1]


def too_short(schedule: ScheduleSettings) -> str:
    """A warning, or an empty text."""
    least, recommended = _limits(schedule.longest_gap)
    if schedule.command != "sync" or look_back(schedule) >= least:
        return ""
    return (
        f'The schedule "{schedule.name}" looks back {minutes_in_words(look_back(schedule))}, but pauses for up to '
        f"{minutes_in_words(schedule.longest_gap)}, so changes can be lost. "
        f"Set look_back to {minutes_in_words(recommended)}."
    )


def expression(minutes: int) -> str:
    return f"{{minutes(-{minutes}M)}}" if minutes % 60 else f"{{minutes(-{minutes // 60}H)}}"


@dataclass(frozen=True)
class ClassicTable:
    entry: TableSettings
    """With an output and a mapping, even if the project's has none yet."""
    per_company: bool
    needs_full_read: bool
    """Its rows can change, or enter its view, while SystemModifiedAt stands still."""
    new_mapping: str
    """The text of the mapping file, if that is still to be written."""


def classic_tables(
    project: Project, control: RunControl | None, warn: Callable[[str], None]
) -> tuple[list[str], list[ClassicTable]]:
    """The project's companies and its tables."""
    with open_source(with_few_retries(project), control) as source:
        companies = source.companies()
        names = list(company_names_to_copy(project.settings.source.companies, companies))
        planned = plan_tables(project, source, browsing_company(project, companies), datetime.now(UTC))
        for broken in (plan for plan in planned if isinstance(plan, BrokenTable)):
            raise broken.error
        plans = [plan for plan in planned if isinstance(plan, TablePlan)]
        for name in names:
            if problem := unlogged_deletions_problem(project.settings, source, find_company(name, companies), plans):
                warn(str(problem))
    known = _ask_the_database(project, plans, len(names), control, warn)
    tables: list[ClassicTable] = []
    for plan in plans:
        path, text = plan.settings.mapping, ""
        if not path:
            path = free_path(project.folder, plan.output, (each.entry.mapping for each in tables))
            text = MappingFile.for_table(plan.table, None, known.get(plan.output, {})).dumps()
        entry = plan.settings.model_copy(update={"output": plan.output, "mapping": path})
        is_calculated = plan.view.moving or plan.view.on_flow_field or plan.layout(None)[0].has_flow_fields
        tables.append(ClassicTable(entry, plan.table.per_company, is_calculated, text))
    return names, tables


def _ask_the_database(
    project: Project, plans: list[TablePlan], companies: int, control: RunControl | None, warn: Callable[[str], None]
) -> dict[str, dict[int, str]]:
    """The names that the columns have. Refuses a table in which one company's rows would replace another's."""
    shared = [
        plan
        for plan in plans
        if plan.table.per_company
        and (len(plan.settings.companies) or companies) > 1
        and not project.settings.destination.schema_per_company
    ]
    known: dict[str, dict[int, str]] = {}
    try:
        with open_destination(project, control, create=False) as destination:
            shapes = ((plan, destination.inspect(destination.location(plan.output))) for plan in shared)
            mixed = [plan for plan, shape in shapes if shape and not shape.find(COMPANY_COLUMN)]
            if destination.is_set_up():
                known = {plan.output: destination.column_names(plan.output) for plan in plans}
    except Cancelled:
        raise
    except BcdeskError as error:
        mixed = [plan for plan in shared if plan.settings.adopt]
        warn(f"The database could not be asked, so any new mapping has the default column names. {error.what}")
    if mixed:
        raise InputError(
            "bundle.classic",
            f"{mixed[0].output} is not known to have {COMPANY_COLUMN}, so companies would replace each other's rows.",
            "Set adopt = true for it and run `bcdesk load`, which adds that column.",
        )
    return known


def classic_scripts(
    settings: Settings, companies: Sequence[str], tables: Sequence[ClassicTable], bccl: str, warn: Callable[[str], None]
) -> list[CmdScript]:
    for warning in filter(None, _warnings(settings)):
        warn(warning)
    if whole := [each.entry.output for each in tables if each.needs_full_read]:
        warn(f"Every run reads these in full, because of a FlowField or a moving date: {', '.join(whole)}.")
    lines = _Lines(settings, companies, tables, bccl)
    schedules = settings.timetable
    longest = max(map(look_back, schedules))
    if len(companies) == 1:
        steps = {each.id: lines.of(companies[0], each) for each in schedules}
        return [
            CmdScript(FIRST_RUN, LOADS, lines.of(companies[0]), {}),
            CmdScript(RUN, SYNCS, lines.of(companies[0], minutes=longest), steps),
        ]
    first, later, slugs = [], [], Counter(map(slug, companies))
    for company in companies:
        steps = {each.id: found for each in schedules if (found := lines.of(company, each))}
        folder, purpose = (
            f"companies/{slug(company, with_digest=slugs[slug(company)] > 1)}",
            "The part of {} that is about one company.",
        )
        first.append(CmdScript(f"{folder}-{FIRST_RUN}", purpose.format(FIRST_RUN), lines.of(company), {}, logs=False))
        later.append(
            CmdScript(f"{folder}-{RUN}", purpose.format(RUN), lines.of(company, minutes=longest), steps, logs=False)
        )
    steps = {each.id: [f"{_call(part)} {each.id}" for part in later if each.id in part.steps] for each in schedules}
    return [
        CmdScript(FIRST_RUN, LOADS, list(map(_call, first)), {}),
        CmdScript(RUN, SYNCS, list(map(_call, later)), steps),
        *first,
        *later,
    ]


def _call(script: CmdScript) -> str:
    return "call " + script.path.replace("/", "\\")


def require_possible(settings: Settings) -> None:
    needs = [f'The schedule "{each.name}" verifies' for each in settings.timetable if each.command == "verify"]
    needs += [
        f"{each.output or f'Table {each.table}'} has keep_deleted" for each in settings.tables if each.keep_deleted
    ]
    needs += [
        f'The schedule "{each.name}" runs {each.command}'
        for each in settings.timetable
        if each.command in MAINTENANCE_COMMANDS
    ]
    needs += [f"{each.title} is an endpoint" for each in settings.tables if each.endpoint]
    needs += [f"The sign-in is {settings.source.auth}"] * (settings.source.auth not in ("s2s", "basic"))
    if needs:
        what = f"{needs[0]}, which classic scripts cannot do."
        raise InputError("bundle.classic", what, 'Take that out, or use the style "bcdesk".')


def _warnings(settings: Settings) -> Iterator[str]:
    yield _WINDOWS
    yield from map(too_short, settings.timetable)
    for schedule in settings.timetable:
        if task_limit_minutes(settings.bundle, schedule):
            yield f'The time limit of "{schedule.name}" can end a script midway, and later tables lose changes.'
    if not settings.bundle.add_deletions_from_change_log:
        yield "Without add_deletions_from_change_log, rows that are deleted in BC stay in SQL."
    if filtered := [each.output or f"table {each.table}" for each in settings.tables if each.view]:
        yield f"With classic scripts, a row that leaves its table's view may stay in SQL: {', '.join(filtered)}."


@dataclass(frozen=True)
class _Lines:
    settings: Settings
    companies: Sequence[str]
    tables: Sequence[ClassicTable]
    bccl: str

    def of(self, company: str, schedule: ScheduleSettings | None = None, minutes: int = 0) -> list[str]:
        """With no look-back, those of a full load."""
        minutes = look_back(schedule) if schedule and schedule.command == "sync" else minutes
        chosen = [each for each in self.tables if company in self._companies_of(each, schedule)]
        return [self._line(words, company) for table in chosen for words in self._words(table, minutes)]

    def _companies_of(self, table: ClassicTable, schedule: ScheduleSettings | None) -> list[str]:
        own = table.entry.companies if table.per_company else ()
        found = [
            company
            for company in self.companies
            if (not own or any(is_same_company(company, name) for name in own))
            and (not schedule or covers(schedule, table.entry, company))
        ]
        return found if table.per_company else found[:1]

    def _words(self, table: ClassicTable, minutes: int) -> Iterator[list[str]]:
        entry, minutes = table.entry, minutes * (not table.needs_full_read)
        output = entry.output if entry.output.isidentifier() else "[" + entry.output.replace("]", "]]") + "]"
        conditions = [each.text for each in parse_view(entry.view).conditions]
        conditions += [f"Field{SYSTEM_MODIFIED_AT}=1({expression(minutes)}..)"] * bool(minutes)
        view = [f"view=WHERE({','.join(conditions)})"] * bool(conditions)
        target = ["-o", output, *_option("-m", entry.mapping.replace("/", "\\"))]
        getdata = ["-t", "getdata", "-s", f"table={entry.table}", *view, "-f", "sql", *target]
        yield getdata if minutes else [*getdata, "--sqlprecommand", f"TRUNCATE TABLE {output}"]
        if minutes and self.settings.bundle.add_deletions_from_change_log:
            window = f"view=WHERE(Field{_LOGGED_AT}=1({expression(minutes)}..))"
            yield ["-t", "changelog", "-s", f"table={entry.table}", window, *target]

    def _line(self, words: list[str], company: str) -> str:
        words = [*words, *_option("--company", company)]
        if not all(word.isascii() and word.isprintable() for word in words):
            words = [*(quote(word, safe=" " + punctuation.replace("%", "")) for word in words), "--escaped"]
        return command_line(self.bccl, *words)


def _option(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]
