"""The owner's commands work unchanged in the workspace of a commit, and test the code of that commit."""

import pytest

from tests.engine.workspace.helpers import changed, commit, commit_workspace, files_in, git
from tests.engine.workspace.test_own_code import FULL_PATH, IN_A_SCRIPT, OUTSIDE
from tests.lab import projects as p
from tests.lab.playing import story

UV = p.VENV_INSIDE.but("uv", verify="uv run --offline --no-sync python -m pytest -q")
WITH_SUPPLIES = p.PYTEST.but(
    "generated code, .env and a neighbour",
    {
        "tests/conftest.py": "import local.version\n\nopen('.env').close()\nopen('../site/index.html').close()\n",
        "local/version.py": "",
        ".env": "KEY=1\n",
        ".gitignore": "local/\n.env\n",
    },
    setup="mkdir ../site; touch ../site/index.html",
)


@pytest.mark.parametrize(
    "project",
    [
        story(FULL_PATH, "commit"),
        story(OUTSIDE, "commit"),
        story(IN_A_SCRIPT, "commit"),
        story(UV, "commit"),
        story(WITH_SUPPLIES, "commit"),
        story(p.NPM_WORKSPACE, "commit"),
        story(p.PNPM, "commit"),
        story(p.CARGO, "commit"),
        story(p.GO, "commit"),
    ],
)
async def test_the_result_follows_the_workspaces_files(box, project):
    """The fix keeps the file's size, so that stale bytecode or build output would show."""
    project.create(box)
    broken = git(box, "rev-parse HEAD")
    fixed = commit(box, f"sed -i 's/ 0 \\* / 1 * /' {project.source}")
    owners = files_in(box.project)
    verify = project.verify.replace("PROJECT", str(box.project))
    workspace = commit_workspace(box, verify)

    def passes():
        command = f"unset PYTHONDONTWRITEBYTECODE; {workspace.relocation.in_command(verify)}"
        return box.run("sh", "-c", command, cwd=workspace.cwd, env=workspace.env).returncode == 0

    await workspace.reset(broken)
    assert not passes()
    await workspace.switch(fixed, broken)
    assert passes()
    assert set(changed(box, broken, (await workspace.capture(broken)).tree)) - {"Cargo.lock"} == {project.source}
    await workspace.reset(broken)
    assert not passes()
    assert files_in(box.project) == owners
