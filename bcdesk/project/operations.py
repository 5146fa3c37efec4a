"""The sections of bcdesk.toml about running a project: [monitor], [alerts], [purge], [after] and [agent]."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from bcdesk.model.errors import InvalidValue
from bcdesk.model.remedies import Remedy
from bcdesk.project.address import Address, environment_name_or_address
from bcdesk.project.durations import Duration, Length, Limit
from bcdesk.project.section import Names, Number, Section, refuse_control_characters, to_lower_case

MAX_AGENT_NAME = 50
_POLLS_IN_A_LEASE = 3

Webhook = Annotated[Literal["teams", "slack", "webhook"], BeforeValidator(to_lower_case)]
Days = Annotated[Number, Field(ge=0, le=36_500)]
_MAILBOX = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", re.ASCII)
MICROSOFT_SMTP_HOST = "smtp.office365.com"


def _split_list(value: Any) -> Any:
    """People write several values in one text, as they do in a mail program."""
    values = [value] if isinstance(value, str) else value
    if not (isinstance(values, list | tuple) and all(isinstance(text, str) for text in values)):
        return values
    return [part for text in values for part in re.split(r"[,;\s]+", text) if part]


class MonitorSettings(Section):
    stale_after: Length = Duration()
    """The age at which a table counts as behind. By default that follows from its schedules."""
    max_waiting: Number = Field(default=100_000, ge=0)
    """How many changes may wait in BC, for one table and company, before the status reports it."""
    transaction_limit: Length = Duration("30m")
    """How long a transaction in BC may stay open before the status reports it."""
    verify_within: Limit = Duration("30d")
    """How long a value may go without being compared with BC before the status reports it, or `none`."""
    ignore_companies: Names = ()
    """New companies in BC that are not to be copied or reported, by name or id. `"*"` means all of them."""
    log_include: Names = ()
    """Texts that the log check reports in addition to errors."""
    log_ignore: Names = ()
    """Texts that the log check never reports."""
    event_log: bool = True
    """On Windows, writes runs and alerts to the event log."""
    fleet: str = ""
    """The shared folder or the connection string to which the project reports its health, for `bcdesk fleet`."""
    sandbox: str = ""
    """The environment, by name or address, that `bcdesk drift FOLDER` compares this project with."""

    @field_validator("sandbox")
    @classmethod
    def _require_environment(cls, sandbox: str) -> str:
        return environment_name_or_address(sandbox)

    @field_validator("fleet")
    @classmethod
    def _refuse_password(cls, place: str) -> str:
        if re.search(r"(?i)(pwd|password)\s*=|://[^/@]*:.*@", place):
            raise InvalidValue("must not hold a password", Remedy.MOVE_FLEET_PASSWORD)
        return place.strip('"')


class AlertSettings(Section):
    mail_to: Annotated[tuple[str, ...], BeforeValidator(_split_list)] = ()
    """The mail addresses that get alerts."""
    mail_from: str = ""
    """The sender. With `graph` and `smtp_oauth` it is required, and names the mailbox that sends. Otherwise the default
    is `smtp_user` if that is an address, or else the first of `mail_to`."""
    mail_via: Annotated[Literal["smtp", "graph", "smtp_oauth"], BeforeValidator(to_lower_case)] = "smtp"
    """How mail is sent. For Microsoft 365, use `graph` or `smtp_oauth`."""
    mail_client_id: str = ""
    """The Entra application that sends, if it is not that of `[source]`. Store its secret with `bcdesk secret mail`."""
    mail_tenant: str = ""
    """The tenant of the sending mailbox, if it is not that of `[source]`."""
    graph_url: str = "https://graph.microsoft.com"
    """The address of Microsoft Graph. For a national cloud, change it together with `login_url` in `[source]`."""
    smtp_host: str = ""
    """The mail server. With `smtp_oauth` it is `smtp.office365.com`, and no other is accepted unless it is on this
    machine, so that the token goes nowhere else."""
    smtp_port: Number = Field(default=0, ge=0, le=65_535)
    """The mail server's port. By default 587 for `starttls`, 465 for `tls` and 25 for `none`."""
    smtp_security: Annotated[Literal["starttls", "tls", "none"], BeforeValidator(to_lower_case)] = "starttls"
    """How the connection is encrypted. `none` is only for a relay that needs no sign-in."""
    smtp_user: str = ""
    """For `smtp`: the user to sign in as. Store the password with `bcdesk secret mail`."""
    webhooks: Annotated[tuple[Webhook, ...], BeforeValidator(_split_list)] = ()
    """A list of the webhooks to call. Store the address of each as the secret of the same name."""
    heartbeat: bool = False
    """After each successful load or sync, calls the address that `bcdesk secret heartbeat` has stored."""
    remind_every: Length = Duration("1d")
    """How often an alert is repeated while its problem lasts."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_addresses(cls, data: Any) -> Any:
        values = {str(key).lower(): value for key, value in data.items()} if isinstance(data, dict) else {}
        for key, kind in (("webhooks", "teams, slack or webhook"), ("heartbeat", "heartbeat")):
            if "://" in str(values.get(key)):
                raise InvalidValue(
                    f"has an address as {key}, which is a secret", f"Store it with `bcdesk secret`: {kind}."
                )
        return data

    @field_validator("mail_tenant")
    @classmethod
    def _check_tenant(cls, tenant: str) -> str:
        if not re.fullmatch(r"[\w.-]*", tenant, re.ASCII):
            raise InvalidValue("is not a tenant", "Write its ID, or a domain such as contoso.onmicrosoft.com.")
        return tenant

    @field_validator("graph_url")
    @classmethod
    def _check_graph_url(cls, url: str) -> str:
        url = url.rstrip("/")
        found = re.fullmatch(r"https://[\w-]{1,63}(?:\.[\w-]{1,63})*(?::([0-9]{1,5}))?", url, re.ASCII)
        if not found or not 0 < int(found[1] or 443) < 2**16:
            raise InvalidValue("must be https:// and a server's name", "Write it as in https://graph.microsoft.com.")
        return url

    @model_validator(mode="after")
    def _check_mail(self) -> Self:
        if not all(map(_MAILBOX.fullmatch, filter(None, (*self.mail_to, self.mail_from)))):
            raise InvalidValue(
                "has a {} or {} that is not a plain address",
                "Write it as in it@example.com.",
                keys=["mail_to", "mail_from"],
            )
        if self.mail_to and self.uses_entra and not self.mail_from:
            raise InvalidValue("needs {}, the mailbox that sends", "A shared mailbox will do.", keys=["mail_from"])
        if self.mail_via != "graph":
            self._check_smtp()
        return self

    def _check_smtp(self) -> None:
        if self.mail_to and not re.fullmatch(r"[\w-]+(\.[\w-]+)*\.?", self.host):
            raise InvalidValue("needs {}, the mail server's name", Remedy.SET_MAIL_PORT, keys=["smtp_host"])
        if self.smtp_security == "none" and (self.smtp_user or self.uses_entra):
            secret = "token" if self.uses_entra else "password"
            raise InvalidValue(f"would send the mail {secret} unencrypted", Remedy.ENCRYPT_MAIL)
        # Whoever receives the token can send mail with it, and smtp_host may be left over from another provider.
        host = self.host.lower()
        if self.uses_entra and host != MICROSOFT_SMTP_HOST and not Address("smtp", host, None, ()).is_loopback:
            raise InvalidValue(f"would send a token for Microsoft 365 to {self.host}", Remedy.CLEAR_MAIL_SERVER)

    def require_application(self, auth: str, tenant: str) -> None:
        """`auth` and `tenant` are those of [source], whose application sends the mail unless [alerts] names another."""
        if not (self.mail_to and self.uses_entra):
            return
        if not self.mail_client_id and auth not in ("s2s", "certificate"):
            raise InvalidValue(
                "needs {}, since Business Central is not read as an application",
                "Register one in Entra.",
                keys=["mail_client_id"],
            )
        if not (self.mail_tenant or tenant):
            raise InvalidValue(
                "needs {}, since the source names no tenant", "Write its ID or domain.", keys=["mail_tenant"]
            )

    @property
    def uses_entra(self) -> bool:
        """Whether an Entra application sends the mail."""
        return self.mail_via != "smtp"

    @property
    def host(self) -> str:
        return self.smtp_host or (MICROSOFT_SMTP_HOST if self.uses_entra else "")

    @property
    def channels(self) -> tuple[str, ...]:
        webhooks = tuple(dict.fromkeys(self.webhooks))
        return ("mail", *webhooks) if self.mail_to else webhooks

    @property
    def port(self) -> int:
        return self.smtp_port or {"starttls": 587, "tls": 465, "none": 25}[self.smtp_security]

    @property
    def sender(self) -> str:
        return self.mail_from or (self.smtp_user if _MAILBOX.fullmatch(self.smtp_user) else self.mail_to[0])


class PurgeSettings(Section):
    log_days: Days = 10
    """How many days logs and journals are kept."""
    history_days: Days = 400
    """How many days a summary line is kept for each run."""
    staging_days: Days = 10
    """How many days the rows of an unfinished load are kept."""
    deleted_days: Days | None = None
    """How many days the rows flagged by `keep_deleted` are kept. By default they are kept for ever."""
    version_days: Days | None = None
    """How many days a version stays in a table's history after it has ended. By default it is kept for ever."""


class AfterSettings(Section):
    command: str = ""
    """A command for the system's shell, which runs in the project's folder after `sql`."""
    sql: str = ""
    """SQL that runs in the destination database."""
    schedules: Names = ()
    """Runs them only after these schedules. By default they follow any load or sync of all tables."""
    only_if_changed: bool = False
    """Runs them only if a row has been written since they last succeeded."""
    time_limit: Length = Duration("10m")
    """How long each of the two may take."""


class AgentSettings(Section):
    name: str = Field(default="", max_length=MAX_AGENT_NAME)
    """What BC calls the agent, in up to 50 characters. By default it is made from the server's name and the
    project's."""
    run_schedules: bool = True
    """Whether the agent runs the project's schedules."""
    take_tasks: bool = False
    """Whether the agent asks BC for service tasks."""
    max_tasks: Number = Field(default=3, ge=1, le=20)
    """How many service tasks it works on at one time."""
    poll_seconds: Number = Field(default=10, ge=1, le=1200)
    """The pause between two requests for tasks."""
    lease_seconds: Number = Field(default=120, ge=3, le=3600)
    """How long BC waits for a silent agent before it offers its tasks to others. It must be at least three times
    `poll_seconds`."""
    task_limit: Length = Duration("1d")
    """How long a service task may take before it is stopped and fails."""

    @field_validator("name")
    @classmethod
    def _normalize_name(cls, name: str) -> str:
        refuse_control_characters(name)
        return " ".join(name.split())  # A pasted non-breaking space would make it another agent to BC.

    @model_validator(mode="after")
    def _check_lease(self) -> Self:
        if self.lease_seconds < (least := _POLLS_IN_A_LEASE * self.poll_seconds):
            raise InvalidValue("has a lease that one slow poll could lose", f"Set lease_seconds to {least} or more.")
        return self
