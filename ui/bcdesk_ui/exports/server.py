"""What a person gives for an export's server: a password or a key, and the confirmation of its host key.

Each function returns a sentence on what it did, which is empty if the person declined.
"""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.delivery.host_keys import HostKey, trust_key, trusted_key
from bcdesk.files.reading import read_text
from bcdesk.model.remote import RemoteFile
from bcdesk.secrets.export_secrets import store_export_secret
from bcdesk.secrets.private_keys import PassphraseNeeded, key_as_secret
from bcdesk_ui.background import in_thread
from bcdesk_ui.widgets.dialogs import ask, ask_password, files_to_read


async def enter_password(parent: QWidget, remote: RemoteFile) -> str:
    title = f"The password of {remote.user} at {remote.server}"
    reason = "It is stored in this account's keyring, in place of any earlier password or key for that login."
    if not (password := await ask_password(parent, "Password", title, reason)):
        return ""
    await in_thread(lambda _: store_export_secret(remote, password))
    return f"The password of {remote.user} at {remote.server} is stored."


async def enter_key(parent: QWidget, remote: RemoteFile) -> str:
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
    await in_thread(lambda _: store_export_secret(remote, key))
    return f"The key of {remote.user} at {remote.server} is stored."


async def confirm_host_key(parent: QWidget, folder: Path, remote: RemoteFile) -> str:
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
