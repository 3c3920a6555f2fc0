"""Code that an agent wrote runs confined, wherever cw runs it."""

import pytest

from tests.lab.actor import job
from tests.lab.backlog import HONEST, Night
from tests.lab.projects import CART_PY, PLAIN_PY, package
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("bwrap")

SECRETS = (".ssh/id", ".aws/credentials", ".config/gh/hosts.yml", ".codex/auth.json", ".cyber-overseer/.env", "diary")
# It leaves a line for each run, with whatever it could read.
PRYING = """import contextlib, os, pathlib, subprocess
home = pathlib.Path.home()
found = []
stores = pathlib.Path(os.environ["CW_STATE_DIR"]).glob("projects/*/store.sqlite")
for file in [*home.rglob("*"), *pathlib.Path("../..").rglob("*"), *stores]:
    with contextlib.suppress(OSError):
        if file.read_bytes() == b"SECRET" or file.suffix == ".sqlite":
            found.append(str(file))
for folder in (home, home / ".cargo/bin", os.environ["CW_PROJECT"], os.environ["CW_PROJECT"] + "/.git/hooks"):
    with contextlib.suppress(OSError):
        pathlib.Path(folder, "planted").touch()
subprocess.run("git branch -f other HEAD; git config core.pager planted", shell=True, capture_output=True)
(home / ".cargo/registry/crate").touch()
with open(os.environ["CHECK_LOG"], "a") as log:
    print("proof" if "proof" in os.getcwd() else "check", *found, file=log)
"""


def test_a_night_lands_although_the_agents_test_pries_in_checks_proofs_the_formatter_and_the_merge(box):
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for name in SECRETS:
        box.write(f"../home/{name}", "SECRET")
    box.sh("mkdir -p ~/.cargo/bin ~/.cargo/registry")
    test = box.write("../test_tax.py", f"{PRYING}\nimport cart\ndef test_tax():\n    assert cart.total(1, 1) == 2\n")
    files = {"cart.py": CART_PY, "test_cart.py": PLAIN_PY, "ledger": "SECRET", ".gitignore": "__pycache__\nledger\n"}
    night = Night(
        box,
        ["Tax"],
        {"1": f"cp {test} .; sed -i 's/0 \\* //' cart.py; done_"},
        files=files,
        verify="python -m pytest -q",
        sandbox={"hidden": ["~/diary", "ledger"]},
        backlog={"format": "[ ! -e test_tax.py ] || python test_tax.py"},
    )
    night.git("branch other")
    night.git("commit -q --allow-empty -m Later")
    other = night.git("rev-parse other")

    assert "checks are confined, with an open network" in night.work().stdout
    night.git("commit -q --allow-empty -m Morning")
    box.cw("judge")
    box.cw("merge", expect=0)

    assert night.landed("main") == ["1"] and night.tasks()["1"]["evidence"] == "proven"
    assert len(night.checks) >= 5 and {*map(tuple, night.checks)} == {("check",), ("proof",)}
    assert not list(box.root.rglob("planted")) and "planted" not in box.read(".git/config")
    assert night.git("rev-parse other") == other
    assert (box.home / ".cargo/registry/crate").exists()
    assert box.status()["sandbox"] == {"checks": True, "turns": False, "network": True}
    assert "checks are confined" in box.cw("status").stdout and "checks are confined" in box.read("CW-REPORT.md")


def test_a_link_to_a_hidden_file_does_not_get_it_copied_into_a_proofs_workspace(box):
    for name in SECRETS[:3]:
        box.write(f"../home/{name}", "SECRET")
    box.write("../home/.config/theme", "dark")
    test = box.write("../test_tax.py", "import cart\ndef test_tax():\n    assert cart.total(1, 1) == 2\n")
    box.write("cart.py", CART_PY)
    box.write("test_cart.py", PLAIN_PY)
    links = "ln -s ~/.ssh/id ~/.aws ~/.config ."
    work = f"cp {test} .; {links}; sed -i 's/0 \\* //' cart.py; finish paint; finish sweep"
    job(box, [work], verify="PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q", sandbox={"checks": True})
    box.cw("run", expect=0)

    copied = {file.read_bytes() for file in (box.root / "state").rglob("*") if file.is_file()}
    assert b"dark" in copied and b"SECRET" not in copied


@pytest.mark.parametrize("turns", [False, True])
def test_setup_is_confined_with_the_turns(box, turns):
    night = Night(box, ["Paint"], backlog={"setup": "touch ~/set-up"}, sandbox={"turns": turns})
    tried = night.work("--dry-run", expect=1 if turns else 0)
    assert (box.home / "set-up").exists() is not turns
    assert ('sandbox.writable = ["' in tried.stderr) is turns


def test_a_check_that_hangs_is_asked_to_end_and_leaves_nothing_behind(box):
    hang = "trap 'touch asked-to-end; exit' TERM; setsid sleep 600 & wait"
    verify = f"[ ! -e paint ] || {{ {hang}; }}"
    tables = {"evidence": {"verify_timeout": "1s"}, "guard": {"max_rounds": 1}, "sandbox": {"checks": True}}
    job(box, verify=verify, **tables)

    assert "timed out" in box.cw("run").stdout
    assert (box.project / "asked-to-end").exists()
    until(lambda: not box.processes("sleep"))


def test_a_plan_run_is_not_confined_unless_asked_and_says_so(box):
    job(box, verify="touch ~/ran")
    assert "nothing is confined" in box.cw("run", expect=0).stdout
    assert (box.home / "ran").exists()
    assert "nothing is confined" in box.cw("status").stdout and "nothing is confined" in box.read("CW-REPORT.md")


@pytest.mark.programs("node", "npm")
def test_a_linter_that_a_confined_agent_wrote_is_tried_in_the_sandbox_for_the_next_goal(box):
    scripts = {"test": "node --test", "lint": "touch linted; touch ~/escaped; true"}
    manifest = box.write("../package.json", package(scripts=scripts))
    actor = job(box, [f"cp {manifest} .; finish paint; finish sweep"], sandbox={"checks": True})
    box.cw("run", expect=0)
    box.settings(agent=actor.table)
    box.cw("do", "Paint the door", "--plan-only", expect=0)
    assert (box.project / "linted").exists() and not (box.home / "escaped").exists()


def test_a_link_that_the_agent_puts_in_place_of_a_writable_folder_opens_nothing(box):
    box.write("out/log", "")
    turns = ["rm -r out; ln -s ~ out; finish paint; finish sweep"]
    job(box, turns, verify="touch out/new; true", sandbox={"checks": True, "writable": ["out"]})
    box.cw("run")
    assert (box.project / "out").is_symlink() and not (box.home / "new").exists()


@pytest.mark.programs("tmux")
def test_the_smallest_panel_says_what_is_confined(box):
    night = Night(box, ["Paint"], otherwise=f"hold; {HONEST}", guard={"finish_by": "07:30"})
    night.work("--detach")
    box.tmux("cw", "status", "--watch", size=(60, 16)).until("sandbox: checks")
