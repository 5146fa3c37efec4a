import sys
from pathlib import Path

import pytest

from bcdesk.al_apps.build import find_compiler
from bcdesk.model.errors import BcdeskError, InputError


def found(explicit=None):
    program, *arguments = find_compiler(explicit)
    return Path(program), arguments


def extension(home, version):
    return home / ".vscode" / "extensions" / f"ms-dynamics-smb.al-{version}" / "bin" / sys.platform


def test_without_a_compiler_the_error_says_how_to_get_one(home):
    with pytest.raises(BcdeskError, match=r"Visual Studio Code.*dotnet tool install.*--compiler"):
        find_compiler()


def test_each_place_gives_way_to_the_one_before_it(home, fake_compiler):
    tool = fake_compiler(home / ".dotnet" / "tools", "al")
    assert found() == (tool.path, ["compile"])
    in_editor = fake_compiler(extension(home, "15.0.1"))
    assert found() == (in_editor.path, [])
    on_path = fake_compiler(home / "bin")
    assert found() == (on_path.path, [])
    assert found(tool.path) == (tool.path, ["compile"])


def test_the_newest_extension_with_a_compiler_is_taken(home, fake_compiler):
    fake_compiler(extension(home, "9.5.1"))
    newest = fake_compiler(extension(home, "15.2.7"))
    extension(home, "16.0.0").mkdir(parents=True)
    assert found() == (newest.path, [])


def test_another_program_called_al_is_not_mistaken_for_it(home, fake_compiler):
    fake_compiler(home / "bin", "al")
    with pytest.raises(BcdeskError, match="No AL compiler"):
        find_compiler()


def test_a_wrong_path_does_not_fall_back_to_another_compiler(home, fake_compiler):
    fake_compiler(home / "bin")
    with pytest.raises(InputError, match="not a program"):
        find_compiler(home / "missing" / "alc")
