"""bcdesk trust."""

import sys
from pathlib import Path

import click

from bcdesk.cli.common import open_project, project_options
from bcdesk.cli.output import echo, print_result
from bcdesk.model.errors import InputError
from bcdesk.model.remote import RemoteFile


@click.command()
@click.argument("address", required=False)
@click.option("--name", default="", metavar="NAME", help="Only the server of this export.")
@click.option("--fingerprint", metavar="SHA256:...", help="Trust the key with this fingerprint, without asking.")
@click.option("--forget", is_flag=True, help="Stop trusting the server's key instead.")
@project_options
def trust(address: str | None, name: str, fingerprint: str | None, forget: bool, folder: Path, as_json: bool) -> None:
    """Confirm the host key of an SFTP server.

    It shows the key's fingerprint, and asks. Without an address, it does so for each server of the project's exports.
    For bccl lines, give the address, and run it in the folder that they run in.
    """
    from bcdesk.delivery.host_keys import forget_key, trusted_key
    from bcdesk.project import Project

    servers, folder = _servers(address, name, folder), Project.folder_of(folder)
    if len(servers) > 1 and (forget or fingerprint is not None):
        raise InputError("argument.missing", "The exports have several SFTP servers.", "Give an address, or --name.")
    results = []
    for remote in servers:
        if forget:
            status = "removed" if forget_key(folder, remote) else "absent"
        else:
            status = _confirm(folder, remote, fingerprint)
        key = trusted_key(folder, remote)
        results.append({"server": remote.server, "status": status, "fingerprint": key.fingerprint if key else ""})
    text = "\n".join(f"The host key of {result['server']} is {result['status']}." for result in results)
    print_result(as_json, {"host_keys": results}, text)


def _servers(address: str | None, name: str, folder: Path) -> list[RemoteFile]:
    from bcdesk.secrets.export_secrets import export_logins

    if address and name:
        raise click.UsageError("Give either an address or --name.")
    if address:
        logins = [RemoteFile.parse(address, needs_file=False, needs_user=False)]
    else:
        logins = export_logins(open_project(folder), [name] if name else [])
    if servers := {remote.place: remote for remote in logins if remote.scheme == "sftp"}:
        return list(servers.values())
    step = "Give an address that starts with sftp://. An FTPS server is known by its certificate."
    raise InputError("delivery.address", "There is no SFTP server to trust.", step)


def _confirm(folder: Path, remote: RemoteFile, fingerprint: str | None) -> str:
    from bcdesk.delivery.host_keys import trust_key, trusted_key
    from bcdesk.delivery.sftp import fetch_host_key, host_key_with

    if fingerprint is not None:
        trust_key(folder, remote, host_key_with(remote, fingerprint))
        return "trusted"
    earlier = trusted_key(folder, remote)
    key = fetch_host_key(remote, earlier.type if earlier else "")
    if key == earlier:
        return "unchanged"
    shown = f"{remote.server} shows the {key.type} key {key.fingerprint}."
    if earlier:
        shown += f" It has CHANGED from {earlier.fingerprint}, so this may be another server."
    if not sys.stdin.isatty():
        step = "Ask the server's administrator for its fingerprint, and give that with --fingerprint."
        raise InputError("argument.missing", shown, step)
    echo(shown, err=True)
    click.confirm("Is that the fingerprint that the server's administrator gave you?", abort=True, err=True)
    trust_key(folder, remote, key)
    return "trusted"
