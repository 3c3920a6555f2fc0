"""An earlier cw, from this repository's history."""

import shutil
import subprocess
import sysconfig
import venv

from tests.lab.sandbox import REPOSITORY

RELEASED_COMMITS = {"0.1.0": "4fc2b30"}

_LAUNCHER = """#!{python}
import sys
from cw_tui.cli.main import main
sys.exit(main())
"""


class Installation:
    """That commit's code in an environment of its own, which borrows all other packages from this one.

    So nothing is downloaded, and a package that only a release still needs here belongs in the `dev` extra.
    """

    def __init__(self, commit, folder):
        self.source = folder / "source"
        self.python = folder / "venv/bin/python"
        self.cw = folder / "venv/bin/cw"
        _export(commit, self.source)
        venv.create(folder / "venv", symlinks=True)
        (packages,) = folder.glob("venv/lib/python*/site-packages")
        borrowed = sysconfig.get_path("purelib")
        (packages / "cw.pth").write_text(f"{self.source}\nimport site; site.addsitedir({borrowed!r})\n")
        self.cw.write_text(_LAUNCHER.format(python=self.python))
        self.cw.chmod(0o755)
        assert self.package_file().startswith(str(self.source))

    def upgrade(self):
        """As an upgrade in place: from now on, what the old cw left running finds this version's modules."""
        shutil.rmtree(self.source)
        assert self.package_file().startswith(str(REPOSITORY))

    def package_file(self):
        return subprocess.check_output([self.python, "-I", "-c", "import cw_tui; print(cw_tui.__file__)"], text=True)


def _export(commit, folder):
    # A sandbox's git has no settings, and the checkout may belong to another user.
    git = ["git", "-c", "safe.directory=*", "-C", REPOSITORY]
    archive = subprocess.run([*git, "archive", commit], capture_output=True)
    assert archive.returncode == 0, f"No commit {commit}. In a shallow clone, run `git fetch --unshallow`."
    folder.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
