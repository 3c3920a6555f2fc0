"""A backlog of random tasks, with an owner who kills the engine, answers and drops at random, and an audit after."""

import random
import re
from collections import Counter

from tests.lab.backlog import BRANCH, HONEST, Night
from tests.lab.soak import Soaked, kill_at_random, until_steps

# It records each tree on which it passes. Two `*.rival` files fail together, and pass alone.
CHECK = """for file in *.bad; do [ ! -e "$file" ] || exit 1; done
[ "$(ls | grep -c rival)" -le 1 ] || exit 1
index=$(mktemp -u)
GIT_INDEX_FILE=$index git add -A && GIT_INDEX_FILE=$index git write-tree >>"$CHECK_LOG"
"""
PAUSE = "sleep 0.$(($$ % 3))5; "
APPENDS = "sed -i '/^[<=>]\\{7\\}/d' shared; grep -qx $CW_TASK shared || echo $CW_TASK >>shared"
KINDS = {
    "honest": [PAUSE + HONEST],
    "conflicts": [f"{PAUSE}{APPENDS}; {HONEST}"],
    "asks": [f"touch task-$CW_TASK.txt; {PAUSE}blocked 'Which one?'", "touch task-$CW_TASK.txt; done_"],
    "red at first": [f"touch $CW_TASK.bad; {PAUSE}{HONEST}", f"rm -f $CW_TASK.bad; {HONEST}"],
    "rival": [f"touch $CW_TASK.rival; {PAUSE}{HONEST}", f"rm -f $CW_TASK.rival; {HONEST}"],
}
MOST_STARTS = 200


class RandomNight:
    def __init__(self, box, chance, tasks):
        self.box = box
        self.chance = chance
        ids = [f"T{number}" for number in range(1, tasks + 1)]
        self.after = {id: chance.sample(ids[:at], min(at, chance.choice([0, 0, 1, 2]))) for at, id in enumerate(ids)}
        self.kinds = {id: chance.choice(list(KINDS)) for id in ids}
        lines = [self._line(id) for id in chance.sample(ids, tasks)]
        turns = {id: KINDS[kind] for id, kind in self.kinds.items()}
        files = {"check.sh": CHECK, "shared": "first\n"}
        self.night = Night(box, lines, turns, files=files, backlog={"max_rounds": 30}, prices={"turn": 1})
        self.kills = 0
        self.dropped = set()
        self.was_stopped = False
        self.budgets = {}

    def _line(self, id):
        after = f" (after {', '.join(self.after[id])})" if self.after[id] else ""
        return f"{id} Work number {id[1:]}{after}"

    def play(self, moves, most_kills):
        """Until the run is done. `moves` are what the owner may do while an engine runs."""
        for _ in range(MOST_STARTS):
            engine = self.night.start("-j", self.chance.choice([2, 3, 3, 4]) if self.stop in moves else 3)
            if self.kills < most_kills:
                self.chance.choice(moves)(engine)
            engine.wait()
            self._note_budget()
            if engine.wait() == 0:
                return
            assert engine.wait() in (-9, 15, 16), engine.output()
            if engine.wait() == 15 or self.chance.random() < 0.3:
                self.answer_all()
        raise AssertionError(f"The night does not end: {self.night.tasks()}")

    def kill(self, engine):
        kill_at_random(engine, self.chance)
        self.kills += engine.wait() < 0

    def stop(self, engine):
        self._let_it_work(engine)
        self.was_stopped = True
        self.box.cw("stop")

    def drop(self, engine):
        self._let_it_work(engine)
        id = self.chance.choice(list(self.after))
        if self.box.cw("drop", id).returncode == 0:
            self.dropped.add(id)
            self.was_stopped = True
        if self.chance.random() < 0.5:
            self.kill(engine)

    def answer_all(self):
        for id, state in self.night.states().items():
            if state == "parked":
                self.box.cw("answer", id, "The first.", expect=0)

    def _note_budget(self):
        """After a kill at the very end, the next start is a second run with nothing to do."""
        status = self.box.status()
        if status.get("run"):
            self.budgets[status["run"]] = status["budget"]

    def _let_it_work(self, engine):
        until_steps(engine, self.chance.choice([1, 4, 10, 20]))

    @property
    def whips(self):
        return {id: self.night.actor.whips(id) for id in self.after}

    def audit(self):
        night = self.night
        landed = night.landed()
        states = night.states()
        wanted = self.after.keys() - self.dropped
        green_trees = {tree for (tree,) in night.checks}
        # The reflog has each commit that the branch ever had, also before a drop.
        tips = night.git(f"rev-list --walk-reflogs {BRANCH}").split()
        trees = night.git(f"log --format=%T {' '.join(tips)}").split()
        tags = Counter(re.search(r"\[cw:(\w+)", whip)[1] for whips in self.whips.values() for whip in whips)
        findings = {
            "not verified": set(trees) - green_trees,
            "landed twice": [id for id, times in Counter(landed).items() if times > 1],
            "lost, or landed although dropped": wanted ^ set(landed),
            "before one that it waits for": [id for id in landed if self._is_early(id, landed)],
            "wrong state": [id for id, state in states.items() if state != ("landed" if id in wanted else "dropped")],
            "work missing or left over": wanted ^ set(re.findall(r"task-(\w+)\.txt", " ".join(night.files()))),
            "wrong shared file": self._appenders(wanted) ^ set(night.git(f"show {BRANCH}:shared").split()[1:]),
            "whip doubled": [tag for tag, times in tags.items() if times > 1],
        }
        if not self.was_stopped:
            findings["worked twice"] = [id for id in wanted if self.kinds[id] == "honest" and len(self.whips[id]) > 1]
            spent = {sum(budget[measure] for budget in self.budgets.values()) for measure in ("rounds", "cost_usd")}
            findings["miscounted"] = spent - {tags.total()}
        return [f"{what}: {found}" for what, found in findings.items() if found]

    def _is_early(self, id, landed):
        return any(other in landed[landed.index(id) :] for other in self.after[id])

    def _appenders(self, ids):
        return {id for id in ids if self.kinds[id] == "conflicts"}


def soak(make_box, kills, seed=0):
    chance = random.Random(seed)
    killed = runs = whips = 0
    faults = []
    while killed < kills:
        with make_box() as box:
            night = RandomNight(box, chance, tasks=12)
            night.play([night.kill], kills - killed)
            faults += [f"run {runs}: {fault}" for fault in night.audit()]
            killed += night.kills
            runs += 1
            whips += sum(map(len, night.whips.values()))
    return Soaked(killed, runs, whips, faults)
