"""`cw hooks` and `cw hook`, apart from any agent."""

import io
import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.cli.main import main
from tests.adapters.agents.claude_and_codex.records import ANYTHING, hook_payloads
from tests.lab.actor import job
from tests.lab.sandbox import CW

FILES = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json", "cursor": ".cursor/hooks.json"}
OWNERS = {
    "permissions": {"allow": ["Bash(ls 文件)"]},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "stop": [{"command": "say done"}]},
    "version": 1,
}


@pytest.mark.parametrize("agent", FILES)
def test_installing_keeps_what_the_file_holds_and_uninstalling_gives_it_back(box, agent):
    path = box.write(FILES[agent], "\ufeff" + json.dumps(OWNERS, indent=2).replace("\n", "\r\n"))
    path.chmod(0o600)

    assert "Installed" in box.cw("hooks", "install", agent, expect=0).stdout
    assert "already" in box.cw("hooks", "install", agent, expect=0).stdout
    assert path.read_text().count(f"{CW} hook {agent}-stop") == 1 and path.read_text().count("say done") == 2

    box.cw("hooks", "uninstall", agent, expect=0)
    assert (json.loads(path.read_text()), path.stat().st_mode & 0o777) == (OWNERS, 0o600)
    assert "No hook" in box.cw("hooks", "uninstall", agent, expect=0).stdout


@pytest.mark.parametrize(
    "command",
    [
        "lint.sh && cw hook claude-stop",
        "cw hook claude-stop --config a.toml; notify.sh",
        "timeout 60 cw hook claude-stop",
        "./cw-lint.sh;cw hook claude-stop",
        "cw hook claude-stop --print-payload 2>>hook.log",
    ],
)
def test_the_owners_own_command_that_calls_cw_is_neither_dropped_nor_doubled(box, command):
    theirs = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})
    path = box.write(FILES["claude"], theirs)
    assert "already" in box.cw("hooks", "install", "claude", expect=0).stdout
    assert "left as it is" in box.cw("hooks", "uninstall", "claude", expect=0).stderr
    assert path.read_text() == theirs


@pytest.mark.parametrize(
    "command",
    ["'/my apps/cw' hook claude-stop --cwd '/my shop'", "/old/bin/python -P -m cw_tui hook claude-stop"],
)
def test_a_hook_that_another_installation_of_cw_wrote_is_taken_out(box, command):
    path = box.write(FILES["claude"], json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}))
    box.cw("hooks", "uninstall", "claude", expect=0)
    assert not path.exists()


def test_the_hook_goes_where_the_agent_works_and_outlasts_its_verify_commands(box):
    (box.project / "my api").mkdir()
    evidence = {"verify": ["a", "b"], "verify_timeout": "1h"}
    box.settings(agents=[{"adapter": "claude", "cwd": "my api", "evidence": evidence}, {"adapter": "codex"}])
    box.cw("hooks", "install", "claude", expect=0)

    (hook,) = json.loads(box.read("my api/" + FILES["claude"]))["hooks"]["Stop"][0]["hooks"]
    assert shlex.split(hook["command"]) == [CW, "hook", "claude-stop"]
    assert hook["timeout"] > 2 * 2 * 3600
    box.cw("hooks", "uninstall", "claude", expect=0)
    assert not list(box.project.rglob("*.json"))


def test_the_hook_of_an_agent_that_works_outside_the_project_finds_the_project(box):
    (outside := box.root / "api").mkdir()
    (outside / "PLAN.md").write_text("- [ ] Mend the total\n")
    box.settings(agent={"adapter": "claude", "cwd": "../api"}, evidence={"verify": ["false"]})
    box.cw("hooks", "install", "claude", expect=0)

    (hook,) = json.loads((outside / FILES["claude"]).read_text())["hooks"]["Stop"][0]["hooks"]
    stop = json.dumps({"session_id": "s1", "cwd": str(outside), "last_assistant_message": "Hello."})
    assert "Mend the total" in json.loads(box.sh(hook["command"], cwd=outside, stdin=stop))["reason"]


@pytest.mark.parametrize("broken", ['{"hooks": ', "[]", '{"hooks": {"Stop": "say"}}'])
def test_a_broken_file_is_not_overwritten(box, broken):
    box.write(FILES["codex"], broken)
    assert "--force" in box.cw("hooks", "install", "codex", expect=1).stderr
    assert box.read(FILES["codex"]) == broken

    box.cw("hooks", "install", "codex", "--force", expect=0)
    assert box.read(FILES["codex"] + ".bak") == broken and "codex-stop" in box.read(FILES["codex"])


@pytest.mark.parametrize(
    ("name", "stdin", "settings"),
    [("claude-stop", "nonsense", ""), ("claude-stp", "{}", ""), ("claude-stop", "{}", "plann = 1")],
)
def test_a_hook_that_fails_lets_the_agent_stop(box, name, stdin, settings):
    """Exit code 2 would send the error to the agent as its next prompt."""
    box.write("cw.toml", settings)
    done = box.cw("hook", name, stdin=stdin, expect=1)
    assert done.stdout == "{}\n" and done.stderr.startswith("cw: ")


@pytest.mark.parametrize(
    ("plan", "payload", "env"),
    [("", {}, {}), ("PLAN.md", {}, {"CW_DISPATCH": "1"}), ("PLAN.md", {"cursor_version": "3"}, {})],
)
def test_a_hook_does_nothing_without_a_plan_in_cws_own_turn_or_under_cursor(box, plan, payload, env):
    if plan:
        box.write(plan, "- [ ] Something\n")
    done = box.cw("hook", "claude-stop", "--print-payload", stdin=json.dumps({"session_id": "s1"} | payload), env=env)

    assert (done.returncode, done.stdout) == (0, "{}\n") and '"s1"' in done.stderr
    assert not (box.root / "state").exists()


def test_whatever_a_hook_is_sent_it_prints_one_object_and_never_exits_with_2(box, monkeypatch, capsys):
    job(box, guard={"max_rounds": 0})
    box.cw("run", expect=10)
    monkeypatch.chdir(box.project)
    sent = st.binary(max_size=20) | (ANYTHING | hook_payloads(box)).map(lambda value: json.dumps(value).encode())

    @given(st.sampled_from(["claude-stop", "codex-stop"]), sent)
    def check(name, content):
        monkeypatch.setattr("sys.argv", ["cw", "hook", name])
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        code, (out, err) = main(), capsys.readouterr()
        assert out == "{}\n" and (code, "one JSON object" in err) in ((0, False), (1, True))

    check()
