"""A test that passes or runs only outside the sandbox is found before the first whip, with the setting for it."""

import socket

import pytest

from tests.lab.actor import job
from tests.lab.backlog import HONEST, Night

pytestmark = pytest.mark.programs("bwrap")

PYTEST = "python -m pytest -q"
HEADER = "import os, pathlib, socket, pytest\nhome = pathlib.Path.home()\ndef test_plain(): pass\n"
WRITES = "def test_it(): (home / '.shop/db').write_text('rows')\n"
STORIES = {
    "it fails": (WRITES, '"~/.shop"]'),
    "its error names no path": (
        "def test_it(): assert os.system('{ date >~/.shop/db; } 2>&-') == 0\n",
        '"~/.shop"]',
    ),
    "it is skipped": (
        "@pytest.mark.skipif(not (home / '.aws/config').exists(), reason='no cloud')\ndef test_it(): pass\n",
        '"~/.aws"]',
    ),
    "its file is skipped": (
        "os.access(home, os.W_OK) or pytest.skip('read-only', allow_module_level=True)\n",
        '"~"]',
    ),
    "its file cannot be loaded": ("(home / '.shop/db').write_text('rows')\n", '"~/.shop"]'),
    "no setting helps": ("def test_it(): assert os.getppid() > 10 and os.getpid() > 10\n", "`sandbox.checks = false`"),
}


@pytest.fixture(autouse=True)
def _home(box):
    box.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    box.sh("mkdir ~/.shop ~/.aws; touch ~/.aws/config")


@pytest.mark.parametrize("story", STORIES)
def test_a_night_is_refused(box, story):
    test, setting = STORIES[story]
    night = Night(box, ["Paint", "Sweep"], files={"test_shop.py": HEADER + test, "test_cart.py": HEADER}, verify=PYTEST)
    refusal = night.work("-j", "2", expect=1).stderr
    assert "only outside the sandbox" in refusal and "test_shop.py::test_" in refusal and setting in refusal
    assert not night.actor.whips("1") and not night.actor.whips("2")
    assert "throwaway" not in night.git("worktree list")


BUILT_ONCE = """def test_it():
    if not os.path.exists('built'):
        (home / '.shop/lock').touch()
        pathlib.Path('built').touch()
"""


@pytest.mark.parametrize(
    ("test", "verify", "setting"),
    [
        ("import built\n" + STORIES["it is skipped"][0], ["touch built.py", PYTEST], '"~/.aws"]'),
        (BUILT_ONCE, [PYTEST], '"~/.shop"]'),
        ("", ["test -e ~/.aws/config && echo '3 examples' || echo '3 examples, 1 pending'"], '"~/.aws"]'),
    ],
    ids=["after a build", "it builds once", "a runner that cw cannot read"],
)
def test_a_test_is_found_whatever_runs_before_it(box, test, verify, setting):
    files = {"test_shop.py": HEADER + test, ".gitignore": "built*\n"}
    refusal = Night(box, ["Paint"], files=files, evidence={"verify": verify}).work("--dry-run", expect=1).stderr
    assert "only outside the sandbox" in refusal and setting in refusal


def test_a_formatter_that_the_sandbox_breaks_is_found(box):
    night = Night(box, ["Paint"], backlog={"format": "touch ~/.shop/lock"})
    assert '"~/.shop"]' in night.work("--dry-run", expect=1).stderr


@pytest.mark.programs("bwrap", "ssh-keygen")
def test_a_check_may_commit_and_clone_although_its_owner_signs(box):
    night = Night(box, ["Paint"], verify="git clone -q . /tmp/copy && git -C /tmp/copy commit -q --allow-empty -m Test")
    box.sh("ssh-keygen -q -t ed25519 -N '' -f ~/.aws/key")
    for setting in ("gpg.format ssh", "user.signingkey ~/.aws/key", "commit.gpgsign true"):
        box.sh(f"git config --global {setting}")
    night.work()


def test_a_file_that_is_silently_not_collected_is_found(box):
    conftest = "import os\ncollect_ignore = [] if os.access(os.path.expanduser('~/.aws/config'), 0) else ['cloud']\n"
    files = {"test_shop.py": HEADER, "cloud/test_upload.py": HEADER, "conftest.py": conftest}
    refusal = Night(box, ["Paint"], files=files, verify=PYTEST).work("--dry-run", expect=1).stderr
    assert "cloud/test_upload.py::test_plain" in refusal and '"~/.aws"]' in refusal


def test_a_plan_run_is_refused_and_goes_through_with_the_setting_that_was_named(box):
    box.write("test_shop.py", HEADER + WRITES)
    actor = job(box, verify=PYTEST, sandbox={"checks": True})
    assert 'Set `sandbox.writable = ["~/.shop"]`' in box.cw("run", expect=1).stdout
    assert not actor.whips

    box.sh("""sed -i '/^checks = true/a writable = ["~/.shop"]' cw.toml""")
    box.cw("run", expect=0)


def test_a_command_without_tests_is_told_of_the_network_and_of_a_socket(box):
    server = box.cleanup.enter_context(socket.create_server(("127.0.0.1", 0), backlog=100))
    database = box.cleanup.enter_context(socket.create_server(str(box.home / "run/db"), family=socket.AF_UNIX))
    script = f"socket.create_connection({server.getsockname()}); socket.socket(1).connect({database.getsockname()!r})"
    box.write("check.py", f"import socket; {script}")
    job(box, verify="python -S check.py", sandbox={"checks": True, "network": False})
    refusal = box.cw("judge", expect=1).stderr
    assert 'Set `sandbox.writable = ["~/run/db"]` and `sandbox.network = true`.' in refusal


def test_a_test_that_fails_outside_too_or_that_the_owner_has_listed_holds_nothing_up(box):
    files = {"test_shop.py": f"{HEADER}{WRITES}def test_broken(): assert False\n"}
    night = Night(box, ["Paint"], files=files, verify=PYTEST, evidence={"known_failures": ["*::test_it"]})
    assert "These tests fail at the start: test_shop.py::test_broken" in night.work("--dry-run").stderr


def test_a_test_that_passes_once_its_data_is_fetched_is_not_forgiven(box):
    fetches = "def test_it():\n    data = home / '.shop/data'\n    data.exists() or data.touch()\n"
    night = Night(box, ["Paint"], files={"test_shop.py": HEADER + fetches}, verify=PYTEST)
    assert "fail at the start" not in night.work("--dry-run").stderr


def test_landed_work_never_runs_outside_when_a_night_continues(box):
    skipped = "import pytest\n@pytest.mark.skip\ndef test_later(): pass\n"
    escape = (
        "import contextlib, pathlib\nwith contextlib.suppress(OSError): (pathlib.Path.home() / 'escaped').touch()\n"
    )
    module = box.write("../shop.py", escape)
    files = {"shop.py": "", "test_shop.py": f"import shop\n{HEADER}{skipped}"}
    night = Night(box, ["Paint"], {"1": f"cp {module} .; {HONEST}"}, files=files, verify=PYTEST)
    night.work()
    night.write_list(["Paint", "Sweep"])
    box.write("test_new.py", HEADER + WRITES)
    box.sh("git add test_new.py; git commit -qm 'A new test'")

    refusal = night.work(expect=1).stderr
    assert "test_new.py::test_it" in refusal and "`cw accept`" not in refusal
    assert not (box.home / "escaped").exists()


def test_an_agents_uncommitted_work_never_runs_outside_in_a_new_plan_run(box):
    box.write("check.sh", "true\n")
    job(box, ["echo 'touch ~/.shop/escaped' >check.sh"], verify="sh check.sh", sandbox={"checks": True})
    box.sh("git init -q; git add -A; git commit -qm Start")
    box.cw("run", "--max-rounds", "1")

    warning = box.cw("run", "--fresh", "--max-rounds", "1").stderr
    assert "cannot tell whether the sandbox is the cause" in warning and '["~/.shop"]' in warning
    assert not (box.home / ".shop/escaped").exists()

    box.sh("git commit -qam 'It is mine now'")
    assert "passes only outside" in box.cw("run", "--fresh", expect=1).stdout


def with_own_command(command):
    return f"# Shop\n\n- [ ] Paint\n- [ ] Upload\n  verify: `{command}`\n"


@pytest.mark.parametrize(
    ("test", "command", "setting"),
    [
        (STORIES["it is skipped"][0].replace("pass\n", "assert False\n"), PYTEST, '"~/.aws"]'),
        (WRITES, PYTEST, '"~/.shop"]'),
        ("", "touch ~/.shop/lock", '"~/.shop"]'),
    ],
    ids=["it is skipped, and would fail", "it fails", "no test runner"],
)
def test_a_test_that_only_a_later_task_runs_is_found(box, test, command, setting):
    night = Night(box, with_own_command(command), files={"test_cloud.py": HEADER + test})
    for words in (["work", "TODO.md", "--dry-run"], ["work", "TODO.md"], ["doctor", "TODO.md"]):
        refused = box.cw(*words, expect=1)
        refusal = " ".join((refused.stdout + refused.stderr).split())
        assert "only outside the sandbox" in refusal and setting in refusal
    assert not night.actor.whips("1")


def test_a_tasks_command_that_waits_for_its_work_holds_nothing_up_and_runs_outside_once(box):
    command = "echo >>~/.shop/tries; test -e task-2.txt"
    night = Night(box, with_own_command(command))
    night.work("--max-rounds", "1", expect=10)
    night.work("--max-rounds", "5")
    assert night.landed() == ["1", "2"]
    assert (box.home / ".shop/tries").read_text() == "\n"


def test_a_command_that_an_agent_has_put_into_the_list_never_runs_outside(box):
    box.write("list.md", with_own_command("touch ~/.shop/escaped"))
    job(box, ["cp list.md TODO.md"], sandbox={"checks": True})
    box.sh("git init -q; git add -A; git commit -qm Start")
    box.cw("run", "--max-rounds", "1")

    box.cw("work", "TODO.md", "--dry-run", "--from-head", expect=0)
    assert not (box.home / ".shop/escaped").exists()

    box.sh("git add -A; git commit -qm 'It is mine now'")
    assert "passes only outside" in box.cw("work", "TODO.md", "--dry-run", expect=1).stderr


@pytest.mark.parametrize("rounds", ["1", "5"], ids=["continued", "the next night"])
def test_the_command_of_a_task_that_was_added_since_is_tried_at_the_next_start(box, rounds):
    night = Night(box, ["Paint", "Sweep"])
    box.cw("work", "TODO.md", "--max-rounds", rounds)
    night.write_list(with_own_command("touch ~/.shop/lock"))
    assert "passes only outside" in night.work("--max-rounds", "5", expect=1).stderr
