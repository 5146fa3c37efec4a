"""Reading the records of a CSV, JSON, XML or Excel file, one at a time."""

from collections.abc import Generator

from bcdesk.putdata.readers.csv_file import read_csv
from bcdesk.putdata.readers.json_file import read_json
from bcdesk.putdata.readers.records import InputFile, Record
from bcdesk.putdata.readers.xml_file import read_xml


def read_records(file: InputFile) -> Generator[Record, None, None]:
    if file.options.format == "xlsx":
        from bcdesk.putdata.readers.excel import read_excel  # It is slow to load.

        yield from read_excel(file)
    else:
        yield from {"csv": read_csv, "json": read_json, "xml": read_xml}[file.options.format](file)
