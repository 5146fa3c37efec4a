"""The demo's companies, and the invented parties and goods that they trade in."""

from typing import NamedTuple


class SeedCompany(NamedTuple):
    name: str
    country: str
    currency: str
    vat_percent: int
    entries: int
    # Companies with the same source began as copies of each other, so they share SystemIds.
    id_source: str
    change_log: str = "off"
    first_month: int | None = 1
    """The fiscal year starts in this month. With None the company has no accounting periods, and calendar years."""
    foreign_invoices: bool = False

    def posting_group(self, country: str) -> str:
        return "DOMESTIC" if country == self.country else "FOREIGN"


COMPANIES = (
    SeedCompany(
        "CRONUS International Ltd.", "GB", "GBP", 20, 20_000, "cronus", change_log="full", foreign_invoices=True
    ),
    SeedCompany("Müller & Söhne GmbH", "DE", "EUR", 19, 3_000, "cronus", change_log="deletions", first_month=7),
    SeedCompany("O'Neill Łódź Sp. z o.o.", "PL", "PLN", 23, 1_200, "oneill", first_month=None),
    SeedCompany("Nordlys Møbler A/S", "DK", "DKK", 25, 2_400, "cronus", change_log="full"),
    SeedCompany("Atelier Génépi S.à r.l.", "FR", "EUR", 20, 1_800, "genepi"),
    SeedCompany("Van 't Hof Kantoor B.V.", "NL", "EUR", 21, 1_500, "cronus", change_log="deletions"),
    SeedCompany("青葉家具株式会社", "JP", "JPY", 10, 900, "aoba", first_month=4),
    SeedCompany("CRONUS Holding (100%)", "GB", "GBP", 20, 600, "cronus"),
)


class Party(NamedTuple):
    no: str
    name: str
    country: str
    address: dict[str, str]
    """The address is given by the names of BC's fields."""


class Product(NamedTuple):
    no: str
    description: str
    price: int
    cost: int


CITIES = {
    "GB": ("Leeds", "LS1 4AP", "Mill Lane"),
    "DE": ("Düsseldorf", "40210", "Gerberstraße"),
    "PL": ("Łódź", "90-001", "ul. Żeglarska"),
    "DK": ("København Ø", "2100", "Ærøvej"),
    "FR": ("Besançon", "25000", "rue de l'Écluse"),
    "NL": ("'s-Hertogenbosch", "5211 AB", "Havenkade"),
    "GR": ("Θεσσαλονίκη", "546 24", "Οδός Λιμένος"),
    "UA": ("Львів", "79000", "вул. Липова"),
    "JP": ("仙台市", "980-0811", "青葉通"),
    "AE": ("دبي", "00000", "شارع الميناء"),
    "US": ("Duluth", "55802", "Harbor Drive"),
}


def _parties(names: list[tuple[str, str]]) -> list[Party]:
    parties = []
    for index, (name, country) in enumerate(names):
        city, post_code, street = CITIES[country]
        street += f" {index * 7 % 90 + 2}"
        address = {"Address": street, "City": city, "Post Code": post_code, "Country/Region Code": country}
        parties.append(Party(f"{index + 1}0000", name, country, address))
    return parties


_NOTABLE_CUSTOMERS = [
    ("Alderbrook Offices Ltd.", "GB"),
    ("Bürowelt Köhler & Weiß", "DE"),
    ("O'Hara's Reading Rooms", "GB"),
    ("Żuraw Meble Sp. j.", "PL"),
    ("Søndergård Indretning ApS", "DK"),
    ('Café "Le Héron" ☕', "FR"),
    ("Έπιπλα Αιγαίου Α.Ε.", "GR"),
    ("Меблі Світанок", "UA"),
    ("株式会社みどり文具", "JP"),
    ("مكاتب الواحة", "AE"),
    ("Rocket Cowork 🚀", "US"),
    ("de Wit Projecten (Zuid)", "NL"),
]
_REGULAR_CUSTOMERS = [
    (f"{place} {trade}", ("GB", "GB", "US")[(row + column) % 3])
    for row, place in enumerate(("Ashgrove", "Birchfield", "Copperhill", "Dunmere", "Elmstead", "Foxhollow", "Greyfen"))
    for column, trade in enumerate(("Architects", "Dental Care", "Logistics", "Primary School"))
]
CUSTOMERS = _parties(_NOTABLE_CUSTOMERS + _REGULAR_CUSTOMERS)
# The database and Python disagree about the order of these numbers.
CUSTOMERS[-4:] = [
    party._replace(no=no) for party, no in zip(CUSTOMERS[-4:], ("K-900", "K100", "ÅS 1", "ZED"), strict=True)
]

VENDORS = _parties(
    [
        ("Pennine Timber Ltd.", "GB"),
        ("Stahlrohr Jäger KG", "DE"),
        ("Tkaniny Wiślane S.A.", "PL"),
        ("Lys & Skærm A/S", "DK"),
        ("Vernis d'Arbois", "FR"),
        ("Kuiper Beslag B.V.", "NL"),
        ("北山木工所", "JP"),
        ("Lakehead Castors, Inc.", "US"),
    ],
)

PRODUCTS = [
    Product(f"{1000 + row * 100 + column * 10}", f"{kind}, {finish}", price + column * 1_250, price * 6 // 10)
    for row, (kind, price) in enumerate(
        (
            ("Writing desk", 48_900),
            ("Swivel chair", 18_950),
            ("Bookcase", 22_400),
            ("Meeting table", 91_000),
            ("Desk lamp", 4_590),
            ("Drawer unit", 15_800),
            ('Monitor arm 27"', 7_900),
            ("Acoustic panel 1 m²", 6_450),
        )
    )
    for column, finish in enumerate(("oak", "walnut", "black"))
]

SALESPEOPLE = {"AK": "Anna Kowal", "BO": "Ben Okafor", "JM": "Jörg Maas", "SL": "Sofie Lund"}
DEPARTMENTS = {"ADM": "Administration", "PROD": "Production", "SALES": "Sales"}
AREAS = {"NORTH": "North", "SOUTH": "South"}
CONTRACTS = {"CAMPUS": "Campus fit-out", "HÔTEL": "Hôtel du Port"}
DIMENSION_SETS = (
    ("", "", ""),
    *((department, area, "") for area in ("", *AREAS) for department in DEPARTMENTS),
    ("SALES", "NORTH", "CAMPUS"),
    ("SALES", "SOUTH", "HÔTEL"),
    ("PROD", "", "CAMPUS"),
)
"""The department, area and contract of each set, by its number."""
