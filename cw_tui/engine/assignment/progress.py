"""What the engine must remember about an assignment across a restart.

These fields are stored by name: to rename one, append a migration.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from adapters.agents.contract import State
from cw_tui.config.plan_file import plan_path
from cw_tui.core.judging.grades import Grade
from cw_tui.core.plan.contract import Contract
from cw_tui.core.plan.plan import Plan
from cw_tui.core.states.activity import Activity
from cw_tui.engine.assignment.reserve import Meters, Outage, ReserveState
from cw_tui.engine.proof.stored import GradeMark, Stored
from cw_tui.store import assignments
from cw_tui.store.database import Store


class Trail(Stored):
    """What earlier rounds showed."""

    tree: str | None = None
    byproducts: list[str] = []
    """The files that the checks wrote last time, by themselves."""
    rewritten: list[str] = []
    """Those of them that the checks were seen to write on an unchanged tree, which a formatter does not."""
    added_tasks: list[str] = []
    """The open tasks that are not in the contract."""
    notes: list[str] = []
    outcome: str = ""
    """The ticks and the verify results, to tell a stall."""
    history: dict[str, list[bool]] = {}
    red: dict[str, list[str]] = {}
    """The tests that failed when each command last reported."""
    red_before: dict[str, list[str]] = {}
    """The same, before the latest turn."""
    broke_in: dict[str, int] = {}
    stalled_rounds: int = 0
    asked: list[str] = []
    self_checks: int = 0
    from_checks: list[str] = []
    """The files that a check has written in any round, and nobody since."""
    nested_commits: dict[str, str] | None = None
    """The commit of each repository that git ignores here."""
    doubts: list[str] = []
    """Those of the last green round."""
    flaky: list[str] = []
    never_ran: dict[str, str] = {}
    """The commands that could not run at the start and still cannot, each with a sentence that says why."""
    grades: dict[str, Grade] = {}
    """Of the tasks that were ticked in this run."""
    last_tick: GradeMark | None = None
    heard_tasks: list[int] | None = None
    """The checksums of the tasks that were open at the last whip."""
    agents_commands: list[str] = []
    """The `verify:` lines that appeared in the plan during a turn."""

    def owners_terms(self, plan: Plan) -> Contract:
        """The plan's contract, without the commands that an agent may have written."""
        terms = Contract.of(plan)
        commands = {task: command for task, command in terms.commands.items() if command not in self.agents_commands}
        return replace(terms, commands=commands)


class Hold(Stored):
    """A wait before a dispatch is sent again."""

    until: float
    is_usage_limit: bool
    detail: str

    @property
    def activity(self) -> Activity:
        if self.is_usage_limit:
            return Activity(State.LIMITED, self.detail, until=self.until, uses_time=False)
        return Activity("waiting", self.detail, until=self.until)


class Accepted(Stored):
    """One change that the owner approved."""

    at: float
    round: int
    what: str


class Review(Stored):
    """What the reviewing agent has said."""

    work: str | None = None
    """The fingerprint of the plan and diff that it last gave an opinion on."""
    objection: str | None = None
    round: int = 0
    vetoes: int = 0
    awaits_owner: bool = False
    overruled: str | None = None
    """The fingerprint of the work that the owner accepted against it."""
    unbooked_turn: str | None = None


class Progress(Stored):
    round: int = 0
    dispatch: str | None = None
    """The latest one that was booked."""
    unjudged: bool = False
    """A turn has ended since the last verdict."""
    start: str | None = None
    """The tree before the run's first verify command."""
    owners_start: str | None = None
    """For an agent in a worktree, the tree of the owner's checkout at that moment."""
    owners_told: str | None = None
    """That tree when the owner was last told that the worktree lacks their newer tests."""
    base: str | None = None
    """The tree when this round's whip was booked."""
    briefed: bool = False
    trail: Trail = Trail()
    review: Review = Review()
    blocked_rounds: int = 0
    """Since the last new tick."""
    most_ticked: int = 0
    moved_plan: str | None = None
    """Where the agent has put the plan, from its folder."""
    has_told_owner: bool = False
    """That a question waits."""
    denied_rounds: int = 0
    old_answer: str | None = None
    """The hash of an answer whose markers no longer count: it is from before the run, or has ended it once."""
    hold: Hold | None = None
    failures: int = 0
    """Attempts in a row that the agent's model refused."""
    fruitless_failures: int = 0
    """Turns in a row that failed for no known cause, and changed nothing."""
    hand_over: bool = False
    """The conversation was replaced, and the new one has not finished a turn yet."""
    stall_note: str = ""
    """What was tried before a task stalled, until its fresh conversation has finished a turn."""
    reserve: ReserveState = ReserveState()
    usage_limits: dict[str, Outage] = {}
    """Those of all the run's agents that have or are a fallback. Only its first assignment keeps them."""
    may_continue: bool = False
    """The interruption that the agent shows is cw's own, or the owner has resumed it."""
    meters: Meters | None = None
    """The tokens and cost booked so far for each. None until the first look, which only takes readings."""
    tokens: int = 0
    cost_usd: float = 0
    cost_unknown: bool = False
    accepted: list[Accepted] = []
    logs: list[str] = []
    """The files that this run's engines have printed to."""
    is_self_check: bool = False
    """The latest whip asks for one."""
    has_turn_after_done: bool = False

    @classmethod
    def load(cls, store: Store, run: int, key: str) -> Progress:
        return cls.model_validate(assignments.load(store, run, key, "progress") or {})

    def plan_path(self, cwd: Path, plan: str) -> Path:
        """A plan that is in its usual place again, as after a rewind, goes before one that was moved."""
        usual = plan_path(cwd, plan)
        if self.moved_plan and not usual.exists():
            return plan_path(cwd, self.moved_plan)
        return usual

    @property
    def has_begun(self) -> bool:
        return bool(self.start or self.trail.tree)
