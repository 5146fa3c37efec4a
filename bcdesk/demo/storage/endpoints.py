"""Which tables are served as endpoints, and under what names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from bcdesk.demo.tables.schema import MODIFIED_AT, SYSTEM_FIELDS, SYSTEM_ID, BcField, BcTable


@dataclass(frozen=True)
class EndpointDefinition:
    table: int
    fields: Mapping[str, int] | None = None
    """None serves every stored field under a name of BC's making, and the SystemId and SystemModifiedAt."""
    key: tuple[str, ...] = ()
    """If it is empty, the key is an API's SystemId, or else the table's primary key."""
    query: bool = False
    """A query's rows have no ETags."""
    view: str = ""
    lines_of: str = ""
    """The entity set whose rows must be expanded to get these."""


@dataclass(frozen=True)
class ServedEndpoint:
    """An endpoint with the properties that its table's present fields give it."""

    path: str
    definition: EndpointDefinition
    table: BcTable

    @property
    def is_api(self) -> bool:
        return self.path.startswith("api/")

    @property
    def properties(self) -> dict[str, BcField]:
        fields = {**self.table.fields, **SYSTEM_FIELDS}
        named = self.definition.fields or {
            **{self._property_name(field): no for no, field in self.table.fields.items() if field.stored},
            **{self._property_name(fields[no]): no for no in (SYSTEM_ID, MODIFIED_AT)},
        }
        return {name: fields[no] for name, no in named.items() if no in fields and fields[no].usable}

    @property
    def key(self) -> tuple[str, ...]:
        names = {field.no: name for name, field in self.properties.items()}
        by_id = self.is_api and not self.definition.query and SYSTEM_ID in names
        numbers = (SYSTEM_ID,) if by_id else self.table.key
        return self.definition.key or tuple(names[no] for no in numbers if no in names)

    def _property_name(self, field: BcField) -> str:
        words = re.findall(r"[^\W_]+", field.name.replace("%", " Percent "))
        joined = "".join(word[0].upper() + word[1:] for word in words)
        return joined[0].lower() + joined[1:] if self.is_api else "_".join(words)


def _parse_fields(text: str) -> dict[str, int]:
    return {name: int(no) for name, no in (pair.split("=") for pair in text.split())}


def _api_page(table: int, text: str, view: str = "") -> EndpointDefinition:
    fields = {"id": SYSTEM_ID, **_parse_fields(text), "lastModifiedDateTime": MODIFIED_AT}
    return EndpointDefinition(table, fields, view=view)


def _query(table: int, text: str) -> EndpointDefinition:
    return EndpointDefinition(table, _parse_fields(text), query=True)


_ORDERS = "WHERE(Field1=0(1))"
_LINE = "sequence=4 lineType=5 lineObjectNumber=6 description=11 quantity=15 unitPrice=22 amountExcludingTax=29"
_LINE_FIELDS = {"id": SYSTEM_ID, **_parse_fields(_LINE)}

ENDPOINTS = {
    "api/v2.0/accounts": _api_page(15, "number=1 displayName=2 category=8 blocked=13 accountType=4 netChange=32"),
    "api/v2.0/customers": _api_page(
        18,
        "number=1 displayName=2 type=5050 addressLine1=5 addressLine2=6 city=7 country=35 postalCode=91 phoneNumber=9 "
        "email=102 salespersonCode=29 balanceDue=59 creditLimit=20 taxLiable=109 currencyCode=22 blocked=39",
    ),
    "api/v2.0/generalLedgerEntries": _api_page(
        17,
        "entryNumber=1 postingDate=4 documentNumber=6 documentType=5 accountNumber=3 description=7 debitAmount=53 "
        "creditAmount=54",
    ),
    "api/v2.0/items": _api_page(
        27,
        "number=1 displayName=3 type=10 itemCategoryCode=5702 blocked=54 gtin=1217 inventory=68 unitPrice=18 "
        "unitCost=22 baseUnitOfMeasureCode=8",
    ),
    "api/v2.0/salesOrders": _api_page(36, "number=3 orderDate=19 customerNumber=2 customerName=79 status=120", _ORDERS),
    "api/v2.0/salesOrderLines": EndpointDefinition(37, _LINE_FIELDS, view=_ORDERS, lines_of="salesOrders"),
    "api/v2.0/unitsOfMeasure": _api_page(204, "code=1 displayName=2 internationalStandardCode=3"),
    "api/v2.0/vendors": _api_page(23, "number=1 displayName=2 city=7 currencyCode=22 blocked=39 balance=59"),
    "api/microsoft/reportsFinance/beta/customerLedgerEntries": _query(
        21, "entryNumber=1 customerNumber=3 postingDate=4 documentType=5 documentNumber=6 open=36"
    ),
    "api/cronus/reporting/v1.0/ledgerEntries": EndpointDefinition(17),
    "api/cronus/reporting/v1.0/salesHeaders": EndpointDefinition(36),
    "ODataV4/Customer_Card": EndpointDefinition(18),
    "ODataV4/General_Ledger_Entries": EndpointDefinition(17),
    "ODataV4/Sales_Documents": EndpointDefinition(36),
    "ODataV4/G_LEntries": _query(
        17, "Entry_No=1 G_L_Account_No=3 Posting_Date=4 Document_Type=5 Document_No=6 Description=7 Amount=17"
    ),
}
