"""Whatever Cursor's store or hooks hold, the adapter gives a result."""

import asyncio
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adapters.agents.contract import Dispatch, Observation, State
from adapters.agents.cursor.agent import Cursor
from adapters.agents.cursor.hooks import RESPONSE, STOP
from adapters.agents.cursor.store import EditorStore, default_path
from adapters.agents.support.standalone import standalone_context
from tests.adapters.agents.cursor.stand_ins import EditorState, HookRunner
from tests.lab.exchange import Exchange

WHIP = Dispatch("d1", "[cw:d1]")
ODD = ["", "\0", "\ud83d", "..", "x" * 5000, "file://[", "0001-01-01T00:00+23:00", "0001-01-01", 10**400, WHIP.tag]
ANYTHING = st.sampled_from([*ODD, None, True, -1, float("nan"), [], [[]], {}, {"": {}}]) | st.text(max_size=5)
one_sandbox = settings(max_examples=120, suppress_health_check=list(HealthCheck))


@st.composite
def damaged(draw, value):
    """The documented shape, with about one part in eight missing or replaced by anything."""
    if draw(st.integers(0, 7)) == 7:
        return draw(ANYTHING)
    if isinstance(value, dict):
        return {key: draw(damaged(part)) for key, part in value.items() if draw(st.integers(0, 15)) < 15}
    return [draw(damaged(part)) for part in value] if isinstance(value, list) else value


def test_any_store_is_read_and_only_a_finished_turn_is_idle(box):
    editor = EditorState(box)
    store = EditorStore(default_path())
    editor.db.execute("PRAGMA synchronous = OFF")
    header = {"name": "Cart", "lastUpdatedAt": 5, "unfinishedRunAt": 0, "workspaceIdentifier": {"id": "w1"}}
    older = {"allComposers": [{"composerId": "c0", "workspaceIdentifier": {"uri": {"fsPath": "/shop"}}}]}
    data = {"status": "completed", "fullConversationHeadersOnly": [{"bubbleId": "b1", "type": kind} for kind in (1, 2)]}
    bubble = {"type": 2, "text": "Hello", "createdAt": "2026-01-01T10:00:00Z", "toolFormerData": {"status": "error"}}

    @one_sandbox
    @given(*map(damaged, (header, older, data, bubble, {"folder": "file:///shop"})))
    def read(header, older, data, bubble, workspace):
        editor.db.execute("INSERT OR REPLACE INTO composerHeaders VALUES ('c1', NULL, 0, ?)", [json.dumps(header)])
        editor.put("composer.composerHeaders", older, "ItemTable")
        editor.put("composerData:c1", data)
        editor.put("bubbleId:c1:b1", bubble)
        box.write(editor.user / "workspaceStorage/w1/workspace.json", json.dumps(workspace))

        look = store.read("c1", WHIP)

        assert "c1" in [session.id for session in store.sessions()]
        assert look is None or look.state is not State.IDLE or data["status"] == "completed"

    read()


def test_any_payload_is_taken_and_only_a_completed_turn_is_followed_up(box):
    payload = {"status": "completed", "generation_id": "g1", "text": "Hello", "workspace_roots": [str(box.project)]}
    sessions = st.just("c1") | st.sampled_from([None, *(odd for odd in ODD if isinstance(odd, str))])
    EditorState(box).conversation("c1", (1, "Hello"), (2, "Hello"))
    box.cw("hooks", "install", "cursor", expect=0)
    followed_up = []

    async def answer(calls):
        agent = Cursor(standalone_context(box.project, box.root, calls=calls))
        await agent.connect()
        await agent.deliver(WHIP)
        return await agent.observe(WHIP)

    @one_sandbox
    @given(st.lists(st.tuples(st.sampled_from([STOP, RESPONSE]), sessions, damaged(payload)), max_size=4))
    def take(sent):
        calls = Exchange()
        for hook, session, payload in sent:
            if isinstance(payload, dict):
                calls.tell(hook.name, session, payload, waits=hook.waits(payload))

        assert isinstance(asyncio.run(answer(calls)), Observation)

        whipped = [call.payload["status"] for call in calls.calls if call.reply]
        assert whipped in ([], ["completed"])
        followed_up.extend(whipped)

    take()
    assert followed_up


def test_the_hook_command_takes_a_payload_with_every_field_odd(box):
    box.write("PLAN.md", "- [ ] Mend the total\n")
    box.cw("hooks", "install", "cursor", expect=0)

    for odd in ("\0", "\ud83d", "x" * 5000, 10**400):
        fields = {"conversation_id": odd, "generation_id": odd, "status": odd, "workspace_roots": [odd]}
        assert HookRunner(box).fire("stop", **fields) == {}
