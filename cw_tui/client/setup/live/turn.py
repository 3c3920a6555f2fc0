"""One agent's live turn. What counts is what cw sees afterwards, and not the agent's answer."""

from __future__ import annotations

import asyncio
import contextlib
import uuid
from dataclasses import dataclass, replace

from adapters.agents.contract import Agent, Dispatch, Observation, State
from adapters.text import one_line
from cw_tui.client.setup.diagnostics import COMMAND_LIMIT, Assessment, Level
from cw_tui.client.setup.live.cost import LiveCost
from cw_tui.client.setup.live.failures import quoted, why_it_failed, why_it_hangs
from cw_tui.client.setup.live.witness import Witness, runner_among
from cw_tui.config.settings import AgentEntry
from cw_tui.core.checks.results.unrunnable import why_it_cannot_run
from cw_tui.core.cost import Tariff, tokens_of
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import join_nonempty, span
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.round.one_turn import OneTurn
from cw_tui.engine.run.trial_start import TrialStart
from cw_tui.engine.worker.observer import masked_observation

# Claude Code tries a refused login again for some three minutes before it says so.
LONGEST_TURN = 5 * 60
FILE = "cw-live.txt"
_UNEDITED = b"not yet\n"
_PROMPT = """\
This is a short test of your set-up, in a throw-away copy of the project. Do only this:
- Change the text of the file {file} to: ready
{run}Read nothing else and fix nothing. Then answer in one line."""
_RUN = "- Run this command once, exactly as it is written. It may fail.\n{command}\n"
# They name another folder than the copy for the agent to work in.
_FOLDER_OPTIONS = {"acp": "acp_cwd", "dsh-jsonrpc": "workspace"}


def longest_turn(settings: AgentEntry) -> float:
    return min(LONGEST_TURN, settings.guard.wait_for_agent_idle or LONGEST_TURN)


@dataclass(frozen=True)
class LiveTurn:
    start: TrialStart
    settings: AgentEntry
    workplace: Workplace
    cost: LiveCost

    async def take(self) -> Assessment:
        """Raises `Unavailable` or `Problem` if the agent cannot start."""
        cwd = self.workplace.cwd
        runner = runner_among([self.workplace.relocated(command) for command in self.settings.evidence.verify])
        witness = Witness(runner, cwd, self.start.scratch.state_dir) if runner else None
        (cwd / FILE).unlink(missing_ok=True)  # a link would lead out of the copy
        (cwd / FILE).write_bytes(_UNEDITED)
        env = {**self.settings.options.get("env", {}), **self.workplace.env}
        prompt = _PROMPT.format(file=FILE, run=_RUN.format(command=runner.command) if runner else "")
        with witness.watching(env) if witness else contextlib.nullcontext(env) as watched_env:
            ended = await self._play(prompt, watched_env)
            result = witness.result() if witness else None
            has_started = witness is not None and witness.has_started
        if ended.state is State.WORKING and has_started and not result and self._is_edited:
            return Level.WARN, f"It edited a file and started the tests, which ran for over {self._limit}."
        failure = self._failure(ended)
        if failure:
            return Level.FAIL, failure
        if witness is None:
            return Level.WARN, "It edited a file. No verify command starts a program, so none was tried."
        return await self._assess(witness, result, ended, has_started=has_started)

    @property
    def _limit(self) -> str:
        return span(longest_turn(self.settings))

    @property
    def _is_edited(self) -> bool:
        file = self.workplace.cwd / FILE
        return file.is_file() and file.read_bytes() != _UNEDITED

    async def _play(self, prompt: str, env: dict[str, str]) -> Observation:
        """The state is `WORKING` if the turn had to be ended."""
        turn = uuid.uuid4().hex[:10]
        dispatch = Dispatch(turn, f"{prompt}\n[cw:{turn}]")
        assignment = self.start.new_assignment(f"live-{turn}", self._for_the_copy())
        # With this mark, cw's own hooks and MCP tools leave the turn alone.
        workplace = replace(self.workplace, env={**env, "CW_DISPATCH": turn})
        agent = await self.start.connect(assignment, workplace, only_to_look=False)
        try:
            async with asyncio.timeout(longest_turn(self.settings)):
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
        guard = settings.guard.model_copy(update={"wait_for_agent_idle": 2 * longest_turn(settings)})
        return settings.model_copy(update={"options": options, "guard": guard, "fallback": []})

    def _book(self, ended: Observation) -> None:
        tariff = Tariff(**self.settings.prices.model_dump())
        if ended.usage:
            self.cost.spend(tariff.cost_of(ended.usage), tokens_of(ended.usage))
        else:
            self.cost.spend(tariff.turn, None)

    def _failure(self, ended: Observation) -> str:
        if ended.state is State.WORKING:
            return why_it_hangs(longest_turn(self.settings), self.start.secrets(ended.detail))
        failure = why_it_failed(self.settings.adapter, self._masked(ended))
        if failure or self._is_edited:
            return failure
        return self._not_done(f"It did not edit {FILE}.", ended, "Check that its permissions allow edits.")

    async def _assess(
        self, witness: Witness, result: CheckResult | None, ended: Observation, *, has_started: bool
    ) -> Assessment:
        command = f"`{one_line(self.start.secrets(witness.runner.command), COMMAND_LIMIT)}`"
        if result is None and has_started:
            return Level.WARN, f"It edited a file and started {command}, but did not wait for its end."
        if result is None and (witness.has_shim or ended.denied):
            remedy = "Check that its permissions allow the command, and that its shell finds the program."
            return Level.FAIL, self._not_done(f"It edited a file, but cw did not see it run {command}.", ended, remedy)
        if result is None:
            program = witness.runner.words[0]
            return Level.WARN, f"It edited a file. Whether it ran {command} is unknown: cw cannot watch {program}."
        result = replace(result, output=self.start.secrets(result.output))
        cause = why_it_cannot_run(result)
        if cause:
            remedy = "Install it, or name the runner by its path: the agent's shell may have another PATH than yours."
            return Level.FAIL, f"It edited a file, but {command} cannot run in its environment ({cause}). {remedy}"
        if result.passed:
            return Level.OK, f"edited a file and ran {command}, which passed"
        if await self._passes_for_cw(witness.runner.command):
            cause = f"It edited a file, but {command} fails when it runs it, and passes when cw does."
            last_line = quoted("It printed", result.output.strip().rpartition("\n")[2])
            remedy = ended.denied or "Look at its sandbox, and at what its shell sets."
            return Level.WARN, join_nonempty(" ", cause, last_line, self.start.secrets(remedy))
        return Level.OK, f"edited a file and ran {command}, which fails for cw too"

    async def _passes_for_cw(self, command: str) -> bool:
        (self.workplace.cwd / FILE).unlink()
        evidence = self.settings.evidence.model_copy(update={"known_failures": [], "verify_timeout": LONGEST_TURN})
        runner = self.start.check_runner(self.settings.model_copy(update={"evidence": evidence}), self.workplace)
        return (await runner.run(command, self.workplace.cwd)).passed

    def _not_done(self, what: str, ended: Observation, remedy: str) -> str:
        ended = self._masked(ended)
        if ended.denied:
            return f"{what} {ended.denied}"
        return join_nonempty(" ", what, quoted("It answered", ended.answer), remedy)

    def _masked(self, ended: Observation) -> Observation:
        return masked_observation(ended, self.start.secrets)


async def _cut_short(agent: Agent, dispatch: Dispatch) -> Observation:
    """Its detail is the turn's last sign of life."""
    before = await agent.observe(dispatch)
    await agent.end_turn()
    after = await agent.observe(dispatch)
    output = before.output.read_text(errors="replace") if before.output and before.output.exists() else ""
    last_line = agent.readable(output).strip().rpartition("\n")[2]
    return Observation(State.WORKING, detail=before.detail or last_line, usage=after.usage)
