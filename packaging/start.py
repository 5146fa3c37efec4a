"""What every frozen program runs. Its file's name says which one it is."""

import sys
from pathlib import Path


def main() -> None:
    name = Path(sys.executable).stem.lower()
    if sys.argv[1:2] == ["--installer-path"]:
        from search_path import change

        change(Path(sys.executable).parent, *sys.argv[2:])
    elif name == "bccl":
        from bcdesk.cli import bccl

        bccl.main()
    elif name == "bcdesk-window":
        from bcdesk.cli import window

        window.main()
    else:
        from bcdesk import cli

        cli.main()


main()
