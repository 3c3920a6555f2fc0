"""cw as a user installs it: outside the checkout, and next to a project's own `adapters/` and `widgets/`."""

import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.lab.sandbox import REPOSITORY

PACKAGES = ("cw_tui", "adapters", "widgets")
# There is no network, so the dependencies and hatchling are the development environment's.
OFFLINE = "--quiet --no-index --no-deps --no-build-isolation --disable-pip-version-check"


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def install(box, origin):
    """Returns the new environment, whose only copy of cw is the installed one."""
    source, environment = box.root / "source", box.root / "我的 tools"
    for name in PACKAGES:
        shutil.copytree(REPOSITORY / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    box.sh("git init -q && git add -A && git commit -qm cw", cwd=source)
    box.run(sys.executable, "-m", "venv", "--without-pip", environment)
    packages = next(environment.glob("lib/*/site-packages"))
    # A folder that a .pth file names has its own .pth files ignored, and with them the editable checkout.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = f"'{environment}/bin/python' -m pip"
    if origin == "wheel":
        box.sh(f"{pip} wheel {OFFLINE} ./source && {pip} install {OFFLINE} --ignore-installed *.whl", cwd=box.root)
    else:
        box.sh(f"{pip} install {OFFLINE} --ignore-installed git+{source.as_uri()}", cwd=box.root)
    for name in PACKAGES:
        assert files_in(packages / name) == files_in(source / name)
    shutil.rmtree(source)
    box.env["PATH"] = box.env["PATH"].replace(f"{Path(sys.executable).parent}:", "")
    return environment


@pytest.mark.parametrize(("origin", "agents"), [("wheel", "3"), ("git", "1")])
def test_the_installed_demo_works_in_a_project_with_the_same_folder_names(box, origin, agents):
    environment = install(box, origin)
    asked = (
        "import sys, cw_tui, adapters, widgets; print(cw_tui.__file__, adapters.__file__, widgets.__file__, sys.path)"
    )
    imported = box.run(environment / "bin/python", "-c", asked).stdout
    assert imported.count(f"{environment}/lib") == len(PACKAGES) + 1
    assert f"'{REPOSITORY}'" not in imported

    for name in PACKAGES:
        box.write(f"{name}/__init__.py", "raise SystemExit('the project was imported')")
    box.write("cw.toml", "not even TOML")
    before = sorted(box.project.rglob("*")), files_in(box.project)
    demo = box.run(environment / "bin/cw", "demo", "--agents", agents)

    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "done: 6 of 6 tasks landed" in demo.stdout
    assert (sorted(box.project.rglob("*")), files_in(box.project)) == before

    # In the project itself, with the engine and the turn's wrapper as processes of their own.
    (box.project / "cw.toml").unlink()
    start = ["paint it", "--verify", "test -f paint", "--cmd", "sh -c 'touch paint' {text}", "--detach"]
    assert box.run(environment / "bin/cw", *start).returncode == 0
    box.until_state("done")
