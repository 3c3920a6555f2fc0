"""What cw starts does not get cw's own secrets."""

import psutil
import pytest

from tests.lab.actor import job
from tests.lab.fake_secrets import Maker
from tests.lab.receiver import Receiver
from tests.lab.room_lab import Host, listen
from tests.lab.sandbox import CW
from tests.lab.waiting import until

OWN = ("SHAREDNET_API_KEY", "CHAT")


@pytest.fixture
def receiver(box):
    with Receiver() as receiver:
        box.env |= {"SHAREDNET_API_KEY": "snk_" + Maker(1).text(43), "CHAT": f"http://{receiver.host}/night"}
        box.env |= {"USER": "robin", "AGENTS_API_KEY": "dummy-key-of-the-agent"}
        yield receiver


def inherited(path):
    names = {line.partition("=")[0] for line in path.read_text().splitlines()}
    assert {"USER", "AGENTS_API_KEY"} <= names
    return names.intersection(OWN)


@pytest.mark.parametrize("how", ["--headless", "--detach"])
def test_an_agent_and_a_verify_command(box, receiver, how):
    job(box, ["env >../agent; finish paint; finish sweep"], verify="env >../check", notify={"webhook": "$CHAT/$USER"})

    box.cw("run", how, expect=0)

    assert until(lambda: receiver.posts)[0][0] == "/night/robin"
    assert inherited(box.root / "agent") == inherited(box.root / "check") == set()


def test_a_verify_command_of_a_rehearsal(box, receiver):
    job(box, verify="env >../check", notify={"webhook": "$CHAT"})
    box.cw("judge", expect=3)
    assert inherited(box.root / "check") == set()


def test_a_rooms_callback_and_check(box, receiver):
    box.settings(notify={"webhook": "$CHAT"})
    box.env["SHAREDNET_BASE_URL"] = "http://127.0.0.1:1"
    Host(box).join_with_cw()

    listen(box, "watch", "--on", "check", "env >../check", "--run", "env >../callback; touch ran")

    until((box.project / "ran").exists)
    assert inherited(box.root / "callback") == inherited(box.root / "check") == set()


def test_an_engine_that_is_revived_from_the_agents_environment_still_notifies(box, receiver):
    actor = job(box, ["hold; finish paint; finish sweep"], notify={"webhook": "$CHAT"})
    box.cw("run", "--detach", expect=0)
    actor.until_turn(1)
    psutil.Process(box.status()["engine"]["pid"]).kill()
    until(lambda: not box.status()["engine"]["alive"])
    (kept,) = box.root.glob("state/projects/*/notify-variables.json")
    assert kept.stat().st_mode & 0o077 == 0

    box.start("sh", "-c", f"""unset CHAT; echo '{{"session_id": "a"}}' | {CW} hook claude-stop""")
    until(lambda: box.status()["engine"]["alive"])
    actor.release()

    assert "is done" in until(lambda: receiver.bodies("/night"))[0]["title"]
    until(lambda: not kept.exists())
