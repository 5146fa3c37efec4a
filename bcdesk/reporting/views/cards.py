"""The views that name what entries refer to: companies, accounts, customers, vendors, items and dimensions."""

from bcdesk.reporting.catalog import CATEGORIES, DIMENSION_SLOTS
from bcdesk.reporting.views.query import Rows
from bcdesk.reporting.views.sources import Sources, nested, union

SALE = 1
"""The ordinal of Item Ledger Entry Type."""
SOLD_TO = "CASE WHEN e.source_type = 1 THEN e.source_no ELSE '' END"
"""The customer of a value entry."""
_WITH_DIMENSION_SET = (17, 21, 25, 5802)
_HAS_CARD = {"has_card": "CASE WHEN a.no IS NULL THEN 0 ELSE 1 END"}


def companies(sources: Sources) -> Rows:
    return Rows(f"SELECT k.company FROM {sources.companies()} AS k", ())


def account_cards(sources: Sources) -> str:
    accounts = sources.table(
        15, "no name account_type:name category category:name is_balance indentation totaling subcategory_no"
    )
    return nested(f"""SELECT g.*, s.name AS subcategory
FROM {accounts} AS g
LEFT JOIN {sources.table(570, "entry_no name")} AS s ON s.company = g.company AND s.entry_no = g.subcategory_no""")


def account_values(sources: Sources) -> dict[str, str]:
    """The columns that describe an account, whose row of `account_cards` is called a."""
    category = f"COALESCE(NULLIF(a.category_name, ''), {sources.sql.literal(CATEGORIES[0])})"
    last = len(CATEGORIES)
    return {
        "account_name": "a.name",
        "category": category,
        "category_order": f"CASE WHEN a.category BETWEEN 1 AND {last - 1} THEN a.category ELSE {last} END",
        "subcategory": f"COALESCE(NULLIF(a.subcategory, ''), {category})",
    }


def accounts(sources: Sources) -> Rows:
    used = f"SELECT e.company, e.account_no FROM {sources.table(17, 'account_no')} AS e"
    values = {
        **account_values(sources),
        "account_type": "COALESCE(a.account_type_name, 'Posting')",
        "statement": "CASE WHEN a.is_balance = 0 THEN 'Income Statement' ELSE 'Balance Sheet' END",
        "indentation": "COALESCE(a.indentation, 0)",
        "totaling": "a.totaling",
    }
    return _cards(sources, 15, "account_no", account_cards(sources), [used], values)


def customers(sources: Sources) -> Rows:
    sales = sources.table(5802, "entry_type source_type source_no")
    buyers = f"SELECT e.company, {SOLD_TO} FROM {sales} AS e WHERE e.entry_type = {SALE}"
    return _parties(sources, "customer", "salesperson", 18, 379, buyers)


def vendors(sources: Sources) -> Rows:
    return _parties(sources, "vendor", "purchaser", 23, 380)


def items(sources: Sources) -> Rows:
    cards = sources.table(27, "no name item_type:name item_category base_unit posting_group")
    used = f"SELECT e.company, e.item_no FROM {sources.table(5802, 'item_no')} AS e"
    values = {name: f"a.{name}" for name in ("item_category", "base_unit", "posting_group")}
    return _cards(
        sources, 27, "item_no", cards, [used], {**values, "item_name": "a.name", "item_type": "a.item_type_name"}
    )


def _parties(sources: Sources, party: str, person: str, table: int, details: int, *also_used: str) -> Rows:
    cards = sources.table(table, "no name city country_code posting_group person_code")
    used = f"SELECT e.company, e.no FROM {sources.table(details, 'no')} AS e"
    values = {name: f"a.{name}" for name in ("city", "country_code", "posting_group")}
    values |= {f"{party}_name": "a.name", f"{person}_code": "a.person_code"}
    return _cards(sources, table, f"{party}_no", cards, [used, *also_used], values)


def _cards(sources: Sources, table: int, number: str, cards: str, used: list[str], values: dict[str, str]) -> Rows:
    """Entries outlive a deleted card. Their numbers get a row too, so that a join loses no amount."""
    distinct = (query.replace("SELECT", "SELECT DISTINCT", 1) for query in used)
    numbers = "\nUNION\n".join(
        [f"SELECT e.company, e.no AS {number} FROM {sources.table(table, 'no')} AS e", *distinct]
    )
    join = f"LEFT JOIN {cards} AS a ON a.company = b.company AND a.no = b.{number}"
    return Rows(numbers, (number,), values | _HAS_CARD, join)


def _set_entries(sources: Sources) -> str:
    return f"""SELECT e.*, v.name AS value_name
FROM {sources.table(480, "dimension_set_id dimension_code value_code")} AS e
LEFT JOIN {sources.table(349, "dimension_code value_code name")} AS v
  ON v.company = e.company AND v.dimension_code = e.dimension_code AND v.value_code = e.value_code"""


def dimension_set_entries(sources: Sources) -> Rows:
    dimensions = sources.table(348, "dimension_code name")
    join = f"LEFT JOIN {dimensions} AS d ON d.company = b.company AND d.dimension_code = b.dimension_code"
    return Rows(_set_entries(sources), ("dimension_set_id", "dimension_code"), {"dimension_name": "d.name"}, join)


def dimension_sets(sources: Sources) -> Rows:
    slots = [f"dimension_{slot}" for slot in DIMENSION_SLOTS]

    def used(table: int) -> str:
        return f"SELECT DISTINCT e.company, e.dimension_set_id FROM {sources.table(table, 'dimension_set_id')} AS e"

    entries = union(
        f"SELECT x.company, x.dimension_set_id, x.dimension_code, x.value_code, x.value_name\n"
        f"FROM {nested(_set_entries(sources))} AS x",
        f"SELECT k.company, 0, NULL, NULL, NULL FROM {sources.companies()} AS k",
        # An entry can arrive before its set does. The set gets a row without values, so that a join loses no amount.
        *(
            f"SELECT u.company, u.dimension_set_id, NULL, NULL, NULL FROM {nested(used(table))} AS u"
            for table in _WITH_DIMENSION_SET
        ),
    )
    columns = ",\n  ".join(
        f"MAX(s.{slot}) AS {slot}, "
        f"MAX(CASE WHEN e.dimension_code = s.{slot} THEN e.value_code END) AS {slot}_code, "
        f"MAX(CASE WHEN e.dimension_code = s.{slot} THEN e.value_name END) AS {slot}_name"
        for slot in slots
    )
    sets = f"""SELECT e.company, e.dimension_set_id,
  {columns}
FROM {nested(entries)} AS e
LEFT JOIN {sources.table(98, " ".join(slots))} AS s ON s.company = e.company
GROUP BY e.company, e.dimension_set_id"""
    return Rows(sets, ("dimension_set_id",))
