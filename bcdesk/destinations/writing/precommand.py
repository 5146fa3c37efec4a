"""BCCL's --sqlprecommand, which runs in the transaction that writes the rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from bcdesk.destinations.constructs import Condition
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import TableSchema

_PART = r"""\[(?:[^\]]|\]\])+\]|"(?:[^"]|"")+"|[^\s.;\["',()=<>]+"""
_EMPTIES = re.compile(
    rf"\s*(?:TRUNCATE(?:\s+TABLE)?|DELETE(?:\s+FROM)?)\s+((?:(?:{_PART})\.)?(?:{_PART}))\s*;?\s*", re.I
)


def split_name(text: str) -> tuple[str, str]:
    """The schema and table in `Customer`, `dbo.Customer` or `[dbo].[Cust. Ledger Entry]`."""
    found = re.fullmatch(rf"(?:({_PART})\.)?({_PART})", text.strip())
    return (_unquoted(found[1] or ""), _unquoted(found[2])) if found else ("", text.strip())


def _unquoted(part: str) -> str:
    return part[1:-1].replace(2 * part[-1], part[-1]) if part.startswith(("[", '"')) else part


def own_schema(name: str) -> str:
    """The schema's name, or an empty text if it is a database's default schema."""
    return "" if name.casefold() in ("dbo", "public", "main") else name


def empties(command: str, schema: str, table: str) -> bool:
    """Whether the command does nothing but empty that table."""
    found = _EMPTIES.fullmatch(command)
    if not found:
        return False
    named_schema, name = split_name(found[1])
    is_same_schema = not named_schema or own_schema(named_schema).casefold() == own_schema(schema).casefold()
    return is_same_schema and name.casefold() == table.casefold()


@dataclass(frozen=True)
class Precommand:
    text: str

    def only_empties(self, session: Session, table: TableSchema) -> bool:
        schema = "" if table.schema_name == session.dialect.default_schema else table.schema_name
        return empties(self.text, schema, table.name)

    def run(self, session: Session, table: TableSchema, own_rows: Sequence[Condition]) -> None:
        if self.only_empties(session, table):
            # DELETE spares other companies' rows, needs no right to alter, and exists in every database.
            session.change(sa.delete(session.table(table)).where(*own_rows))
            return

        def quote_table(found: re.Match[str]) -> str:
            # PostgreSQL would fold the unquoted Customer to customer.
            is_table = not found[0].startswith("'") and _unquoted(found[0]).casefold() == table.name.casefold()
            return session.dialect.quote(table.name) if is_table else found[0]

        text = re.sub(rf"'(?:[^']|'')*'|{_PART}", quote_table, self.text) if session.dialect.folds_case else self.text
        session.connection.sql(text)
