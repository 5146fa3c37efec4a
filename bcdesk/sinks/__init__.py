"""The sinks that keep no bookmark, and so are only ever loaded: files, and SQL tables that are written as BCCL does.

To add one, write a module here with a subclass of `LocallyStagedSink`, and list it in `SINKS`. `bccl -f` then takes
its name. A project's own tables are replicas, which are in `bcdesk.destinations.writing.replica`.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from bcdesk.destinations.exports.text import write_csv, write_json, write_xml
from bcdesk.sinks.base import LocallyStagedSink, SinkRequest
from bcdesk.sinks.file import ExcelSink, FileSink
from bcdesk.sinks.sql_table import SqlTableSink

SINKS: dict[str, Callable[[SinkRequest, ExitStack], LocallyStagedSink]] = {
    "sql": SqlTableSink,
    "csv": partial(FileSink, write=write_csv),
    "json": partial(FileSink, write=write_json),
    "xml": partial(FileSink, write=write_xml),
    "xlsx": ExcelSink,
}
"""The name of a file format is also its files' extension."""
