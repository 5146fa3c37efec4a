import shutil
import subprocess
import sys
import zipfile


def test_the_wheel_holds_every_module_and_resource(pytestconfig, tmp_path):
    """The connector's AL, the demo's tables and the icons are found only through patterns in pyproject.toml."""
    source = tmp_path / "source"
    for folder in ("bcdesk", "ui", "resources", "docs"):
        leftovers = shutil.ignore_patterns("__pycache__", "*.egg-info", ".*")
        shutil.copytree(pytestconfig.rootpath / folder, source / folder, ignore=leftovers)
    for file in filter(lambda path: path.is_file(), pytestconfig.rootpath.iterdir()):
        shutil.copy(file, source)
    packages = [source / "bcdesk", source / "ui" / "bcdesk_ui", source / "resources" / "bcdesk_resources"]
    expected = {
        path.relative_to(top.parent).as_posix() for top in packages for path in top.rglob("*") if path.is_file()
    }

    docs = source / "docs"
    expected |= {f"bcdesk_resources/manual/{path.relative_to(docs).as_posix()}" for path in docs.rglob("*.*")}
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    result = subprocess.run([sys.executable, "-c", build], cwd=source, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    [wheel] = (source / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert {"bcdesk_resources/al/app.json", "bcdesk_resources/demo/standard.txt"} <= expected
    assert "bcdesk_resources/manual/guide/window.md" in expected
