import json
import re

import pytest

from tests.lab.actor import PLAN, job
from tests.lab.receiver import Receiver
from tests.lab.room_lab import Host
from tests.lab.sandbox import CW
from tests.lab.waiting import until


def check_up(box, *flags, expect):
    answer = json.loads(box.cw("doctor", "--json", *flags, expect=expect).stdout)
    assert answer["ok"] == (expect == 0)
    return answer["checks"]


def found(checks, name, section=None):
    return [(c["level"], c["detail"]) for c in checks if c["name"] == name and section in (None, c["section"])]


def test_a_sound_project_has_no_fault_and_the_check_runs_and_stores_nothing(box):
    job(box, verify="touch ran", plan=PLAN + "## Acceptance\n- It is open.\n")

    text = box.cw("doctor", expect=0).stdout

    for line in (
        "✔ git",
        "✔ plan         PLAN.md: 0 of 2 tasks ticked, 1 acceptance item",
        "✔ verify       `touch ran`",
    ):
        assert line in text
    assert re.search(r"· desktop +There is no display", text) and re.search(r"[✔·] ocr", text)
    assert re.search(r'· claude +The program "claude" was not found on PATH\. Install', text)
    assert text.endswith("0 errors (✖), 0 warnings (▲).\n")
    assert sorted(path.name for path in box.project.iterdir()) == ["PLAN.md", "cw.toml"]
    assert not (box.root / "state").exists()


def test_in_a_folder_with_nothing_set_up_it_says_how_to_begin(box):
    checks = check_up(box, expect=0)

    assert "No agent is installed" in found(checks, "agent")[0][1]
    assert "cw init" in found(checks, "plan")[0][1]
    assert "evidence.verify" in found(checks, "verify")[0][1]


def test_a_wrapper_whose_program_is_broken_warns_and_fails_the_project_that_needs_it(box):
    (box.bin / "codex").write_text("#!/bin/sh\necho '\033[31mCannot find module codex.js' >&2\nexit 1\n")
    (box.bin / "codex").chmod(0o755)
    job(box)

    [(level, detail)] = found(check_up(box, expect=0), "codex")
    assert level == "warn" and "is broken (Cannot find module codex.js). Reinstall it." in detail

    box.settings(agent={"adapter": "codex"})
    assert found(check_up(box, expect=1), "agent") == [("fail", f"codex: {detail}")]


def test_the_probes_run_side_by_side(box):
    """Each program answers only once the other two have been started."""
    names = ("claude", "codex", "opencode")
    all_started = " && ".join(f"[ -e {box.root}/{name} ]" for name in names)
    for name in names:
        script = f"#!/bin/sh\ntouch {box.root}/{name}\nuntil {all_started}; do sleep 0.05; done\necho 9.8.7\n"
        (box.bin / name).write_text(script)
        (box.bin / name).chmod(0o755)

    listed = json.loads(box.cw("adapters", "--json", expect=0).stdout)

    assert [each["version"] for each in listed if each["adapter"] in names] == ["9.8.7"] * 3


def test_each_verify_command_that_cannot_start_gets_its_remedy(box):
    box.write("plain.sh", "exit 0")
    commands = {
        "cd sub && ./made-later": ("ok", "not run"),
        "if true; then :; fi": ("ok", "not run"),
        "PATH=tools:$PATH lint": ("ok", "not run"),
        "CI=1 pytset -q": ("fail", "pytset is not on PATH"),
        "./plain.sh": ("fail", "chmod +x"),
        "./check.sh": ("warn", "does not exist"),
        "echo 'open": ("fail", "is not valid for"),
    }
    job(box, verify=list(commands))

    results = found(check_up(box, expect=1), "verify")

    for (level, detail), (wanted, words) in zip(results, commands.values(), strict=True):
        assert level == wanted and words in detail


def test_a_reviewer_that_is_not_installed_is_a_failure(box):
    job(box, judge={"reviewer": "codex"})

    ((level, detail),) = found(check_up(box, expect=1), "reviewer")

    assert level == "fail" and detail.startswith("codex: ")


def test_each_of_several_agents_is_checked_with_its_own_settings(box):
    box.write("web/PLAN.md", "Just words.\n")
    agents = [
        {"name": "api"},
        {"name": "web", "cwd": "web", "options": {"command": ["no-such-agent"]}},
        {"name": "lost", "cwd": "nowhere"},
    ]
    job(box, agents=agents)

    checks = check_up(box, expect=1)

    assert found(checks, "agent", "Agent api") == [("ok", "generic-cli: via headless")]
    assert '"no-such-agent" was not found' in found(checks, "agent", "Agent web")[0][1]
    assert "no tasks and no acceptance" in found(checks, "plan", "Agent web")[0][1]
    assert "nowhere does not exist" in found(checks, "cwd", "Agent lost")[0][1]


def test_the_judges_key_is_looked_for_but_neither_shown_nor_used(box):
    job(box, judge={"llm": {"base_url": "https://model.invalid/v1", "api_key_env": "JUDGE_KEY"}})
    [(level, detail)] = found(check_up(box, expect=0), "judge")
    assert level == "warn" and "JUDGE_KEY is not set" in detail

    box.write(".cyber/.env", "JUDGE_KEY=sk-dummy-123456\n")
    checks = check_up(box, expect=0)
    assert found(checks, "judge")[0][0] == "ok" and "sk-dummy" not in str(checks)

    with Receiver() as service:
        address = f"http://{service.host}/hidden"
        job(box, judge={"llm": {"base_url": address}}, notify={"webhook": address, "urls": ["$UNSET"]})
        checks = check_up(box, expect=0)
        assert service.posts == [] and "hidden" not in str(checks)
    assert ("warn", "notify.urls[1] needs $UNSET, which is not set.") in found(checks, "notify")

    job(box, judge={"review": True})
    assert "judge.review needs a model" in found(check_up(box, expect=1), "judge")[0][1]


def test_invalid_settings_are_one_finding_and_the_machine_is_still_checked(box):
    box.write("cw.toml", "[guard]\nmax_round = 3\n")

    checks = check_up(box, expect=2)

    assert 'Did you mean "max_rounds"?' in found(checks, "settings")[0][1]
    assert found(checks, "git")[0][0] == "ok" and not found(checks, "plan")
    listing = box.cw("adapters", expect=0)
    assert "max_rounds" in listing.stderr and "mcp-mailbox" in listing.stdout


def test_a_damaged_store_and_a_missing_git_are_faults(box):
    job(box)
    box.cw("run", expect=0)
    [store] = box.root.glob("state/projects/*/store.sqlite")
    store.write_bytes(b"not a database" * 100)
    box.env["PATH"] = str(box.bin)

    checks = check_up(box, expect=1)

    assert found(checks, "run")[0][0] == "fail" and str(store) in found(checks, "run")[0][1]
    assert found(checks, "git")[0][0] == "fail"
    assert found(checks, "settings")[0][0] == "ok"


def test_a_named_ocr_engine_that_is_missing_warns(box):
    job(box, ocr={"provider": "command", "command": ["no-such-ocr"]})

    [(level, detail)] = found(check_up(box, expect=0), "ocr")

    assert level == "warn" and "no-such-ocr was not found" in detail


def test_a_room_shows_its_four_layers_and_a_listener_that_died_is_a_fault(box):
    job(box)
    Host(box).join_with_cw("builder")
    rows = [check for check in check_up(box, expect=0) if check["section"] == "Room builder"]
    assert [row["name"] for row in rows[:4]] == ["process", "connection", "delivery", "reply"]
    assert "backlog 0" in rows[4]["detail"] and "no error so far" in rows[-1]["detail"]

    listener = box.start_cw("room", "serve", "--allow-anyone")
    until(lambda: "✔ connection" in box.cw("doctor").stdout, explain=listener.output)
    listener.kill()
    listener.wait()

    [(level, detail)] = found(check_up(box, expect=1), "process")
    assert level == "fail" and "died" in detail


@pytest.mark.programs("claude", "codex", "opencode", "dsh", "node", "tmux")
def test_the_real_programs_give_their_versions_and_no_model_is_called(box):
    names = ("claude", "codex", "opencode", "dsh")
    models = [box.real_agent(name, [{"say": "unasked"}]) for name in names]

    listed = {each["adapter"]: each for each in json.loads(box.cw("adapters", "--json", expect=0).stdout)}

    for name in names:
        assert listed[name]["usable"] and "headless" in listed[name]["channels"]
        assert re.match(r"\d+\.\d+", listed[name]["version"]) and listed[name]["version"] in box.sh(f"{name} --version")
    terminal = box.tmux("sh", size=(60, 100))
    terminal.enter(f"{CW} doctor")
    terminal.until("warnings (▲).")
    assert re.search(r"✔ claude +\d", terminal.screen())
    assert re.search(r"· cursor +The program.*\n {17}\S", terminal.screen()), "long lines wrap under their column"
    assert [model.prompts for model in models] == [[]] * 4
