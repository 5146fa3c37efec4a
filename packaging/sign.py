"""Signs files with the command that `release.py build --sign` was given. NSIS calls this too: python sign.py FILE"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

COMMAND = "BCDESK_SIGN_COMMAND"


def sign(path: Path) -> None:
    """Runs the command through the shell, so that its quotes mean what they do at a prompt."""
    quoted = f'"{path}"' if os.name == "nt" else shlex.quote(str(path))
    if code := subprocess.call(f"{os.environ[COMMAND]} {quoted}", shell=True):
        sys.exit(f"{path.name} was not signed: the command ended with exit code {code}.")


if __name__ == "__main__":
    sign(Path(sys.argv[1]))
