"""Verify commands and agents that hang, flood, want a terminal or print secrets."""

import json
import os

import pytest

from tests.lab.actor import job
from tests.lab.receiver import Receiver
from tests.lab.sandbox import CW


def stored_bytes(box):
    return sum(path.stat().st_size for path in (box.root / "state").rglob("*") if path.is_file())


@pytest.mark.parametrize("command", ["trap '' TERM; setsid sleep 999 & sleep 999", "yes"])
def test_a_check_that_never_ends_is_ended_with_its_children(box, command):
    job(box, verify=command, evidence={"verify_timeout": "1s"}, guard={"max_rounds": 0})
    assert "timed out" in box.cw("run", expect=10).stdout
    assert box.processes() == [] and stored_bytes(box) < 1 << 20


def test_a_check_that_wants_a_terminal_gets_none_even_if_cw_has_one(box):
    job(box, verify=["read answer", "read answer </dev/tty"], guard={"max_rounds": 0})
    master, terminal = os.openpty()
    done = box.run("setsid", "-w", "sh", "-c", f"exec <>{os.ttyname(terminal)}; : </dev/tty && {CW} run --headless")
    os.close(master)
    os.close(terminal)
    assert done.returncode == 10
    checks = json.loads(box.read(".cyber/state.json"))["rounds"][0]["verify"]
    assert [(check["passed"], check["timed_out"]) for check in checks] == [(False, False)] * 2


def test_a_fifty_megabyte_line_is_capped_and_the_answers_end_still_counts(box):
    flood = "head -c 50000000 /dev/zero | tr '\\0' x; echo"
    job(box, [], otherwise=f"{flood}; echo '<!-- CW:BLOCKED no paint -->'", verify=f"{flood}; false")
    assert "no paint" in box.cw("run", expect=14).stdout
    assert stored_bytes(box) < 20 << 20 and len(box.read("CW-REPORT.md")) < 20_000


def test_secrets_that_a_check_or_an_agent_prints_reach_no_record(box):
    secrets = {"SHOP_API_KEY": "dummy-key-123456", "GH_TOKEN": "dummy-token-654321", "DB": "pg://u:dummy-pass-77@db"}
    box.env |= secrets
    box.write(".env", "STRIPE_SECRET=dummy-from-file-99\n")
    leak = "echo error: $SHOP_API_KEY $GH_TOKEN $DB $(cat .env)"
    with Receiver() as receiver:
        blocked = f'echo "<!-- CW:BLOCKED $({leak}) -->"'
        actor = job(box, [], otherwise=blocked, verify=f"{leak}; false", notify={"webhook": f"http://{receiver.host}"})
        run = box.cw("run", "--verbose", expect=14)
    records = [box.read(name) for name in (".cyber/journal.jsonl", ".cyber/state.json", "CW-REPORT.md")]
    records += [run.stdout, str(receiver.posts), json.dumps(box.status()), *actor.whips]
    records.append(next(box.root.glob("state/projects/*/store.sqlite")).read_bytes().decode(errors="replace"))
    assert [("SHOP_API_KEY" in text, "dummy-" in text) for text in records] == [(True, False)] * len(records)
