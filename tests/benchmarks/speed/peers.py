"""dlt and pandas doing the same load through OData. This runs in an environment of its own, without bcdesk."""

import os
import re
import sys
from decimal import Decimal

import requests


def pages(url, decode):
    link = f"{url}/ODataV4/Company('CRONUS')/Entries"
    with requests.Session() as session:
        while link:
            page = decode(session.get(link, headers={"Prefer": "odata.maxpagesize=20000"}))
            link = page.get("@odata.nextLink")
            yield page["value"]


def with_pandas(url, connect):
    import pandas
    import sqlalchemy

    frame = pandas.DataFrame([row for page in pages(url, requests.Response.json) for row in page])
    frame = frame.drop(columns="@odata.etag")
    with sqlalchemy.create_engine(connect.replace("postgresql:", "postgresql+psycopg2:")).begin() as connection:
        if not sqlalchemy.inspect(connection).has_table("entries"):
            frame.to_sql("entries", connection, index=False, chunksize=10_000)
            return
        frame.to_sql("batch", connection, index=False, chunksize=10_000)
        connection.exec_driver_sql('DELETE FROM entries WHERE "Entry_No" IN (SELECT "Entry_No" FROM batch)')
        connection.exec_driver_sql("INSERT INTO entries SELECT * FROM batch")
        connection.exec_driver_sql("DROP TABLE batch")


def with_dlt(url, connect):
    """At its best: decimals decoded exactly, each page an Arrow table, Parquet files, and primary keys."""
    os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "RUNTIME__LOG_LEVEL": "ERROR"}
    import dlt
    import msgspec
    import pyarrow as arrow

    is_sqlite = connect.startswith("sqlite")
    metadata = requests.get(f"{url}/ODataV4/$metadata").text
    kinds = dict(re.findall(r'Property Name="(\w+)" Type="Edm.(\w+)"', metadata))
    types = {"Int32": arrow.int64(), "Int64": arrow.int64(), "Boolean": arrow.bool_()}
    types |= {} if is_sqlite else {"Decimal": arrow.decimal128(38, 20)}
    decoder = msgspec.json.Decoder(float_hook=str if is_sqlite else Decimal)

    def column(rows, name):
        values = [row[name] for row in rows]
        as_text = is_sqlite and kinds[name] == "Decimal"
        return arrow.array(list(map(str, values)) if as_text else values, types.get(kinds[name], arrow.string()))

    @dlt.resource(name="entries", write_disposition="merge", primary_key="Entry_No")
    def entries():
        for rows in pages(url, lambda response: decoder.decode(response.content)):
            yield arrow.table({name: column(rows, name) for name in kinds})

    if is_sqlite:
        destination = dlt.destinations.sqlalchemy(connect, create_primary_keys=True)
    else:
        destination = dlt.destinations.postgres(connect)
    pipeline = dlt.pipeline("bench", "dlt", destination=destination, dataset_name="main" if is_sqlite else "public")
    pipeline.run(entries(), loader_file_format="parquet")


if __name__ == "__main__":
    tool, url, connect = sys.argv[1:]
    {"dlt": with_dlt, "pandas": with_pandas}[tool](url, connect.replace("owner@", "peer:peer@"))
