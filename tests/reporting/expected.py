"""Every report, computed in plain Python from the demo's rows. It shares nothing with the views' SQL.

A report is a list of rows, each a dictionary of the view's columns other than its keys.
"""

import calendar
from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from types import SimpleNamespace

from bcdesk.demo.tables.catalog import catalog

DAY = timedelta(1)
CATEGORIES = {1: "Assets", 2: "Liabilities", 3: "Equity", 4: "Income", 5: "Cost of Goods Sold", 6: "Expense"}
BUCKETS = ((0, "Not due"), (30, "1-30"), (60, "31-60"), (90, "61-90"), (10**7, "Over 90"))
PARTIES = {"customer": (18, 21, 379, "salesperson", 1), "vendor": (23, 25, 380, "purchaser", -1)}


def month_end(day):
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def months(first, last):
    """The first and last day of each month from that of `first` to that of `last`."""
    start = first.replace(day=1)
    while start <= last:
        yield start, month_end(start)
        start = month_end(start) + DAY


def total(rows, name):
    return sum((getattr(row, name) for row in rows), Decimal(0))


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def as_date(text):
    return text and date.fromisoformat(text.removeprefix("C"))


def days_of(books):
    """The shared calendar of these companies' books."""
    years = [day.year for each in books for day in each.posting_dates]
    first = date(min(years), 1, 1)
    return [first + offset * DAY for offset in range((date(max(years), 12, 31) - first).days + 1)]


def calendar_rows(books):
    return [
        {
            "date": day,
            "year": day.year,
            "quarter": (day.month + 2) // 3,
            "month_no": day.month,
            "month_name": calendar.month_name[day.month],
            "year_month": f"{day:%Y-%m}",
            "month": day.replace(day=1),
            "month_end": month_end(day),
            "day": day.day,
            "weekday": day.isoweekday(),
        }
        for day in days_of(books)
    ]


class Books:
    """One company's books as the demo holds them when each table is first read."""

    def __init__(self, demo, company, today):
        self.demo, self.company, self.today = demo, company, today
        self.setup = self.read(98, lcy=71, d1=79, d2=80, **{f"d{slot}": 80 + slot for slot in range(3, 9)})[0]
        self.currency = self.setup.lcy or f"LCY ({company})"

    def read(self, table, **fields):
        """Rows with typed values. An option also has `<name>_name`, and a date `<name>_closes`."""
        definitions = [catalog()[table].fields[no] for no in fields.values()]
        rows = []
        for values in self.demo.rows(table, list(fields.values()), self.company):
            row = dict(zip(fields, values, strict=True))
            for name, field in zip(fields, definitions, strict=True):
                if field.type == "Decimal":
                    row[name] = Decimal(row[name])
                elif field.type == "Date":
                    row[f"{name}_closes"], row[name] = str(row[name]).startswith("C"), as_date(row[name])
                elif field.type == "Option":
                    row[f"{name}_name"] = dict(field.members)[row[name]].strip()
            rows.append(SimpleNamespace(**row))
        return rows

    @cached_property
    def entries(self):
        return self.read(
            17, no=1, account=3, day=4, kind=5, document=6, text=7, amount=17, source=28, system=29, transaction=52,
            debit=53, credit=54, set=480,
        )  # fmt: skip

    @cached_property
    def values(self):
        return self.read(
            5802, no=1, item=2, day=3, kind=4, source=5, document=6, location=8, group=9, quantity=13, invoiced=14,
            sales=17, salesperson=22, discount=23, source_type=41, actual=43, posted=45, document_type=79, expected=151,
            other_cost=152, expected_posted=158, set=480,
        )  # fmt: skip

    @cached_property
    def posting_dates(self):
        details = self.read(379, day=4) + self.read(380, day=4)
        return {self.today} | {row.day for row in self.entries + self.values + details}

    def companies(self):
        return [{"company_name": self.company, "currency": self.currency}]

    def fiscal_calendar(self, days):
        periods = self.read(50, start=1, name=2, is_new=3, closed=4)
        return [self._fiscal_day(day, periods) for day in days]

    def _fiscal_day(self, day, periods):
        begun = [period for period in periods if period.start <= day]
        years = [period.start for period in begun if period.is_new]
        if not years:
            return {
                "date": day,
                "fiscal_year": str(day.year),
                "fiscal_year_start": date(day.year, 1, 1),
                "fiscal_period": day.month,
                "period_name": calendar.month_name[day.month],
                "period_start": day.replace(day=1),
                "period_end": month_end(day),
                "is_closed": 0,
            }
        start, period, later = years[-1], begun[-1], periods[len(begun) :]
        return {
            "date": day,
            "fiscal_year": f"{start.year}" + ("" if (start.month, start.day) == (1, 1) else f"/{start.year % 100 + 1}"),
            "fiscal_year_start": start,
            "fiscal_period": sum(each.start >= start for each in begun),
            "period_name": period.name or calendar.month_name[period.start.month],
            "period_start": period.start,
            "period_end": later[0].start - DAY if later else None,
            "is_closed": int(period.closed),
        }

    @cached_property
    def chart(self):
        """The columns of each account, by number. One that has entries and no card is on the balance sheet."""
        subcategories = {row.no: row.text for row in self.read(570, no=1, text=6)}
        chart = {}
        for card in self.read(15, no=1, name=2, kind=4, category=8, balance=9, indent=19, totaling=34, sub=80):
            category = CATEGORIES.get(card.category, "Uncategorised")
            chart[card.no] = {
                "account_no": card.no,
                "account_name": card.name,
                "account_type": card.kind_name,
                "statement": "Balance Sheet" if card.balance else "Income Statement",
                "category": category,
                "category_order": card.category or 7,
                "subcategory": subcategories.get(card.sub) or category,
                "indentation": card.indent,
                "totaling": card.totaling,
                "has_card": 1,
            }
        unknown = {"statement": "Balance Sheet", "category": "Uncategorised", "category_order": 7, "has_card": 0}
        for entry in self.entries:
            chart.setdefault(entry.account, {"account_no": entry.account, **unknown})
        return chart

    def accounts(self):
        return list(self.chart.values())

    def parties(self, party):
        table, _, details, person, _ = PARTIES[party]
        used = {row.no for row in self.read(details, no=9)}
        if party == "customer":
            used |= {row["customer_no"] for row in self.sales()}
        columns = {f"{party}_no": 1, f"{party}_name": 2, "city": 7, "posting_group": 21, f"{person}_code": 29}
        return _with_cardless([vars(row) for row in self.read(table, **columns, country_code=35)], f"{party}_no", used)

    def items(self):
        cards = self.read(27, item_no=1, item_name=3, base_unit=8, kind=10, posting_group=11, item_category=5702)
        rows = [vars(card) | {"item_type": card.kind_name} for card in cards]
        rows = [{name: value for name, value in row.items() if not name.startswith("kind")} for row in rows]
        return _with_cardless(rows, "item_no", {row["item_no"] for row in self.inventory_movements()})

    def dimension_set_entries(self):
        dimensions = {row.code: row.name for row in self.read(348, code=1, name=2)}
        names = {(row.dimension, row.code): row.name for row in self.read(349, dimension=1, code=2, name=3)}
        return [
            {
                "dimension_set_id": row.set,
                "dimension_code": row.dimension,
                "dimension_name": dimensions.get(row.dimension, ""),
                "value_code": row.code,
                "value_name": names.get((row.dimension, row.code), ""),
            }
            for row in self.read(480, set=1, dimension=2, code=3)
        ]

    def dimension_sets(self):
        rows = []
        for number, members in (
            {0: []} | grouped(self.dimension_set_entries(), lambda row: row["dimension_set_id"])
        ).items():
            row = {"dimension_set_id": number}
            for slot in range(1, 9):
                dimension = getattr(self.setup, f"d{slot}")
                member = next((each for each in members if each["dimension_code"] == dimension), {})
                row[f"dimension_{slot}"] = dimension
                row[f"dimension_{slot}_code"] = member.get("value_code", "")
                row[f"dimension_{slot}_name"] = member.get("value_name", "")
            rows.append(row)
        return rows

    def gl_entries(self):
        return [
            {
                "entry_no": entry.no,
                "account_no": entry.account,
                "posting_date": entry.day,
                "is_closing": int(entry.day_closes),
                "document_type": entry.kind_name,
                "document_no": entry.document,
                "description": entry.text,
                "source_code": entry.source,
                "transaction_no": entry.transaction,
                "is_system_created": int(entry.system),
                "dimension_set_id": entry.set,
                "currency": self.currency,
                **_turnover([entry]),
            }
            for entry in self.entries
        ]

    def trial_balance(self):
        rows, last = [], max(self.today, *(entry.day for entry in self.entries))
        for account, entries in grouped(self.entries, lambda entry: entry.account).items():
            for start, end in months(min(entry.day for entry in entries), last):
                so_far = [entry for entry in entries if entry.day < end or (entry.day == end and not entry.day_closes)]
                rows.append(
                    {
                        **self._account_month(account, start, "account_no", "account_name"),
                        "opening_balance": total([entry for entry in entries if entry.day < start], "amount"),
                        **_turnover([entry for entry in entries if start <= entry.day <= end]),
                        "balance": total(so_far, "amount"),
                    }
                )
        return rows

    def _account_month(self, account, month, *names):
        names = names or ("account_no", "account_name", "category", "category_order", "subcategory")
        columns = {name: value for name, value in self.chart[account].items() if name in names}
        return {**columns, "month": month, "month_end": month_end(month), "currency": self.currency}

    def _is_income(self, account):
        return self.chart[account]["statement"] == "Income Statement"

    def income_statement(self):
        counted = [entry for entry in self.entries if self._is_income(entry.account) and not entry.day_closes]
        return [
            {**self._account_month(*key), "amount": -total(entries, "amount")}
            for key, entries in grouped(counted, lambda entry: (entry.account, entry.day.replace(day=1))).items()
        ]

    def balance_sheet(self):
        rows, unclosed = [], defaultdict(Decimal)
        for line in self.trial_balance():
            account, month, balance = line["account_no"], line["month"], line["balance"]
            if self._is_income(account):
                unclosed[month] += balance
                continue
            sign = -1 if self.chart[account]["category"] in ("Liabilities", "Equity") else 1
            rows.append({**self._account_month(account, month), "balance": balance, "amount": sign * balance})
        profit = {
            "account_no": None,
            "account_name": "Profit not yet closed",
            "category": "Equity",
            "category_order": 3,
        }
        for month, balance in unclosed.items():
            period = {"month": month, "month_end": month_end(month), "currency": self.currency}
            rows.append({**profit, **period, "balance": balance, "amount": -balance})
        return rows

    def _ledger(self, party):
        """Each ledger entry, with its columns and the detailed entries that count."""
        _, entries, details, _, _ = PARTIES[party]
        found = self.read(details, no=1, entry=2, kind=3, day=4, amount=7, lcy=8, transaction=13, group=44, out=7000004)
        by_entry = grouped([detail for detail in found if not detail.out], lambda detail: detail.entry)
        for entry in self.read(
            entries, no=1, party=3, day=4, kind=5, document=6, currency=11, group=22, due=37, set=480
        ):
            columns = {
                f"{party}_no": entry.party,
                "entry_no": entry.no,
                "document_type": entry.kind_name,
                "document_no": entry.document,
                "posting_date": entry.day,
                "due_date": entry.due or entry.day,
                "dimension_set_id": entry.set,
                "currency": self.currency,
                "entry_currency": entry.currency or self.currency,
            }
            yield entry, columns, by_entry[entry.no]

    def open_entries(self, party):
        aged = (_aged(party, columns, details, self.today) for _, columns, details in self._ledger(party))
        return [row for row in aged if row]

    def aging(self, party):
        return [
            {**row, "month": start, "month_end": end}
            for _, columns, details in self._ledger(party)
            for start, end in months(min((detail.day for detail in details), default=self.today), self.today)
            if end <= self.today
            and (row := _aged(party, columns, [detail for detail in details if detail.day <= end], end))
        ]

    def owed_on(self, party, day):
        """What was open on any day, by entry."""
        owed = {
            entry.no: PARTIES[party][-1] * total([detail for detail in details if detail.day <= day], "lcy")
            for entry, _, details in self._ledger(party)
        }
        return {no: amount for no, amount in owed.items() if amount}

    def movements(self, party):
        return [
            {
                **columns,
                "detail_no": detail.no,
                "entry_type": detail.kind_name,
                "posting_date": detail.day,
                "posting_group": detail.group or entry.group,
                "transaction_no": detail.transaction,
                "amount": detail.amount,
                "amount_lcy": detail.lcy,
                "owed_lcy": PARTIES[party][-1] * detail.lcy,
            }
            for entry, columns, details in self._ledger(party)
            for detail in details
        ]

    def _value_columns(self, value):
        return {
            "entry_no": value.no,
            "posting_date": value.day,
            "document_type": value.document_type_name,
            "document_no": value.document,
            "item_no": value.item,
            "location_code": value.location,
            "dimension_set_id": value.set,
            "currency": self.currency,
        }

    def sales(self):
        return [
            {
                **self._value_columns(value),
                "customer_no": value.source if value.source_type_name == "Customer" else "",
                "salesperson_code": value.salesperson,
                "quantity": -value.invoiced,
                "sales_amount": value.sales,
                "cost_amount": -value.actual - value.other_cost,
                "margin": value.sales + value.actual + value.other_cost,
                "discount_amount": -value.discount,
            }
            for value in self.values
            if value.kind_name == "Sale"
        ]

    def inventory_movements(self):
        return [
            {
                **self._value_columns(value),
                "entry_type": value.kind_name,
                "posting_group": value.group,
                "quantity": value.quantity,
                "cost_actual": value.actual,
                "cost_expected": value.expected,
                "cost_posted": value.posted,
                "expected_cost_posted": value.expected_posted,
            }
            for value in self.values
            if value.kind_name
        ]

    def inventory_value(self):
        rows, moved = [], [value for value in self.values if value.kind_name]
        last = max(self.today, *(value.day for value in moved))
        for (item, location), values in grouped(moved, lambda value: (value.item, value.location)).items():
            for start, end in months(min(value.day for value in values), last):
                so_far = [value for value in values if value.day <= end]
                quantity, actual, expected = (total(so_far, name) for name in ("quantity", "actual", "expected"))
                if quantity or actual or expected:
                    place = {"item_no": item, "location_code": location, "month": start, "month_end": end}
                    costs = {"cost_actual": actual, "cost_expected": expected, "inventory_value": actual + expected}
                    rows.append({**place, "quantity": quantity, "currency": self.currency, **costs})
        return rows


def _with_cardless(cards, number, used):
    missing = used - {card[number] for card in cards}
    return [card | {"has_card": 1} for card in cards] + [{number: no, "has_card": 0} for no in missing]


def _turnover(entries):
    closing = [entry for entry in entries if entry.day_closes]
    ordinary = [entry for entry in entries if not entry.day_closes]
    return {
        "net_change": total(ordinary, "amount"),
        "debit": total(ordinary, "debit"),
        "credit": total(ordinary, "credit"),
        "closing_entries": total(closing, "amount"),
        "closing_debit": total(closing, "debit"),
        "closing_credit": total(closing, "credit"),
    }


def _aged(party, columns, details, day):
    remaining, local = total(details, "amount"), total(details, "lcy")
    if not remaining and not local:
        return None
    overdue = (day - columns["due_date"]).days
    order, bucket = next((order, name) for order, (limit, name) in enumerate(BUCKETS, 1) if overdue <= limit)
    return {
        **columns,
        "remaining": remaining,
        "remaining_lcy": local,
        "owed_lcy": PARTIES[party][-1] * local,
        "days_overdue": overdue,
        "age_bucket": bucket,
        "age_bucket_order": order,
    }
