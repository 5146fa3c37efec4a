"""The driver alone, with the rows already in memory. Prints the CPU seconds of a full load and of a re-send."""

import gc
import os
import sqlite3
import sys
import time

from tests.benchmarks.speed.ledger import Ledger

_TYPES = {"Integer": "integer", "BigInteger": "bigint", "Boolean": "boolean", "Decimal": "numeric(38,20)"}
_TYPES |= {"Date": "date", "DateTime": "timestamp(3)", "Guid": "uuid"}


def main(connect, count):
    ledger, is_sqlite = Ledger(count), connect.startswith("sqlite")
    names = [f'"{name}"' for _, name, _ in ledger.fields]
    types = [_TYPES.get(kind, "text") for _, _, kind in ledger.fields]
    if is_sqlite:
        types = ["integer" if each in ("integer", "bigint", "boolean") else "text" for each in types]
        connection = sqlite3.connect(connect.partition(":///")[2])
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    else:
        import psycopg

        connection = psycopg.connect(connect, password=os.environ["BCDESK_DESTINATION_SECRET"])
    columns = ", ".join(map(" ".join, zip(names, types, strict=True)))
    connection.execute(f"CREATE TABLE entries ({columns}, PRIMARY KEY ({names[0]}))")
    changes = ", ".join(f"{name} = excluded.{name}" for name in names[1:])
    upsert = f"ON CONFLICT ({names[0]}) DO UPDATE SET {changes} WHERE entries.{names[2]} <> excluded.{names[2]}"
    gc.disable()
    for edition in (0, 1):
        rows = [ledger.row(number, edition) for number in range(1, count + 1)]
        started = time.process_time()
        for start in range(0, count, 20_000):
            page = rows[start : start + 20_000]
            if is_sqlite:
                connection.executemany(f"INSERT INTO entries VALUES ({', '.join('?' * len(names))}) {upsert}", page)
            else:
                connection.execute("CREATE TEMP TABLE batch (LIKE entries) ON COMMIT DROP")
                with connection.cursor().copy(f"COPY {'batch' if edition else 'entries'} FROM STDIN") as copy:
                    for row in page:
                        copy.write_row(row)
                connection.execute(f"INSERT INTO entries SELECT * FROM batch {upsert}")
            connection.commit()
        print(time.process_time() - started)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
