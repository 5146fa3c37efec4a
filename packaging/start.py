"""What every frozen program runs. Its file's name says which one it is."""

import ctypes
import os
import sys
from pathlib import Path


def keep_libraries_to_ourselves() -> None:
    """PyInstaller names its folder in a way that child processes inherit, and PowerShell would load our OpenSSL."""
    if sys.platform == "win32" and (folder := getattr(sys, "_MEIPASS", None)):
        os.add_dll_directory(folder)
        ctypes.windll.kernel32.SetDllDirectoryW(None)


def main() -> None:
    keep_libraries_to_ourselves()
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
