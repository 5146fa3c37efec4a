"""The rows of the invented tables, which hold the values that break replication tools."""

import base64
from itertools import product

from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.documents import money

_PORTS = (
    ("DEHAM", "Hamburg", "185.00"),
    ("DKAAR", "Århus", "160.5"),
    ("GBFXT", "Felixstowe", "210.00"),
    ("GRPIR", "Πειραιάς", "142.750"),
    ("JPYOK", "横浜", "305"),
    ("PLGDN", "Gdańsk", "128.40"),
)
_GUID = "ffffffff-0000-4abc-8def-0123456789ab"

_SAMPLES: tuple[NamedValues, ...] = (
    {},
    {
        "Text": "Müller & Co",
        "Code": "A-1",
        "Integer": -567,
        "Big Integer": "9007199254740993",
        "Decimal": "-76543.210",
        "Boolean": True,
        "Option": 1,
        "Date": "2024-03-05",
        "Time": "14:30:25.12",
        "Date Time": "2024-03-05T14:30:25.12Z",
        "Duration": "3456000000",
        "Guid": _GUID,
        "Date Formula": "1M+CM",
        "Record ID": "Customer: 10000",
        "Table Filter": "Customer: No.=10000..30000",
        "Blob": "AAEC",
        "Media": "0b7e3a52-6f1d-4e88-9c35-7a41d2e6f901",
        "Media Set": "c41f9d06-28ab-4b73-b5e2-93d80c7a1f44",
        "Pending Field": "Still in use",
        "Profit": "120.50",
        "Profit %": "12.5",
        "No.": "1000",
        "No": True,
        "Order": 7,
        "Company": "Not the company",
        "Größe": "1.80",
        "A]B": "a]b",
    },
    {
        "Text": "🚀" * 125,
        "Code": "Z" * 20,
        "Integer": 2_147_483_647,
        "Big Integer": "9223372036854775807",
        "Decimal": "999999999999999.99",
        "Option": 5_048_250,
        "Date": "9999-12-31",
        "Time": "23:59:59.999",
        "Date Time": "9999-12-31T23:59:59.997Z",
        "Blob": base64.b64encode(bytes(range(256)) * 40).decode(),
        "Long Text": "Zażółć gęślą jaźń. 日本語のテキスト。 ع" * 64,
    },
    {
        "Text": " leading and trailing ",
        "Integer": -2_147_483_647,
        "Big Integer": "-9223372036854775807",
        "Decimal": "-999999999999999999.99999999999999999999",
        "Option": 10,
        "Date": "1753-01-03",
        "Time": "00:00:00",
        "Date Time": "1753-01-03T00:00:00Z",
        "Duration": "-3456000000",
        "Date Formula": "-1Y",
    },
    {"Text": "Quote \" apostrophe ' backslash \\ tab \t line\r\nbreak", "Decimal": "0.00001", "Date": "C2024-12-31"},
    {"Text": "Credit_x0020_Memo", "Decimal": "0.33333333333333333333", "Date": "2024-12-31", "Duration": "1"},
    {"Text": "NULL", "Code": "007", "Decimal": "0.00000001", "Date Time": "2026-03-29T01:00:00.003Z"},
    {"Text": "=1+1; e\u0301 \u00e9 \u2028 %_[x]*?", "Decimal": "0.087", "Time": "08:00:00.5", "Date": "2024-02-29"},
    {"Text": "1E5", "Decimal": "100.00000000000000000000", "Date Time": "2024-03-05T14:30:25Z"},
)


def add_to(builder: SeedBuilder) -> None:
    for code, name, fee in _PORTS:
        builder.add(50100, {"Code": code, "Name": name, "Country/Region Code": code[:2], "Handling Fee": fee})
    days = (None, "2024-12-31", "C2024-12-31", "2025-01-01")
    for key in product(("AK", "JM"), (0, 2, 5_048_250), days, ("", "1000"), (10_000, 20_000)):
        names = ("Salesperson Code", "Channel", "Starting Date", "Item No.", "Line No.")
        quantity = builder.rng.randint(5, 90)
        target = {"Quantity": str(quantity), "Amount": money(quantity * 48_900)}
        builder.add(50101, {**dict(zip(names, key, strict=True)), **target})
    for number, sample in enumerate(_SAMPLES, 1):
        builder.add(50102, {"Entry No.": number, **sample})
    # The long keys differ only in their last characters, so a key that is cut short merges them.
    deep, long_name = ("Archiv/Verträge/契約/" * 14)[:250], ("Rahmenvertrag über Büromöbel " * 9)[:249]
    paths = [(deep, long_name + last, "R" * 19 + revision) for last in "ab" for revision in "12"]
    paths += [(folder, "notes.txt", "1") for folder in ("Zebra", "apple", "Apple", "Äpfel", "_drafts", "co-op", "coat")]
    for folder, file_name, revision in paths:
        size = str(builder.rng.randrange(5_000_000_000))
        builder.add(50103, {"Folder": folder, "File Name": file_name, "Revision": revision, "Size": size})
