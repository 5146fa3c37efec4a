"""From a service's `$metadata` to tables."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from bcdesk.bc.odata.codec import member_name, unreadable
from bcdesk.model.endpoints import Endpoint, property_number
from bcdesk.model.flow_filters import is_likely_flow_filter
from bcdesk.model.tables import ENDPOINT_ID, ENDPOINT_TAG, Field, FieldType, Table

_TYPES = {
    "Edm.String": FieldType.TEXT,
    "Edm.Guid": FieldType.GUID,
    "Edm.Boolean": FieldType.BOOLEAN,
    "Edm.Int64": FieldType.BIG_INTEGER,
    "Edm.Date": FieldType.DATE,
    "Edm.TimeOfDay": FieldType.TIME,
    "Edm.DateTimeOffset": FieldType.DATE_TIME,
    "Edm.Duration": FieldType.DURATION,
    **dict.fromkeys(("Edm.Int32", "Edm.Int16", "Edm.Byte", "Edm.SByte"), FieldType.INTEGER),
    **dict.fromkeys(("Edm.Decimal", "Edm.Double", "Edm.Single"), FieldType.DECIMAL),
}
_OPTION_BYTES = 4
"""A query states this as the length of an option, although the option's text is far longer."""
_OPTION_LENGTH = 150
_KEY_LENGTH = 250


def parse_metadata(service: str, document: bytes) -> dict[str, Table]:
    """Returns a table for every entity set, by its name."""
    if re.search(b"<!(DOCTYPE|ENTITY)", document.replace(b"\0", b"")):
        raise unreadable(f"the metadata of {service} has a document type")
    try:
        schemas = ElementTree.fromstring(document.lstrip()).findall(".//{*}Schema")
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise unreadable(f"the metadata of {service} is not XML: {error}") from None
    if not schemas:
        raise unreadable(f"the metadata of {service} has no schema")
    types = {
        f"{prefix}.{node.get('Name')}": node
        for schema in schemas
        for prefix in filter(None, (schema.get("Namespace"), schema.get("Alias")))
        for node in (*schema.findall("{*}EntityType"), *schema.findall("{*}EnumType"))
    }
    sets = {
        node.get("Name", ""): types[node.get("EntityType", "")]
        for schema in schemas
        for node in schema.findall("{*}EntityContainer/{*}EntitySet")
        if node.get("EntityType") in types
    }
    company = sets.get("companies", sets.get("Company"))
    in_company = sets if company is None else {node.get("Name") for node in company.findall("{*}NavigationProperty")}
    return {name: _table(Endpoint(service, name), entity, types, name in in_company) for name, entity in sets.items()}


def _table(endpoint: Endpoint, entity: Element, types: Mapping[str, Element], per_company: bool) -> Table:
    key = [node.get("Name", "") for node in entity.findall("{*}Key/{*}PropertyRef")]
    fields = [_field(node, types, node.get("Name") in key, endpoint) for node in entity.findall("{*}Property")]
    fields = _mark_flow_filters(fields, key)
    guid = next((field for field in fields if [field.name] == key and field.type == FieldType.GUID), None)
    if guid is None:
        # Without a GUID as its key, a row is identified by a hash of its key.
        fields.append(ENDPOINT_ID)
    return Table(
        endpoint.number,
        endpoint.name,
        tuple(map(property_number, key)),
        (*fields, ENDPOINT_TAG),
        per_company=per_company,
        endpoint=str(endpoint),
        identity=(guid or ENDPOINT_ID).no,
    )


def _mark_flow_filters(fields: list[Field], key: list[str]) -> list[Field]:
    appended = {field.no for field in takewhile(lambda field: field.name.endswith("_Filter"), reversed(fields))}
    marked = []
    for field in fields:
        is_text = field.type == FieldType.TEXT and field.name not in key
        if is_text and is_likely_flow_filter(field.name, field.length, field.no in appended):
            marked.append(replace(field, kind="LikelyFlowFilter"))
        else:
            marked.append(field)
    return marked


def _field(element: Element, types: Mapping[str, Element], in_key: bool, endpoint: Endpoint) -> Field:
    name, declared = element.get("Name", ""), element.get("Type", "")
    labels = (node.get("String", "") for node in element if node.get("Term") == "NAV.LabelId")
    no, caption = property_number(name), next(labels, name)
    kind = "FlowFilter" if name.endswith("_FilterOnly") else "Normal"
    if declared in types and types[declared].tag.endswith("EnumType"):
        listed = types[declared].findall("{*}Member")
        encoded = tuple(node.get("Name", "") for node in listed)
        numbers = [_parse_integer(node.get("Value"), index) for index, node in enumerate(listed)]
        members = tuple(zip(numbers, map(member_name, encoded), strict=True))
        return Field(no, name, FieldType.ENUM, caption, kind=kind, members=members, encoded=encoded)
    default_length = _KEY_LENGTH if in_key else 0
    length = _parse_integer(element.get("MaxLength"), default_length) if declared == "Edm.String" else 0
    if length == _OPTION_BYTES and endpoint.service != "api/v2.0":
        length = _OPTION_LENGTH
    return Field(no, name, _TYPES.get(declared, declared), caption, length, kind)


def _parse_integer(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch("-?[0-9]{1,10}", text) else default
