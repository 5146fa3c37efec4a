"""The classic style: BCCL's own lines, one or two for each table, and a script for each company."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from string import punctuation
from urllib.parse import quote

from bcdesk.bundle.batch import Script, command
from bcdesk.bundle.classic_tables import ClassicTable
from bcdesk.bundle.look_back import expression, look_back, too_short
from bcdesk.bundle.scripts import FIRST_RUN, LOADS, RUN, SYNCS
from bcdesk.filters import parse_view
from bcdesk.model.errors import InputError
from bcdesk.model.names import slug
from bcdesk.model.tables import SYSTEM_MODIFIED_AT
from bcdesk.project import ScheduleSettings, Settings
from bcdesk.project.schedules import MAINTENANCE_COMMANDS
from bcdesk.project.timetable import covers, is_same_company, task_limit_minutes

_LOGGED_AT = 2
"""The Change Log's field Date and Time."""
_WINDOWS = (
    "Classic scripts lose the changes of an outage that is longer than their look-back, and cannot be verified. "
    'The style "bcdesk" has neither fault.'
)


def classic_scripts(
    settings: Settings, companies: Sequence[str], tables: Sequence[ClassicTable], bccl: str, warn: Callable[[str], None]
) -> list[Script]:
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
            Script(FIRST_RUN, LOADS, lines.of(companies[0]), {}),
            Script(RUN, SYNCS, lines.of(companies[0], minutes=longest), steps),
        ]
    first, later, slugs = [], [], Counter(map(slug, companies))
    for company in companies:
        steps = {each.id: found for each in schedules if (found := lines.of(company, each))}
        folder, purpose = (
            f"companies/{slug(company, with_digest=slugs[slug(company)] > 1)}",
            "The part of {} that is about one company.",
        )
        first.append(Script(f"{folder}-{FIRST_RUN}", purpose.format(FIRST_RUN), lines.of(company), {}, logs=False))
        later.append(
            Script(f"{folder}-{RUN}", purpose.format(RUN), lines.of(company, minutes=longest), steps, logs=False)
        )
    steps = {each.id: [f"{_call(part)} {each.id}" for part in later if each.id in part.steps] for each in schedules}
    return [
        Script(FIRST_RUN, LOADS, list(map(_call, first)), {}),
        Script(RUN, SYNCS, list(map(_call, later)), steps),
        *first,
        *later,
    ]


def _call(script: Script) -> str:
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
        return command(self.bccl, *words)


def _option(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]
