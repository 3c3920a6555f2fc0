"""The command-line agent, the desktop bridge and the window. Unverified: see stand_ins.py."""

from unittest.mock import Mock

import pytest

from adapters.agents.contract import Dispatch, Outcome, State
from adapters.agents.cursor.agent import Cursor
from adapters.agents.support.standalone import standalone_context
from adapters.agents.testing.driver import driven
from tests.adapters.agents.cursor.stand_ins import EditorState, bridge, program
from tests.lab.desk import PROGRAMS, Desk
from tests.lab.fixable_project import FIX, red_project
from tests.lab.waiting import eventually, until

GREETED = ((1, "Hello"), (2, "What shall I do?"))
WHIP = Dispatch("d1", "--go on [cw:d1]")
CLI = f"""
if "--resume" in argv:
    os.system({FIX!r})
print(json.dumps({{"type": "system", "subtype": "init", "session_id": "chat-7"}}))
print("a warning that is no event")
for said in ("Looking.", "Shall I go on?"):
    print(json.dumps({{"type": "assistant", "message": {{"content": [{{"type": "text", "text": said}}]}}}}))
print(json.dumps({{"type": "result", "subtype": "success", "is_error": False, "result": "Looking.Shall I go on?"}}))
"""


async def connected(box, **options):
    agent = Cursor(standalone_context(box.project, box.root, options={"stable": 0} | options))
    await agent.connect()
    return agent


def test_the_cli_takes_a_project_from_red_to_done_in_one_chat(box):
    calls = program(box, "cursor-agent", CLI)
    red_project(box, {"adapter": "cursor"})

    box.cw("run", "--headless", expect=0)

    first, second = (argv for argv, _ in calls() if "-p" in argv)
    assert first[:-1] == ["-p", "--trust", "--output-format", "stream-json", "--"]
    assert second[4:-1] == ["--resume", "chat-7", "--"]
    assert "Mend the total" in second[-1]


async def test_the_clis_last_message_is_its_answer_and_force_is_the_owners_choice(box):
    calls = program(box, "cursor-agent", CLI)
    agent = await connected(box, force=True, model="fast")

    await agent.deliver(WHIP)

    async def answer():
        return (await agent.observe(WHIP)).answer

    assert await eventually(answer) == "Shall I go on?"
    assert calls()[0][0][4:] == ["--model", "fast", "--force", "--", WHIP.text]
    assert Cursor.readable((await agent.observe(WHIP)).output.read_text()).endswith("Looking.\nShall I go on?\n")
    await agent.close()


@pytest.mark.parametrize(("options", "grants"), [({}, []), ({"force": True}, ["--trust", "--force"])])
async def test_a_mention_gets_only_what_the_options_grant(box, options, grants):
    calls = program(box, "cursor-agent", CLI)
    context = standalone_context(box.project, box.root, options=options, auto_approve=True)
    async with driven(Cursor, context) as cw:
        await cw.mention()
        await cw.turn()

    given = [[flag for flag in argv if flag in ("--trust", "--force")] for argv, _ in calls()]
    assert given == [grants, ["--trust", "--force"]]


def test_a_cli_that_is_not_signed_in_needs_a_human(box):
    program(box, "cursor-agent", "sys.exit(\"Authentication required. Run 'agent login' first.\")")
    red_project(box, {"adapter": "cursor"})

    done = box.cw("run", "--headless", expect=15)

    assert "agent login" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("whip", "remedy"),
    [(None, "Install Cursor's CLI"), ("hooks", "cw hooks install cursor"), ("desktop-bridge", "Beta settings")],
)
def test_with_no_way_in_the_run_says_what_to_set_up(box, whip, remedy):
    editor_calls = program(box, "cursor", "")
    red_project(box, {"adapter": "cursor", "options": {"whip": whip} if whip else {}})

    assert remedy in box.cw("run", "--headless", expect=1).stderr
    assert editor_calls() == []


def test_the_bridge_takes_a_project_from_red_to_done_and_waits_for_a_busy_conversation(box):
    editor = EditorState(box)
    sent = bridge(box)
    editor.conversation("c1", *GREETED, status="generating")
    editor.conversation("elsewhere", *GREETED, header={"workspaceIdentifier": {"uri": {"fsPath": str(box.home)}}})
    red_project(box, {"adapter": "cursor", "options": {"stable": "200ms"}})
    run = box.start_cw("run", "--headless")
    box.until_state("working")
    assert sent() == []

    editor.conversation("c1", *GREETED)
    [(argv, whip)] = until(sent, explain=run.output)
    box.sh(FIX)
    editor.conversation("c1", *GREETED, (1, whip), (2, "Fixed."))

    assert run.wait() == 0
    assert argv == ["desktop", "send", "c1", "--stdin", "--json"]
    assert len(sent()) == 1


@pytest.mark.parametrize(
    ("thread", "send", "outcome", "sends"),
    [
        ("running", "queued", Outcome.RETRYABLE, 0),
        ("idle", "not-sendable", Outcome.RETRYABLE, 2),
        ("completed", "timeout", Outcome.ACCEPTED, 1),
    ],
)
async def test_the_bridge_sends_again_only_what_it_clearly_refused(box, thread, send, outcome, sends):
    editor = EditorState(box)
    sent = bridge(box, thread, send)
    editor.conversation("c1", *GREETED)
    agent = await connected(box, whip="desktop-bridge")

    assert [(await agent.deliver(WHIP)).outcome for _ in range(2)] == [outcome, outcome]

    assert len(sent()) == sends
    assert (await agent.observe(WHIP)).queued is (outcome is Outcome.ACCEPTED)


@pytest.mark.programs(*PROGRAMS)
@pytest.mark.parametrize(
    "agent",
    [
        {"adapter": "cursor", "options": {"whip": "human-sim", "stable": "200ms"}},
        {"adapter": "human-sim", "options": {"reader_adapter": "cursor", "reader_options": {"stable": "200ms"}}},
    ],
    ids=["as a channel", "as a reader"],
)
def test_typed_into_the_window_and_read_from_the_store(box, agent):
    editor = EditorState(box)
    desk = Desk(box)
    editor.conversation("c1", *GREETED)
    chat = desk.open_chat()
    options = agent["options"] | {"window_match": {"title": "Agent chat"}}
    red_project(box, agent | {"options": options}, guard={"require_human_idle": 0})
    run = box.start_cw("run", "--headless")

    [whip] = until(lambda: chat.sent, limit=200, explain=run.output)
    editor.conversation("c1", *GREETED, (1, whip), status="generating")
    box.sh(FIX)
    editor.conversation("c1", *GREETED, (1, whip), (2, "Fixed."))

    assert run.wait() == 0
    assert chat.sent == [whip]
    desk.close()


async def test_a_write_to_the_store_wakes_the_engine_and_a_look_does_not(box):
    editor = EditorState(box)
    bridge(box)
    editor.conversation("c1", *GREETED)
    watcher = Mock()
    wake = Mock()
    agent = Cursor(standalone_context(box.project, box.root, watcher=watcher, wake=wake))
    await agent.connect()
    _, file_changed = watcher.watch.call_args.args
    file_changed()

    await agent.observe(None)
    file_changed()
    assert wake.call_count == 1

    editor.conversation("c1", *GREETED, (1, "Go on"))
    file_changed()
    assert wake.call_count == 2


async def test_a_conversation_that_only_looks_finished_must_keep_still(box):
    editor = EditorState(box)
    bridge(box)
    editor.conversation("c1", *GREETED)

    look = await (await connected(box, stable="10m")).observe(None)

    assert look.state is State.WORKING
    assert look.look_again > 300
