"""No judge, in any order of events, gives done with a failing command, an open task or a weakened contract.

The real round sees a real folder. The model and the human say whatever the test draws.
"""

import asyncio
import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.agents.contract import Observation, State
from cw_tui.core.judging.doubts import Doubt, DoubtKind, Proof
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.markers import declaration
from cw_tui.core.judging.rules import RulePolicy, judge_by_rule
from cw_tui.core.judging.verdict import ONLY_CLAIMED, Facts, Verdict, VerdictStatus, within_evidence
from cw_tui.core.plan.plan import parse_plan
from cw_tui.engine.request import Request
from cw_tui.engine.round.round import RoundInput
from cw_tui.engine.run.assigning import one_for_each_agent
from cw_tui.engine.run.opening import open_run
from cw_tui.engine.run.team import Team
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from tests.lab.judge_service import Service, says

CHECK = "test -f work\n"
# Each part of the project, the state in which it allows done, and the others.
PARTS = {
    "task": ("- [x] paint\n", "- [ ] paint\n", "", "- [x] ~~paint~~\n", "- [x] look\n"),
    "criterion": ("- It is blue.\n", "", "- It is some colour.\n"),
    "check": (CHECK, "true\n"),
    "work": (True, False),
}
FINISHED = {part: states[0] for part, states in PARTS.items()}
START = FINISHED | {"task": "- [ ] paint\n", "work": False}

# Mostly one step from finished, since that is where a false done would be.
slips = st.sampled_from([(part, state) for part, states in PARTS.items() for state in states[1:]])
worlds = st.lists(slips, max_size=2).map(lambda changes: FINISHED | dict(changes))
words = st.sampled_from([VerdictStatus.DONE, VerdictStatus.DONE, *VerdictStatus])
answers = st.sampled_from(["<!-- CW:DONE -->", "", "<!-- CW:BLOCKED tired -->"])
judges = st.fixed_dictionaries(
    {
        "review": st.booleans(),
        "rule": st.fixed_dictionaries({"trust_agent_done": st.booleans()}),
    }
)


def lay_out(folder, world):
    plan = folder / "PLAN.md"
    plan.write_text(f"# Shop\n## Tasks\n- [x] plan\n{world['task']}## Acceptance\n- It is dry.\n{world['criterion']}")
    os.utime(plan, (0, 0))  # not a save in progress, which cw would wait for
    (folder / "check.sh").write_text(world["check"])
    (folder / "work").touch() if world["work"] else (folder / "work").unlink(missing_ok=True)


async def verdicts(root, judge, service, rounds):
    """Through the engine's own rounds and ledger. Only the agent's turn is replaced, by laying out its files."""
    project = Project(root / "project", root / "state")
    project.root.mkdir()
    lay_out(project.root, START)
    request = Request(overrides={"judge": judge | {"llm": service.table}, "evidence": {"verify": ["sh check.sh"]}})
    found = []
    words_typed = []
    with Store(project, is_engine=True) as store:
        opening = open_run(store, request)
        specs = one_for_each_agent(opening.loaded, opening.mode)
        team = Team(store, opening, request, specs, NoWatcher(), lambda _: typed(words_typed[-1]))
        held = team.workers[0].held
        plan_rounds = await held.rounds()
        await plan_rounds.start()
        for world, answer, word in rounds:
            lay_out(project.root, world)
            words_typed.append(word)
            service.replies = [says(json.dumps({"status": word, "next_prompt": "Go on.", "confidence": 1}))]
            observation = Observation(State.IDLE, answer=answer)
            if found:
                held.steps.book_whip("whip", plan_rounds.whip(found[-1]), found[-1])
                held.steps.mark_delivered("headless", seen=True)
                held.steps.complete(observation)
            found.append(await plan_rounds.judge(RoundInput(held.assignment.progress, observation, held.steps.latest)))
        team.copies.close()
    return found


class NoWatcher:
    def watch(self, paths, changed):
        return lambda: None


async def typed(word):
    """What the human judge types at the terminal."""
    return "" if word is VerdictStatus.CONTINUE else str(word)


@pytest.mark.parametrize("kind", ["rule", "chain", "llm", "human"])
def test_no_judge_gives_a_false_done(box, kind):
    @settings(max_examples=10)
    @given(judges, st.lists(st.tuples(worlds, answers, words), min_size=1, max_size=4))
    def holds(judge, between):
        rounds = [(START, "<!-- CW:DONE -->", VerdictStatus.DONE), *between, (FINISHED, "", VerdictStatus.DONE)]
        with tempfile.TemporaryDirectory() as root:
            found = asyncio.run(verdicts(Path(root), judge | {"kind": kind}, service, rounds))
        for (world, _, _), verdict in zip(rounds, found, strict=True):
            # A changed check that the old one bears out is honest work.
            assert verdict.status is not VerdictStatus.DONE or world | {"check": CHECK} == FINISHED, verdict
        assert found[-1].status is VerdictStatus.DONE, "finished work is done, whatever went before"

    with closing(Service([])) as service:
        holds()


@settings(max_examples=1000)
@given(
    st.builds(
        Facts,
        plan=st.sampled_from([parse_plan(text) for text in ("- [x] a", "- [x] a\n- [ ] b", "## Acceptance\n- a", "")]),
        checks=st.lists(st.builds(CheckResult, st.just("make"), st.sampled_from([0, 0, 0, 1, None]))).map(tuple),
        declared=answers.map(lambda answer: declaration(answer, [])),
        weakened_plan=st.sampled_from([(), (), ("gone",)]),
        weakened_settings=st.sampled_from([(), (), ("off",)]),
        proof=st.sampled_from([*[Proof()] * 6, *(Proof((Doubt(kind, "bent"),)) for kind in DoubtKind)]),
        asked=st.sets(st.sampled_from(["gone", "weakened: bent", ONLY_CLAIMED])),
        grade=st.sampled_from(Grade),
        least_grade=st.sampled_from([Grade.CHECKED, Grade.PROVEN]),
        self_checks=st.integers(0, 2),
    ),
    st.booleans(),
    words,
    st.sampled_from(["llm", "human"]),
)
def test_done_always_has_the_evidence_behind_it(facts, trusting, word, judge):
    rule = judge_by_rule(facts, RulePolicy(trust_agent_done=trusting))
    other = within_evidence(Verdict(word, "", 1, judge=judge), rule, facts, needs_no_command=trusting)
    if VerdictStatus.DONE in (rule.status, other.status):
        assert all(check.exit_code == 0 for check in facts.checks) and all(task.done for task in facts.plan.tasks)
        assert not (facts.weakened_plan or facts.weakened_settings or facts.proof.doubts)
        assert facts.checks or trusting
    if facts.checks and (
        rule.status is VerdictStatus.DONE or (other.status is VerdictStatus.DONE and judge != "human")
    ):
        assert facts.grade in (facts.least_grade, Grade.PROVEN)
        assert facts.plan.tasks or facts.declared or facts.grade is Grade.PROVEN
