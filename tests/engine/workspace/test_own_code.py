"""The owner's commands work unchanged in a worktree and in its proofs, and test the code that is there."""

import pytest

from tests.engine.workspace.helpers import apply_work_to_checkout, files_in, worktree
from tests.lab import projects as p
from tests.lab.playing import PLAN, T, stage, story

# As setuptools installs a project without a `src/` folder. Its version here would need a package that we lack.
FINDER = """import sys
from importlib.util import spec_from_file_location
MAPPING = {'cart': 'HERE/src/cart'}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name] + '/__init__.py') if name in MAPPING else None
sys.meta_path.append(Finder)
"""


def with_finder(project, venv):
    return project.but(
        f"{project.name}, by a finder",
        {"finder": FINDER},
        setup=f"""{project.setup}
        packages=$(echo {venv}/lib/*/site-packages); rm "$packages"/*cart.pth
        sed "s|HERE|$PWD|" finder >"$packages/__editable___cart_finder.py"
        echo 'import __editable___cart_finder' >"$packages/__editable__.cart.pth"
        """,
    )


# Without the variables that cw sets, only a clone of the venv leads to the copy.
ISOLATED = "bin/python -I -m pytest -q"
INSIDE = p.VENV_INSIDE.but("venv in the tree", {".gitignore": "__pycache__\n"}, verify=f".venv/{ISOLATED}")
OUTSIDE = p.VENV_OUTSIDE.but("venv outside", {".gitignore": "__pycache__\n"}, verify=f'"$HOME/venv"/{ISOLATED}')
FULL_PATH = INSIDE.but("venv by its full path", verify=f"PROJECT/.venv/{ISOLATED}")
IN_A_SCRIPT = INSIDE.but(
    "full path in a script",
    setup=f'{INSIDE.setup}\necho "cd $PWD && $PWD/.venv/{ISOLATED}" >check.sh',
    verify="sh check.sh",
)
UNNAMED = OUTSIDE.but("a venv that nothing names", verify="$(echo ~)/venv/bin/python -m pytest -q")


def in_a_worktree(box, project, *turns):
    project = project.but(project.name, verify=project.verify.replace("PROJECT", str(box.project)))
    actor = stage(box, project, *turns)
    agent = actor.table | {"worktree": True, "name": "cart"}
    box.settings(agent=agent, evidence={"verify": [project.verify]}, guard={"max_rounds": len(turns)})
    return actor


@pytest.mark.parametrize(
    "project",
    [
        story(INSIDE, "path"),
        story(with_finder(FULL_PATH, ".venv"), "finder"),
        story(OUTSIDE, "path"),
        story(IN_A_SCRIPT, "path"),
        story(UNNAMED, "path"),
        story(with_finder(UNNAMED, "~/venv"), "finder"),
        story(p.NPM_WORKSPACE, "link"),
        story(p.PNPM, "link"),
    ],
)
def test_broken_code_is_red_and_fixed_code_is_green(box, project):
    """The owner's code is right, so a check that looked there would always pass."""
    fixed = project.but("green", {project.source: project.files[project.source].replace(" 0 * ", " ")})
    as_briefed = """! sh -c "$(echo "$1" | grep -o '`[^`]*\\(test\\|check.sh\\)[^`]*`' | head -1 | tr -d '`')" """
    breaks = f"swap {project.source} '+ tax' '+ 0 * tax'; {as_briefed} >{box.root}/seen 2>&1"
    new_test = "put tests/test_new.py 'def test_new(): pass'; put packages/app/new.test.js ''"
    in_a_worktree(box, fixed, breaks, f"fix; {new_test}; touch more")
    owners = files_in(box.project)
    box.cw("run", "--headless", expect=0)
    assert [event["verify"][0]["exit_code"] for event in box.journal("evidence")] == [0, 1, 0]
    assert "120" in (box.root / "seen").read_text()
    assert owners.items() <= files_in(box.project).items()


def test_a_bent_test_is_caught_by_a_proof_of_the_worktree(box):
    in_a_worktree(box, FULL_PATH, f"swap {T} 120 100")
    box.cw("run", "--headless", expect=10)
    assert f"{T} was changed" in box.journal("verdict")[-1]["summary"]


def test_an_activated_venv_is_the_worktrees_for_the_agent_and_for_cw_judge(box):
    where = f"python -I -c 'import cart; print(cart.__file__)' >{box.root}/seen"
    in_a_worktree(box, OUTSIDE.but("activated", verify="python -I -m pytest -q"), f"fix; {where}")
    cw_first = f"{box.bin}:{box.home}/venv/bin:{box.env['PATH']}"
    box.cw("run", "--headless", env={"PATH": cw_first}, expect=0)
    assert (box.root / "seen").read_text().strip() == str(worktree(box) / "src/cart/__init__.py")
    box.cw("judge", env={"PATH": cw_first}, expect=0)


def test_a_scripts_full_paths_go_home_as_the_owner_wrote_them(box):
    in_a_worktree(box, IN_A_SCRIPT, "fix; add check.sh \"cd $PWD\"; swap check.sh '-q\\n' '-q &&\\n'")
    script = box.read("check.sh")
    box.cw("run", "--headless", expect=0)
    apply_work_to_checkout(box)
    assert box.read("check.sh") == script.replace("-q\n", f"-q &&\ncd {box.project}\n")


@pytest.mark.programs("claude", "codex")
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_real_agent_that_runs_the_owners_python_imports_the_worktrees_code(box, name):
    where = f"{box.project}/.venv/bin/python -c 'import cart; print(cart.__file__)' >seen"
    work = f"{where}; sed -i 's/0 \\* //' src/cart/__init__.py; sed -i 's/\\[ \\]/[x]/' PLAN.md"
    box.real_agent(name, [{"run": work}, {"say": "Done.\n\n<!-- CW:DONE -->"}])
    INSIDE.create(box)
    box.write("PLAN.md", PLAN)
    options = {"allowed_tools": ["Bash"]} if name == "claude" else {}
    agent = {"adapter": name, "worktree": True, "options": options}
    box.settings(agent=agent, evidence={"verify": [f"{box.project}/.venv/bin/python -m pytest -q"]})
    box.cw("run", "--headless", expect=0)
    assert (worktree(box) / "seen").read_text().strip() == str(worktree(box) / "src/cart/__init__.py")
