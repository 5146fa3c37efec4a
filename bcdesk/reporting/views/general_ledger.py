"""The views of G/L entries, the trial balance and the financial statements."""

from bcdesk.reporting.catalog import CATEGORIES, UNCLOSED_PROFIT
from bcdesk.reporting.views.cards import account_cards, account_values
from bcdesk.reporting.views.expressions import FIRST_YEAR
from bcdesk.reporting.views.query import Rows, carried_forward, latest_month
from bcdesk.reporting.views.sources import Sources, nested, union

_SPLIT = {
    "net_change": ("amount", 0),
    "debit": ("debit", 0),
    "credit": ("credit", 0),
    "closing_entries": ("amount", 1),
    "closing_debit": ("debit", 1),
    "closing_credit": ("credit", 1),
}
"""Each column's field, and whether it takes the closing entries or the others."""
_LIABILITIES, _EQUITY = CATEGORIES.index("Liabilities"), CATEGORIES.index("Equity")


def _split(rows: str) -> dict[str, str]:
    return {
        name: f"CASE WHEN {rows}.is_closing = {closing} THEN {rows}.{source}$ ELSE 0 END"
        for name, (source, closing) in _SPLIT.items()
    }


def entries(sources: Sources) -> Rows:
    fields = (
        "entry_no account_no posting_date is_closing document_type:name document_no description source_code "
        "transaction_no is_system_created dimension_set_id amount debit credit"
    )
    values = {"document_type": "b.document_type_name", **_split("b")}
    return Rows(f"SELECT e.* FROM {sources.table(17, fields)} AS e", ("entry_no",), values)


def _sums(sources: Sources) -> str:
    """The sums by account and month, and those of closing entries apart by day. This is the pass over the entries."""
    sql = sources.sql
    entries = sources.table(17, "account_no posting_date:stored is_closing:stored amount debit credit")
    month, is_closing = sql.same_month("e.posting_date"), sql.is_true("e.is_closing")

    def summed(closing_day: str = "", where: str = "", sign: str = "") -> str:
        return f"""SELECT e.company, e.account_no, {month} AS in_month,
  {closing_day or "CAST(NULL AS date)"} AS closing_day, {sign}COUNT(*) AS entry_count,
  {sql.each(*(f"{sign}SUM(e.{name}$) AS {name}$" for name in ("amount", "debit", "credit")))}
FROM {entries} AS e{where}
GROUP BY {", ".join(filter(None, ("e.company", "e.account_no", month, closing_day)))}"""

    if not sql.indexes_closing_entries:
        return summed(f"CASE WHEN {is_closing} THEN e.posting_date END")
    only_closing = f"\nWHERE {is_closing}"
    return union(summed(), summed(where=only_closing, sign="-"), summed("e.posting_date", only_closing))


def _months(sources: Sources) -> str:
    """The sums of each account and month that has entries."""
    sql = sources.sql
    month_no, first = sql.month_no("g.in_month"), FIRST_YEAR * 12
    numbered = f"""SELECT g.*, CASE WHEN {month_no} > {first} THEN {month_no} ELSE {first} END AS month_no,
  CASE WHEN g.closing_day IS NULL THEN 0 ELSE 1 END AS is_closing
FROM {nested(_sums(sources))} AS g"""
    closed_at_end = f"CASE WHEN n.closing_day = {sql.month_end('n.month_no')} THEN n.amount$ ELSE 0 END"
    amounts = {**_split("n"), "amount": "n.amount$", "closed_at_end": closed_at_end}
    return f"""SELECT n.company, n.account_no, n.month_no,
  SUM(CASE WHEN n.is_closing = 0 THEN n.entry_count ELSE 0 END) AS entry_count,
  {sql.each(*(f"SUM({value}) AS {name}$" for name, value in amounts.items()))}
FROM {nested(numbered)} AS n
GROUP BY n.company, n.account_no, n.month_no"""


def _balances(sources: Sources) -> str:
    sql = sources.sql
    amounts = sql.each(
        *(f"CASE WHEN f.is_first = 1 THEN f.{name}$ ELSE 0 END AS {name}$" for name in _SPLIT),
        "f.amount_total$ - CASE WHEN f.is_first = 1 THEN f.amount$ ELSE 0 END AS opening_balance$",
        "f.amount_total$ - CASE WHEN f.is_first = 1 THEN f.closed_at_end$ ELSE 0 END AS balance$",
    )
    carried = carried_forward(sql, _months(sources), "m.account_no", ["amount"], latest_month(sql))
    return f"SELECT f.company, f.account_no, f.shown_month_no AS month_no,\n  {amounts}\nFROM {nested(carried)} AS f"


def _join_account(cards: str) -> str:
    return f"JOIN {cards} AS a ON a.company = b.company AND a.no = b.account_no"


def trial_balance(sources: Sources) -> Rows:
    join = f"LEFT {_join_account(sources.table(15, 'no name'))}"
    return Rows(_balances(sources), ("account_no", "month"), {"account_name": "a.name"}, join)


def income_statement(sources: Sources) -> Rows:
    join = f"{_join_account(account_cards(sources))}\nWHERE a.is_balance < 1 AND b.entry_count > 0"
    return Rows(
        _months(sources), ("account_no", "month"), {**account_values(sources), "amount": "-b.net_change$"}, join
    )


def balance_sheet(sources: Sources) -> Rows:
    sql = sources.sql
    line = "CASE WHEN g.is_balance = 0 THEN NULL ELSE x.account_no END"
    lines = f"""SELECT x.company, {line} AS account_no, x.month_no, {sql.each("SUM(x.balance$) AS balance$")}
FROM {nested(_balances(sources))} AS x
LEFT JOIN {sources.table(15, "no is_balance")} AS g ON g.company = x.company AND g.no = x.account_no
GROUP BY x.company, {line}, x.month_no"""
    profit = sql.literal(UNCLOSED_PROFIT)
    for_profit = {
        "account_name": profit,
        "category": sql.literal(CATEGORIES[_EQUITY]),
        "category_order": str(_EQUITY),
        "subcategory": profit,
    }
    values = {
        name: f"CASE WHEN b.account_no IS NULL THEN {for_profit[name]} ELSE {value} END"
        for name, value in account_values(sources).items()
    }
    is_credit = f"b.account_no IS NULL OR a.category IN ({_LIABILITIES}, {_EQUITY})"
    values["amount"] = f"CASE WHEN {is_credit} THEN -b.balance$ ELSE b.balance$ END"
    return Rows(
        lines, ("account_no", "month"), values, f"LEFT {_join_account(account_cards(sources))}", null_in_key=True
    )
