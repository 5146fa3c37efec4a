"""A subledger's entries by posting group, and the G/L account that BC's setup names for each group."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bcdesk.model.reconciliation import CheckKind
from bcdesk.model.sums import Amounts, ValueRange, equal_to
from bcdesk.reporting.reconcile import records
from bcdesk.reporting.reconcile.dates import check_months
from bcdesk.reporting.reconcile.drill import Cell, CellChecker
from bcdesk.reporting.reconcile.findings import Findings
from bcdesk.reporting.reconcile.records import ENTRY_NO, PARTY_ENTRY_NO, ZERO, LedgerKind, Ranges, Record, added
from bcdesk.reporting.reconcile.scope import Scope

Group = tuple[str, ...]
"""A posting group. For inventory, a location comes before it."""
BLANK: Group = ("",)


@dataclass(frozen=True)
class SubledgerKind:
    check: CheckKind
    ledger: LedgerKind
    group_fields: tuple[int, ...]
    setup_table: int
    """Its first fields are the group."""
    account_field: int
    entries: LedgerKind | None = None
    """The ledger entries, whose group applies to a detailed entry that has none."""


_DETAIL_GROUP = (records.DETAIL_GROUP,)
SUBLEDGERS = (
    SubledgerKind("receivables", records.CUSTOMER_DETAILS, _DETAIL_GROUP, 92, 2, records.CUSTOMER_ENTRIES),
    SubledgerKind("payables", records.VENDOR_DETAILS, _DETAIL_GROUP, 93, 2, records.VENDOR_ENTRIES),
    SubledgerKind("bank", records.BANK, (records.BANK_GROUP,), 277, 3),
    SubledgerKind("inventory", records.VALUES, (records.VALUE_LOCATION, records.VALUE_GROUP), 5813, 6),
)


class Subledger:
    def __init__(self, scope: Scope, kind: SubledgerKind, findings: Findings) -> None:
        self.kind, self.findings, self.ledger = kind, findings, scope.ledger(kind.ledger)
        self._scope = scope
        self._entries = scope.ledger(kind.entries) if kind.entries else None
        # Before BC 20, a detailed entry has no posting group.
        self._fields = [no for no in kind.group_fields if no in self.ledger.bc.fields]
        setup = scope.rows(kind.setup_table, [kind.account_field, *range(1, len(kind.group_fields) + 1)])
        self.accounts: dict[Group, str] = {tuple(group): account for account, *group in setup if account}
        self.counted = self._counted_types()
        self._copy_totals = self._read_copy_totals()
        self.groups: set[Group] = set(self._copy_totals)
        """The groups that BC is asked about. Asking about all of the setup's would search the table for each."""
        self.blank_shares: dict[Group, Decimal] = defaultdict(Decimal)
        """What the detailed entries without a group add up to, by their ledger entries' groups."""
        self.are_shares_from_bc = self._entries is None
        for group, _, amount in self._copied_blanks():
            self.blank_shares[group] += amount

    @property
    def is_inventory(self) -> bool:
        return self.kind.check == "inventory"

    def is_shared_out(self, group: Group) -> bool:
        return group == BLANK and self._entries is not None

    def parts(self, group: Group | None = None) -> list[Ranges]:
        """The entries of one group, or of all."""
        chosen = [equal_to(no, value) for no, value in zip(self._fields, group or (), strict=False)]
        return [[*chosen, *types] for types in self.counted]

    def check_copy(self) -> None:
        """Compares the copy with BC by group. The balances of customers and vendors have done that for theirs."""
        width, new = len(self.kind.ledger.amounts), defaultdict[Group, list[Record]](list)
        for group, record in self.with_groups(self.ledger.new_entries()):
            new[group].append(record)
        self.groups |= new.keys()
        if self._entries:
            self.groups |= {*self.accounts, BLANK} if self._fields else {BLANK}
            return
        totals = {group: added(self.ledger.bc.sums(self.parts(group)), width) for group in self.groups}
        if added(totals.values(), width) != added(self.ledger.bc.sums(self.parts()), width):
            others = self.accounts.keys() - self.groups
            totals |= {group: added(self.ledger.bc.sums(self.parts(group)), width) for group in others}
            self.groups |= others
        checker = CellChecker(self._scope, self.ledger, self.findings)
        for group, total in sorted(totals.items()):
            shown = self._copy_totals.get(group, (ZERO,) * width)
            checker.check(
                Cell(group_name(group), self.kind.ledger.name, "", self.parts(group), total, shown, new[group])
            )
        if self.is_inventory:
            with self.findings.noting_failure():
                check_months(self._scope, self.ledger, self.findings)

    def read_shares_from_bc(self) -> None:
        """Before the books are blamed, the groups of such entries are taken from BC and not from the copy."""
        if self._entries is None:
            return
        blanks = self.ledger.bc.records(self.parts(BLANK)[0])
        numbers = {record.values[PARTY_ENTRY_NO] for record in blanks}
        entries = self._entries.bc.records_with(ENTRY_NO, numbers)
        self.findings.add_new_mismatches(self._entries, self._entries.mismatches(numbers, entries))
        self.blank_shares, self.are_shares_from_bc = defaultdict(Decimal), True
        for group, record in self.with_groups(blanks, entries):
            self.blank_shares[group] += record.exact_amounts[0]

    def with_groups(self, posted: Sequence[Record], entries: Collection[Record] = ()) -> list[tuple[Group, Record]]:
        """Those of BC's entries that count, each with its group."""
        pairs = [(self._group_of(record), record) for record in posted if self._counts(record)]
        if self._entries is None:
            return pairs
        numbers = {record.values[PARTY_ENTRY_NO] for group, record in pairs if group == BLANK}
        entries = entries or self._entries.bc.records_with(ENTRY_NO, numbers)
        groups = {entry.no: (entry.values[records.PARTY_ENTRY_GROUP],) for entry in entries}
        return [
            (groups.get(record.values[PARTY_ENTRY_NO], BLANK) if group == BLANK else group, record)
            for group, record in pairs
        ]

    def copied_transactions(self, account: str) -> Iterator[tuple[int, Decimal]]:
        """What the copy has for the account, by transaction."""
        for group in self.groups:
            if self.accounts.get(group) == account and not self.is_shared_out(group):
                totals = self.ledger.copy.totals_by([self.kind.ledger.transaction], self.parts(group)[0])
                yield from ((transaction or 0, amounts[0]) for (transaction,), amounts in totals.items())
        for group, transaction, amount in self._copied_blanks():
            if self.accounts.get(group) == account:
                yield transaction, amount

    def _copied_blanks(self) -> Iterator[tuple[Group, int, Decimal]]:
        if self._entries:
            totals = self.ledger.copy.totals_by_entry_group(self._entries.copy, self.parts(BLANK)[0])
            yield from (((group,), transaction, amount) for group, transaction, amount in totals)

    def _read_copy_totals(self) -> dict[Group, Amounts]:
        found: dict[Group, list[Amounts]] = defaultdict(list)
        for types in self.counted if self._fields else ():
            for group, amounts in self.ledger.copy.totals_by(self._fields, types).items():
                found[tuple(value or "" for value in group)].append(amounts)
        return {group: added(amounts, len(amounts[0])) for group, amounts in found.items()}

    def _counted_types(self) -> list[Ranges]:
        """A value entry without an item ledger entry type is the cost of a capacity, which is not inventory."""
        blank = self._blank_type()
        if blank is None:
            return [[]]
        ends = ((0, blank - 1), (blank + 1, records.LAST_ENTRY_NO))
        return [[ValueRange(records.VALUE_TYPE, low, high)] for low, high in ends if low <= high]

    def _blank_type(self) -> int | None:
        members = self.ledger.bc.table.by_number[records.VALUE_TYPE].members if self.is_inventory else ()
        return next((ordinal for ordinal, name in members if not name.strip()), None)

    def _counts(self, record: Record) -> bool:
        return not self.is_inventory or record.values[records.VALUE_TYPE] != self._blank_type()

    def _group_of(self, record: Record) -> Group:
        return tuple(record.values.get(no, "") for no in self.kind.group_fields)


def group_name(group: Group) -> str:
    return ", ".join(value or "(blank)" for value in group)
