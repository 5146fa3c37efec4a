"""bcdesk mask key."""

from pathlib import Path

import click

from bcdesk.cli.common import open_project, project_options
from bcdesk.cli.output import print_result

_OUTCOMES = {
    "made": "Made the key, and stored it in the keyring. Keep a copy in a password manager: --show prints it.",
    "present": "The project has its key, and the database holds no hash of another.",
    "replaced": "The next sync hashes with the new key. Hashes in deleted rows and in history will be blanked.",
}


@click.command("key")
@click.option("--new", is_flag=True, help="Go on without the earlier key. Its hashes are made afresh, or blanked.")
@click.option("--show", is_flag=True, help="Print the key, to keep a copy or to store it on another machine.")
@project_options
def mask_key(new: bool, show: bool, folder: Path, as_json: bool) -> None:
    """Make the key for hashes if there is none, and check it against the database."""
    from bcdesk.secrets.mask_key import MaskKey
    from bcdesk.setup.mask_key import settle_key

    if new and show:
        raise click.UsageError("Give --new or --show, not both.")
    project = open_project(folder)
    if show:
        key = MaskKey(project.folder).value.decode(errors="replace")
        print_result(as_json, {"key": key}, key)
    else:
        status = settle_key(project, accept_new=new)
        print_result(as_json, {"status": status}, _OUTCOMES[status])
