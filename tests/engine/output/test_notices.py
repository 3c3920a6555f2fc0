"""What a real run tells its owner."""

import signal

import pytest

from tests.lab.actor import HONEST, PLAN, Actor, crew, job
from tests.lab.ports import free_port
from tests.lab.sandbox import CW
from tests.lab.waiting import until

SECRET = "s3cr3tT0kenOfTheHook"
BLOCKED = "echo '<!-- CW:BLOCKED the paint is sold out -->'"


def hook(receiver, **more):
    return {"webhook": f"http://{receiver.host}/hook", **more}


def titles(receiver):
    return [body["title"] for body in receiver.bodies("/hook")]


def test_a_finished_run_is_told_once_in_each_way(box, receiver):
    job(box, notify=hook(receiver, urls=[f"json://{receiver.host}/service"]))

    box.cw("run", expect=0)
    for command in ("status", "report", "judge"):
        box.cw(command, expect=0)

    assert titles(receiver) == ["cw: project is done"]
    [notice] = receiver.bodies("/service")
    for fact in ("done", "Shop", "2/2", "2 rounds", "cost unknown", "verify command passed"):
        assert fact in notice["message"]


def test_a_stopped_run_gives_the_reason_and_three_open_tasks(box, receiver):
    plan = PLAN + "- [ ] stock\n- [ ] price\n- [ ] advertise\n"
    job(box, plan=plan, guard={"max_rounds": 1}, notify=hook(receiver))

    box.cw("run", expect=10)

    [notice] = receiver.bodies("/hook")
    assert "max-rounds" in notice["title"]
    assert "1/5" in notice["text"] and "sweep; stock; price" in notice["text"] and "advertise" not in notice["text"]


@pytest.mark.parametrize("only_on_end", [False, True])
def test_an_agent_that_needs_its_owner_is_told_of_once_even_across_a_crash(box, receiver, only_on_end):
    slow = Actor(box, ["hold; finish paint; finish sweep"])
    stuck = Actor(box, [BLOCKED, BLOCKED], f"hold; {BLOCKED}")
    crew(box, {"api": stuck, "web": slow}, notify=hook(receiver, only_on_end=only_on_end))
    alerts = [] if only_on_end else ["cw: api in project needs you"]

    engine = box.start_cw("run")
    until(lambda: box.agent("api").get("stop_reason") == "blocked" and titles(receiver) == alerts, explain=box.status)
    engine.kill()
    engine.wait()
    slow.release()
    engine = box.start_cw("run")
    until(lambda: box.agent("web").get("stop_reason") == "done", explain=engine.output)
    stuck.release()  # blocked anew while the other still worked, it would be a second event
    assert engine.wait() == 14

    assert titles(receiver) == [*alerts, "cw: project has stopped (blocked)"]
    assert "sold out" in receiver.bodies("/hook")[0]["text"]


def test_a_question_for_the_owner_is_told_while_the_run_goes_on(box, receiver):
    job(box, judge={"kind": "human", "human": {"mode": "file"}}, notify=hook(receiver))

    engine = box.start_cw("run")
    until(lambda: receiver.posts, explain=engine.output)
    box.cw("pause", expect=0)
    box.cw("resume", expect=0)
    engine.send_signal(signal.SIGTERM)

    assert engine.wait() == 130
    assert titles(receiver) == ["cw: agent in project needs you", "cw: project has stopped (aborted)"]
    assert "Decide in" in receiver.bodies("/hook")[0]["text"]


def test_a_rehearsal_tells_nobody(box, receiver):
    job(box, notify=hook(receiver))

    box.cw("run", "--dry-run", expect=0)

    assert receiver.posts == []


def test_a_failing_address_only_warns_and_no_secret_reaches_a_log_even_if_the_agent_prints_it(box, receiver):
    box.env["CHAT"] = f"json://127.0.0.1:{free_port()}/{SECRET}2"
    box.env["DEPLOY_KEY"] = f"{SECRET}3"
    notify = {"webhook": f"http://{receiver.host}/refuse/{SECRET}", "urls": ["$CHAT"]}
    leak = 'echo "$CHAT $DEPLOY_KEY"; grep webhook cw.toml'
    job(box, [leak, *HONEST], verify=f"{leak}; test -f sweep", notify=notify, journal={"store_answers": True})

    done = box.cw("run", "--verbose", expect=0)

    warnings = [event["summary"] for event in box.journal("warning") if "notice" in event["summary"]]
    assert [warning.split(":")[0][25:] for warning in warnings] == ["notify.webhook", "notify.urls[1]"]
    logs = [*(box.project / ".cyber").rglob("*.json*"), box.project / "CW-REPORT.md", *box.root.glob("state/**/*.log")]
    texts = {str(path): path.read_text() for path in logs} | {
        "output": done.stdout + done.stderr,
        "notice": str(receiver.bodies("/refuse")),
        "status": box.cw("status", "--json").stdout,
    }
    assert [name for name, text in texts.items() if SECRET in text] == []


@pytest.mark.programs("tmux")
def test_the_end_of_a_headless_run_rings_its_terminal(box):
    actor = job(box, ["hold; finish paint; finish sweep"])
    terminal = box.tmux("sh")
    terminal.enter(f"{CW} run --headless")
    actor.until_turn(1)
    assert terminal("display-message", "-p", "#{window_bell_flag}") == "0\n"

    actor.release()

    until(lambda: terminal("display-message", "-p", "#{window_bell_flag}") == "1\n")
