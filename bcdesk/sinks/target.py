"""Where a file goes: a path, or an address on a server."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bcdesk.delivery.login import Login
from bcdesk.delivery.upload import check_login, upload
from bcdesk.destinations.exports.sheet import FileOptions
from bcdesk.files.paths import reason, refuse_device
from bcdesk.files.writing import atomic_replacement, require_writable
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remote import RemoteFile, is_remote
from bcdesk.project import Project


class FileTarget:
    def __init__(self, project: Project, output: str, options: FileOptions, control: RunControl) -> None:
        """Raises at once if the file could not be put there, so that no table is read in vain."""
        self._control, self._place = control, _place_of(project, output, options)
        if isinstance(self._place, Login):
            check_login(self._place, control)
            return
        refuse_device(self._place)
        try:
            require_writable(self._place)
        except InputError as error:
            # A share that is offline is no mistake in the line, so it has the exit code of a failure.
            raise BcdeskError(error.code, error.what, error.step) from None

    @contextmanager
    def replacement(self) -> Iterator[Path]:
        """Yields a path to write, which takes the place of the target if the block ends well."""
        if isinstance(self._place, Path):
            with atomic_replacement(self._place) as scratch:
                yield scratch
            return
        try:
            with tempfile.TemporaryDirectory(prefix="bcdesk-", ignore_cleanup_errors=True) as folder:
                scratch = Path(folder, "upload")
                yield scratch
                upload(scratch, self._place, self._control)
        except OSError as error:
            what = f"The file cannot be prepared in the folder for temporary files: {reason(error)}."
            raise BcdeskError("file.unwritable", what, "Free some space on that disk, and run again.") from None


def _place_of(project: Project, output: str, options: FileOptions) -> Path | Login:
    if is_remote(output):
        return Login(project, RemoteFile.parse(output), options.allow_ftp, options.password)
    return project.path(output)
