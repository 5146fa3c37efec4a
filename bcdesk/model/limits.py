"""The sizes and waits at which a run changes its way of working."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunLimits:
    """These are not settings. Tests pass small values, so that a few rows take the paths that large tables take."""

    deleted_rows: int = 1000
    """A run holds back a deletion of more rows than this, if they are also more than half of the company's rows."""
    large_table_rows: int = 20_000
    """Only two tables of this size are read at one time."""
    unstaged_rows: int = 2000
    """Among several tables, one with up to this many rows in each company gets its first rows without staging."""
    parallel_rows: int = 20_000
    """A table of this size is read in several key partitions at once."""
    partition_rows: int = 500_000
    """A key partition holds about this many rows."""
    count_rows: int = 100_000
    """One count covers about this many rows, so that none takes BC long."""
    scan_rows: int = 1_000_000
    """One request makes BC look through about this many rows at most, so that none comes near its time limit."""
    version_key_rows: int = 100_000
    """A table of this size needs a version key if its syncs make BC look through `scan_rows` rows a day."""
    fill_rows: int = 5_000_000
    """A sync's share of a fill ends once BC has looked through this many rows of a company's table."""
    fill_sent_rows: int = 500_000
    """It also ends once BC has sent this many rows."""
    searched_fields: int = 10
    """A fill has BC search for each field's values. More fields than this are read together, for every row."""
    list_rows: int = 5000
    """Listing the ids of this many rows takes one request, which is no more than counting them in pieces would."""
    pieces: int = 16
    """A key range whose counts disagree is split into this many ranges."""
    lookup_rows: int = 1000
    """Looking up this many rows of a table takes one request."""
    endpoint_lookup_rows: int = 1000
    """More rows of an endpoint than this are quicker to get by reading all its rows."""
    endpoint_change_reads: int = 50
    """A verify of an endpoint asks this many times, at most, which rows have changed since the last sync."""
    counted_together_rows: int = 100_000
    """A sync counts the changes of a company's tables together, apart from those with more rows than this."""
    small_endpoint_rows: int = 100_000
    """Up to this size, every scan of an endpoint compares all values."""
    portion_rows: int = 100_000
    """A portion of a scheduled verify ends with the page that reaches this. A smaller table is compared whole."""
    pages_before_counting: int = 100
    """After this many pages, BC's count is used to tell whether a read would never end."""
    spare_rows: int = 1000
    """A read may bring twice as many rows as BC counts, and this many more."""
    useless_pages: int = 100
    """A read fails after this many pages in a row that are empty or repeated."""
    uncounted_pages: int = 100_000
    """A read of rows that BC cannot count fails after this many pages."""
    document_lines: int = 100_000
    """A document of an API may have this many lines."""
    rows_per_commit: int = 50_000
    """Columns are emptied or blanked in batches of this size, as a whole ledger would overfill the transaction log."""
    written_rows: int = 200
    """One transaction in BC writes this many rows of a file, so that it holds its locks only briefly."""
    reconcile_figures: int = 500
    """A check of a reconcile looks for the entries behind this many figures that differ."""
    reconcile_entries: int = 200_000
    """For that, it reads up to this many entries of a ledger from BC."""
    reconcile_transactions: int = 2000
    """It examines this many transactions to explain why a G/L account differs from its subledger."""
    reconcile_listed_entries: int = 500
    """A difference lists this many of its entries, and counts the rest."""
    excel_rows: int = 1_048_575
    """An Excel sheet holds this many rows below its header."""

    drift_projects: int = 6
    """A drift of many projects compares this many at a time."""
    drift_retries: int = 2
    """It tries a request again only this often, so that one customer's outage does not hold up the summary."""

    brief_lock_seconds: float = 2
    """A load or sync waits this long for a table's lock, which is enough for an agent's cycle to release it."""
    verify_lock_seconds: float = 30
    """A verify waits longer, because the run that holds the lock is not doing the verify's work."""
    lock_poll_seconds: float = 3
    """A run that has put off a busy table tries its lock again at least this often."""
    portion_pause_seconds: float = 5
    """A verify pauses between two portions, long enough for a waiting run to poll, ask BC and take the lock."""
    upload_timeout_seconds: float = 60
    """An FTP or SFTP server has this long to answer a request, or to take half a megabyte."""
    upload_retries: int = 3
    """An upload is tried again this many times after a failure that may pass."""
    upload_retry_seconds: float = 2
    """The first pause before that is this long, and each further one twice as long."""
    upload_cancel_seconds: float = 5
    """A cancelled upload has this long to remove its scratch file."""


DEFAULT_LIMITS = RunLimits()
