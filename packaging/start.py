"""What every frozen program runs. Its file's name says which one it is."""

import ctypes
import os
import sys
from pathlib import Path


def hide_libraries_from_children() -> None:
    """PyInstaller names its folder in a way that child processes inherit, and PowerShell would load our OpenSSL."""
    if sys.platform == "win32" and (folder := getattr(sys, "_MEIPASS", None)):
        os.add_dll_directory(folder)
        ctypes.windll.kernel32.SetDllDirectoryW(None)


def main() -> None:
    hide_libraries_from_children()
    name = Path(sys.executable).stem.lower()
    if sys.argv[1:2] == ["--installer-path"]:
        from search_path import change_path

        change_path(Path(sys.executable).parent, *sys.argv[2:])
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
