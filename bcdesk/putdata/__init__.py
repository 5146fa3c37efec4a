"""Writing a file's rows to Business Central, or deleting the records that it names."""

from bcdesk.putdata.readers.records import ReadOptions
from bcdesk.putdata.request import WriteRequest
from bcdesk.putdata.writing import RowChange, preview_file, write_file

__all__ = ["ReadOptions", "RowChange", "WriteRequest", "preview_file", "write_file"]
