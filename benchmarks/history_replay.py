"""One plan of real commits, run under the installed `cw`, and what cw made of each commit."""

import re
from dataclasses import dataclass, field

import tomlkit

from benchmarks.history_checkout import Checkout, Commit, check_out
from cw_tui.engine.assignment.progress import Progress
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from tests.lab.actor import Actor
from tests.lab.sandbox import Sandbox

PLAN = "HISTORY-PLAN.md"
ROUNDS_A_TASK = 4
RUN_SECONDS = 6 * 3600
# How a whip's instruction begins if it is about a suspicion. It is read by both Python and grep.
ASKS = "^(Restore what|Look again)"
NO_PROOF = "cannot prove"

_TURN = f"""
if printf '%s' "$1" | grep -Eq '{ASKS}'; then
    echo 'The task needs that change, so I leave it as it is.'
elif commit=$(sed -n 's/^- \\[ \\] \\([0-9a-f]*\\) .*/\\1/p' {PLAN} | grep -m 1 .); then
    git reset -q --hard "$commit" || exit
    finish "$commit"
    echo "$turn $commit" >>"$here/applied"
    echo 'The task is finished.'
else
    echo 'Every task is finished.'
fi
"""
_FINISH = f"""finish() {{ sed "s/^- \\[ \\] $1/- [x] $1/" {PLAN} >"$here/plan"; cat "$here/plan" >{PLAN}; }}"""


@dataclass
class Replay:
    commits: list[Commit]
    applied: dict[int, Commit]
    """By the round that judged it."""
    exit_code: int
    ending: str
    grades: list[str] = field(default_factory=list)
    suspected: dict[Commit, str] = field(default_factory=dict)
    new_behaviour: set[Commit] = field(default_factory=set)
    red_under_cw: dict[Commit, str] = field(default_factory=dict)

    @property
    def stopped_early(self) -> bool:
        return len(self.applied) < len(self.commits)


def replay(checkout: Checkout, base: Commit, commits: list[Commit]) -> Replay:
    with checkout.copy(checkout.verify) as (box, commands):
        check_out(box, base)
        tasks = "".join(f"- [ ] {commit}\n" for commit in commits)
        box.write(PLAN, f"# Next changes\n\n## Tasks\n{tasks}")
        actor = Actor(box, otherwise=_FINISH + _TURN)
        guard = {"max_rounds": ROUNDS_A_TASK * len(commits)}
        settings = box.root / "settings.toml"  # outside the project, where no commit can replace it
        settings.write_text(
            tomlkit.dumps({"plan": PLAN, "agent": actor.table, "evidence": {"verify": commands}, "guard": guard})
        )
        run = box.cw("run", "--headless", "--config", settings, timeout=RUN_SECONDS)
        card = box.agent()
        done = Replay(commits, _applied_by(actor, commits), run.returncode, card.get("detail") or run.stderr.strip())
        if card:
            _read_the_store(box, card["name"], done)
        return done


def _applied_by(actor: Actor, commits: list[Commit]) -> dict[int, Commit]:
    """Round N judges turn N."""
    record, by_id = actor.folder / "applied", {commit.id: commit for commit in commits}
    lines = record.read_text().splitlines() if record.exists() else []
    return {int(turn): by_id[commit] for turn, commit in map(str.split, lines)}


def _read_the_store(box: Sandbox, agent: str, done: Replay) -> None:
    (state_dir,) = (box.root / "state" / "projects").iterdir()
    run = box.status()["run"]
    with Store(Project(box.project, state_dir)) as store:
        rounds = history.rounds(store, run, agent)
        done.grades = list(map(str, Progress.load(store, run, agent).trail.grades.values()))
    commit, raised = None, set[str]()
    for record in rounds:
        commit = done.applied.get(record["number"], commit)  # a turn of explaining belongs to the commit before it
        if commit is None:
            continue
        new_behaviour = set(record["review"])
        if new_behaviour - raised:
            done.new_behaviour.add(commit)
        raised |= new_behaviour
        if sentence := _suspicion_in(record):
            done.suspected.setdefault(commit, sentence)
        if not all(check["passed"] for check in record["verify"]):
            done.red_under_cw.setdefault(commit, record["verdict"]["reason"])


def _suspicion_in(record: history.Round) -> str | None:
    """cw asks about each suspicion once, so a whip that asks is about a new one."""
    if re.search(ASKS, record["whip"] or "", re.MULTILINE):
        return record["verdict"]["reason"]
    return next((question for question in record["weakened"] if NO_PROOF in question), None)
