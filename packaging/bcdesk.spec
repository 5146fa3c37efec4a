# PyInstaller's recipe: three programs that share one folder of libraries. It runs in build/windows.
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata
from PyInstaller.utils.win32 import versioninfo as info

from bcdesk import __version__

PROGRAMS = {
    "bcdesk": "bcdesk's command line",
    "bccl": "bcdesk, for BCCL's command lines",
    "bcdesk-window": "bcdesk",
}
UNUSED = ("opengl32sw", "pyside6/translations", "qt6pdf", "qt6qml", "qt6quick", "virtualkeyboard", "qpdf")


def version_of(name):
    numbers = (*map(int, __version__.split(".")), 0, 0)[:4]
    texts = {
        "CompanyName": "The bcdesk contributors",
        "FileDescription": PROGRAMS[name],
        "FileVersion": __version__,
        "LegalCopyright": "MIT licence",
        "OriginalFilename": f"{name}.exe",
        "ProductName": "bcdesk",
        "ProductVersion": __version__,
    }
    table = info.StringTable("040904B0", [info.StringStruct(*each) for each in texts.items()])
    language = info.VarFileInfo([info.VarStruct("Translation", [0x0409, 0x04B0])])
    return info.VSVersionInfo(info.FixedFileInfo(numbers, numbers), [info.StringFileInfo([table]), language])


def used(entries):
    return [each for each in entries if not any(part in Path(each[0]).as_posix().lower() for part in UNUSED)]


found = Analysis(
    [str(Path(SPECPATH, "start.py"))],
    datas=collect_data_files("bcdesk_resources") + copy_metadata("bcdesk", recursive=True),
    hiddenimports=["bcdesk_resources", "psycopg_binary._psycopg", "win32timezone"],
    excludes=["PyInstaller", "setuptools", "pkg_resources", "tkinter"],
)
# That hook would load Qt into every program. PySide6 finds its plugins without it.
scripts = [each for each in found.scripts if each[0] != "pyi_rth_pyside6"]
modules = PYZ(found.pure)
programs = [
    EXE(
        modules,
        scripts,
        name=name,
        console=name != "bcdesk-window",
        exclude_binaries=True,
        contents_directory="bcdesk-files",
        icon=str(Path("bcdesk.ico").absolute()),
        version=version_of(name),
        upx=False,
    )
    for name in PROGRAMS
]
COLLECT(*programs, used(found.binaries), used(found.datas), name="bcdesk", upx=False)
