"""bcdesk init, secret, check and ddl."""

import sys
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import PATH, exit_with, open_project, project_options, read_secret, table_option
from bcdesk.cli.output import print_check, print_json, print_result, print_warnings
from bcdesk.model.checks import CheckLine
from bcdesk.model.errors import ExitCode, InputError
from bcdesk.model.remote import RemoteFile

if TYPE_CHECKING:
    from bcdesk.secrets.store import Secret

# These repeat lists of the engine, which would be slow to import for --help.
_SECRETS = ["source", "destination", "mail", "teams", "slack", "webhook", "heartbeat", "fleet", "export", "mask"]
_SIGN_INS = ["s2s", "certificate", "device", "browser", "basic", "windows"]


def _given_or_asked(value: str | None, option: str, question: str) -> str:
    if value is None and not sys.stdin.isatty():
        raise InputError("argument.missing", f"{option} is missing.", "See `bcdesk init --help`.")
    return str(click.prompt(question, err=True)) if value is None else value


@click.command()
@click.argument("directory", metavar="[DIR]", type=PATH, required=False)
@click.option("--url", help="Business Central's address, as in the browser or the root of its web services.")
@click.option(
    "--auth",
    type=click.Choice(_SIGN_INS, case_sensitive=False),
    help="How to sign in. If --user is given, the default is basic.",
)
@click.option("--client-id", help="The Entra application's client ID.")
@click.option("--certificate", default="", metavar="FILE", help="Its .pfx or .pem file, in place of a secret.")
@click.option("--tenant", default="", help="The Entra tenant, if the url does not name it.")
@click.option("--user", help="The BC user, for basic, or another account, for windows.")
@click.option("--allow-http", is_flag=True, help="Allow credentials over plain http.")
@click.option("--company", "companies", multiple=True, metavar="NAME", help="A company to copy. Repeatable.")
@click.option("--connect", default="sqlite:///replica.db", show_default=True, help="The database's connection string.")
@click.option("--table", "tables", multiple=True, type=int, metavar="N", help="A table to copy. Repeatable.")
@click.option("--endpoint", "endpoints", multiple=True, metavar="PATH", help="An API or published page. Repeatable.")
@click.option("--name", help="The customer's name, if not the folder's.")
@click.option(
    "--profile", type=PATH, metavar="DIR", help="A profile's folder, or the name of a shipped one, to link to."
)
@project_options
def init(
    directory: Path | None,
    url: str | None,
    auth: str | None,
    client_id: str | None,
    certificate: str,
    tenant: str,
    user: str | None,
    allow_http: bool,
    companies: tuple[str, ...],
    connect: str,
    tables: tuple[int, ...],
    endpoints: tuple[str, ...],
    name: str | None,
    profile: Path | None,
    folder: Path,
    as_json: bool,
) -> None:
    """Create a project. On a terminal it asks for what is missing."""
    from bcdesk.project import FILE_NAME, Project
    from bcdesk.setup.profiles import create_from_profile, draft_from_profile
    from bcdesk.setup.saving import create_project

    Project.require_free(Project.folder_of(directory or folder))
    draft = draft_from_profile(profile) if profile else None
    url = _given_or_asked(url, "--url", "Business Central's address")
    entra_auth = "certificate" if certificate else "s2s"
    auth = auth or ("basic" if user else entra_auth)
    if auth in ("basic", "windows"):
        account = {"user": _given_or_asked(user, "--user", "User") if auth == "basic" else user or ""}
    else:
        account = {"client_id": _given_or_asked(client_id, "--client-id", "Application (client) ID")}
        account["certificate"] = str(Path(certificate).absolute()) if certificate else ""
    connection = {"url": url, "auth": auth, "tenant": tenant, "companies": companies, "allow_http": allow_http}
    entries: list[object] = [{"table": number} for number in dict.fromkeys(tables)]
    entries += [{"endpoint": endpoint} for endpoint in dict.fromkeys(endpoints)]
    values: dict[str, object] = {"source": connection | account, "destination": {"connect": connect}, "tables": entries}
    values |= {"name": name} if name else {}
    lacking: list[str] = []
    if draft:
        project, lacking = create_from_profile(directory or folder, values, draft)
    else:
        project = create_project(directory or folder, values)
    print_warnings(lacking)
    command = "signin" if project.settings.source.is_delegated else "secret"
    first = "" if project.settings.source.secret_use == "none" else f"`bcdesk {command}`, then "
    text = f"Created {project.folder / FILE_NAME}. Next, in that folder: {first}`bcdesk check`."
    print_result(as_json, {"project": project.folder} | ({"lacking": lacking} if draft else {}), text)


@click.command()
@click.argument("kind", type=click.Choice(_SECRETS), default="source")
@click.option("--forget", is_flag=True, help="Remove the secret instead.")
@click.option(
    "--expires", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Record the last day of the source's secret."
)
@click.option("--name", default="", metavar="NAME", help="For export: the export whose server it is for.")
@click.option("--server", default="", metavar="ADDRESS", help="For export: the login, such as sftp://user@host.")
@click.option("--key", type=PATH, metavar="FILE", help="For export: store this private key, in place of a password.")
@click.option("--from-machine", is_flag=True, hidden=True)
@project_options
def secret(
    kind: str,
    forget: bool,
    expires: datetime | None,
    name: str,
    server: str,
    key: Path | None,
    from_machine: bool,
    folder: Path,
    as_json: bool,
) -> None:
    """Store a secret in the keyring.

    The argument says which secret it is, by default the one for Business Central (source). The secret itself is asked
    for, or read from standard input, and is never an argument.
    """
    from bcdesk.secrets.project_secrets import secret_for, store_secret

    if expires and (forget or kind != "source"):
        raise click.UsageError("--expires is for storing the source's secret.")
    if kind == "export":
        _print_secret(*_export_secret(folder, name, server, key, forget), as_json)
        return
    if name or server or key:
        raise click.UsageError("--name, --server and --key are for `bcdesk secret export`.")
    project = open_project(folder)
    if from_machine:
        from bcdesk.bundle.account import import_from_machine_store

        print_json({"kept": [kept.kind for kept in import_from_machine_store(project)]})
        return
    source = project.settings.source
    if kind == "source" and (source.is_delegated or source.secret_use == "none"):
        step = "Run `bcdesk signin`." if source.is_delegated else "To sign in as another account, set user."
        raise InputError("secret.not_needed", f'With auth = "{source.auth}", there is no secret to store.', step)
    entry = secret_for(project, kind)
    if forget:
        status = "removed" if entry.forget() else "absent"
    else:
        store_secret(entry, read_secret(f"Secret of {entry.account}"))
        status = "stored"
    if expires:
        project.save(project.settings.with_source(secret_expires=expires.date()))
    _print_secret(entry, status, as_json)


def _export_secret(folder: Path, name: str, server: str, key: Path | None, forget: bool) -> tuple["Secret", str]:
    """With --server it needs no project, since a bccl line needs none."""
    from bcdesk.files.reading import read_text
    from bcdesk.secrets.export_secrets import export_secret, only_login, store_export_secret
    from bcdesk.secrets.private_keys import PassphraseNeeded, is_key_file, key_as_secret

    if (name and server) or (key and forget):
        raise click.UsageError("--name does not go with --server, nor --key with --forget.")
    remote = RemoteFile.parse(server, needs_file=False) if server else only_login(open_project(folder), name)
    entry = export_secret(remote)
    if forget:
        return entry, "removed" if entry.forget() else "absent"
    if remote.is_anonymous:
        raise InputError("secret.not_needed", "The address names no user.", "Write it as ftps://user@host.")
    if key:
        text = read_text(key, "key file")
        try:
            value = key_as_secret(text)
        except PassphraseNeeded:
            value = key_as_secret(text, read_secret("Passphrase of the key"))
    elif is_key_file(value := read_secret(f"Password of {entry.account}")):
        # Only its first line has been read.
        raise InputError("secret.not_a_password", "That is the start of a private key.", "Give its file with --key.")
    store_export_secret(remote, value)
    return entry, "stored"


def _print_secret(entry: "Secret", status: str, as_json: bool) -> None:
    text = f"The secret of {entry.account} at {entry.server} is {status}."
    print_result(as_json, {"secret": entry.kind, "account": entry.account, "status": status}, text)


@click.command()
@project_options
def check(folder: Path, as_json: bool) -> None:
    """Test the secret, the sign-in, Business Central and the database.

    It prints a line for each test, and describes Business Central's Change Log. It changes no data.
    """
    from bcdesk.diagnostics import check as checking
    from bcdesk.planning.profiles import without_lacking

    project, lacking = without_lacking(open_project(folder))
    lines: list[CheckLine] = []
    for line in chain(checking.check(project), (CheckLine("Profile", "warning", text) for text in lacking)):
        if not as_json:
            print_check(line, lines)
        lines.append(line)
    if as_json:
        print_json({"checks": lines})
    exit_with(min((line.exit_code for line in lines if line.status == "failed"), default=ExitCode.DONE))


@click.command()
@click.option("--user", metavar="NAME", help="The account to grant rights to, if not the one in connect.")
@click.option("--all", "everything", is_flag=True, help="Print it for an empty database, without connecting to one.")
@click.option("--comments", is_flag=True, help="Print only the comments that the loaded tables and the views lack.")
@table_option
@project_options
def ddl(
    user: str | None, everything: bool, comments: bool, tables: tuple[str, ...], folder: Path, as_json: bool
) -> None:
    """Print the SQL that a DBA must run when bcdesk may not create or alter tables itself."""
    from bcdesk.diagnostics.ddl import comment_script_for, script_for

    if comments and (user or everything or tables):
        raise click.UsageError("--comments does not go with --user, --all or --table.")
    project = open_project(folder)
    script = comment_script_for(project) if comments else script_for(project, tables, user, everything)
    if as_json:
        print_json({"statements": script.statements, "warnings": script.warnings})
        return
    print_warnings(script.warnings)
    click.echo(script.text, nl=False)
