"""What an assignment is held to: its contract, its checks and the settings that define done."""

from __future__ import annotations

import os

from adapters.git.surroundings import Surroundings
from cw_tui.config.settings import AgentEntry
from cw_tui.core.judging.grades import Grade
from cw_tui.core.plan.contract import Contract
from cw_tui.engine.proof.stored import CheckBaseline, GradeMark, Stored
from cw_tui.store import assignments
from cw_tui.store.database import Store

# Each switch, and the position in which done is harder to reach.
_STRICT_POSITIONS = {
    "test_guard": True,
    "plan_guard": True,
    "task_commands": True,
    "review": True,
    "reviewer": True,
    "trust_agent_done": False,
}


class Standards(Stored):
    """The settings that decide what done means. They are part of the contract."""

    plan: str
    """Its path from the project."""
    verify: list[str]
    may_change: list[str]
    test_guard: bool
    plan_guard: bool
    trust_agent_done: bool
    review: bool
    reviewer: bool = False
    known_failures: list[str] = []
    junit: list[str] = []
    task_commands: bool = False
    require: Grade = Grade.CHECKED

    @classmethod
    def of(cls, settings: AgentEntry) -> Standards:
        evidence = settings.evidence
        judge = settings.judge
        allows_weakening = evidence.allow_plan_weakening
        return cls(
            plan=os.path.normpath(os.path.join(settings.cwd, settings.plan)),
            verify=list(dict.fromkeys(evidence.verify)),
            may_change=evidence.may_change,
            known_failures=evidence.known_failures,
            junit=evidence.junit,
            test_guard=evidence.test_guard,
            plan_guard=evidence.plan_guard and not allows_weakening,
            task_commands=evidence.task_commands,
            require=Grade(evidence.require),
            trust_agent_done=judge.rule.trust_agent_done,
            review=judge.review,
            reviewer=judge.reviewer is not None,
        )

    @property
    def least_grade(self) -> Grade:
        takes_agents_word = self.trust_agent_done and self.require is not Grade.PROVEN
        return Grade.CLAIMED if takes_agents_word else self.require

    def commands_with(self, contract: Contract) -> list[str]:
        """All that may come to run."""
        task_commands = contract.commands.values() if self.task_commands else ()
        return list(dict.fromkeys([*self.verify, *task_commands]))

    def lowered_in(self, now: Standards) -> tuple[str, ...]:
        """In neutral words, since the owner may have made the change."""
        changes = self._lost_commands(now)
        if self.plan != now.plan:
            changes.append(f"the plan was {self.plan}, and is now {now.plan}")
        changes += self._loosened_lists(now)
        changes += self._loosened_switches(now)
        return tuple(f"The settings have changed: {change}" for change in changes)

    def _lost_commands(self, now: Standards) -> list[str]:
        lost = [command for command in self.verify if command not in now.verify]
        new = [f"`{command}`" for command in now.verify if command not in self.verify]
        if new:
            return [f"the verify command was `{command}`, and is now {' and '.join(new)}" for command in lost]
        return [f"`{command}` is no longer a verify command" for command in lost]

    def _loosened_lists(self, now: Standards) -> list[str]:
        changes = []
        for name in ("may_change", "known_failures"):
            changes += [f"`{name}` now has `{glob}`" for glob in getattr(now, name) if glob not in getattr(self, name)]
        changes += [f"`junit` no longer has `{glob}`" for glob in self.junit if glob not in now.junit]
        return changes

    def _loosened_switches(self, now: Standards) -> list[str]:
        changes = []
        if self.require is Grade.PROVEN and now.require is not Grade.PROVEN:
            changes.append(f"`require` is now {now.require}")
        for name, strict in _STRICT_POSITIONS.items():
            if getattr(self, name) == strict and getattr(now, name) != strict:
                changes.append(f"`{name}` is now {'off' if strict else 'on'}")
        return changes


class Baseline(Stored):
    """Taken at the first round, and again by `cw accept`."""

    contract: Contract
    standards: Standards
    tests: CheckBaseline
    tree: str
    start_tree: str
    start: GradeMark | None = None
    """These two stay through an accept: the work is still measured from the start."""
    is_measured: bool = True
    """False until the turn ends in which cw joined: no command has run yet."""
    ticked_at_start: list[str] = []
    nested_commits: dict[str, str] | None = None
    surroundings: Surroundings | None = None
    named_logs: list[str] = []
    """The files in the first plan's text that would otherwise pass for an agent's log."""
    finished_plan: str = ""
    """The fingerprint of a plan that needs no work: it was finished at the start, or the owner has said so."""

    @classmethod
    def load(cls, store: Store, run: int, key: str) -> Baseline | None:
        stored = assignments.load(store, run, key, "baseline")
        return cls.model_validate(stored) if stored else None

    @property
    def mark(self) -> GradeMark:
        return self.start or GradeMark(tree=self.start_tree, red_commands=self.tests.failing)

    def commands(self, standards: Standards) -> list[str]:
        return standards.commands_with(self.contract)

    def with_contract(self, contract: Contract) -> Baseline:
        return self.model_copy(update={"contract": contract})


def is_measured(baseline: Baseline | None) -> bool:
    return baseline is not None and baseline.is_measured
