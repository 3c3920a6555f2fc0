"""The real agents work through a backlog, with the rights that they have for a new user."""

import re
import time

import pytest

from tests.adapters.agents.claude_and_codex.driving import api_error, codex_config, usage_limit, use_a_plan
from tests.lab.backlog import BRANCH, Night

AGENTS = [
    pytest.param("claude", marks=pytest.mark.programs("claude")),
    pytest.param("codex", marks=pytest.mark.programs("codex")),
    pytest.param("opencode", marks=pytest.mark.programs("opencode")),
    pytest.param("dsh", marks=pytest.mark.programs("dsh", "bwrap")),
]
# Codex and DSH report only tokens.
COST_OF_A_REQUEST = {"claude": 0.006, "opencode": 0.002}
WRITE_TOOLS = {"claude": ("Write", "file_path"), "opencode": ("write", "filePath"), "dsh": ("write", "file_path")}
# It writes a file and names its folder, as test runners do.
CHECK = """set -e
date >checked.log
for file in *.txt; do [ ! -e "$file" ] || test -s "$file"; done
echo "Checked" *.txt "in $(pwd -P)"
"""
VERIFY = "sh check.sh"
FRUITS = {"1": "apples", "2": "grapes", "3": "quinces"}
UNSCRIPTED = {"say": "<!-- CW:BLOCKED This conversation has no task. -->"}


def new_night(box, titles, **tables):
    """Its state lies where a user's does, in a hidden folder of the home."""
    del box.env["CW_STATE_DIR"]
    night = Night(box, titles, files={"check.sh": CHECK, ".gitignore": "checked.log\n"})
    box.settings(evidence={"verify": [VERIFY]}, **tables)
    night.git("commit -qam 'Use a real agent'")
    return night


def agent_with(box, name, scripts):
    """`scripts` has the steps of each task's conversation, by the task's id."""
    model = box.real_agent(name, [UNSCRIPTED])
    for task, script in scripts.items():
        model.branch(brief_of(task), script)
    if name == "codex":  # the sandbox's home is in /tmp, where Codex could write in any case
        with codex_config(box).open("a") as config:
            config.write("[sandbox_workspace_write]\nexclude_slash_tmp = true\n")
    return model


def brief_of(task):
    return f"Your task ({task})"


def write(name, file):
    """With the agent's own tool for edits."""
    if name == "codex":
        return {"run": f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {file}\n+Ripe.\n*** End Patch\nEOF"}
    tool, path_field = WRITE_TOOLS[name]
    return {"tool": tool, "args": {path_field: file, "content": "Ripe.\n"}}


def done(summary):
    return {"say": f"{summary}\n\n<!-- CW:DONE -->"}


def stock(name, fruit):
    return [write(name, f"{fruit}.txt"), done(f"Stocked {fruit}.")]


def checkout_of(night):
    return night.git("rev-parse HEAD"), night.git("status --porcelain"), (night.box.project / "checked.log").exists()


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_lands_a_backlog_and_takes_an_answer_and_a_follow_up_in_the_tasks_conversation(box, name):
    look = {"run": f"{VERIFY} && git status --short && git diff HEAD"}
    question = {"say": "Green or black?\n\n<!-- CW:BLOCKED I need the colour. -->"}
    scripts = {
        "1": [write(name, "apples.txt"), look, done("Stocked apples."), *stock(name, "cider")],
        "2": [write(name, "grapes.txt"), question, *stock(name, "black")],
        "3": stock(name, "quinces"),
    }
    model = agent_with(box, name, scripts)
    night = new_night(box, ["Stock apples", "Stock grapes", "Stock quinces"])
    checkout = checkout_of(night)

    night.work("--agent", name, "-j", "2", expect=15)

    assert night.states() == {"1": "landed", "2": "parked", "3": "landed"}
    assert "Green or black?" in night.tasks()["2"]["question"]
    assert not box.journal("approval")
    after_the_look = model.requests_with(brief_of(1))[-1]
    assert f"Checked apples.txt in {box.home}/.local/state/cw/" in after_the_look
    if name != "dsh":  # its sandbox hides /tmp, and so this test's repository
        assert "?? apples.txt" in after_the_look
    for task, own_fruit in FRUITS.items():
        heard = "".join(model.requests_with(brief_of(task)))
        heard = re.sub(r"[0-9a-f]{7} Stock \w+", "", heard)  # Claude Code tells its model the latest commits
        assert [fruit for fruit in FRUITS.values() if fruit in heard] == [own_fruit]

    box.cw("answer", "2", "Take the black ones.", expect=0)
    box.cw("answer", "1", "Press some into cider.", expect=0)
    box.cw("run", expect=0)

    assert "Green or black?" in model.requests_with("Take the black ones.")[0]
    assert "Stocked apples." in model.requests_with("Press some into cider.")[0]
    stocked = [file for file in night.files() if file.endswith(".txt")]
    assert stocked == ["apples.txt", "black.txt", "cider.txt", "grapes.txt", "quinces.txt"]
    assert night.git(f"rev-list --count main..{BRANCH}") == "4"
    assert checkout_of(night) == checkout
    costs = {id: task["cost_usd"] for id, task in night.tasks().items()}
    (follow_up,) = costs.keys() - scripts.keys()
    requests = {"1": 3, "2": 4, "3": 2, follow_up: 2}
    price = COST_OF_A_REQUEST.get(name)
    assert costs == {id: price and pytest.approx(count * price) for id, count in requests.items()}


@pytest.mark.programs("claude", "codex")
def test_two_different_agents_share_a_backlog(box):
    models = {}
    for name in ("claude", "codex"):
        scripts = {task: stock(name, f"{fruit}-by-{name}") for task, fruit in FRUITS.items()}
        models[name] = agent_with(box, name, scripts)
    agents = [{"name": name, "adapter": name} for name in models]
    night = new_night(box, ["Stock apples", "Stock grapes", "Stock quinces (after 1, 2)"], agents=agents)

    night.work()

    assert night.landed() in (["1", "2", "3"], ["2", "1", "3"])
    assert {"apples-by-claude.txt", "grapes-by-codex.txt"} < set(night.files())
    assert sum(len(model.requests) for model in models.values()) == 2 * len(FRUITS)


@pytest.mark.programs("claude")
@pytest.mark.parametrize("trouble", ["usage limit", "failed login"])
def test_a_workers_trouble_parks_no_task_and_another_worker_takes_it_over_with_its_work(box, trouble):
    refusal = api_error(401, "authentication_error", "invalid x-api-key")
    if trouble == "usage limit":
        refusal = usage_limit("claude", int(time.time()) + 7200)
    troubled = agent_with(box, "claude", {"1": [write("claude", "begun.txt"), refusal]})
    healthy = agent_with(box, "claude", {task: stock("claude", fruit) for task, fruit in FRUITS.items()})
    use_a_plan(box)
    agents = [
        {"name": name, "adapter": "claude", "options": {"env": {"ANTHROPIC_BASE_URL": model.url}}}
        for name, model in [("troubled", troubled), ("healthy", healthy)]
    ]
    night = new_night(box, ["Stock apples", "Stock grapes", "Stock quinces"], agents=agents)

    night.work()

    assert sorted(night.landed()) == ["1", "2", "3"]
    assert {"begun.txt", "apples.txt", "grapes.txt"} < set(night.files())
    assert len(troubled.requests_with(brief_of(1))) == len(troubled.requests) > 1
    assert "Part of the work is in the files already" in healthy.requests_with(brief_of(1))[0]
