"""The parts of bcdesk.toml that say how a project is watched and tidied."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from bcdesk.project.schedules import Length
from bcdesk.project.section import Names, Number, Section, lower

Webhook = Annotated[Literal["teams", "slack", "webhook"], BeforeValidator(lower)]
Days = Annotated[Number, Field(ge=0, le=36_500)]
_MAILBOX = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", re.ASCII)


def _listed(value: Any) -> Any:
    """People write several in one text, as in a mail program."""
    values = [value] if isinstance(value, str) else value
    if not (isinstance(values, list | tuple) and all(isinstance(each, str) for each in values)):
        return values
    return [part for each in values for part in re.split(r"[,;\s]+", each) if part]


class MonitorSettings(Section):
    stale_after: Length = ""
    max_waiting: Number = Field(default=100_000, ge=0)
    transaction_limit: Length = "30m"
    log_include: Names = ()
    log_ignore: Names = ()
    event_log: bool = True
    fleet: str = ""

    @field_validator("fleet")
    @classmethod
    def _no_password(cls, place: str) -> str:
        if re.search(r"(?i)(pwd|password)\s*=|://[^/@]*:.*@", place):
            raise ValueError("must not hold a password. Remove it, and run `bcdesk secret fleet`")
        return place.strip('"')


class AlertSettings(Section):
    mail_to: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    mail_from: str = ""
    smtp_host: str = ""
    smtp_port: Number = Field(default=0, ge=0, le=65_535)
    smtp_security: Annotated[Literal["starttls", "tls", "none"], BeforeValidator(lower)] = "starttls"
    smtp_user: str = ""
    webhooks: Annotated[tuple[Webhook, ...], BeforeValidator(_listed)] = ()
    heartbeat: bool = False
    remind_every: Length = "1d"

    @model_validator(mode="before")
    @classmethod
    def _no_address(cls, data: Any) -> Any:
        values = {str(key).lower(): value for key, value in data.items()} if isinstance(data, dict) else {}
        for key, kind in (("webhooks", "teams, slack or webhook"), ("heartbeat", "heartbeat")):
            if "://" in str(values.get(key)):
                raise ValueError(f"has an address as {key}, which is a secret. Store it with `bcdesk secret`: {kind}")
        return data

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not all(map(_MAILBOX.fullmatch, filter(None, (*self.mail_to, self.mail_from)))):
            raise ValueError("has a mail_to or mail_from that is not a plain address. Write it as in it@example.com")
        if self.mail_to and not re.fullmatch(r"[\w-]+(\.[\w-]+)*\.?", self.smtp_host):
            raise ValueError("needs smtp_host, the mail server's name. Its port goes in smtp_port")
        if self.smtp_user and self.smtp_security == "none":
            raise ValueError('would send the mail password unencrypted. Set smtp_security = "starttls" or "tls"')
        return self

    @property
    def channels(self) -> tuple[str, ...]:
        return (*["mail"] * bool(self.mail_to), *dict.fromkeys(self.webhooks))

    @property
    def port(self) -> int:
        return self.smtp_port or {"starttls": 587, "tls": 465, "none": 25}[self.smtp_security]

    @property
    def sender(self) -> str:
        return self.mail_from or (self.smtp_user if _MAILBOX.fullmatch(self.smtp_user) else self.mail_to[0])


class PurgeSettings(Section):
    log_days: Days = 10
    history_days: Days = 400
    staging_days: Days = 10
    deleted_days: Days | None = None


class AfterSettings(Section):
    command: str = ""
    sql: str = ""
    schedules: Names = ()
    only_if_changed: bool = False
    time_limit: Length = "10m"
