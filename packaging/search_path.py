"""Puts the program's folder on the PATH for the installer, whose own strings would cut a long PATH short."""

import sys
from pathlib import Path

KEYS = {"AllUsers": r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment", "CurrentUser": "Environment"}


def edited_path(value: str, folder: str, wanted: bool) -> str:
    """Adds or removes the folder. Every other entry stays exactly as it was."""
    entries = value.split(";") if value else []
    others = [entry for entry in entries if entry.strip('"').rstrip("\\").lower() != folder.rstrip("\\").lower()]
    if not wanted:
        return ";".join(others)
    return value if others != entries else ";".join([*entries, folder])


def change_path(folder: Path, action: str, scope: str) -> None:
    if sys.platform == "win32":
        import winreg

        root = winreg.HKEY_LOCAL_MACHINE if scope == "AllUsers" else winreg.HKEY_CURRENT_USER
        with winreg.CreateKeyEx(root, KEYS[scope], access=winreg.KEY_QUERY_VALUE | winreg.KEY_SET_VALUE) as key:
            try:
                value, kind = winreg.QueryValueEx(key, "Path")
            except FileNotFoundError:
                value, kind = "", winreg.REG_EXPAND_SZ
            if (new := edited_path(value, str(folder), action == "add")) != value:
                winreg.SetValueEx(key, "Path", 0, kind, new)
