"""The expressions that each database spells in its own way.

A month is handled as its number, year * 12 + month - 1. In the name of an amount, `$` marks where SQLite needs two
columns: it has no decimals, so it adds whole ten-thousandths, and apart from them the ten digits that follow.
"""

from abc import ABC, abstractmethod

from bcdesk.destinations.constructs import EXACT_COLLATION
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.sqlite import SqliteDialect
from bcdesk.destinations.sqlserver.dialect import SqlServerDialect
from bcdesk.reporting.catalog import Kind

FIRST_YEAR = 1900
"""Power BI and Excel have no earlier dates."""
MONTH_PLACES, _DAY_PLACES = 5, 7
"""The digits of the number of months, and of days, from then to the year 9999."""
_DIGITS = "VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)"


class Expressions(ABC):
    today: str
    first_day = f"CAST('{FIRST_YEAR}-01-01' AS date)"
    types: dict[Kind, str]
    indexes_closing_entries = False
    """Whether closing entries are found through an index of their own, and subtracted from the sums of all entries.

    The flag is a row's last column. To reach it PostgreSQL decodes all the others, which doubles the time of a scan.
    """
    joins_only_on_columns = False
    """Whether a join on a computed value, such as a month, compares every pair of rows unless `once` stores it."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.literal = dialect.literal

    def each(self, *items: str) -> str:
        """A select list of items that hold amounts."""
        return ", ".join(item.replace("$", "") for item in items)

    def stored_amount(self, column: str, name: str) -> str:
        return f"COALESCE({column}, 0) AS {name}"

    def amount(self, value: str) -> str:
        # Babelfish's CAST cuts places off, where the others round.
        return f"CAST(ROUND({value.replace('$', '')}, 4) AS {self.types[Kind.AMOUNT]})"

    def quantity(self, value: str) -> str:
        return self.cast(value.replace("$", ""), Kind.QUANTITY)

    def cast(self, value: str, kind: Kind) -> str:
        return f"CAST({value} AS {self.types[kind]})"

    def exact(self, text: str) -> str:
        """The text in the one collation that all texts have inside a view."""
        return text

    def is_true(self, column: str) -> str:
        return f"{column} = 1"

    def concat(self, *texts: str) -> str:
        return f"({' || '.join(texts)})"

    def digits(self, number: str) -> str:
        return self.cast(number, Kind.TEXT)

    def left(self, text: str, length: int) -> str:
        return f"LEFT({text}, {length})"

    def in_key(self, code: str, length: int) -> str:
        """A code as part of a key. One with unusual characters is spelled in digits, which no collation confuses."""
        return f"CASE WHEN {self._is_unusual(code)} THEN {self._spelled(code, length)} ELSE {code} END"

    def month_no(self, day: str) -> str:
        return f"({self.part('year', day)} * 12 + {self.part('month', day)} - 1)"

    def repeat(self, times: str, places: int) -> tuple[str, str]:
        """Joins that repeat each row fewer than 10 ** `places` times, and the repetition's number from 0.

        Each join adds one digit and drops what is too large already, so the work grows only with the rows produced.
        """
        joins, terms = [], []
        for place in reversed(range(places)):
            terms.append(f"d{place}.n * {10**place}")
            joins.append(f"JOIN ({_DIGITS}) AS d{place} (n) ON {' + '.join(terms)} < {times}")
        return "\n".join(joins), f"({' + '.join(terms)})"

    def each_day(self, period: str) -> str:
        """A query with a row for each day, called the_day. `period` is one row, with the day `low` and a `span`."""
        joins, step = self.repeat("r.span", _DAY_PLACES)
        return f"SELECT {self.add_days('r.low', step)} AS the_day\nFROM {period} AS r\n{joins}"

    def unselective(self, column: str) -> str:
        """The column for a comparison that most rows pass."""
        return column

    def once(self, query: str) -> str:
        """The query in a form that a join works out once, and not again for each row of its other side."""
        return query

    def failure(self, message: str) -> str:
        """A condition that stops a query with an error, which quotes the message."""
        return f"CAST((SELECT {self.literal(message)}) AS integer) = 1"

    def list_views(self, schema_name: str) -> str:
        return f"SELECT TABLE_NAME FROM INFORMATION_SCHEMA.VIEWS WHERE TABLE_SCHEMA = {self.literal(schema_name)}"

    @abstractmethod
    def _is_unusual(self, code: str) -> str: ...

    @abstractmethod
    def _spelled(self, code: str, length: int) -> str: ...

    @abstractmethod
    def part(self, unit: str, day: str) -> str:
        """The year, month or day of a date, as an integer."""

    @abstractmethod
    def same_month(self, day: str) -> str:
        """A date that is the same for all days of a month, and lies in it. It is worked out for every G/L entry."""

    @abstractmethod
    def month_start(self, month_no: str) -> str: ...

    @abstractmethod
    def month_end(self, month_no: str) -> str: ...

    @abstractmethod
    def add_days(self, day: str, days: str) -> str: ...

    @abstractmethod
    def days_between(self, earlier: str, later: str) -> str: ...

    @abstractmethod
    def iso(self, day: str) -> str: ...

    def day_of(self, moment: str) -> str:
        return self.cast(moment, Kind.DATE)


class _Postgres(Expressions):
    today = "CURRENT_DATE"
    indexes_closing_entries = True
    first_day = f"DATE '{FIRST_YEAR}-01-01'"
    types = {  # noqa: RUF012 - never changed
        Kind.KEY: "text",
        Kind.TEXT: "text",
        Kind.INTEGER: "bigint",
        Kind.FLAG: "integer",
        Kind.DATE: "date",
        Kind.AMOUNT: "numeric(19,4)",
        Kind.QUANTITY: "double precision",
    }

    def amount(self, value: str) -> str:
        return self.cast(value.replace("$", ""), Kind.AMOUNT)

    def is_true(self, column: str) -> str:
        return column

    def _is_unusual(self, code: str) -> str:
        return f"{code} ~ '[^0-9A-Z._-]'"

    def _spelled(self, code: str, length: int) -> str:
        return f"'~' || upper(encode(convert_to({code}, 'UTF8'), 'hex'))"

    def part(self, unit: str, day: str) -> str:
        return f"CAST(date_part('{unit}', CAST({day} AS timestamp)) AS integer)"

    def same_month(self, day: str) -> str:
        return f"date_trunc('month', CAST({day} AS timestamp))"

    def month_start(self, month_no: str) -> str:
        return f"make_date(({month_no}) / 12, ({month_no}) % 12 + 1, 1)"

    def month_end(self, month_no: str) -> str:
        return f"({self.month_start(f'{month_no} + 1')} - 1)"

    def add_days(self, day: str, days: str) -> str:
        return f"({day} + ({days}))"

    def days_between(self, earlier: str, later: str) -> str:
        return f"({later} - {earlier})"

    def iso(self, day: str) -> str:
        return f"to_char(CAST({day} AS timestamp), 'YYYY-MM-DD')"

    def repeat(self, times: str, places: int) -> tuple[str, str]:
        # The planner expects 1,000 rows of generate_series but 10 of unnest, and compiles a query that looks so costly.
        return f"CROSS JOIN LATERAL unnest(ARRAY(SELECT generate_series(0, {times} - 1))) AS step (n)", "step.n"

    def each_day(self, period: str) -> str:
        return f"SELECT r.low + n AS the_day\nFROM {period} AS r, generate_series(0, r.span - 1) AS n"

    def once(self, query: str) -> str:
        return f"WITH whole AS MATERIALIZED (\n{query}\n)\nSELECT * FROM whole"


class _SqlServer(Expressions):
    today = "CAST(GETDATE() AS date)"
    types = {  # noqa: RUF012 - never changed
        Kind.KEY: "nvarchar(400)",
        Kind.TEXT: "nvarchar(250)",
        Kind.INTEGER: "bigint",
        Kind.FLAG: "int",
        Kind.DATE: "date",
        Kind.AMOUNT: "decimal(19,4)",
        Kind.QUANTITY: "float",
    }

    def exact(self, text: str) -> str:
        return f"{text} COLLATE {EXACT_COLLATION}"

    def concat(self, *texts: str) -> str:
        return f"({' + '.join(texts)})"

    def digits(self, number: str) -> str:
        return f"CAST({number} AS nvarchar(20))"

    def _is_unusual(self, code: str) -> str:
        return f"PATINDEX(N'%[^-0-9A-Z._]%', {code}) > 0"

    def _spelled(self, code: str, length: int) -> str:
        # Babelfish cannot convert bytes to hexadecimal digits.
        units = ", N'.', ".join(f"UNICODE(SUBSTRING({code}, {at + 1}, 1))" for at in range(length))
        return f"CAST(CONCAT(N'~', {units}) AS nvarchar(400))"

    def part(self, unit: str, day: str) -> str:
        return f"{unit.upper()}({day})"

    def same_month(self, day: str) -> str:
        return f"EOMONTH({day})"

    def month_start(self, month_no: str) -> str:
        return f"DATEFROMPARTS(({month_no}) / 12, ({month_no}) % 12 + 1, 1)"

    def month_end(self, month_no: str) -> str:
        return f"EOMONTH({self.month_start(month_no)})"

    def add_days(self, day: str, days: str) -> str:
        return f"DATEADD(day, {days}, {day})"

    def days_between(self, earlier: str, later: str) -> str:
        return f"DATEDIFF(day, {earlier}, {later})"

    def iso(self, day: str) -> str:
        return f"CONVERT(nvarchar(10), {day}, 23)"


class _Sqlite(Expressions):
    """It uses only functions that are built in, so that any client can read the views."""

    today = "date('now', 'localtime')"
    first_day = f"'{FIRST_YEAR}-01-01'"
    types = {  # noqa: RUF012 - never changed
        Kind.KEY: "TEXT",
        Kind.TEXT: "TEXT",
        Kind.INTEGER: "INTEGER",
        Kind.FLAG: "INTEGER",
        Kind.DATE: "TEXT",
        Kind.AMOUNT: "REAL",
        Kind.QUANTITY: "REAL",
    }
    joins_only_on_columns = True
    _REST = 10**10
    _SHIFT = 4 * 10**8
    """Added before a division, because that cuts towards zero and must round down."""

    def each(self, *items: str) -> str:
        return ", ".join(item.replace("$", suffix) for item in items for suffix in ("", "_rest"))

    def stored_amount(self, column: str, name: str) -> str:
        point = f"instr({column} || '.', '.')"
        whole = f"substr({column}, 1, {point} - 1) || substr(substr({column}, {point} + 1) || '0000', 1, 4)"
        sign = f"CASE WHEN {column} GLOB '-*' THEN '-' ELSE '' END"
        rest = f"{sign} || substr(substr({column}, {point} + 5) || '0000000000', 1, 10)"
        # CAST would silently give the largest integer for an amount that does not fit.
        too_large = f"json_extract('{{}}', 'An amount does not fit decimal(19,4): ' || {column})"
        return (
            f"CASE WHEN abs(CAST({column} AS REAL)) > 9.2e14 THEN {too_large} "
            f"ELSE COALESCE(CAST({whole} AS INTEGER), 0) END AS {name}, "
            f"CASE WHEN length({column}) > {point} + 4 THEN CAST({rest} AS INTEGER) ELSE 0 END AS {name}_rest"
        )

    def amount(self, value: str) -> str:
        """Rounds half away from zero, as the other databases do."""
        units, rest = self._parts(value)
        is_negative = f"({units} + {rest} / {self._REST}.0 < 0)"
        offset = self._REST // 2 + self._SHIFT * self._REST
        carry = f"({rest} + {offset} - {is_negative}) / {self._REST} - {self._SHIFT}"
        return f"CAST(({units} + ({carry})) / 10000.0 AS REAL)"

    def quantity(self, value: str) -> str:
        units, rest = self._parts(value)
        return f"CAST(({units} + {rest} / {self._REST}.0) / 10000.0 AS REAL)"

    def left(self, text: str, length: int) -> str:
        return f"substr({text}, 1, {length})"

    def _parts(self, value: str) -> tuple[str, str]:
        return f"({value.replace('$', '')})", f"({value.replace('$', '_rest')})"

    def _is_unusual(self, code: str) -> str:
        return f"{code} GLOB '*[^0-9A-Z._-]*'"

    def _spelled(self, code: str, length: int) -> str:
        return f"'~' || hex({code})"

    def part(self, unit: str, day: str) -> str:
        place = {"year": "1, 4", "month": "6, 2", "day": "9, 2"}[unit]
        return f"CAST(substr({day}, {place}) AS INTEGER)"

    def same_month(self, day: str) -> str:
        return f"substr({day}, 1, 8) || '01'"

    def month_start(self, month_no: str) -> str:
        return f"printf('%04d-%02d-01', ({month_no}) / 12, ({month_no}) % 12 + 1)"

    def month_end(self, month_no: str) -> str:
        # SQLite has no date after the year 9999 from which to go back a day.
        return f"COALESCE(date({self.month_start(month_no)}, '+1 month', '-1 day'), '9999-12-31')"

    def add_days(self, day: str, days: str) -> str:
        return f"date(julianday({day}) + ({days}))"

    def days_between(self, earlier: str, later: str) -> str:
        return f"CAST(julianday({later}) - julianday({earlier}) AS INTEGER)"

    def iso(self, day: str) -> str:
        return day

    def day_of(self, moment: str) -> str:
        return f"substr({moment}, 1, 10)"

    def repeat(self, times: str, places: int) -> tuple[str, str]:
        zeros = f"'[' || replace(hex(zeroblob({times} - 1)), '00', '0,') || '0]'"
        return f"JOIN json_each({zeros}) AS step", "step.key"

    def each_day(self, period: str) -> str:
        # SQLite expects many rows of a recursion, and so indexes the days instead of scanning a ledger for each.
        return f"""WITH RECURSIVE days (the_day, span) AS (
SELECT r.low, r.span FROM {period} AS r
UNION ALL SELECT date(the_day, '+1 day'), span - 1 FROM days WHERE span > 1)
SELECT the_day FROM days"""

    def once(self, query: str) -> str:
        # OFFSET keeps the query whole. The recursion has one row, but makes SQLite expect enough to build an index.
        one_row = "WITH RECURSIVE one (n) AS (SELECT 1 UNION ALL SELECT n FROM one WHERE n = 0) SELECT n FROM one"
        return f"SELECT whole.* FROM (\n{query}\n) AS whole\nCROSS JOIN ({one_row})\nLIMIT -1 OFFSET 0"

    def unselective(self, column: str) -> str:
        # Without statistics, SQLite expects ten rows from any look-up in an index. The plus rules the index out.
        return f"+{column}"

    def failure(self, message: str) -> str:
        return f"json_extract('{{}}', {self.literal(message)}) = 1"

    def list_views(self, schema_name: str) -> str:
        return "SELECT name FROM sqlite_master WHERE type = 'view'"


def expressions_for(dialect: Dialect) -> Expressions:
    if isinstance(dialect, SqlServerDialect):
        return _SqlServer(dialect)
    return _Sqlite(dialect) if isinstance(dialect, SqliteDialect) else _Postgres(dialect)
