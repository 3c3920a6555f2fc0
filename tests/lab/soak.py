"""Kills the engine at random moments while ten agents work, and holds their own records against the ledger."""

import random
import re
import sqlite3
import time
from collections import Counter
from contextlib import closing
from typing import NamedTuple

from tests.lab.actor import Actor, crew
from tests.lab.waiting import until

AGENTS, TURNS = 10, 6
# `mkdir` fails if another turn of the same agent is still running.
TURN = f"""mkdir "$here/busy" || touch "$here/overlap"
sleep 0.$((turn % 3))5
echo $turn >>steps
[ $turn -lt {TURNS} ] || {{ finish paint; finish sweep; }}
rmdir "$here/busy"
"""


class Soaked(NamedTuple):
    kills: int
    runs: int
    whips: int
    faults: list[str]


def soak(make_box, kills, seed=0):
    chance, killed, runs, whips, faults = random.Random(seed), 0, 0, 0, []
    while killed < kills:
        with make_box() as box:
            actors = {f"a{number}": Actor(box, otherwise=TURN) for number in range(AGENTS)}
            crew(box, actors, guard={"max_rounds": 1000}, prices={"turn": 1})
            killed += run_under_fire(box, chance, kills - killed)
            faults += [f"run {runs}: {fault}" for fault in audit(box, actors)]
            runs, whips = runs + 1, whips + sum(len(actor.whips) for actor in actors.values())
    return Soaked(killed, runs, whips, faults)


def run_under_fire(box, chance, most):
    for killed in range(most):
        engine = box.start_cw("run")
        # By its progress, so that on a slow machine the kills do not all fall into the start. One in seven does.
        lines = chance.choice([0, 1, 2, 3, 5, 8, 12])
        until(lambda engine=engine, lines=lines: engine.output().count("\n") >= lines or engine.poll() is not None)
        time.sleep(chance.uniform(0, 0.1 if lines else 0.6))
        engine.kill()
        if engine.wait() >= 0:
            return killed
        if box.status().get("stop_reason"):
            return killed + 1
    box.cw("run")
    return most


def audit(box, actors):
    status = box.status()
    with closing(sqlite3.connect(next(box.root.glob("state/projects/*/store.sqlite")))) as db:
        soundness = db.execute("PRAGMA integrity_check").fetchone()[0]
        booked = db.execute("SELECT agent, id, status FROM dispatches WHERE round IS NOT NULL").fetchall()
    heard = Counter((name, re.search(r"\[cw:(\w+)", whip)[1]) for name, each in actors.items() for whip in each.whips)
    ids, budget = {(agent, dispatch) for agent, dispatch, _ in booked}, status["budget"]
    findings = {
        "not finished": status["stop_reason"] != "done" and status,
        "unsound store": soundness != "ok" and soundness,
        "lost": ids - heard.keys(),
        "doubled": [whip for whip, times in heard.items() if times > 1],
        "unbooked": heard.keys() - ids,
        "left open": [row for row in booked if row[2] != "completed"],
        "miscounted": not budget["rounds"] == budget["cost_usd"] == heard.total() == AGENTS * TURNS and budget,
        "two turns at once": [name for name, actor in actors.items() if (actor.folder / "overlap").exists()],
    }
    return [f"{what}: {found}" for what, found in findings.items() if found]
