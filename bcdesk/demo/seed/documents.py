"""The invoices, credit memos and payments that both the G/L and the sub-ledgers are posted from."""

import random
from dataclasses import dataclass
from datetime import date

from bcdesk.demo.seed.companies import CUSTOMERS, PRODUCTS, VENDORS, Party, Product

Lines = tuple[tuple[Product, int], ...]


def money(cents: int) -> str:
    digits = str(abs(cents)).zfill(3)
    return f"{'-' if cents < 0 else ''}{digits[:-2]}.{digits[-2:]}"


@dataclass(frozen=True)
class Document:
    """Amounts are positive cents."""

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

    @property
    def sign(self) -> int:
        """Is 1 if the document debits its customer or vendor, and otherwise -1."""
        return 1 if self.sale == (self.kind == "Invoice") else -1

    @property
    def gross(self) -> int:
        return self.net + self.vat


def unit_amount(product: Product, sale: bool) -> int:
    return product.price if sale else product.cost


def line_amounts(product: Product, quantity: int, sale: bool, vat_percent: int) -> tuple[int, int]:
    net = unit_amount(product, sale) * quantity
    return net, (net * vat_percent + 50) // 100


def random_lines(rng: random.Random, sale: bool) -> Lines:
    products = rng.sample(PRODUCTS, rng.randint(1, 4))
    return tuple((product, rng.randint(1, 9) if sale else rng.randint(1, 4) * 5) for product in products)


def random_documents(transactions: list[tuple[int, date]], vat_percent: int, rng: random.Random) -> list[Document]:
    """Makes a document for each transaction number and day. Of every six, the last three apply to the first three."""
    result: list[Document] = []
    for index, (transaction, day) in enumerate(transactions):
        cycle, position = divmod(index, 6)
        if position < 3:
            sale = position != 1
            party, lines, invoice = rng.choice(CUSTOMERS if sale else VENDORS), random_lines(rng, sale), None
            kind, no = "Invoice", f"{'SI' if sale else 'PI'}-{103_001 + index}"
        else:
            invoice = result[index - 3]
            sale, party, lines = invoice.sale, invoice.party, ((invoice.lines[0][0], 1),)
            kind, no = "Credit Memo", f"{'SC' if sale else 'PC'}-{103_001 + index}"
            if (cycle + position) % 5:
                paid = invoice.gross if rng.random() < 0.75 else invoice.gross * 2 // 5
                result.append(Document("Payment", sale, f"PAY-{index}", transaction, day, party, paid, invoice=invoice))
                continue
        amounts = [line_amounts(product, quantity, sale, vat_percent) for product, quantity in lines]
        net, vat = map(sum, zip(*amounts, strict=True))
        result.append(Document(kind, sale, no, transaction, day, party, net, vat, lines, invoice))
    return result
