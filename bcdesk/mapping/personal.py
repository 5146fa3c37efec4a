"""Which fields are likely to hold personal data. Only names tell, since BC's data classification cannot be read."""

import re
from functools import lru_cache
from typing import Literal

from bcdesk.model.tables import Field, FieldType, Table

_Kind = Literal["hash", "blank"]
_ROLE = r"(?:(?:bill|ship|sell|pay|remit|buy|order) (?:to|from)|billing|shipping|selling postal|alt|home|mailing)"
_PARTY = r"(?:customer|vendor|contact|employee|salesperson|payer|recipient|user|account holder|related party)"
_ADDRESS = r"(?:address(?: line)?|street|post(?:al)? code|zip(?: code)?|city)(?: \d)?"
_TABLES_OF_PEOPLE = re.compile(
    r"(?:customer|vendor|contact|employee|salesperson|salespeople|resource|user|relative|ship to|order|alternative)s?"
    r"(?: (?:purchasers?|card|list|address(?:es)?|alt address|bank accounts?|relatives?|information))?"
)
_OF_PEOPLE: tuple[tuple[str, _Kind], ...] = ((r"(?:display |search )?name(?: \d)?|initials", "hash"),)
_ANYWHERE: tuple[tuple[str, _Kind], ...] = (
    (r".*\bbirth.*|.*\b(?:social security|ssn|passport|union membership|national id)\b(?: no| number)?", "blank"),
    (r".*\be ?mail(?: address)?(?: \d)?", "hash"),
    (r".*\b(?:(?:tele)?phone|mobile|fax|telex|pager)(?: no| number)?(?: \d)?", "blank"),
    (r".*\biban|.*\bbank (?:account|branch) (?:no|number)", "hash"),
    (rf"(?:.*\b(?:first|middle|last|given|full) name|.*\bsurname|.*\b(?:{_ROLE}|{_PARTY}) name)(?: \d)?", "hash"),
    (rf"(?:{_ROLE} )?contact|.*\buser id", "hash"),
    (rf"(?!.*\b(?:ip|web|url|server|mac|service) address)(?:.* )?{_ADDRESS}", "blank"),
)
_ENTRIES_WITH_NAMES = re.compile(
    r"(?:g l|general ledger|(?:cust|customer|vendor|employee|bank account|check) ledger) entr(?:y|ies)"
    r"|(?:gen )?journal lines?"
)
_IN_ENTRIES: tuple[tuple[str, _Kind], ...] = ((r"description|message to recipient|payer information", "hash"),)
"""BC fills a payment's description with the name of the customer, the vendor or the employee."""
_IN_CHANGE_LOG: tuple[tuple[str, _Kind], ...] = ((r"(?:old|new) value", "blank"),)
_CODE_OF_A_BANK = re.compile(r"bank account (?:no|number)")


def _words(name: str) -> str:
    """Gives `Sell-to E-Mail`, `sellToEMail` and `Sell_to_E_Mail` one spelling."""
    return " ".join(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


@lru_cache(maxsize=8192)
def _kind_by_name(table_name: str, field_name: str) -> _Kind | None:
    table, name = _words(table_name), _words(field_name)
    rules = [
        *_ANYWHERE,
        *(_OF_PEOPLE if _TABLES_OF_PEOPLE.fullmatch(table) else ()),
        *(_IN_ENTRIES if _ENTRIES_WITH_NAMES.fullmatch(table) else ()),
        *(_IN_CHANGE_LOG if table.startswith("change log entr") else ()),
    ]
    return next((kind for pattern, kind in rules if re.fullmatch(pattern, name)), None)


def personal_kind(table: Table, field: Field) -> _Kind | None:
    """The mask that suits a field that may be personal: a hash where reports count or join by it, or else a blank."""
    if field.type not in (FieldType.TEXT, FieldType.CODE, FieldType.DATE) or field.dimension:
        return None
    if field.type == FieldType.CODE and _CODE_OF_A_BANK.fullmatch(_words(field.name)):
        return None  # It names a card of the table Bank Account, and reports join by it. The real number is Text.
    kind = _kind_by_name(table.name, field.name)
    return "blank" if kind and field.type == FieldType.DATE else kind
