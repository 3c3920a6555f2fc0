"""DSH's conversations keep the sandbox that they began with."""

from dataclasses import replace

import pytest

from adapters.agents.acp.agent import Acp
from adapters.agents.contract import Outcome
from adapters.agents.dsh.agent import Dsh
from adapters.agents.dsh.jsonrpc import DshJsonRpc
from adapters.agents.testing.driver import whip
from tests.adapters.agents.opencode_and_dsh.driving import driving


@pytest.mark.programs("dsh", "bwrap")
async def test_a_mention_is_kept_out_of_a_conversation_that_an_earlier_run_gave_full_access(box):
    model = box.real_agent("dsh", [{"say": "Hello."}])
    full_access = {"permission_mode": "danger-full-access"}
    async with driving(Dsh, box, options=full_access) as cw:
        await cw.turn()

    for adapter, options in [(Dsh, {}), (DshJsonRpc, {}), (Acp, {"preset": "dsh", "permission_mode": "read-only"})]:
        async with driving(adapter, box, options=options) as cw:
            delivery = await cw.agent.deliver(replace(whip(), is_mention=True))
        assert delivery.outcome is Outcome.BLOCKED and "--session new" in delivery.reason
    assert len(model.prompts) == 1

    async with driving(DshJsonRpc, box, options=full_access) as cw:
        assert (await cw.mention()).answer == "Hello."
