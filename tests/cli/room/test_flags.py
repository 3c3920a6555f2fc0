"""A flag that could have no effect is a usage error."""

import json

import pytest

from adapters.errors import UsageProblem
from cw_tui.cli.parser import parse
from tests.lab.waiting import until

ALICE = "i_Demo000004"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["wait", "--check-every", "5s"], "--check-every does nothing without --on check"),
        (["wait", "--on", "idle 5", "--settle", "0"], "--settle does nothing without --on message.mention.said.count"),
        (["wait", "--on", "every 5", "--tz", "UTC"], "--timezone does nothing"),
        (["wait", "--on", "at 2031-01-31T09:30Z", "--tz", "UTC"], "--timezone does nothing"),
        (["wait", "--on", "closed", "--grep", "x"], "--grep does nothing"),
        (["wait", "--on", "check true", "--from-instance", ALICE], "--from-instance does nothing"),
        (["watch", "--run", "true", "--on", "after 5", "--from-agent", "default"], "--from-agent does nothing"),
        (["watch", "--run", "true", "--rearm"], "--rearm does nothing"),
        (["wait", "--push-port", "5"], "needs both"),
        (["serve", "--allow", ALICE, "--allow-anyone"], "not allowed with"),
        (["serve", "--adapter", "cluade"], 'no adapter "cluade". Did you mean "claude"'),
        (["host", "--invite", "--port", "5"], "change nothing here"),
        (["host", "--revoke", ""], "--revoke: it is empty"),
        (["say", "hi", "--key", ""], "--key takes"),
        (["watch", "--run", ""], "--run is empty"),
    ],
)
def test_it_is_refused(box, words, cause):
    with pytest.raises(UsageProblem, match=cause):
        args = parse(["room", *words, "--cwd", str(box.project)])
        args.main(args)


def test_serve_refuses_a_filter_that_never_matches_and_a_dry_run(box, alice, builder):
    refusal = box.cw("room", "serve", "--allow", alice.id, "--from-instance", ALICE, expect=2)
    assert "would never match" in refusal.stderr
    box.settings(runtime={"dry_run": True})
    assert "runtime.dry_run is on" in box.cw("room", "serve", "--allow-anyone", expect=2).stderr


@pytest.mark.programs("tmux")
def test_in_a_terminal_wait_prints_for_a_person_unless_json_is_asked_for(box, alice, builder):
    alice.say("hello \x1b[2Jthere")
    terminal = box.tmux("env", "sh", size=(1000, 24))
    terminal.enter("cw room wait --ack manual; cw room wait --json")
    line = until(lambda: next((line for line in terminal.screen().splitlines() if line.endswith("}]}")), None))
    wake = json.loads(line)
    assert f"{wake['wake_id']}: message\n#1 " in terminal.screen() and "\n    hello there\n" in terminal.screen()
