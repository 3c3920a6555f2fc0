"""The owner's decisions about tasks. Each returns a message, and raises `Problem` to refuse."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from adapters.errors import Problem
from adapters.git.commits import Commit, find_commit, log
from adapters.git.sizes import no_change
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Doubts, Landing, Task
from cw_tui.core.judging.grades import Grade
from cw_tui.core.states.task import HAS_LANDED, OPEN
from cw_tui.core.units import join_nonempty, listed, one_spaced, shortened
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.checking import CheckServices, spare_workspace
from cw_tui.engine.backlog.known_results import KnownResults
from cw_tui.engine.backlog.lander import to_its_end
from cw_tui.engine.backlog.rebuilding import CannotRebuild, Rebuilder
from cw_tui.engine.backlog.stored_backlog import StoredBacklog


@dataclass(frozen=True)
class Decisions:
    stored: StoredBacklog
    branch: Branch
    known: KnownResults
    services: CheckServices

    @property
    def _tasks(self) -> Backlog:
        return self.stored.tasks

    def answer(self, id: str, text: str) -> str:
        task = self._task(id)
        text = self.services.secrets(text.strip())
        if task.state in HAS_LANDED:
            return self._tell(self._add_follow_up(task, text))
        if task.is_withdrawn:
            raise Problem(f"Task {id} is closed in {task.file}. Open it there.")
        if task.state not in ("parked", "dropped"):
            raise Problem(f"Task {id} is {task.state}, and has asked nothing. `cw inbox` lists those that have.")
        first = self._tasks.first_of_group(task)
        first.answers = [*first.answers, text]
        waited_for = self._tasks.waited_for(self._tasks.group_of(task))
        if task.state == "parked" and first.question and first.question.kind == "dependency":
            first.excused = [*first.excused, *(other.id for other in waited_for if other.state == "dropped")]
        self._reopen(first, accepted=None)
        return self._tell(f"Task {id} continues with your answer.")

    def accept(self, id: str) -> str:
        task = self._task(id)
        if task.awaits_review:
            return self._accept_review(task)
        first = self._tasks.first_of_group(task)
        attempt = first.attempt
        if task.state != "parked":
            raise Problem(f"Task {id} is {task.state}, and has nothing to accept. `cw inbox` lists what waits for you.")
        if attempt is None or (first.question and first.question.kind == "dependency"):
            raise Problem(f"Task {id} waits for one that was dropped. Use `cw answer {id} TEXT` or `cw drop {id}`.")
        if attempt.doubts.ignored_files:
            files = listed(attempt.doubts.ignored_files, 5, ", ")
            raise Problem(
                f"Task {id} needs {files}, which git ignores, so its commit would be red. Use `cw answer {id} TEXT`."
            )
        if not (first.has_work or attempt.is_with_agent):
            first.approved = [*first.approved, "It counts as finished with no change."]
            self._tasks.land(first, Landing(evidence=Grade.CLAIMED, summary=attempt.summary, size=no_change()))
            return self._tell(f"Task {id} changed nothing, and now counts as landed, with no commit.")
        doubts = attempt.doubts
        first.approved = [*first.approved, *(doubts.sentences or ["It may land as it is."])]
        self._reopen(first, accepted=doubts)
        headline = self._tell(f"Task {id} is accepted. It lands once it is verified on the branch's tip.")
        return _receipt(headline, doubts.sentences, doubts.diff)

    async def drop(self, id: str) -> str:
        async with self.branch.moving:
            await self.stored.follow_git(self.branch)
            self.stored.save()
            task = self._task(id)
            if task.state == "landed":
                return await self._drop_landed(task)
            if task.state == "merged":
                raise Problem(f"Task {id} is merged. Take it back with `git revert`.")
            if task.state not in OPEN:
                raise Problem(f"Task {id} is {task.state} already.")
            group = self._tasks.group_of(task)
            self._tasks.advance(task, "drop")
            attempt = group[0].attempt
            kept = f"Its work is kept as {attempt.ref}." if attempt and group[0].has_work else ""
            return self._tell(join_nonempty(" ", f"{_names(group)} dropped.", kept))

    def mark_merged(self, ids: Sequence[str]) -> str:
        for task in self._tasks.in_state("landed"):
            if task.id in ids:
                self._tasks.advance(task, "merge")
        self.stored.save()
        return "Noted."

    def _task(self, id: str) -> Task:
        task = self._tasks.get(id)
        if task is None:
            raise Problem(f'There is no task "{id}". `cw tasks` lists them.')
        if task.parts:
            raise Problem(f"Task {id} only stands for its parts. Name one of them: {listed(task.parts, 10, ', ')}.")
        return task

    def _tell(self, sentence: str) -> str:
        with self.stored.store.transaction():
            self.stored.save()
            self.stored.journal.record(None, "task", sentence)
        return sentence

    def _reopen(self, first: Task, accepted: Doubts | None) -> None:
        self._tasks.advance(first, "reopen")
        first.landing = None
        if first.attempt:
            first.attempt.accepted = accepted
            first.attempt.counted_from = None

    def _add_follow_up(self, landed: Task, text: str) -> str:
        id = self._tasks.free_id(f"{landed.id}-more")
        follow_up = Task(
            id=id,
            title=shortened(one_spaced(text), 72),
            text=f'A follow-up to task {landed.id} ("{landed.title}"), which has landed. The owner asks: {text}',
            fingerprint=os.urandom(8).hex(),
            file=landed.file,
            position=landed.position,
            after=[landed.id],
            rank=landed.rank,
            is_listed=False,
            follows=landed.id,
        )
        self._tasks.add(follow_up)
        return f"Task {id} is added, as a follow-up to {landed.id}."

    def _accept_review(self, task: Task) -> str:
        assert task.landing
        shown = task.landing
        for sharing in self._tasks.sharing_commit_with(task):
            accepted = replace(shown, review=[], review_diff="")
            self._tasks.update(sharing, landing=accepted, approved=[*sharing.approved, *shown.review])
        return _receipt(self._tell(f"The change of task {task.id} is accepted."), shown.review, shown.review_diff)

    async def _drop_landed(self, task: Task) -> str:
        """Call it while the branch cannot move."""
        group = self._tasks.sharing_commit_with(task)
        needing = self._tasks.needing(group)
        if needing:
            ids = listed([other.id for other in needing], 10, ", ")
            raise Problem(f"Task {task.id} is needed by what has landed since: {ids}. Drop those first.")
        if task.commit is None:
            self._tasks.drop_landed(group)
            return self._tell(f"{_names(group)} dropped.")
        folder = await self.branch.checked_out_in()
        if folder:
            raise Problem(f"{self.branch.name} is checked out in {folder}. Switch to another branch there first.")
        tip = await self.branch.tip()
        new_tip = await self._without(task, tip)
        return await to_its_end(self._replace_tip(group, tip, new_tip))

    async def _without(self, task: Task, tip: Commit) -> Commit:
        top = self.branch.top
        line = await log(top, "--reverse", "--first-parent", tip.id, "--not", f"{task.commit}^")
        parent = await find_commit(top, f"{task.commit}^")
        if parent is None or not line or line[0].id != task.commit:
            raise Problem(f"Task {task.id} is no longer a commit of its own on {self.branch.name}. Use `git revert`.")
        try:
            with spare_workspace(self.services) as workspace:
                new_tip = await Rebuilder(workspace, self.known, self._tasks).rebuild(line[1:], parent)
                if new_tip == parent:  # tests that the task had fixed may fail again
                    await workspace.reset(parent)
                    self.known.remember(parent.tree, await self.known.of(parent.tree, workspace))
                return new_tip
        except CannotRebuild as cause:
            raise Problem(f"Task {task.id} stays, and nothing has changed: without it, {cause}") from None

    async def _replace_tip(self, group: list[Task], tip: Commit, new_tip: Commit) -> str:
        kept = await self.branch.keep_tip(tip.id)
        # Stored first: after a kill, a commit that is still on the branch makes its task landed again.
        self._tasks.drop_landed(group)
        self.stored.save()
        try:
            has_moved = await self.branch.move(tip.id, new_tip.id)
        finally:
            await self.stored.follow_git(self.branch)
            self.stored.save()
        if not has_moved:
            raise Problem(f"{self.branch.name} has moved meanwhile, so nothing has changed. Try again.")
        return self._tell(f"{_names(group)} dropped, and {self.branch.name} is rebuilt. Its old tip is kept as {kept}.")


def _names(group: Sequence[Task]) -> str:
    ids = ", ".join(task.id for task in group)
    return f"Task {ids} is" if len(group) == 1 else f"Tasks {ids} are"


def _receipt(headline: str, sentences: Sequence[str], diff: str) -> str:
    return join_nonempty("\n", headline, *(f"- {sentence}" for sentence in sentences), diff and f"\n{diff.rstrip()}")
