"""Kills the engine at random moments while ten agents work, and compares their own records with the ledger."""

import random
import re
import sqlite3
import time
from collections import Counter
from contextlib import closing
from typing import NamedTuple

from tests.lab.actor import Actor, crew
from tests.lab.waiting import until

AGENTS = 10
TURNS = 6
STEP = re.compile(r"(?m)^[\d:]+ +\S+ +(?:task|verdict|whip) ")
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
    chance = random.Random(seed)
    killed = runs = whips = 0
    errors = []
    while killed < kills:
        with make_box() as box:
            actors = {f"a{number}": Actor(box, otherwise=TURN) for number in range(AGENTS)}
            crew(box, actors, guard={"max_rounds": 1000}, prices={"turn": 1})
            killed += run_with_kills(box, chance, kills - killed)
            errors += [f"run {runs}: {error}" for error in audit(box, actors)]
            runs += 1
            whips += sum(len(actor.whips) for actor in actors.values())
    return Soaked(killed, runs, whips, errors)


def run_with_kills(box, chance, most):
    """Takes one run to its end, and returns how often its engine was killed."""
    for killed in range(most):
        engine = box.start_cw("run")
        kill_at_random(engine, chance)
        ended_by_itself = engine.wait() >= 0
        if ended_by_itself:
            return killed
        if box.status().get("stop_reason"):
            return killed + 1
    box.cw("run")
    return most


def kill_at_random(engine, chance):
    """By its progress, so that on a slow machine the kills do not all fall into the start. One in seven does."""
    steps = chance.choice([0, 1, 2, 3, 5, 8, 12])
    until_steps(engine, steps)
    time.sleep(chance.uniform(0, 0.1 if steps else 0.6))
    engine.kill()


def until_steps(engine, count):
    """Or until its end. What it prints about its start is no step."""
    until(lambda: len(STEP.findall(engine.output())) >= count or engine.poll() is not None)


def audit(box, actors):
    status = box.status()
    budget = status["budget"]
    with closing(sqlite3.connect(next(box.root.glob("state/projects/*/store.sqlite")))) as db:
        (integrity,) = db.execute("PRAGMA integrity_check").fetchone()
        rows = db.execute("SELECT agent, id, status FROM dispatches WHERE round IS NOT NULL").fetchall()
    booked = {(agent, dispatch): state for agent, dispatch, state in rows}
    received = received_whips(actors)
    findings = {
        "lost": booked.keys() - received.keys(),
        "doubled": [whip for whip, times in received.items() if times > 1],
        "unbooked": received.keys() - booked.keys(),
        "left open": {whip: state for whip, state in booked.items() if state != "completed"},
        "two turns at once": [name for name, actor in actors.items() if (actor.folder / "overlap").exists()],
    }
    if status["stop_reason"] != "done":
        findings["not finished"] = status
    if integrity != "ok":
        findings["damaged store"] = integrity
    if {budget["rounds"], budget["cost_usd"], received.total()} != {AGENTS * TURNS}:
        findings["miscounted"] = budget
    return [f"{what}: {found}" for what, found in findings.items() if found]


def received_whips(actors):
    """How often each (agent, dispatch id) arrived."""
    received = Counter()
    for name, actor in actors.items():
        for whip in actor.whips:
            dispatch = re.search(r"\[cw:(\w+)", whip)[1]
            received[name, dispatch] += 1
    return received
