"""The invoices, credit memos, payments and deliveries that both the G/L and the sub-ledgers are posted from."""

import random
from dataclasses import dataclass, replace
from datetime import date, timedelta

from bcdesk.demo.seed.companies import CUSTOMERS, PRODUCTS, VENDORS, Party, Product, SeedCompany

Lines = tuple[tuple[Product, int], ...]

OPENING_STOCK = 150
PAYMENT_TERM = timedelta(30)

# A party in one of these countries is invoiced in its currency. The number is what 1,000 of the local currency buy.
_FOREIGN_CURRENCIES = {"US": ("USD", 1_269), "DE": ("EUR", 1_170), "FR": ("EUR", 1_170)}
_SALES_SETS = (3, 6, 10, 9, 11, 0, 4)
_PURCHASE_SETS = (2, 12, 5, 1, 8)
# Payments are applied at once, weeks later or never, and some are unapplied again.
_APPLICATIONS = (((0, 1),), ((45, 1),), ((0, 1),), (), ((0, 1),), ((0, 1), (40, -1)), ((20, 1),))


def money(cents: int) -> str:
    digits = str(abs(cents)).zfill(3)
    return f"{'-' if cents < 0 else ''}{digits[:-2]}.{digits[-2:]}"


@dataclass(frozen=True)
class Document:
    """Amounts are positive cents of the local currency, unless they say otherwise. A delivery is not yet invoiced."""

    kind: str
    sale: bool
    no: str
    transaction: int
    day: date
    party: Party
    net: int
    vat: int = 0
    lines: Lines = ()
    invoice: "Document | None" = None
    """A payment or a credit memo is applied to this invoice."""
    applications: tuple[tuple[int, int], ...] = ((0, 1),)
    """Each has its days after the posting, and 1 to apply or -1 to unapply."""
    currency: str = ""
    per_thousand: int = 1_000
    amount: int = 0
    """The gross amount in the document's currency."""
    exchange_difference: int = 0
    """By how much a payment in a foreign currency is worth more than when it was invoiced. It may be negative."""
    cost_adjustment: int = 0
    dimension_set: int = 0
    location: str = "MAIN"

    @property
    def sign(self) -> int:
        """Is 1 if the document debits its customer or vendor, and otherwise -1."""
        return 1 if self.sale == (self.kind in ("Invoice", "Delivery")) else -1

    @property
    def gross(self) -> int:
        return self.net + self.vat

    @property
    def charges(self) -> int:
        """What the bank takes for a payment. A foreign one has the charges in its rate."""
        return 0 if self.currency else 150

    @property
    def banked(self) -> int:
        """By how much a payment changes the bank's balance."""
        return -self.sign * (self.gross + self.exchange_difference) - self.charges

    @property
    def costs(self) -> list[int]:
        """By how much each line changes the inventory's value, before any adjustment."""
        return [-self.sign * product.cost * quantity for product, quantity in self.lines]

    @property
    def cost_transaction(self) -> int:
        """The cost of an invoice or a credit memo reaches the G/L in the transaction after its own."""
        return self.transaction + (self.kind != "Delivery")


def converted(cents: int, per_thousand: int) -> int:
    return (cents * per_thousand + 500) // 1_000


def unit_amount(product: Product, sale: bool) -> int:
    return product.price if sale else product.cost


def line_amounts(product: Product, quantity: int, sale: bool, vat_percent: int) -> tuple[int, int]:
    net = unit_amount(product, sale) * quantity
    return net, (net * vat_percent + 50) // 100


def random_lines(rng: random.Random, sale: bool) -> Lines:
    products = rng.sample(PRODUCTS, rng.randint(1, 4))
    return tuple((product, rng.randint(1, 9) if sale else rng.randint(1, 4) * 5) for product in products)


def random_documents(transactions: list[tuple[int, date]], company: SeedCompany, rng: random.Random) -> list[Document]:
    """Makes a document for each transaction number and day. Of every six, the last three apply to the first three."""
    result: list[Document] = []
    for index, (transaction, day) in enumerate(transactions):
        cycle, position = divmod(index, 6)
        if position < 3:
            result.append(_invoice(index, transaction, day, position != 1, company, rng))
            continue
        invoice = result[index - 3]
        applied = replace(invoice, transaction=transaction, day=day, invoice=invoice, cost_adjustment=0)
        if (cycle + position) % 5:
            result.append(_payment(index, applied, in_full=rng.random() < 0.75))
        else:
            no, lines = f"{'SC' if invoice.sale else 'PC'}-{103_001 + index}", ((invoice.lines[0][0], 1),)
            result.append(_priced(replace(applied, kind="Credit Memo", no=no, lines=lines), company.vat_percent))
    return result


def random_deliveries(documents: list[Document], rng: random.Random) -> list[Document]:
    """Makes a delivery of two lines for the transaction after every seventh payment."""
    payments = [document for document in documents if document.kind == "Payment"]
    return [
        Document(
            "Delivery",
            payment.sale,
            f"{'SS' if payment.sale else 'PR'}-{payment.transaction + 1}",
            payment.transaction + 1,
            payment.day,
            payment.party,
            net=0,
            lines=tuple((product, rng.randint(1, 9)) for product in rng.sample(PRODUCTS, 2)),
            dimension_set=payment.dimension_set,
        )
        for payment in payments[6::7]
    ]


def _invoice(index: int, transaction: int, day: date, sale: bool, company: SeedCompany, rng: random.Random) -> Document:
    party, lines = rng.choice(CUSTOMERS if sale else VENDORS), random_lines(rng, sale)
    currency, per_thousand = (_FOREIGN_CURRENCIES if company.foreign_invoices else {}).get(party.country, ("", 1_000))
    sets = _SALES_SETS if sale else _PURCHASE_SETS
    invoice = Document(
        "Invoice",
        sale,
        f"{'SI' if sale else 'PI'}-{103_001 + index}",
        transaction,
        day,
        party,
        net=0,
        lines=lines,
        currency=currency,
        per_thousand=per_thousand,
        cost_adjustment=-137 * lines[0][1] if sale and index % 5 == 2 else 0,
        dimension_set=sets[index % len(sets)],
        location="SHOP" if not sale and index % 4 == 3 else "MAIN",
    )
    return _priced(invoice, company.vat_percent)


def _priced(document: Document, vat_percent: int) -> Document:
    amounts = [line_amounts(product, quantity, document.sale, vat_percent) for product, quantity in document.lines]
    net, vat = map(sum, zip(*amounts, strict=True))
    amount = sum(converted(line_net + line_vat, document.per_thousand) for line_net, line_vat in amounts)
    return replace(document, net=net, vat=vat, amount=amount)


def _payment(index: int, applied: Document, in_full: bool) -> Document:
    """`applied` is a copy of the invoice, on the payment's day."""
    paid = applied.gross if in_full else applied.gross * 2 // 5
    amount = applied.amount if in_full else converted(paid, applied.per_thousand)
    payment = replace(applied, kind="Payment", no=f"PAY-{index}", lines=(), net=paid, vat=0, amount=amount)
    if payment.currency:
        return replace(payment, exchange_difference=paid * (2 if index % 4 < 2 else -3) // 100)
    return replace(payment, applications=_APPLICATIONS[index % len(_APPLICATIONS)])
