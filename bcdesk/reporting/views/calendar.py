"""The views of days and of fiscal periods."""

from bcdesk.reporting.views.expressions import Expressions
from bcdesk.reporting.views.query import Rows
from bcdesk.reporting.views.sources import Sources, nested, union

# Python's own names of the months follow the machine's language.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_LEDGERS = (17, 379, 380, 5802)


def dates(sources: Sources) -> Rows:
    sql = sources.sql
    values = {
        "date": "b.the_day",
        "year": "b.month_no / 12",
        "quarter": "b.month_no % 12 / 3 + 1",
        "month_no": "b.month_no % 12 + 1",
        "month_name": _month_name(sql),
        "year_month": sql.left(sql.iso("b.the_day"), 7),
        "day": sql.part("day", "b.the_day"),
        # The first day, 1 January 1900, was a Monday.
        "weekday": f"{sql.days_between(sql.first_day, 'b.the_day')} % 7 + 1",
    }
    return Rows(_days(sources), (), values)


def fiscal_calendar(sources: Sources) -> Rows:
    sql = sources.sql
    order = "PARTITION BY a.company ORDER BY a.starting_date"
    in_years = f"""SELECT a.*, LEAD(a.starting_date) OVER ({order}) AS next_start,
  MAX(CASE WHEN a.is_new_year = 1 THEN a.starting_date END) OVER ({order} ROWS UNBOUNDED PRECEDING) AS year_start
FROM {sources.table(50, "starting_date name is_new_year is_closed")} AS a"""
    periods = f"""SELECT y.*,
  ROW_NUMBER() OVER (PARTITION BY y.company, y.year_start ORDER BY y.starting_date) AS period_no
FROM {nested(in_years)} AS y
WHERE y.year_start IS NOT NULL"""
    first_years = f"""SELECT a.company, MIN(a.starting_date) AS first_start
FROM {sources.table(50, "starting_date is_new_year")} AS a
WHERE a.is_new_year = 1
GROUP BY a.company"""
    month_end = sql.month_end("d.month_no")
    days = f"""SELECT k.company, d.the_day, d.month_no, p.name, p.is_closed, p.period_no, p.starting_date,
  COALESCE(p.year_start, {sql.month_start("d.month_no / 12 * 12")}) AS year_start,
  CASE WHEN p.starting_date IS NOT NULL THEN {sql.add_days("p.next_start", "-1")}
    WHEN f.first_start <= {month_end} THEN {sql.add_days("f.first_start", "-1")} ELSE {month_end} END AS period_end
FROM {nested(_days(sources))} AS d
CROSS JOIN {sources.companies()} AS k
LEFT JOIN {nested(first_years)} AS f ON f.company = k.company
LEFT JOIN {nested(periods)} AS p
  ON p.company = k.company AND p.starting_date <= d.the_day AND (d.the_day < p.next_start OR p.next_start IS NULL)"""
    year = sql.part("year", "b.year_start")
    two_years = sql.concat(
        sql.digits(year), "'/'", sql.digits(f"({year} + 1) / 10 % 10"), sql.digits(f"({year} + 1) % 10")
    )
    is_calendar_year = f"{sql.part('month', 'b.year_start')} = 1 AND {sql.part('day', 'b.year_start')} = 1"
    values = {
        "date": "b.the_day",
        "fiscal_year": f"CASE WHEN {is_calendar_year} THEN {sql.digits(year)} ELSE {two_years} END",
        "fiscal_year_start": "b.year_start",
        "fiscal_period": "COALESCE(b.period_no, b.month_no % 12 + 1)",
        "period_name": f"COALESCE(NULLIF(b.name, ''), {_month_name(sql)})",
        "period_start": f"COALESCE(b.starting_date, {sql.month_start('b.month_no')})",
        "is_closed": "COALESCE(b.is_closed, 0)",
    }
    return Rows(days, ("date",), values)


def _month_name(sql: Expressions) -> str:
    return (
        f"CASE b.month_no % 12 {' '.join(f'WHEN {no} THEN {sql.literal(name)}' for no, name in enumerate(_MONTHS))} END"
    )


def _days(sources: Sources) -> str:
    sql = sources.sql
    ranges = union(
        f"SELECT {sql.today} AS low, {sql.today} AS high",
        *(
            f"SELECT MIN(e.posting_date), MAX(e.posting_date) FROM {sources.table(table, 'posting_date')} AS e"
            for table in _LEDGERS
        ),
    )
    first = sql.month_start(f"{sql.part('year', 'MIN(x.low)')} * 12")
    last = sql.month_end(f"{sql.part('year', 'MAX(x.high)')} * 12 + 11")
    whole = f"SELECT {first} AS low, {sql.days_between(first, last)} + 1 AS span\nFROM {nested(ranges)} AS x"
    days = sql.each_day(nested(whole))
    return f"SELECT a.the_day, {sql.month_no('a.the_day')} AS month_no\nFROM {nested(days)} AS a"
