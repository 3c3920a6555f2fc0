import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.errors import UsageProblem
from adapters.room.wire import Filters, timestamp
from cw_tui.rooms.batch import Batch, WakeRules
from cw_tui.rooms.triggers import CLOCKS, KINDS, parse_triggers
from tests.lab.room_lab import contents, listen, seat_status, wakes
from tests.lab.room_wire_examples import MESSAGE
from tests.lab.waiting import until

ME, ALICE, EVE = "i_Demo000002", "i_Demo000004", "i_Demo000005"


def batch_for(*texts, **rules):
    return Batch(WakeRules(parse_triggers(list(texts), "UTC"), **rules), ME, ["builder"], 0)


def hear(batch, text, at=0, sender=ALICE, **fields):
    message = {"sequence": batch.read_through + 1, "content": text, "sender_instance_id": sender}
    batch.add([MESSAGE | message | {"mentions": [ME] if "@builder" in text else []} | fields], at)


def taken(batch, now=0):
    wake = batch.take(now, [])
    return wake and (wake.fired, [message["content"] for message in wake.messages])


@pytest.mark.parametrize(
    ("trigger", "quiet", "loud"),
    [
        ("mention", "hello", "@builder hello"),
        ("said Ship it.", "ship it. Ship its", "Ship it."),
        ("said: /^deploy (now|later)/im", "no deploy now", "well\nDEPLOY now"),
        ("count 2", "one", "two"),
    ],
)
def test_a_wake_carries_what_came_before_its_trigger(trigger, quiet, loud):
    batch = batch_for(trigger)
    hear(batch, quiet)
    hear(batch, loud, sender=ME)
    assert taken(batch) is None
    hear(batch, loud)
    assert taken(batch) == ([trigger.replace(":", "")], [quiet, loud])
    assert taken(batch) is None


@pytest.mark.parametrize("batch", [batch_for("idle 10"), batch_for("message", settle=10)])
def test_idle_and_settle_wait_for_quiet(batch):
    assert batch.due_at() is None
    hear(batch, "one", at=0)
    hear(batch, "two", at=8)
    hear(batch, "my own", at=15, sender=ME)
    assert (batch.due_at(), taken(batch, 17)) == (18, None)
    assert taken(batch, 18)[1] == ["one", "two"]


def test_filters_select_the_moment_only():
    batch = batch_for("message", filters=Filters(q="URGENT", sender_instance_id=ALICE, sender_agent_id="default"))
    hear(batch, "calm")
    hear(batch, "urgent", sender=EVE)
    hear(batch, "urgent", sender_agent_id="a_Demo000001")
    assert taken(batch) is None
    hear(batch, "Urgent!")
    assert len(taken(batch)[1]) == 4


def test_the_servers_list_of_mentions_outranks_the_text():
    batch = batch_for("mention")
    hear(batch, "@builder, awaiting consent", mentions=[])
    assert taken(batch) is None


@given(st.lists(st.sampled_from(["chat", "@builder", "own", "take"]), max_size=30), st.booleans())
def test_wakes_tile_the_log_with_no_gap_and_no_overlap(steps, one_cue_per_wake):
    batch, cut, heard = batch_for("mention", one_cue_per_wake=one_cue_per_wake), [], []
    for step in [*steps, "@builder", *["take"] * 31]:
        if step != "take":
            hear(batch, step, sender=ME if step == "own" else ALICE)
            heard += [] if step == "own" else [batch.read_through]
        elif wake := batch.take(0, []):
            cut += [wake] if one_cue_per_wake else wake.one_per_cue()
    assert [message["sequence"] for wake in cut for message in wake.messages] == heard
    assert [wake.after for wake in cut] == [0, *(wake.through for wake in cut[:-1])]
    assert [len(wake.cues) for wake in cut] == [1] * (steps.count("@builder") + 1)


@pytest.mark.parametrize(
    ("trigger", "expected"),
    [
        ("after 90", "2031-03-29T12:01:30+01:00"),
        ("every: 1d", "2031-03-30T13:00:00+02:00"),
        ("at 12:30", "2031-03-29T12:30:00+01:00"),
        ("at 9:30", "2031-03-30T09:30:00+02:00"),  # the clocks change that night
        ("at 2031-07-01T08:00", "2031-07-01T08:00:00+02:00"),
        ("at 2020-01-01T08:00Z", "2020-01-01T08:00:00+00:00"),
        ('cron "0 9 * * 7"', "2031-03-30T09:00:00+02:00"),
        ("cron 0 9 15 * 1", "2031-03-31T09:00:00+02:00"),  # either day field suffices
        ("cron */20 1-3,12 * * *", "2031-03-29T12:20:00+01:00"),
    ],
)
def test_deadlines_are_in_the_named_zone(trigger, expected):
    (clock,) = parse_triggers([trigger], "Europe/Berlin")
    now = datetime.fromisoformat("2031-03-29T12:00:00+01:00").timestamp()
    assert clock.deadline(now) == datetime.fromisoformat(expected).timestamp()


@pytest.mark.parametrize(
    ("trigger", "cause"),
    [
        ("mentoin", 'Did you mean "mention"'),
        ("", "no such trigger"),
        ("message 3", "takes no argument"),
        ("said", "needs an argument"),
        ("said /(/", "missing"),
        ("said " + "x" * 257, "over 256"),
        ("count 0", "whole number"),
        ("every 0", "over 0"),
        ("after soon", "not a duration"),
        ("after 99999999d", "ten years"),
        ("at 25:00", "write the time"),
        ("cron 0 0 30 2 *", "never fires"),
        ("cron * * *", "five fields"),
        ("at 9999-12-31T23:59-12:00", "write the time"),
        ("said /" + "(" * 200 + "a{9999999999}/", "--on"),
    ],
)
def test_a_bad_trigger_is_explained(trigger, cause):
    with pytest.raises(UsageProblem, match=cause):
        parse_triggers([trigger], "UTC")


def test_a_deadline_survives_a_restart_and_fires_once(box, builder):
    flags = ["watch", "--run", "cat >> wakes", "--on", "after 1h", "--on", "at 2020-01-01T00:00", "--tz", "Asia/Tokyo"]

    def deadline(process):
        until(lambda: "Tokyo" in process.output())
        return next(line[9:] for line in process.output().splitlines() if "after 1h: next" in line)

    first = listen(box, *flags)
    until(lambda: wakes(box) and seat_status(box)["backlog"] == 0)
    first.kill()
    first.wait()
    second = listen(box, *flags)
    assert deadline(second) == deadline(first)
    assert "(Asia/Tokyo): has fired" in second.output()
    second.terminate()
    assert second.wait() == 0
    assert len(wakes(box)) == 1
    assert deadline(listen(box, *flags, "--rearm")) != deadline(first)


def test_every_repeats_and_each_wait_sets_its_own_timer(box, alice, builder):
    alice.say("carried along")
    waits = [json.loads(box.cw("room", "wait", "--on", "after", "100ms", expect=0).stdout) for _ in range(2)]
    assert [contents(wake) for wake in waits] == [["carried along"], []]
    listen(box, "watch", "--run", "cat >> wakes", "--on", "every 100ms")
    first, second = until(lambda: len(wakes(box)) > 1 and wakes(box)[:2])
    assert first["wake_id"] != second["wake_id"]
    assert [(event["kind"], event["trigger"]) for event in second["events"]] == [("timer", "every 100ms")]


def test_a_check_fires_on_turning_green_and_must_fail_to_rearm(box, builder):
    check = "echo x >> looks; cat ready"
    listen(box, "watch", "--run", "cat >> wakes", "--on", f"check {check}", "--check-every", "50ms")

    def let_it_look():
        looks = len(box.read("looks"))
        until(lambda: len(box.read("looks")) >= looks + 6)

    for count in (1, 2):
        let_it_look()
        assert len(wakes(box)) == count - 1
        box.write("draft", "green").rename(box.project / "ready")
        until(lambda: len(wakes(box)) == count)  # noqa: B023
        let_it_look()
        (box.project / "ready").unlink()
    (event,) = wakes(box)[-1]["events"]
    assert event.items() >= {"kind": "check", "command": check, "exit_code": 0, "output": "green"}.items()


PIECES = [
    *KINDS,
    *" :\"'/*,-+(){}[]\\?TZLi#",
    "0",
    "7",
    "31",
    "99999999999",
    "9999-12-31",
    "09:30",
    "s",
    "d",
    "* * * * ",
]


@settings(max_examples=400)
@given(st.sampled_from(KINDS), st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join))
def test_any_trigger_is_read_or_explained(kind, argument):
    try:
        (trigger,) = parse_triggers([f"{kind} {argument}"], "Pacific/Kiritimati")
    except UsageProblem as refusal:
        assert str(refusal).startswith("--on")
    else:
        assert trigger.kind == kind
        assert kind not in CLOCKS or timestamp(trigger.deadline(2e9))


def test_mentions_that_settle_together_never_outnumber_what_a_prompt_shows():
    batch = batch_for("mention", settle=5, one_cue_per_wake=True, context=2)
    for number in (1, 2, 3):
        hear(batch, f"@builder {number}")
    assert [taken(batch, 5)[1], taken(batch, 5)[1]] == [["@builder 1", "@builder 2"], ["@builder 3"]]
