"""The last release, out of git's history, to write what a later one must still open."""

import io
import os
import subprocess
import sys
import tarfile

import pytest

RELEASE = "8a505ad"


@pytest.fixture(scope="session")
def last_release(tmp_path_factory, pytestconfig):
    """Runs a command of that release on a site's project."""
    command = ["git", "archive", RELEASE, "bcdesk", "resources"]
    try:
        archive = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs the last release in git's history")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(files.extractfile(member).read())

    def run(site, *arguments):
        path = os.pathsep.join([str(folder), str(folder / "resources")])
        command = [sys.executable, "-m", "bcdesk", *arguments, "--project", str(site.project.folder)]
        return subprocess.run(
            command, cwd=folder, env=os.environ | {"PYTHONPATH": path}, check=False, stdout=subprocess.PIPE
        )

    return run
