"""Fields and values as OData describes and sends them."""

import re
from collections.abc import Callable, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import msgspec

from bcdesk.demo.storage.endpoints import ServedEndpoint
from bcdesk.demo.tables.schema import BcField

_TYPES = {
    **dict.fromkeys(("Text", "Code", "DateFormula", "RecordId", "TableFilter", "Option"), "Edm.String"),
    **dict.fromkeys(("Guid", "Media", "MediaSet"), "Edm.Guid"),
    **{name: f"Edm.{name}" for name in ("Boolean", "Decimal", "Date", "Duration")},
    "Integer": "Edm.Int32",
    "BigInteger": "Edm.Int64",
    "Time": "Edm.TimeOfDay",
    "DateTime": "Edm.DateTimeOffset",
    "Blob": "Edm.Stream",
}
_GERMAN = {"Quote": "Angebot", "Order": "Auftrag", "Invoice": "Rechnung", "Credit Memo": "Gutschrift", "Open": "Offen"}


def is_sent(field: BcField) -> bool:
    return field.type in _TYPES and field.type != "Blob"


def escape_name(name: str) -> str:
    return re.sub(r"\W|^\d", lambda found: f"_x{ord(found[0]):04X}_", name or " ")


def option_texts(field: BcField, as_names: bool, language: str) -> dict[int, str]:
    """An API's schema version 2 sends names. Anything else sends captions, in the session's language."""
    if as_names:
        return {ordinal: escape_name(name) for ordinal, name in field.members}
    return {no: _GERMAN.get(name, name) if language.startswith("de") else name for no, name in field.members}


def value_converter(field: BcField, as_names: bool, language: str) -> Callable[[Any], Any] | None:
    """Returns a function from the demo's form of a value to OData's, or None if the two are the same."""
    texts = option_texts(field, as_names, language)
    converters: dict[str, Callable[[Any], Any]] = {
        "Option": lambda ordinal: texts.get(ordinal, str(ordinal)),
        "Decimal": msgspec.Raw,
        "BigInteger": int,
        "Date": lambda day: (day or "0001-01-01").removeprefix("C"),
        "Time": lambda clock: clock or "00:00:00",
        "DateTime": lambda moment: moment or "0001-01-01T00:00:00Z",
        "Duration": _duration,
    }
    return converters.get(field.type)


def _duration(text: str) -> str:
    seconds, milliseconds = divmod(abs(int(text)), 1000)
    return f"{'-' if int(text) < 0 else ''}PT{seconds}.{milliseconds:03}S"


def metadata(endpoints: Sequence[ServedEndpoint], is_api: bool, as_names: bool) -> bytes:
    root = Element("edmx:Edmx", {"Version": "4.0", "xmlns:edmx": "http://docs.oasis-open.org/odata/ns/edmx"})
    services = SubElement(root, "edmx:DataServices")
    schema = SubElement(services, "Schema", Namespace="NAV", xmlns="http://docs.oasis-open.org/odata/ns/edm")
    company, container = SubElement(schema, "EntityType", Name="company"), Element("EntityContainer", Name="NAV")
    SubElement(SubElement(company, "Key"), "PropertyRef", Name="id" if is_api else "Id")
    SubElement(company, "Property", Name="id" if is_api else "Id", Type="Edm.Guid")
    SubElement(container, "EntitySet", Name="companies" if is_api else "Company", EntityType="NAV.company")
    for endpoint in endpoints:
        name = endpoint.path.rpartition("/")[2]
        entity_type = SubElement(schema, "EntityType", Name=name)
        SubElement(entity_type, "Key").extend([Element("PropertyRef", Name=part) for part in endpoint.key])
        for property_name, field in endpoint.properties.items():
            edm_type = "Edm.String" if field.kind == "FlowFilter" else _TYPES.get(field.type, f"NAV.{field.type}")
            element = SubElement(entity_type, "Property", Name=property_name, Type=edm_type)
            if field.type == "Option" and as_names and field.kind != "FlowFilter":
                element.set("Type", f"NAV.{name}_{property_name}")
                enum = SubElement(schema, "EnumType", Name=f"{name}_{property_name}")
                for ordinal, text in option_texts(field, True, "").items():
                    SubElement(enum, "Member", Name=text, Value=str(ordinal))
            elif field.length or (field.type == "Option" and endpoint.definition.query):
                # A query gives an option's size in the database as its length.
                element.set("MaxLength", str(field.length or 4))
        SubElement(container, "EntitySet", Name=name, EntityType=f"NAV.{name}")
        if endpoint.table.per_company:
            SubElement(company, "NavigationProperty", Name=name, Type=f"Collection(NAV.{name})")
    schema.append(container)
    return bytes(tostring(root, "utf-8", xml_declaration=True))
