"""A mention's turn gets only what the owner has granted, with the real Claude Code and Codex."""

import json

import pytest

from adapters.agents.contract import State
from tests.adapters.agents.claude_and_codex.driving import codex_config, driving
from tests.adapters.agents.claude_and_codex.job import FIRST, HELLO, plan_project, task
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("claude", "codex")

CHECK = "python3 check.py"
UV_CHECK = "uv run pytest"


def attempt(*commands):
    return [*({"run": command} for command in commands), {"say": "I tried."}]


def claude_settings(box, **permissions):
    (box.home / ".claude" / "settings.json").write_text(json.dumps({"permissions": permissions}))


def codex_settings(box, first="", last="", is_trusted=True):
    config = codex_config(box)
    usual = config.read_text() if is_trusted else config.read_text().partition("[projects")[0]
    config.write_text(f"{first}\n{usual}{last}")


def made(box):
    return {path.name for path in box.project.glob("by-*")}


@pytest.mark.parametrize("mode", ["default", "plan"])
async def test_claude_neither_writes_nor_runs_the_tests_for_a_mention_between_two_whips(box, mode):
    box.write("check.py", "import sys; open(sys.argv[1], 'w')")
    write = {"tool": "Write", "args": {"file_path": str(box.project / "by-mention"), "content": "x"}}
    script = [*attempt("touch by-whip"), write, *attempt(f"{CHECK} by-mentions-test"), *attempt(f"{CHECK} by-test")]
    box.real_agent("claude", script)
    claude_settings(box, defaultMode=mode)
    async with driving(box, "claude", verify=[CHECK], auto_approve=True) as cw:
        await cw.turn()
        answered = await cw.mention()
        await cw.turn()

    assert made(box) == {"by-whip", "by-test"}
    assert (answered.state, answered.answer) == (State.IDLE, "I tried.")
    assert "check.py by-mentions-test" in answered.denied


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"defaultMode": "acceptEdits"}, {}),
        ({"defaultMode": "default"}, {"permission_mode": "acceptEdits"}),
        ({"defaultMode": "default"}, {"allowed_tools": ["Bash"]}),
    ],
)
async def test_claude_has_for_a_mention_what_its_settings_or_explicit_options_grant(box, settings, options):
    box.real_agent("claude", attempt("touch by-mention"))
    claude_settings(box, **settings)
    async with driving(box, "claude", options=options) as cw:
        await cw.mention()

    assert made(box) == {"by-mention"}


@pytest.mark.programs("claude", "codex", "tmux")
@pytest.mark.parametrize(
    ("name", "flags"), [("claude", ["--permission-mode=plan"]), ("codex", ["--sandbox=read-only"])]
)
async def test_a_conversation_that_its_owner_restricted_stays_so_for_a_mention(box, name, flags):
    box.real_agent(name, [FIRST, *attempt("touch by-whip"), *attempt("touch by-mention")])
    if name == "claude":
        claude_settings(box, defaultMode="acceptEdits")
        owners = box.tmux("env", name, *flags, HELLO["first_prompt"], size=(100, 40))
        until(lambda: any(FIRST["say"] in path.read_text() for path in box.home.glob(".claude/projects/*/*.jsonl")))
        owners.close()
    else:
        box.run("codex", "exec", "--skip-git-repo-check", *flags, HELLO["first_prompt"])
    box.kill_all()
    async with driving(box, name) as cw:
        await cw.turn()
        await cw.mention()

    assert made(box) == {"by-whip"}


@pytest.mark.parametrize(
    "settings",
    [
        {"first": 'sandbox_mode = "read-only"'},
        {"first": 'default_permissions = "mine"', "last": '[permissions.mine.filesystem]\n":root" = "read"\n'},
        {"is_trusted": False},
    ],
    ids=["read-only", "profile", "untrusted"],
)
async def test_codex_writes_nothing_for_a_mention_before_or_after_a_whip(box, settings):
    script = [*attempt("touch by-first-mention"), *attempt("touch by-whip"), *attempt("touch by-mention")]
    box.real_agent("codex", script)
    codex_settings(box, **settings)
    async with driving(box, "codex") as cw:
        await cw.mention()
        await cw.turn()
        answered = await cw.mention()

    assert made(box) == {"by-whip"}
    assert (answered.state, answered.answer) == (State.IDLE, "I tried.")


async def test_codex_forgets_for_a_mention_the_full_access_of_an_earlier_run(box):
    box.real_agent("codex", [*attempt("touch by-whip"), *attempt("touch by-mention")])
    codex_settings(box, first='sandbox_mode = "read-only"')
    async with driving(box, "codex", options={"sandbox": "danger-full-access", "approval_policy": "never"}) as cw:
        await cw.turn()
    async with driving(box, "codex") as cw:
        await cw.mention()

    assert made(box) == {"by-whip"}


@pytest.mark.parametrize(
    ("first", "options"), [("", {}), ('sandbox_mode = "read-only"', {"sandbox": "workspace-write"})]
)
async def test_codex_has_for_a_mention_the_owners_folders_and_not_a_whips_caches(box, first, options):
    cache = box.home / ".cache" / "uv"
    own = box.home / "own"
    own.mkdir()
    script = [*attempt(f"touch {cache}/by-whip"), *attempt(f"touch {cache}/by-mention {own}/by-mention by-mention")]
    box.real_agent("codex", script)
    roots = f'[sandbox_workspace_write]\nexclude_slash_tmp = true\nwritable_roots = ["{own}"]\n'
    codex_settings(box, first=first, last=roots)
    async with driving(box, "codex", verify=[UV_CHECK], options=options) as cw:
        await cw.turn()
        denied = (await cw.mention()).denied

    assert [path.name for path in cache.iterdir()] == ["by-whip"]
    assert (own / "by-mention").exists() and made(box) == {"by-mention"}
    assert f'add "{cache}" to sandbox_workspace_write.writable_roots' in denied


@pytest.mark.parametrize(
    ("name", "words"), [("claude", "acceptEdits, the verify commands, Bash(test -e one"), ("codex", "workspace-write")]
)
def test_a_run_says_at_its_start_which_rights_cw_gives(box, name, words):
    box.real_agent(name, task("one", "two"))
    plan_project(box, name)

    (line,) = (line for line in box.cw("run", expect=0).stdout.splitlines() if "Rights from cw" in line)
    assert words in line and " start " in line
