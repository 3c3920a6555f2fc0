"""One agent's loop: wait for it to stop, judge, check the guards, whip."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
import time
from collections.abc import Coroutine
from typing import Any

from adapters.agents.contract import NoSession, Observation, State, Unavailable
from adapters.errors import Problem
from adapters.process.ending import end_family
from cw_tui.core.judging.poke import STUCK_AFTER
from cw_tui.core.judging.rules import ACCEPT
from cw_tui.core.judging.verdict import Status, Verdict
from cw_tui.core.stops import BUDGET_STOPS, Stop
from cw_tui.core.units import counted
from cw_tui.engine.assignment.newer_checks import stop_for_newer_checks
from cw_tui.engine.assignment.plan_assignment import Examiner
from cw_tui.engine.assignment.poke_assignment import Poker
from cw_tui.engine.assignment.recording import Recorder
from cw_tui.engine.run.ownership import seat_mark
from cw_tui.engine.worker.connection import connect
from cw_tui.engine.worker.dispatcher import Courier
from cw_tui.engine.worker.ledger_steps import Books
from cw_tui.engine.worker.post import Ended, Post
from cw_tui.engine.worker.waits import pause_holds, window_wait
from cw_tui.engine.workspace.workplace import prepare_workplace
from cw_tui.store import ledger

log = logging.getLogger(__name__)

DENIALS_IN_A_ROW = 2
_FOR_LACK_OF_PROGRESS = (Stop.STALLED, Stop.BLOCKED, *BUDGET_STOPS)
UNJUDGED = " The agent has had another turn since, which is not judged: `cw judge`."


class Supervisor:
    def __init__(self, post: Post) -> None:
        self.post, self.books = post, Books(post)
        self.ended: Ended | None = None
        """Why this engine last stopped supervising."""
        self.warnings: list[str] = []
        self.started = asyncio.Event()
        """Set once the agent is connected, or has failed to."""
        self.is_connected = self.is_busy = self.stays_stopped = False
        self.changing_files = asyncio.Lock()
        """Held by a rewind, so that no turn begins meanwhile."""
        self._courier: Courier | None = None
        self._judge: Examiner | Poker | None = None
        self._recorder: Recorder | None = None
        self._activity: asyncio.Task[None] | None = None
        self._halt: Ended | None = None
        self._newest_whip_at_end = 0
        self._preparing = asyncio.Lock()
        post.shared.watcher.watch([post.files.pause], post.shared.pause_changed)

    def begin(self, resumes: list[str] | None) -> None:
        """At the engine's start. An agent that had stopped stays so, unless it is one that `resumes`."""
        card = self.post.card
        if card["stop_reason"] and resumes is not None and self.post.name not in resumes:
            self.stays_stopped = True
            self.ended = Ended(Stop(card["stop_reason"]), card["detail"], card["advice"])
        else:
            self.go_on()

    def go_on(self) -> None:
        """Begins supervision, or takes it up again."""
        post = self.post
        if not post.supervised:
            post.supervised, self.ended = True, None
            post.show(stop_reason=None)
            post.enter("starting")
            post.wake()

    def halt(self, ended: Ended) -> None:
        if self.post.supervised or self.is_busy or self.books.open or not self.post.card["stop_reason"]:
            self._halt, self.is_busy = self._halt or ended, True
            if self._activity:
                self._activity.cancel()

    @property
    def is_at_rest(self) -> bool:
        return not (self.post.supervised or self.is_busy or self._errand() or self._is_recalled())

    async def live(self) -> None:
        """Until it is cancelled, which ends no turn: the next engine adopts it."""
        try:
            while True:
                ended = await self._outcome_of(self._supervise() if self.post.supervised else self._stand_by())
                if ended := self._halt or ended:
                    await self._end(ended)
                self.is_busy = self._halt is not None
                self.started.set()
                self.post.shared.changed.set()
        finally:
            await self._disconnect()

    async def examiner(self) -> Examiner:
        judge = await self._prepare()
        if not isinstance(judge, Examiner):
            raise Problem(f"{self.post.name} is being poked, and has no plan.")
        return judge

    async def recorder(self) -> Recorder:
        await self._prepare()
        assert self._recorder
        return self._recorder

    async def _outcome_of(self, work: Coroutine[Any, Any, None]) -> Ended | None:
        self._activity = activity = asyncio.create_task(work)
        if self._halt:
            activity.cancel()
        try:
            await activity
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
        except Ended as ended:
            return ended
        except Unavailable as fault:
            return Ended(Stop.AGENT_GONE if isinstance(fault, NoSession) else Stop.ERROR, str(fault))
        except (Problem, OSError) as fault:
            return Ended(Stop.ERROR, str(fault))
        except sqlite3.Error:
            raise  # nothing can be recorded, so the engine ends
        except Exception as error:
            log.exception("The supervisor of %s failed.", self.post.name)
            return Ended(Stop.ERROR, f"cw or the adapter failed ({error!r}). See {self.post.shared.project.log_path}.")
        finally:
            self._activity = None
        return None

    async def _prepare(self) -> Examiner | Poker:
        post = self.post
        async with self._preparing:
            if self._judge is None:
                run = post.shared.run if post.shared.mode == "plan" else None
                is_new = run is not None and not post.progress.has_begun
                post.workplace = await prepare_workplace(post.shared.project, post.settings, is_new=is_new, run=run)
                post.shared.redact.include(post.cwd)
                post.show(cwd=str(post.cwd), branch=post.workplace.branch)
                self._recorder = Recorder(post)
                self._judge = (Examiner if post.shared.mode == "plan" else Poker)(post, self._recorder)
            return self._judge

    async def _connect(self) -> Courier:
        if self._courier is None:
            judge = await self._prepare()
            self._courier = Courier(self.post, await connect(self.post), self.books, judge.brief)
            self.is_connected = True
            if self.post.progress.dispatch is None:  # the last one went to another conversation
                self.books.latest = self.books.open
        return self._courier

    async def _disconnect(self) -> None:
        courier, self._courier = self._courier, None
        if courier:
            await courier.close()

    async def _supervise(self) -> None:
        post, books = self.post, self.books
        judge = await self._prepare()
        recorder = await self.recorder()
        self.warnings = [*post.workplace.warnings, *await judge.open()]
        await stop_for_newer_checks(post)
        courier = await self._connect()
        self.started.set()
        await recorder.take_start()
        if not post.progress.trail.tree and await courier.is_in_a_turn():
            await judge.join_a_turn()
        rested_at = time.monotonic()
        while True:
            observation = await courier.until_free()
            if post.progress.unjudged:
                rested_at = time.monotonic() + post.settings.guard.cooldown
            is_asking = observation.state is State.AWAITING_INPUT or courier.declined
            async with self.changing_files:
                if recorder.has_checkpoint:
                    await recorder.back_up_edits()
                verdict = await judge.judge(observation, books.latest, is_asking=is_asking)
            # The owner's word goes first, even before a verdict that would end the run.
            if not books.queued("owner") or post.limit_reached():
                self._end_if_final(verdict, observation)
            if await self._waited(rested_at) or self.changing_files.locked():
                continue
            if entry := self._mention() or books.queued("owner"):
                books.book(entry)
            else:
                books.book_whip("poke" if isinstance(judge, Poker) else "whip", judge.whip(verdict), verdict)
            courier.expect(observation)

    def _end_if_final(self, verdict: Verdict, observation: Observation) -> None:
        post, progress = self.post, self.post.progress
        stalled, guard = progress.trail.stalled_rounds, post.settings.guard
        if verdict.status is Status.DONE:
            raise Ended(Stop.DONE, verdict.reason)
        if verdict.status is Status.NEEDS_HUMAN:
            ended = Ended(Stop.NEEDS_HUMAN, verdict.reason, verdict.advice)
        elif verdict.status is Status.BLOCKED and (
            progress.blocked_rounds >= guard.max_blocked_rounds or verdict.judge == "human"
        ):
            ended = Ended(Stop.BLOCKED, verdict.reason)
        elif observation.denied and min(stalled, progress.denied_rounds) >= min(
            DENIALS_IN_A_ROW, guard.max_stall_rounds
        ):
            ended = Ended(Stop.NEEDS_HUMAN, f"The agent keeps being refused permissions. {observation.denied}")
        elif stalled >= (STUCK_AFTER if post.shared.mode == "poke" else guard.max_stall_rounds):
            cause = (
                f"The last turn failed: {observation.detail}" if observation.state is State.ERROR else verdict.reason
            )
            ended = Ended(Stop.STALLED, f"Nothing changed in {counted(stalled, 'round')}. {cause}")
            if post.card["weakened"]:  # nothing else can move, so the question that waited is due
                ended = Ended(Stop.NEEDS_HUMAN, ended.detail, ACCEPT)
        else:
            return
        # Whoever goes on from here has seen this, and the agent gets its full number of tries again.
        progress.trail.stalled_rounds = progress.blocked_rounds = progress.denied_rounds = 0
        if ended.stop is Stop.BLOCKED:
            progress.old_answer = Recorder.identity(observation)
        raise ended

    async def _waited(self, rested_at: float) -> bool:
        """The guards, in their order. True after a wait, since the verdict may be out of date by then."""
        post, waited = self.post, False
        while True:
            post.woken.clear()
            if pause_holds(post):
                rest = None
            elif self._mention():
                return waited
            elif reached := post.limit_reached():
                raise Ended(*reached)
            elif (rest := window_wait(post)) is None:
                if (rest := rested_at - time.monotonic()) <= 0:
                    return waited
                if post.card["detail"] != "Cooling down.":
                    post.enter("waiting", "Cooling down.", until=time.time() + rest)
            await post.rest(rest)
            waited = True

    def _mention(self) -> ledger.Entry | None:
        """Mentions have a budget of their own, and share only the cost cap."""
        budget = self.post.shared.budget
        while (entry := self.books.queued("mention")) and budget.limits.out_of_money(budget.cost_usd):
            self._refuse(entry, "The cost cap is reached. Raise guard.max_cost_usd.")
        return entry

    def _refuse(self, entry: ledger.Entry, why: str) -> None:
        error = ledger.NEEDS_HUMAN + self.post.shared.redact(why)
        ledger.update(self.post.shared.store, entry["id"], status="blocked", error=error, finished_at=time.time())

    def _errand(self) -> ledger.Entry | None:
        """What there is to deliver outside supervision."""
        if self.post.shared.is_leaving:
            return None
        own = self.books.queued("owner") if self.post.shared.delivers_whips else None
        still_open = self.books.open if self.books.open and self.books.open["kind"] == "mention" else None
        return own or still_open or (None if self.post.paused else self._mention())

    def _is_recalled(self) -> bool:
        """A new whip from the owner sets a stopped agent going again; so may an edit of a finished plan."""
        post = self.post
        if self.ended is None or post.shared.is_leaving or post.shared.mode == "errand":
            return False
        if self.ended.stop is Stop.DONE and post.plan_edits and not post.settings.runtime.exit_on_done:
            return True
        return self._newest_whip() > self._newest_whip_at_end and not post.limit_reached()

    def _newest_whip(self) -> int:
        queued = ledger.queued(self.post.shared.store, self.post.name)
        return max((entry["number"] for entry in queued if entry["kind"] == "owner"), default=0)

    async def _stand_by(self) -> None:
        post = self.post
        self.started.set()
        while not post.supervised:
            if self._is_recalled():
                self.go_on()
            elif entry := self._errand():
                await self._run_errand(entry)
                return
            else:
                await post.rest()

    async def _run_errand(self, entry: ledger.Entry) -> None:
        post, books, self.is_busy = self.post, self.books, True
        at_rest = {key: post.card[key] for key in ("state", "detail", "advice", "goes_on_with", "needs_owner")}
        try:
            courier = await self._connect()
            await courier.until_free()
            async with self.changing_files:
                if entry["kind"] == "owner":
                    await (await self.recorder()).back_up_edits()
                if (current := ledger.get(post.shared.store, entry["id"])) and current["status"] == "queued":
                    books.book(current)
                    courier.expect()
                    if post.card["stop_reason"] == Stop.DONE:
                        at_rest["detail"] = f"{str(at_rest['detail']).removesuffix(UNJUDGED)}{UNJUDGED}"
            await courier.until_free()
        except (Ended, Unavailable, Problem, OSError) as fault:
            post.note("error", str(fault))
            if books.open:
                books.block(f"{ledger.NEEDS_HUMAN}{fault}")
            if (current := ledger.get(post.shared.store, entry["id"])) and current["status"] == "queued":
                self._refuse(current, str(fault))
            await self._disconnect()
        finally:
            if not post.supervised:
                post.show(**(at_rest if post.card["stop_reason"] else {**at_rest, "state": "idle"}), until=None)

    async def _end(self, ended: Ended) -> None:
        post, is_halt = self.post, self._halt is not None
        try:
            if is_halt and self.books.open:
                await self._connect()
            if self._courier:
                await self._courier.abandon()
        except sqlite3.Error:
            raise
        except Exception as error:
            log.warning("Could not end the turn of %s in good order: %s", post.name, error)
        await self._disconnect()
        if is_halt and not post.shared.is_leaving:  # a leaving engine does this for all agents at once
            await asyncio.to_thread(end_family, None, seat_mark(post.shared.project, post.name))
        if not post.supervised and (errand := self._errand()) and not is_halt:
            self._refuse(errand, ended.detail)
        was_supervised, post.supervised, self._halt = post.supervised, False, None
        if self._judge:
            self._judge.forget_verdict()
        if ended.stop in _FOR_LACK_OF_PROGRESS and (causes := list(post.progress.trail.never_ran.values())):
            ended = Ended(ended.stop, f"Since the start, {causes[0]} {ended.detail}", ended.advice)
        if was_supervised or not post.card["stop_reason"]:
            self.ended, self._newest_whip_at_end, post.plan_edits = ended, self._newest_whip(), 0
            post.conclude(ended)
