"""Taking one agent's live turn, and seeing what it did."""

from __future__ import annotations

import asyncio
import uuid
from dataclasses import dataclass, replace

from adapters.agents.contract import Agent, Dispatch, Observation, State
from cw_tui.client.setup.live.assessing import FILE, SeenRunner, SeenTurn
from cw_tui.client.setup.live.cost import LiveCost
from cw_tui.client.setup.live.witness import Witness, runner_among
from cw_tui.config.settings import AgentEntry
from cw_tui.core.cost import Tariff, tokens_of
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.round.one_turn import OneTurn
from cw_tui.engine.run.trial_start import TrialStart
from cw_tui.engine.worker.observer import masked_observation

# Claude Code tries a refused login again for some three minutes before it says so.
LONGEST_TURN = 5 * 60
_UNEDITED = b"not yet\n"
_PROMPT = """\
This is a short test of your set-up, in a throw-away copy of the project. Do only this:
- Change the text of the file {file} to: ready
{run}Read nothing else and fix nothing. Then answer in one line."""
_RUN = "- Run this command once, exactly as it is written. It may fail.\n{command}\n"
# They name another folder than the copy for the agent to work in.
_FOLDER_OPTIONS = {"acp": "acp_cwd", "dsh-jsonrpc": "workspace"}


@dataclass(frozen=True)
class LiveTurn:
    start: TrialStart
    settings: AgentEntry
    workplace: Workplace
    cost: LiveCost

    @property
    def _time_limit(self) -> float:
        return min(LONGEST_TURN, self.settings.guard.wait_for_agent_idle or LONGEST_TURN)

    async def take(self) -> SeenTurn:
        """Raises `Unavailable` or `Problem` if the agent cannot start."""
        file = self.workplace.cwd / FILE
        file.unlink(missing_ok=True)  # a link would lead out of the copy
        file.write_bytes(_UNEDITED)
        ended, runner = await self._play_watched()
        is_edited = file.is_file() and file.read_bytes() != _UNEDITED
        file.unlink(missing_ok=True)
        if runner and runner.result and not runner.result.passed:
            runner = replace(runner, passes_for_cw=await self._passes_for_cw(runner.result.source))
        ended = masked_observation(ended, self.start.secrets)
        return SeenTurn(self.settings.adapter, ended, self._time_limit, is_edited, runner)

    async def _play_watched(self) -> tuple[Observation, SeenRunner | None]:
        env = {**self.settings.options.get("env", {}), **self.workplace.env}
        runner = runner_among([self.workplace.relocated(command) for command in self.settings.evidence.verify])
        if runner is None:
            return await self._play(_PROMPT.format(file=FILE, run=""), env), None
        prompt = _PROMPT.format(file=FILE, run=_RUN.format(command=runner.command))
        witness = Witness(runner, self.workplace.cwd, self.start.scratch.state_dir)
        with witness.watching(env) as watched_env:
            ended = await self._play(prompt, watched_env)
            return ended, witness.seen(self.start.secrets)

    async def _play(self, prompt: str, env: dict[str, str]) -> Observation:
        """The state is `WORKING` if the turn had to be ended."""
        turn = uuid.uuid4().hex[:10]
        dispatch = Dispatch(turn, f"{prompt}\n[cw:{turn}]")
        assignment = self.start.new_assignment(f"live-{turn}", self._for_the_copy())
        # With this mark, cw's own hooks and MCP tools leave the turn alone.
        workplace = replace(self.workplace, env={**env, "CW_DISPATCH": turn})
        agent = await self.start.connect(assignment, workplace, only_to_look=False)
        try:
            async with asyncio.timeout(self._time_limit):
                ended = await OneTurn(agent, dispatch, self.start.waits_of(assignment).woken).take()
        except TimeoutError:
            ended = await _cut_short(agent, dispatch)
        finally:
            try:
                await agent.end_turn()
            finally:
                await agent.close()
        self._book(ended)
        return ended

    def _for_the_copy(self) -> AgentEntry:
        """Its own time limit lies beyond that of the test, so that a hang is always seen as one."""
        settings = self.settings
        elsewhere = _FOLDER_OPTIONS.get(settings.adapter)
        options = {name: value for name, value in settings.options.items() if name != elsewhere}
        guard = settings.guard.model_copy(update={"wait_for_agent_idle": 2 * self._time_limit})
        return settings.model_copy(update={"options": options, "guard": guard, "fallback": []})

    def _book(self, ended: Observation) -> None:
        tariff = Tariff(**self.settings.prices.model_dump())
        if ended.usage:
            self.cost.spend(tariff.cost_of(ended.usage), tokens_of(ended.usage))
        else:
            self.cost.spend(tariff.turn, None)

    async def _passes_for_cw(self, command: str) -> bool:
        evidence = self.settings.evidence.model_copy(update={"known_failures": [], "verify_timeout": LONGEST_TURN})
        runner = self.start.check_runner(self.settings.model_copy(update={"evidence": evidence}), self.workplace)
        return (await runner.run(command, self.workplace.cwd)).passed


async def _cut_short(agent: Agent, dispatch: Dispatch) -> Observation:
    """Its detail is the turn's last sign of life."""
    before = await agent.observe(dispatch)
    await agent.end_turn()
    after = await agent.observe(dispatch)
    output = before.output.read_text(errors="replace") if before.output and before.output.exists() else ""
    last_line = agent.readable(output).strip().rpartition("\n")[2]
    return Observation(State.WORKING, detail=before.detail or last_line, usage=after.usage)
