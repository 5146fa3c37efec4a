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
    settles: "Document | None" = None

    @property
    def sign(self) -> int:
        """1 if the document debits its customer or vendor."""
        return 1 if self.sale == (self.kind == "Invoice") else -1

    @property
    def gross(self) -> int:
        return self.net + self.vat


def unit_amount(product: Product, sale: bool) -> int:
    return product.price if sale else product.cost


def line_amounts(product: Product, quantity: int, sale: bool, vat_percent: int) -> tuple[int, int]:
    net = unit_amount(product, sale) * quantity
    return net, (net * vat_percent + 50) // 100


def random_lines(chance: random.Random, sale: bool) -> Lines:
    products = chance.sample(PRODUCTS, chance.randint(1, 4))
    return tuple((product, chance.randint(1, 9) if sale else chance.randint(1, 4) * 5) for product in products)


def documents(slots: list[tuple[int, date]], vat_percent: int, chance: random.Random) -> list[Document]:
    """A document for each transaction number and day. Of every six, the last three settle the first three."""
    made: list[Document] = []
    for index, (transaction, day) in enumerate(slots):
        cycle, turn = divmod(index, 6)
        if turn < 3:
            sale = turn != 1
            party, lines, settles = chance.choice(CUSTOMERS if sale else VENDORS), random_lines(chance, sale), None
            kind, no = "Invoice", f"{'SI' if sale else 'PI'}-{103_001 + index}"
        else:
            settles = made[index - 3]
            sale, party, lines = settles.sale, settles.party, ((settles.lines[0][0], 1),)
            kind, no = "Credit Memo", f"{'SC' if sale else 'PC'}-{103_001 + index}"
            if (cycle + turn) % 5:
                paid = settles.gross if chance.random() < 0.75 else settles.gross * 2 // 5
                made.append(Document("Payment", sale, f"PAY-{index}", transaction, day, party, paid, settles=settles))
                continue
        amounts = [line_amounts(product, quantity, sale, vat_percent) for product, quantity in lines]
        net, vat = map(sum, zip(*amounts, strict=True))
        made.append(Document(kind, sale, no, transaction, day, party, net, vat, lines, settles))
    return made
