"""Puts the manual among the resources when the package is built, since pyproject.toml cannot say that."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithManual(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            self.copy_tree("docs", str(Path(self.build_lib, "bcdesk_resources", "manual")))


setup(cmdclass={"build_py": BuildWithManual})
