"""Which fields of a table are copied and under what names: default names, and mapping files in BCCL's format."""

from bcdesk.mapping.checks import check_mapping
from bcdesk.mapping.file import MappingEntry, MappingFile
from bcdesk.mapping.layouts import build_layout
from bcdesk.mapping.lenient_json import MappingError
from bcdesk.mapping.names import default_names, field_label, sql_name

__all__ = [
    "MappingEntry",
    "MappingError",
    "MappingFile",
    "build_layout",
    "check_mapping",
    "default_names",
    "field_label",
    "sql_name",
]
