"""Judging one agent's rounds against its plan, and recording them."""

from __future__ import annotations

import asyncio
import contextlib
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from adapters.agents.contract import Observation
from adapters.errors import Problem
from adapters.files import write_atomically
from adapters.text import plain
from cw_tui.config.plan_file import read_plan, read_plan_text
from cw_tui.config.settings import WhipSettings
from cw_tui.core.judging.markers import declaration
from cw_tui.core.judging.verdict import Facts, Status, Verdict
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.plan.contract import Contract, added_by_edit, as_agreed, drift, dropped_by_edit
from cw_tui.core.plan.merge import merge_plans
from cw_tui.core.plan.plan import Plan, parse_plan
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, listed
from cw_tui.core.whip import Manner, compose
from cw_tui.engine.assignment.acceptance import Changes, accepted_terms, is_as_shown, tasks_set_aside, unasked_changes
from cw_tui.engine.assignment.changed_checks import changed_checks
from cw_tui.engine.assignment.inheritance import agents_commands, find_predecessor
from cw_tui.engine.assignment.owners_plan import OwnersPlan
from cw_tui.engine.assignment.plan_keeper import PlanKeeper
from cw_tui.engine.assignment.progress import Baseline
from cw_tui.engine.assignment.recording import Recorder, text_hash
from cw_tui.engine.round.evidence import Findings, Inspector, standards_of
from cw_tui.engine.round.judges.chain import Bench
from cw_tui.engine.round.judges.human import HumanJudge
from cw_tui.engine.round.judges.reviewer import reviewer_of
from cw_tui.engine.round.trails import note_heard
from cw_tui.engine.run.ownership import check_marks
from cw_tui.engine.worker.post import Ended, Post
from cw_tui.store import history
from cw_tui.store.ledger import Entry, in_flight
from cw_tui.store.runs import load_agent, save_agent

# How often a round is judged anew because files changed meanwhile.
MOST_JUDGEMENTS = 3


def manner_of(whip: WhipSettings, mask: Mask = str) -> Manner:
    return Manner(**masked(whip.model_dump(), mask))


def about_task_commands(contract: Contract, *, are_run: bool) -> str:
    commands = listed([f"`{command}`" for command in dict.fromkeys(contract.commands.values())], 20, ", ")
    if not commands:
        return ""
    if are_run:
        return f"The plan's own commands run now, and again once their task is ticked: {commands}."
    return f"The plan's own commands are not run: {commands}. Set evidence.task_commands = true to run them."


class Examiner:
    def __init__(self, post: Post, recorder: Recorder) -> None:
        """Raises `Problem` if the judges' settings cannot work."""
        self._post, self._recorder, shared = post, recorder, post.shared
        path = post.progress.plan_path(post.cwd, post.settings.plan)
        runner = post.workplace.check_runner(post.settings, check_marks(shared.project, post.name), shared.redact)
        self._inspector = Inspector(
            post.settings,
            path,
            recorder.checkpoints,
            post.state_dir / "proof",
            runner,
            self._read,
            shared.loaded.agents,
        )
        self.human = HumanJudge(post)
        self._reviewer = reviewer_of(post, recorder.checkpoints)
        self._bench = Bench(
            post.settings,
            shared.project.root,
            recorder.checkpoints,
            shared.redact,
            post.spend,
            self.human.ask,
            self._reviewer,
        )
        stored = load_agent(shared.store, shared.run, post.name, "baseline")
        self._baseline = Baseline.model_validate(stored) if stored else None
        self._plan_text: str | None = None
        self._last: tuple[Findings, Verdict, str] | None = None
        self._turn = asyncio.Lock()
        self._keeper = PlanKeeper(recorder.checkpoints, post.state_dir / "plan.md")
        shared.watcher.watch([self.plan_path], self._plan_changed)

    @property
    def plan_path(self) -> Path:
        return self._inspector.plan_path

    async def open(self) -> list[str]:
        """Reads the plan, and returns the warnings. Raises `Problem`."""
        post, model = self._post, self._bench.model
        await self._find_the_plan()
        self._plan_text, plan = self._read(self.plan_path)
        self._keeper.keep(self._plan_text)
        if not (self._baseline or post.shared.request.drops_questions):
            post.progress.trail.agents_commands = agents_commands(post.shared.store, post.shared.run, post.cwd)
        plan = as_agreed(self._baseline.contract, plan) if self._baseline else plan
        if self._is_another_plan(plan):
            cause = f"{self.plan_path.name} is no longer the plan of the unfinished run."
            raise Ended(Stop.NEEDS_HUMAN, f"{cause} `cw run --fresh` begins a new run with it.")
        self._show(plan)
        if post.has_cost_cap and model and not model.tariff.prices_tokens:
            raise Problem(
                "guard.max_cost_usd cannot be kept: the model judge's price is unknown. "
                "Set judge.llm.prices.input and .output (USD for a million tokens), or remove the cap."
            )
        if self._reviewer:
            await self._reviewer.prepare()
        evidence = post.settings.evidence
        contract = self._baseline.contract if self._baseline else post.progress.trail.owners_terms(plan)
        unverified = "There is no verify command, so cw cannot prove the work done. Set evidence.verify."
        has_commands = evidence.verify or (evidence.task_commands and contract.commands)
        warnings = [self._bench.warning, "" if has_commands else unverified, *plan.slips]
        return list(filter(None, [*warnings, about_task_commands(contract, are_run=evidence.task_commands)]))

    def brief(self) -> str:
        return self._inspector.briefing(parse_plan(self._plan_text or "")).text

    async def join_a_turn(self) -> None:
        """What the rest of this turn does is the agent's work, and is held to the baseline like any other."""
        post, progress = self._post, self._post.progress
        async with self._turn:
            if self._baseline is None and progress.start:
                self._adopt(
                    await self._inspector.baseline_in_mid_turn(progress.start, progress.trail), "The turn is joined"
                )
                post.save()

    async def judge(self, observation: Observation, latest: Entry | None, *, is_asking: bool) -> Verdict:
        async with self._turn:
            post = self._post
            await self._find_the_plan()
            await self._take_owners_edits()
            if standing := await self._still_standing(observation):
                return standing
            for tries_left in reversed(range(MOST_JUDGEMENTS)):
                findings, verdict = await self._examine(observation, latest)
                if verdict.status is not Status.DONE or not (moved := await self._inspector.changed_since(findings)):
                    break
                if not tries_left:
                    verdict = self._bench.by_rule(replace(findings.facts, moving=moved))
            with post.shared.store.transaction(durable=False):  # the booking or the stop that follows flushes it
                if not self._has_results:
                    self._adopt(findings.baseline, "The contract is taken")
                    for warning in findings.trail.never_ran.values():
                        post.note("warning", f"{warning} The run goes on, in case the agent is meant to write it.")
                self._recorder.record(verdict, observation, findings.trail, findings.facts, findings.diff)
                self._tell_of_waiting_questions(findings.facts, verdict)
            self._last = findings, verdict, text_hash(observation.answer)
            await self._recorder.tidy()
            return verdict

    def whip(self, verdict: Verdict) -> str:
        assert self._last
        findings, progress = self._last[0], self._post.progress
        briefing = self._inspector.briefing_after(findings, is_first=not progress.briefed)
        note_heard(progress.trail, findings.facts.plan)
        manner = manner_of(self._post.settings.whip, self._post.shared.redact)
        verdict = replace(verdict, instruction=self._post.workplace.relocated(verdict.instruction))
        return compose(verdict, findings.facts, progress.round + 1, manner, briefing)

    def forget_verdict(self) -> None:
        self._last = None

    async def accept(self, shown: Changes | None) -> Changes:
        """Takes what was `shown`, or else the present state. Returns what it took."""
        async with self._turn:
            await self._take_owners_edits()
            self._read(self.plan_path)
            await self._recorder.back_up_edits()
            findings = await self._inspect(after_turn=False, fresh=True)
            facts, baseline = findings.facts, findings.baseline
            if shown and not is_as_shown(findings, shown):
                self._recorder.show_questions(facts, findings.diff)
                raise Problem("The changes are no longer those that were shown, so nothing is accepted. Look again.")
            taken = list(facts.questions)
            if not shown:
                changed = await changed_checks(self._recorder.checkpoints, baseline, findings.run.after)
                taken += unasked_changes(changed, findings) + tasks_set_aside(findings)
                taken += await self._reviewer.overrule(findings) if self._reviewer else []
            if not shown or facts.proof.doubts:
                baseline = await self._inspector.with_the_checks_of(findings)
            terms = accepted_terms(findings, is_all=not shown)
            baseline = baseline.model_copy(update={**terms, "standards": standards_of(self._post.settings)})
            with self._post.shared.store.transaction():
                self._adopt(baseline, "The owner accepted the present state")
                self._post.progress.trail.doubts = []
                self._post.progress.has_told_owner = False
                self._recorder.record_accepted(taken)
                self._post.show(weakened=[])
            return Changes(taken, findings.diff)

    async def edit_plan(self, opened: str, edited: str) -> None:
        """Approves the owner's edit alone. What the agent did to the plan, before or meanwhile, is judged as ever."""
        async with self._turn:
            present = read_plan_text(self.plan_path) if self.plan_path.exists() else opened
            merged = merge_plans(opened, edited, plain(present))
            if fault := parse_plan(merged.text).fault:
                raise Problem(f"The plan {fault}")
            self.plan_path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(Path(os.path.realpath(self.plan_path)), merged.text)
            self._note_plan(merged.text, parse_plan(merged.text))
            if baseline := self._baseline:
                edit = baseline.contract, parse_plan(opened), parse_plan(edited)
                dropped = dropped_by_edit(*edit)
                contract = baseline.contract - dropped + added_by_edit(*edit)
                self._adopt(baseline.model_copy(update={"contract": contract}), "The owner edited the plan")
                self._recorder.record_accepted([f'"{text}" was dropped in the editor' for text in dropped.terms])

    @property
    def _has_results(self) -> bool:
        return self._baseline is not None and self._baseline.is_measured

    async def _find_the_plan(self) -> None:
        """Only after a turn. A plan that the owner has taken away stays away."""
        post, progress = self._post, self._post.progress
        self._inspector.plan_path = progress.plan_path(post.cwd, post.settings.plan)
        since = progress.trail.tree or progress.start
        had_a_turn = progress.unjudged or in_flight(post.shared.store, post.name) or (since and not self._has_results)
        if self.plan_path.exists() or not (since and had_a_turn) or post.shared.copies.is_generated(self.plan_path):
            return
        path = await self._keeper.find(self.plan_path, since)
        if path != self.plan_path:
            self._inspector.plan_path = path
            progress.moved_plan = os.path.relpath(path, post.cwd)
            post.shared.watcher.watch([path], self._plan_changed)
            post.note("plan-reload", f"The agent moved the plan to {progress.moved_plan}.", tasks=post.card["tasks"])
            post.save()
        elif path.exists():
            post.note("warning", f"{path.name} was deleted, and no commit holds it, so cw has written it again.")

    def _tell_of_waiting_questions(self, facts: Facts, verdict: Verdict) -> None:
        post = self._post
        is_waiting = facts.proof.doubts and verdict.status is Status.CONTINUE and not verdict.asks
        if not is_waiting or post.progress.has_told_owner:
            return
        post.progress.has_told_owner = True
        post.save()
        text = f"{listed(facts.proof.sentences(), 3, '. ')}. The agent goes on with the rest meanwhile."
        post.note("guard", f"A question waits for the owner. {text}")
        if not post.settings.notify.only_on_end:
            title = f"cw: {post.name} in {post.shared.project.name} has a question"
            post.shared.journal.notify(post.settings.notify, title, text)

    async def _take_owners_edits(self) -> None:
        """What they add binds the agent. What they remove takes an accept, as an agent could reach that file too."""
        texts = await OwnersPlan(self._post, self.plan_path).pass_on_edits()
        if texts and (baseline := self._baseline):
            contract = baseline.contract + added_by_edit(baseline.contract, *map(parse_plan, texts))
            self._adopt(baseline.model_copy(update={"contract": contract}), "The owner edited the plan")
            self._post.progress.briefed = False

    async def _inspect(self, *, after_turn: bool, fresh: bool = False) -> Findings:
        post, progress = self._post, self._post.progress
        inspect = partial(self._inspector.inspect, number=progress.round, after_turn=after_turn, fresh=fresh)
        findings = await inspect(self._baseline, progress.trail)
        if self._has_results or post.shared.request.drops_questions:
            return findings
        store, checkpoints = post.shared.store, self._recorder.checkpoints
        if not (earlier := find_predecessor(store, post.shared.run, post.cwd)):
            return findings
        baseline = await earlier.bequeath(store, checkpoints, findings.baseline, parse_plan(findings.plan_text))
        if baseline == findings.baseline:
            return findings
        post.note("guard", f"The changes to the checks that run {earlier.run['id']} left open are still judged.")
        return await inspect(baseline, findings.trail)

    async def _examine(self, observation: Observation, latest: Entry | None) -> tuple[Findings, Verdict]:
        post, progress = self._post, self._post.progress
        post.enter("verifying")
        findings = await self._inspect(after_turn=progress.unjudged)
        self._plan_changed()
        declared = declaration(observation.answer, [latest["text"] if latest else "", findings.plan_text])
        # A Room's text decides nothing; nor does an answer from before this run, unless the ticks bear it out.
        is_borne_out = declared and declared.kind == "done" and findings.facts.plan.tasks
        is_stale = self._recorder.is_old(observation) or not (latest or observation.reported or is_borne_out)
        if is_stale or (latest and latest["kind"] == "mention"):
            declared = None
        facts = replace(
            findings.facts, declared=declared, from_sentence=post.shared.copies.is_generated(self.plan_path)
        )
        findings = replace(findings, facts=facts)
        self._show(facts.plan)
        if post.settings.judge.kind == "human":  # the owner must see the round that they are asked about
            self._recorder.show(self._bench.by_rule(facts), observation, findings.trail, facts, findings.diff)
        rounds = history.rounds(post.shared.store, post.shared.run, post.name, 6) if self._bench.model else []
        earlier = [f"{each['verdict']['status']}: {each['verdict']['reason']}" for each in rounds]
        return findings, await self._bench.judge(findings, observation, progress.round, earlier)

    def _is_another_plan(self, plan: Plan) -> bool:
        """The owner has written a new one while the run was stopped. No agent may be asked to put the old one back."""
        post, now = self._post, Contract.of(plan)
        if not self._baseline or post.card["weakened"] or post.progress.unjudged:
            return False
        then = self._baseline.contract
        shared_terms = {*then.objective, *then.tasks} & {*now.objective, *now.tasks}
        is_lost = drift(then, plan, post.shared.redact).weakened and self._baseline.standards.plan_guard
        return bool(is_lost and now.tasks and not shared_terms) and not in_flight(post.shared.store, post.name)

    async def _still_standing(self, observation: Observation) -> Verdict | None:
        """After a pause with nothing changed, there is no need to run the checks, or ask a judge, again."""
        if self._last is None or self._post.progress.unjudged:
            return None
        findings, verdict, answer = self._last
        if verdict.status is Status.DONE or answer != text_hash(observation.answer):
            return None
        with contextlib.suppress(Problem):
            same_plan = self._read(self.plan_path)[0] == findings.plan_text
            if same_plan and await self._recorder.checkpoints.snapshot() == findings.trail.tree:
                return verdict
        return None

    def _adopt(self, baseline: Baseline, why: str) -> None:
        post, contract = self._post, baseline.contract
        self._baseline, self._last = baseline, None
        terms = [counted(len(contract.tasks), "task"), counted(len(contract.acceptance), "acceptance item")]
        terms.append(counted(len(baseline.standards.verify), "verify command"))
        with post.shared.store.transaction():
            save_agent(post.shared.store, post.shared.run, post.name, "baseline", baseline.model_dump(mode="json"))
            post.note("plan-contract", f"{why}: {', '.join(terms)}.", fingerprint=contract.fingerprint)

    def _read(self, path: Path) -> tuple[str, Plan]:
        if not path.exists():
            self._post.shared.copies.restore()
        return read_plan(path)

    def _plan_changed(self) -> None:
        try:
            text, plan = read_plan(self.plan_path)
        except Problem:
            return  # perhaps half-saved; the next round will tell
        self._note_plan(text, plan)

    def _note_plan(self, text: str, plan: Plan) -> None:
        if self._plan_text is not None and text != self._plan_text and text.strip():
            self._plan_text = text
            self._post.shared.copies.keep(self.plan_path, text)
            self._keeper.keep(text)
            self._show(as_agreed(self._baseline.contract, plan) if self._baseline else plan)
            tasks = self._post.card["tasks"]
            self._post.note("plan-reload", f"The plan changed: {tasks['done']}/{tasks['total']} tasks.", tasks=tasks)
            self._post.plan_edits += 1
            self._post.wake()
            self._post.shared.changed.set()

    def _show(self, plan: Plan) -> None:
        tasks = {"done": plan.ticked, "total": len(plan.tasks)}
        self._post.show(plan=str(self.plan_path), title=self._post.shared.redact(plan.title)[:200], tasks=tasks)
