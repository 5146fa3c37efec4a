"""What a person gives for an SFTP server: a private key, and the confirmation of its host key."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.delivery.host_keys import HostKey, trust_key, trusted_key
from bcdesk.files.reading import read_text
from bcdesk.model.remote import RemoteFile
from bcdesk.secrets.private_keys import PassphraseNeeded, key_as_secret
from bcdesk_ui.background import in_thread
from bcdesk_ui.widgets.dialogs import ask, ask_password, files_to_read


async def choose_key(parent: QWidget) -> str:
    """Returns the key as it is to be stored, or nothing if the person declines."""
    if not (chosen := await files_to_read(parent, "Choose the private key", Path.home(), "All files (*)")):
        return ""
    text = await in_thread(lambda _: read_text(chosen[0], "key file"))
    try:
        key = await in_thread(lambda _: key_as_secret(text))
    except PassphraseNeeded:
        reason = "The key is unlocked once, and then stored in this account's keyring."
        if not (passphrase := await ask_password(parent, "Passphrase", "The key has a passphrase", reason)):
            return ""
        key = await in_thread(lambda _: key_as_secret(text, passphrase))
    return key


async def confirm_host_key(parent: QWidget, folder: Path, remote: RemoteFile) -> str:
    """Returns a sentence on what it did, which is empty if the person declines."""
    earlier, shown = await in_thread(lambda _: _earlier_and_present_key(folder, remote))
    if shown == earlier:
        return f"{remote.server} still shows the key that was confirmed: {shown.fingerprint}."
    title, text = f"Trust the host key of {remote.server}?", f"It shows this {shown.type} key:\n{shown.fingerprint}"
    if earlier:
        title = f"The host key of {remote.server} has changed"
        text += f"\n\nThe confirmed key is {earlier.fingerprint}, so this may be another server."
    text += "\n\nTrust it only if that is the fingerprint that the server's administrator gave you."
    if not await ask(parent, title, text, "Trust this key"):
        return ""
    await in_thread(lambda _: trust_key(folder, remote, shown))
    return f"The host key of {remote.server} is trusted."


def _earlier_and_present_key(folder: Path, remote: RemoteFile) -> tuple[HostKey | None, HostKey]:
    # The window should not wait for the SSH library when it starts.
    from bcdesk.delivery.sftp import fetch_host_key

    earlier = trusted_key(folder, remote)
    return earlier, fetch_host_key(remote, earlier.type if earlier else "")
