"""The destination, as a form and as its connection string. An edit of either updates the other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from bcdesk.destinations.servers import server_of
from bcdesk.destinations.sqlserver.server import SqlServer
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button, ButtonGroup, CheckBox, TextField
from bcdesk_ui.widgets.layout import STRETCH, Card, Form, panel, row
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph
from bcdesk_ui.workspace import Workspace

_KINDS = {"sqlserver": "SQL Server", "postgresql": "PostgreSQL", "sqlite": "SQLite file"}
_HINTS = {
    "sqlserver": {"server": "host, host\\instance or host,port", "user": "Empty for the Windows account"},
    "postgresql": {"server": "host or host:port", "user": "The role"},
}


@dataclass(frozen=True)
class ConnectionFields:
    kind: str = "sqlserver"
    """`sqlserver`, `postgresql` or `sqlite`."""
    server: str = ""
    database: str = ""
    """For SQLite, this is the file."""
    user: str = ""
    """For SQL Server, an empty user means the Windows account."""
    password: str = field(default="", repr=False)
    trust_certificate: bool = False
    rest: str = ""
    """The options that the form has no field for."""

    @classmethod
    def of(cls, connect: str) -> "ConnectionFields | None":
        try:
            server = server_of(connect, Path())
        except InputError:
            return None
        if isinstance(server, SqlServer):
            options = dict(server.string.options)
            host, database, user = (options.pop(key, "") for key in ("Server", "Database", "UID"))
            options.pop("Trusted_Connection", None)
            trusts = options.pop("TrustServerCertificate", "") == "yes"
            return cls("sqlserver", host, database, user, server.password, trusts, _joined_options(options))
        if server.password_use == "none":
            return cls("sqlite", database=connect.strip().partition(":///")[2])
        url = urlsplit(server.without_password)
        user, _, host = url.netloc.rpartition("@")
        return cls("postgresql", host, unquote(url.path[1:]), unquote(user), server.password, rest=url.query)

    def text(self, with_password: bool = True) -> str:
        password = self.password if with_password and self.user else ""
        server, database, user = self.server.strip(), self.database.strip(), self.user.strip()
        if self.kind == "sqlite":
            return f"sqlite:///{database}"
        if self.kind == "postgresql":
            login = ":".join(quote(part, safe="") for part in (user, password) if part)
            host = f"{login}@{server}" if login else server
            query = f"?{self.rest}" if self.rest else ""
            return f"postgresql://{host}/{quote(database)}{query}"
        options = {"Server": server, "Database": database, "User ID": user, "Password": password}
        options["Trusted_Connection"] = "" if user or "Authentication=" in self.rest else "yes"
        options["TrustServerCertificate"] = "yes" if self.trust_certificate else ""
        return ";".join(filter(None, (_joined_options(options), self.rest)))


def _joined_options(options: dict[str, str]) -> str:
    def quote_value(value: str) -> str:
        return "{" + value.replace("}", "}}") + "}" if re.search(r"""[;{}"']|^\s|\s$""", value) else value

    return ";".join(f"{key}={quote_value(value)}" for key, value in options.items() if value)


class DatabaseForm(Card):
    def __init__(self, workspace: Workspace, *, is_step: bool = False) -> None:
        """As a step of the guided set-up, the form has no heading."""
        super().__init__()
        self._workspace = workspace
        self._values = ConnectionFields()
        self._form_string: str | None = None
        """The string that the form last made. It may be unfinished, and its password is not shown."""
        self._shown_string = ""
        self._typed_login: ConnectionFields | None = None
        """The form's values when they last held a password, which the connection string does not show."""
        self._other_kinds: dict[str, ConnectionFields] = {}
        """What was filled in for the other kinds of database, in case they are chosen again."""
        self._label, self.note, self._form = ElidedLabel(tone="muted"), Paragraph(kind="small"), Form()
        self._kind = ButtonGroup(_KINDS)
        self._kind.chosen.connect(self._choose)
        self._entries = {
            "server": TextField("Server"),
            "database": TextField("Database"),
            "user": TextField("Login"),
            "password": TextField("Password", "Goes to the keyring. Empty keeps the stored one", is_secret=True),
        }
        self.server = self._entries["server"]
        self._servers = row(Label("On this machine:", tone="muted"), STRETCH, gap=4)
        self._found = panel(self._servers)
        self._trust = CheckBox("Trust the server's certificate unchecked", partial(self._change, "trust_certificate"))
        self.entry = TextField("Connection string", "Server=host;Database=name;Trusted_Connection=yes")
        self.entry.textEdited.connect(self._paste)
        self._form.add("Kind", self._kind)
        for key, entry in self._entries.items():
            entry.textEdited.connect(partial(self._change, key))
            self._form.add(entry.accessibleName(), entry)
            if entry is self.server:
                self._form.add("", self._found)
        self._form.add("", self._trust)
        self._form.add("Or paste", self.entry)
        self._schema = TextField("Schema", "The database's own")
        self._schema.textEdited.connect(lambda text: workspace.edit(schema_name=text))
        self._per_company = CheckBox(
            "A schema for each company", lambda ticked: workspace.edit(schema_per_company=ticked)
        )
        self._form.add("Schema", panel(row((self._schema, 1), self._per_company)))
        heading = [] if is_step else [row(Label("Database", "heading"), (self._label, 1))]
        self.fill(*heading, self._form, self.note)
        workspace.changed.connect(self._refresh)
        self._refresh()

    @property
    def missing(self) -> str:
        """What is still to be filled in, or an empty text."""
        values = self._values
        if self._workspace.draft.connect != self._form_string:
            return ""
        if values.kind == "sqlite":
            return "" if values.database.strip() else "the file"
        empty = [name for name in ("server", "database") if not getattr(values, name).strip()]
        return " and ".join(f"the {name}" for name in empty)

    def offer_servers(self, servers: Sequence[str]) -> None:
        for server in servers[self._servers.count() - 2 :]:
            button = Button(server, partial(self._change, "server", server), "quiet")
            self._servers.insertWidget(self._servers.count() - 1, button)
        self._refresh()

    def suggest_sql_server(self, server: str) -> None:
        """A server on this machine is trusted, since a new one has a self-signed certificate and no network between."""
        self._other_kinds[self._values.kind] = self._values
        self._set(ConnectionFields("sqlserver", server, "BCData", trust_certificate=bool(server)))

    def _paste(self, text: str) -> None:
        """A password that was typed into the form stays with its login."""
        pasted, typed = ConnectionFields.of(text), self._typed_login
        if pasted and typed and not pasted.password and (pasted.kind, pasted.user) == (typed.kind, typed.user):
            self._values = replace(pasted, password=typed.password)
            self._form_string, self._shown_string = self._values.text(), text
            self._workspace.edit(connect=self._form_string)
        else:
            self._form_string = None
            self._workspace.edit(connect=text)

    def _choose(self, kind: str) -> None:
        self._other_kinds[self._values.kind] = self._values
        blank = ConnectionFields(kind, database="replica.db" if kind == "sqlite" else "")
        self._set(self._other_kinds.get(kind, blank))

    def _change(self, key: str, value: Any) -> None:
        self._set(replace(self._values, **{key: value}))

    def _set(self, values: ConnectionFields) -> None:
        self._values, self._form_string, self._shown_string = values, values.text(), values.text(with_password=False)
        self._typed_login = values if values.password else None
        self._workspace.edit(connect=values.text())
        self._refresh()

    def _refresh(self) -> None:
        connect = self._workspace.draft.connect
        is_from_form = connect == self._form_string
        if not is_from_form:
            self._values = ConnectionFields.of(connect) or self._values
        values = self._values
        self.entry.show_text(self._shown_string if is_from_form else connect)
        self._kind.show_value(values.kind)
        self._schema.show_text(self._workspace.draft.schema_name)
        self._per_company.setChecked(self._workspace.draft.schema_per_company)
        if not self._workspace.is_edited:
            self._typed_login = None
        is_file = values.kind == "sqlite"
        for key, entry in self._entries.items():
            entry.show_text(getattr(values, key))
            self._form.show_row(entry, key == "database" or (not is_file and (key != "password" or bool(values.user))))
        for key, hint in _HINTS.get(values.kind, {}).items():
            self._entries[key].setPlaceholderText(hint)
        self._form.rename(self._entries["database"], "File" if is_file else "Database")
        self._form.show_row(self._trust, values.kind == "sqlserver")
        self._form.show_row(self._found, values.kind == "sqlserver" and self._servers.count() > 2)
        self._trust.setChecked(values.trust_certificate)
        try:
            server = server_of(connect, self._workspace.folder)
        except BcdeskError as error:
            self._label.clear()
            if self.missing:
                self.note.say_or_hide(f"Fill in {self.missing}.", "muted")
            else:
                self.note.say_or_hide(window_text(error.problem.wording), "bad")
        else:
            self._label.setText(f"{server.dialect.title}: {server.label}")
            self.note.say_or_hide("Saving moves the password to the keyring." if server.password else "", "muted")
