"""The examiner of `cw poke`."""

from __future__ import annotations

from adapters.agents.contract import Observation
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.markers import declaration
from cw_tui.core.judging.poke import judge_poke
from cw_tui.core.judging.verdict import Facts, Verdict
from cw_tui.core.plan.plan import Plan
from cw_tui.engine.assignment.recording import Recorder, text_hash
from cw_tui.engine.worker.post import Post
from cw_tui.store.ledger import Entry


class Poker:
    def __init__(self, post: Post, recorder: Recorder) -> None:
        self._post, self._recorder = post, recorder

    async def open(self) -> list[str]:
        return []

    async def join_a_turn(self) -> None:
        pass

    def brief(self) -> str:
        return "There is no written plan. Take up what the files and the version history show to be unfinished."

    async def judge(self, observation: Observation, latest: Entry | None, *, is_asking: bool) -> Verdict:
        post, progress = self._post, self._post.progress
        # A done from before cw was watching is about an earlier job.
        is_fresh = (latest["kind"] != "mention" if latest else post.seen_working) and not self._recorder.is_old(
            observation
        )
        declared = declaration(observation.answer, [latest["text"] if latest else ""], loose=True) if is_fresh else None
        trail = progress.trail.model_copy()
        trail.tree, trail.outcome = await self._recorder.checkpoints.snapshot(), text_hash(observation.answer)
        if trail.tree != progress.trail.tree:
            trail.stalled_rounds = 0
        elif progress.unjudged:
            # A new answer to a fruitless nudge is the first of its row.
            trail.stalled_rounds = trail.stalled_rounds + 1 if trail.outcome == progress.trail.outcome else 1
        verdict = judge_poke(declared, is_asking=is_asking, text=post.settings.poke.text)
        with post.shared.store.transaction():
            self._recorder.record(verdict, observation, trail, Facts(Plan(), grade=Grade.CLAIMED))
            post.note("poke-decision", verdict.reason, state=observation.state, decision=verdict.status)
        await self._recorder.tidy()
        return verdict

    def whip(self, verdict: Verdict) -> str:
        return verdict.instruction

    def forget_verdict(self) -> None:
        pass
