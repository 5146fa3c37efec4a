"""The views of receivables and payables. All amounts come from the detailed entries, as they do in BC."""

from dataclasses import dataclass

from bcdesk.reporting.catalog import AGE_BUCKETS
from bcdesk.reporting.views.query import Rows, carried_forward
from bcdesk.reporting.views.sources import Sources, nested

_BUCKET_ENDS = (0, 30, 60, 90)
_AMOUNTS = ("amount", "amount_lcy")
_DUE_DATE = "COALESCE(e.due_date, e.posting_date, b.first_date)"


@dataclass(frozen=True)
class Ledger:
    party: str
    entries: int
    details: int
    owed_sign: str

    def movements(self, sources: Sources) -> Rows:
        fields = "detail_no entry_type:name posting_group transaction_no"
        query = f"SELECT d.*, d.posting_date AS first_date {self._from_details(sources, fields)}"
        values = {
            "entry_type": "b.entry_type_name",
            "posting_group": "COALESCE(NULLIF(b.posting_group, ''), e.posting_group)",
            "owed_lcy": f"{self.owed_sign}b.amount_lcy$",
        }
        return self._with_entries(sources, query, ("detail_no",), values)

    def open_today(self, sources: Sources) -> Rows:
        sql = sources.sql
        sums = f"""SELECT d.company, d.entry_no, MAX(d.no) AS no, MIN(d.posting_date) AS first_date,
  {sql.each(*(f"SUM(d.{name}$) AS {name}_total$" for name in _AMOUNTS))}
{self._from_details(sources)}
GROUP BY d.company, d.entry_no"""
        is_open = " OR ".join(f"{sql.quantity(f'o.{name}_total$')} <> 0" for name in _AMOUNTS)
        query = f"SELECT o.*\nFROM {nested(sums)} AS o\nWHERE {is_open}"
        return self._with_entries(sources, query, ("entry_no",), self._aged(sources, sql.today))

    def aging(self, sources: Sources) -> Rows:
        sql = sources.sql
        month_no = sql.month_no("d.posting_date")
        last_ended = f"({sql.month_no(sql.add_days(sql.today, '1'))} - 1)"
        months = f"""SELECT d.company, d.entry_no, {month_no} AS month_no, MAX(d.no) AS no,
  MIN(d.posting_date) AS first_date, {sql.each(*(f"SUM(d.{name}$) AS {name}$" for name in _AMOUNTS))}
{self._from_details(sources)} AND {month_no} <= {last_ended}
GROUP BY d.company, d.entry_no, {month_no}"""
        query = f"""SELECT f.company, f.entry_no, f.no, f.first_date, f.shown_month_no AS month_no,
  {sql.each(*(f"f.{name}_total$" for name in _AMOUNTS))}
FROM {nested(carried_forward(sql, months, "m.entry_no", _AMOUNTS, last_ended, while_open=True))} AS f"""
        return self._with_entries(
            sources, query, ("entry_no", "month"), self._aged(sources, sql.month_end("b.month_no"))
        )

    def _from_details(self, sources: Sources, fields: str = "") -> str:
        details = sources.table(self.details, f"entry_no no posting_date amount amount_lcy is_excluded {fields}")
        # A planner expects almost no rows to pass a test for equality on an expression.
        return f"FROM {details} AS d\nWHERE d.is_excluded <> 1"

    def _aged(self, sources: Sources, day: str) -> dict[str, str]:
        days = sources.sql.days_between(_DUE_DATE, day)

        def by_bucket(results: list[str]) -> str:
            cases = (f"WHEN {days} <= {end} THEN {result}" for end, result in zip(_BUCKET_ENDS, results, strict=False))
            return f"CASE {' '.join(cases)} ELSE {results[-1]} END"

        return {
            "posting_date": "COALESCE(e.posting_date, b.first_date)",
            "remaining": "b.amount_total$",
            "remaining_lcy": "b.amount_lcy_total$",
            "owed_lcy": f"{self.owed_sign}b.amount_lcy_total$",
            "days_overdue": days,
            "age_bucket": by_bucket(list(map(sources.sql.literal, AGE_BUCKETS))),
            "age_bucket_order": by_bucket([str(order + 1) for order in range(len(AGE_BUCKETS))]),
        }

    def _with_entries(self, sources: Sources, query: str, key: tuple[str, ...], values: dict[str, str]) -> Rows:
        """An amount counts even if its ledger entry has yet to arrive, since tables are synced one after another."""
        fields = (
            "entry_no posting_date document_type:name document_no currency_code posting_group due_date dimension_set_id"
        )
        described = {
            f"{self.party}_no": "b.no",
            "document_type": "e.document_type_name",
            "document_no": "e.document_no",
            "due_date": _DUE_DATE,
            "dimension_set_id": "COALESCE(e.dimension_set_id, 0)",
            "entry_currency": "COALESCE(NULLIF(e.currency_code, ''), c.currency)",
        }
        join = (
            f"LEFT JOIN {sources.table(self.entries, fields)} AS e ON e.company = b.company AND e.entry_no = b.entry_no"
        )
        return Rows(query, key, described | values, join)


CUSTOMERS = Ledger("customer", 21, 379, "")
VENDORS = Ledger("vendor", 25, 380, "-")
