"""What is stored about one company's rows in one table: their bookmarks, owner, leftovers and verify's progress."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from bcdesk.destinations.metadata.leftovers import LeftoverRecord
from bcdesk.destinations.metadata.tables import MetadataTables, decode_json, encode_json
from bcdesk.destinations.session import Session
from bcdesk.model.destination import NO_VERIFY_PROGRESS, Owner, VerifyProgress
from bcdesk.model.values import digest


def setting_name(kind: Literal["owner", "left"], table_key: str, company_id: str) -> str:
    """The name holds a digest, because it may have at most 40 characters."""
    return f"{kind}:" + digest(f"{company_id} {table_key}")


@dataclass(frozen=True)
class CompanyState:
    """Its methods run within the caller's transaction, and read a damaged value as a missing one."""

    session: Session
    metadata: MetadataTables
    table_key: str
    company_id: str

    @property
    def key(self) -> dict[str, str]:
        """The values that pick this company's rows in bcdesk_bookmarks and bcdesk_results."""
        return {"table_key": self.table_key, "company_id": self.company_id}

    def bookmark_text(self, kind: str) -> str | None:
        """The JSON of the `live`, `staging` or `verify` bookmark. It is None only if there is no such row."""
        row = self.metadata.bookmarks.get(self.session, **self.key, kind=kind)
        return (row["state"] or "") if row else None

    def owner(self) -> Owner | None:
        """The project that writes these rows. It is a setting, so that it outlasts their bookmark."""
        return decode_json(self._read_setting("owner"), Owner)

    def leftovers(self) -> LeftoverRecord | None:
        return decode_json(self._read_setting("left"), LeftoverRecord)

    def store(self, value: Owner | LeftoverRecord) -> None:
        name = setting_name("owner" if isinstance(value, Owner) else "left", **self.key)
        self.metadata.settings.put(self.session, name=name, value=encode_json(value))

    def delete_settings(self) -> None:
        for kind in ("left", "owner"):
            self.metadata.settings.delete(self.session, name=setting_name(kind, **self.key))

    def verify_progress(self) -> VerifyProgress:
        return decode_json(self.bookmark_text("verify"), VerifyProgress) or NO_VERIFY_PROGRESS

    def store_verify_progress(self, progress: VerifyProgress) -> None:
        self.metadata.bookmarks.put(self.session, **self.key, kind="verify", state=encode_json(progress))

    def change_verify_progress(self, change: Callable[[VerifyProgress], VerifyProgress]) -> None:
        progress = self.verify_progress()
        if (changed := change(progress)) != progress:
            self.store_verify_progress(changed)

    def _read_setting(self, kind: Literal["owner", "left"]) -> str | None:
        return self.metadata.setting(self.session, setting_name(kind, **self.key))


def all_verify_progress(session: Session, metadata: MetadataTables) -> dict[tuple[str, str], VerifyProgress]:
    """The progress of every verify, by table key and company id."""
    return {
        (row["table_key"], row["company_id"]): decode_json(row["state"], VerifyProgress) or NO_VERIFY_PROGRESS
        for row in metadata.bookmarks.rows(session, kind="verify")
    }
