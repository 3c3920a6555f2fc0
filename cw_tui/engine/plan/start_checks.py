"""What is checked, and what the owner is warned of, before a plan's first whip."""

from __future__ import annotations

from adapters.errors import Problem
from cw_tui.config.settings import EvidenceSettings
from cw_tui.core.endings import Ended, Scope
from cw_tui.core.guards import COST
from cw_tui.core.plan.contract import Contract, drift
from cw_tui.core.plan.plan import Plan
from cw_tui.core.stops import Stop
from cw_tui.core.units import listed
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.round.judges.model import ModelJudge
from cw_tui.store import ledger

_COMMANDS_NAMED = 20


def require_same_plan(assignment: Assignment, plan: Plan, file_name: str) -> None:
    """The owner may have written a new one while the run was stopped. No agent may be asked to restore the old one."""
    baseline = assignment.baseline
    if baseline is None or not baseline.standards.plan_guard or _agent_may_have_changed_it(assignment):
        return
    then = baseline.contract
    now = Contract.of(plan)
    shares_a_term = {*then.objective, *then.tasks} & {*now.objective, *now.tasks}
    if now.tasks and not shares_a_term and drift(then, plan).weakened:
        cause = f"{file_name} is no longer the plan of the unfinished run."
        raise Ended(Scope.ASSIGNMENT, Stop.NEEDS_HUMAN, f"{cause} `cw run --fresh` begins a new run with it.")


def require_priced_judge(assignment: Assignment, model: ModelJudge | None) -> None:
    if assignment.spending.has_limit(COST) and model and not model.tariff.prices_tokens:
        raise Problem(
            "guard.max_cost_usd cannot be enforced: the model judge's price is unknown. "
            "Set judge.llm.prices.input and .output (USD for a million tokens), or remove the cap."
        )


def plan_warnings(settings: EvidenceSettings, plan: Plan, contract: Contract) -> list[str]:
    warnings = []
    has_commands = settings.verify or (settings.task_commands and contract.commands)
    if not has_commands:
        warnings.append("There is no verify command, so cw cannot prove the work done. Set evidence.verify.")
    warnings += plan.start_warnings
    if contract.commands:
        warnings.append(_about_task_commands(contract, are_run=settings.task_commands))
    return warnings


def _agent_may_have_changed_it(assignment: Assignment) -> bool:
    is_in_a_turn = ledger.open_dispatch(assignment.store, assignment.key) is not None
    return is_in_a_turn or assignment.progress.unjudged or bool(assignment.overview.questions)


def _about_task_commands(contract: Contract, *, are_run: bool) -> str:
    commands = listed([f"`{command}`" for command in dict.fromkeys(contract.commands.values())], _COMMANDS_NAMED, ", ")
    if are_run:
        return f"The plan's own commands run now, and again once their task is ticked: {commands}."
    return f"The plan's own commands are not run: {commands}. Set evidence.task_commands = true to run them."
