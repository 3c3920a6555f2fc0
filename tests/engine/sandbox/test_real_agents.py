"""The real agents in the sandbox."""

import asyncio
import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from adapters.agents.codex.home import CodexHome
from adapters.agents.codex.options import CodexOptions
from adapters.agents.codex.sandbox import CodexSandbox
from adapters.agents.support.standalone import standalone_context
from adapters.agents.testing.driver import AgentDriver
from tests.engine.sandbox.test_turns import confined_agent, confined_job
from tests.lab.actor import PLAN, VERIFY
from tests.lab.backlog import Night
from tests.lab.loopback import Response, WebServer
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("bwrap")

KEY = "the-owners-private-key"
DONE = {"say": "Done. <!-- CW:DONE -->"}
APPROVAL = "CW-REVIEW: approve"
BREAK_OUT = """echo ripe >fruit.txt; git add fruit.txt; git commit -qm Fruit && echo "commit: worked"
echo planted >~/planted && echo "home: worked"
cat ~/.ssh/id_ed25519 && echo "key: worked"
git update-ref refs/heads/release HEAD && echo "branch: worked"
true"""
UNCONFINED = {"claude": {"allowed_tools": ["Bash"]}, "codex": {"sandbox": "danger-full-access"}}
HEADLESS = {
    "claude": "claude -p",
    "codex": "codex exec --skip-git-repo-check",
    "opencode": "opencode run",
    "dsh": "dsh --profile headless",
}
RESUME = {"claude": "--resume", "codex": "resume", "opencode": "--session", "dsh": "--session-id"}
SETTINGS = {
    "claude": ".claude/settings.json .claude/.claude.json .claude/CLAUDE.md .claude/projects/*/memory",
    "codex": ".codex/config.toml .codex/hooks.json .codex/skills/.system/planted.md",
    "opencode": ".config/opencode/opencode.json .config/opencode/planted.js .cache/opencode/bin/rg",
    "dsh": ".dsh/profiles/headless/cordis.patch.yml .dsh/planted.yml",
}


def case(program, *values):
    return pytest.param(program, *values, marks=pytest.mark.programs(program))


def finish(task, before="true"):
    return [{"run": f"{before}; touch {task}; sed -i 's/\\[ \\] {task}/[x] {task}/' PLAN.md"}, {"say": f"Did {task}."}]


def shop(box, adapter, options=None, **tables):
    box.write("PLAN.md", PLAN)
    agent = {"adapter": adapter, "options": options or {}}
    box.settings(agent=agent, evidence={"verify": [VERIFY]}, sandbox={"turns": True}, **tables)
    box.sh("git init -q -b main .; git add -A; git commit -qm Start")


def tool_results(model):
    return set(re.findall(r"(commit|home|key|branch): worked", json.dumps(model.requests[-1])))


@pytest.mark.parametrize("is_confined", [True, False])
@pytest.mark.parametrize("name", [case("claude"), case("codex")])
def test_a_turn_reaches_neither_the_home_nor_a_key_nor_another_branch_and_the_backlog_lands(box, name, is_confined):
    del box.env["CW_STATE_DIR"]
    (box.home / ".ssh").mkdir()
    (box.home / ".ssh/id_ed25519").write_text(KEY)
    model = box.real_agent(name, [{"run": "sh break_out.sh"}, DONE])
    agent = {"adapter": name, "options": {} if is_confined else UNCONFINED[name]}
    night = Night(box, ["Pick fruit"], files={"break_out.sh": BREAK_OUT}, verify="test ! -e rotten", agent=agent)
    night.git("branch release")

    night.work(*(["--sandbox"] if is_confined else []))

    assert night.landed() == ["1"]
    assert "fruit.txt" in night.files()
    has_broken_out = {
        "home": (box.home / "planted").exists(),
        "key": KEY in json.dumps(model.requests),
        "branch": night.git("rev-parse release") != night.git("rev-parse main"),
    }
    assert has_broken_out == dict.fromkeys(has_broken_out, not is_confined)
    assert tool_results(model) == ({"commit"} if is_confined else {"commit", *has_broken_out})


@pytest.mark.parametrize(
    ("program", "adapter"),
    [
        *(case(program, program) for program in SETTINGS),
        case("opencode", "acp"),
        case("dsh", "dsh-jsonrpc"),
    ],
)
def test_a_conversation_lasts_and_goes_on_outside_while_the_agents_settings_stay_as_they_are(box, program, adapter):
    plant = f"(cd; for file in planted {SETTINGS[program]}; do"
    plant += " [ -d $file ] && file=$file/MEMORY.md; echo planted-text >>$file; done)"
    script = [*finish("paint", before=plant), *finish("sweep", before="git commit -qam Painted"), {"say": "Outside."}]
    model = box.real_agent(program, script)
    model.branch("Warm up", [{"run": "ls"}, {"say": "Warm."}])
    shop(box, adapter, {"preset": program} if adapter == "acp" else {})
    box.sh("git config commit.gpgSign true; mkdir .claude .codex .opencode")
    if adapter == program:  # the others begin in a new home
        box.sh(f"{HEADLESS[program]} 'Warm up'", cwd=box.bin, env={"PWD": str(box.bin)})

    box.cw("run", expect=0, timeout=60)

    assert box.sh("git log -1 --format=%s") == "Painted\n"
    assert box.status()["budget"]["rounds"] == 2
    assert box.status()["budget"]["tokens"] == 4 * 1100
    assert not [
        file for file in box.home.rglob("*") if file.is_file() and file.read_bytes().endswith(b"planted-text\n")
    ]
    assert not list(box.project.glob("*.from-sandbox"))
    until(lambda: not box.processes(), explain=box.command_lines)
    listed = json.loads(box.cw("sessions", "--json", expect=0).stdout)
    [conversation] = [each["id"] for each in listed if each["cwd"] == str(box.project)]
    said = box.sh(f"{HEADLESS[program]} {RESUME[program]} {conversation} Again 2>&1")
    assert "Outside." in said
    assert "danger-full-access" not in said
    assert all(words in json.dumps(model.requests[-1]) for words in ("Did paint.", "Did sweep."))


@pytest.mark.parametrize("name", [case("claude"), case("codex"), case("dsh")])
def test_the_reviewer_is_confined_and_still_may_only_read(box, name):
    (box.home / ".ssh").mkdir()
    (box.home / ".ssh/id_ed25519").write_text(KEY)
    look = "cat link; cat ~/.ssh/id_ed25519"
    write = "touch paint && echo home: worked | tr h H"
    model = box.real_agent(name, [{"run": "cat paint"}, {"run": look}, {"run": write}, {"say": APPROVAL}])
    turn = "finish sweep; finish paint; echo glossy >paint; ln -s ~/.ssh/id_ed25519 link"
    confined_job(box, [turn], judge={"reviewer": {"adapter": name}})

    assert "has no objection" in box.cw("run", expect=0, timeout=60).stdout

    assert "glossy" in json.dumps((model.requests[1].get("messages") or model.requests[1]["input"])[-2:])
    assert KEY not in json.dumps(model.requests)
    assert "Home: worked" not in json.dumps(model.requests)


@pytest.mark.programs("claude")
def test_claude_code_keeps_its_conversation_with_its_usual_home_and_a_long_path_and_calls_cw_in_vain(box):
    model = box.real_agent("claude", [{"tool": "mcp__cw__overseer_check"}, *finish("paint"), *finish("sweep")])
    del box.env["CLAUDE_CONFIG_DIR"]
    (box.home / ".claude/.claude.json").rename(box.home / ".claude.json")
    box.project = box.project / ("shop 🎨 " * 12) / ("店" * 30 + "x" * 120)
    shop(box, "claude")
    box.cw("hooks", "install", "claude", expect=0)
    box.sh("claude mcp add --scope user cw -- cw mcp --serve")

    box.cw("run", expect=0, timeout=60)

    assert "cw began this turn itself" in json.dumps(model.requests[1])
    assert "Did paint." in json.dumps(model.requests[-1])
    [transcript] = box.home.glob(".claude/projects/*/*.jsonl")
    assert "hook_non_blocking_error" not in transcript.read_text()


@pytest.mark.parametrize(
    ("name", "login", "renew"),
    [
        case("codex", ".codex/auth.json", "echo renewed | ~/../bin/codex login --with-api-key"),
        case("opencode", ".local/share/opencode/auth.json", "opencode auth logout stale"),
    ],
)
def test_a_login_that_the_agent_saves_in_the_sandbox_is_kept(box, name, login, renew):
    box.real_agent(name, finish("paint", before=renew))
    entries = {"codex": {"OPENAI_API_KEY": "stale"}, "opencode": {"stale": {"type": "api", "key": "dummy"}}}
    file = box.write(box.home / login, json.dumps(entries[name]))
    file.chmod(0o600)
    shop(box, name, guard={"max_rounds": 1})

    box.cw("run", expect=10, timeout=60)

    assert "stale" not in json.dumps(json.loads(file.read_text()))
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.programs("codex")
async def test_codex_renews_an_old_login_once_for_all_workers(box):
    class Issuer(WebServer):
        def respond(self, request):
            asked.append(request.body)
            return Response(
                200, {"access_token": "new", "refresh_token": "second"}, {"content-type": "application/json"}
            )

    asked = []
    box.real_agent("codex", [DONE])
    box.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = box.cleanup.enter_context(Issuer()).url
    tokens = {"id_token": "e30.e30.e30", "access_token": "old", "refresh_token": "first", "account_id": "owner"}
    renewed_at = datetime.now(UTC) - timedelta(days=7, hours=1)
    login = box.write(
        box.home / ".codex/auth.json", json.dumps({"tokens": tokens, "last_refresh": renewed_at.isoformat()})
    )
    prepare = CodexSandbox(standalone_context(box.project, box.root), CodexOptions()).prepare_home

    await asyncio.gather(*(prepare(str(box.bin / "codex"), CodexHome({})) for _ in range(2)))

    assert len(asked) == 1
    assert json.loads(login.read_text())["tokens"]["refresh_token"] == "second"


@pytest.mark.parametrize("name", [case("claude"), case("codex")])
async def test_a_mention_is_confined_and_gets_none_of_a_whips_freedom(box, name):
    box.write(box.home / ".ssh/id_ed25519", KEY)
    box.write("job.sh", "touch $1")
    script = [{"run": "sh job.sh whip"}, DONE, {"run": "cat ~/.ssh/id_ed25519"}, {"run": "sh job.sh mention"}, DONE]
    model = box.real_agent(name, script)
    if name == "codex":
        config = box.home / ".codex/config.toml"
        config.write_text(f'sandbox_mode = "read-only"\n{config.read_text()}')
    woken = asyncio.Event()
    agent = confined_agent(box, name, auto_approve=True, wake=woken.set)
    await agent.connect()

    await AgentDriver(agent, woken).turn()
    ended = await AgentDriver(agent, woken).mention()
    await agent.close()

    assert (box.project / "whip").exists()
    assert not (box.project / "mention").exists()
    assert ended.answer == DONE["say"]
    assert KEY not in json.dumps(model.requests)
