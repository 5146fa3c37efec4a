"""The small add-on tables that bring the large profile to 2,000."""

import random
from collections.abc import Mapping
from functools import cache
from itertools import product

from bcdesk.demo.seed.companies import PRODUCTS, SeedCompany
from bcdesk.demo.seed.documents import money
from bcdesk.demo.seed.ledger import DAYS
from bcdesk.demo.seed.system_ids import SystemIds
from bcdesk.demo.tables.catalog import catalog
from bcdesk.demo.tables.schema import SYSTEM_ID, VERSION, BcField, BcTable, Row

TABLES = 2_000
FIRST_TABLE = 60_000
MAX_ROWS = 40

_AREAS = (
    "Fleet Rental Quality Freight Payroll Workshop Retail Customs Project Leasing Recycling Catering Subsidy Export"
)
_SUBJECTS = "Contract Order Route Rate Claim Permit Batch Meter Booking Budget Audit Parcel"
_ROLES = "Header Line Entry Setup Type Group Comment Archive Template Register Log Buffer"


@cache
def filler_tables() -> Mapping[int, BcTable]:
    common = [
        BcField(2, "Description", "Text", 100),
        BcField(3, "Date", "Date"),
        BcField(4, "Amount", "Decimal"),
        BcField(5, "Status", "Option", members=((0, "Open"), (1, "Released"), (4, "Closed"))),
        BcField(6, "Blocked", "Boolean"),
    ]
    keys = (BcField(1, "Entry No.", "Integer"), BcField(1, "Code", "Code", 20))
    layouts = [{field.no: field for field in (key, *common)} for key in keys]
    numbers = range(FIRST_TABLE, FIRST_TABLE + TABLES - len(catalog()))
    names = product(_AREAS.split(), _SUBJECTS.split(), _ROLES.split())
    return {no: BcTable(no, " ".join(name), (1,), layouts[no % 2]) for no, name in zip(numbers, names, strict=False)}


def rows(table: BcTable, company: SeedCompany, seed: int, base_version: int) -> list[Row]:
    """As in a real database, most tables are empty."""
    rng = random.Random(f"filler {seed} {company.name} {table.id}")
    ids = SystemIds(f"{seed} {company.id_source}", table.id)
    count = rng.randint(1, MAX_ROWS) if rng.random() < 0.4 else 0
    return [
        {
            1: number if table.fields[1].type == "Integer" else f"{table.name[:3].upper()}-{number}",
            2: rng.choice(PRODUCTS).description,
            3: rng.choice(DAYS).isoformat(),
            4: money(rng.randrange(500_000)),
            5: rng.choice((0, 1, 4)),
            VERSION: str(base_version + number),
            SYSTEM_ID: ids.id(number),
        }
        for number in range(1, count + 1)
    ]
