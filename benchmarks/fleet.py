"""What many agents cost the engine."""

import time

import psutil

from benchmarks.table import Row
from tests.lab.actor import Actor, crew
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import until

COUNTS = (10, 30, 100, 300)
ROUNDS = 4
IDLE_SECONDS = 60
MB = 1e6


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def waiting_fleet(box, count):
    """An engine whose agents have each been through some rounds, and are now in a turn that does not end."""
    actors = {f"a{n}": Actor(box, ["echo $turn >work"] * (ROUNDS - 1), "exec sleep 9999") for n in range(count)}
    crew(box, actors, guard={"max_rounds": 10 * count})
    engine = psutil.Process(box.start_cw("run", "--quiet").pid)
    while not all((actor.folder / f"whip.{ROUNDS}").exists() for actor in actors.values()):
        assert engine.status() != psutil.STATUS_ZOMBIE, "the engine has ended"
        time.sleep(1)
    until(lambda: all(card["state"] == "working" for card in box.status()["agents"]))
    time.sleep(3)
    return engine


def measure():
    rows, costs = [], {}
    for count in COUNTS:
        with Sandbox() as box:
            engine = waiting_fleet(box, count)
            costs[count] = cpu_seconds(engine), engine.memory_info().rss / MB
            if count == 100:
                time.sleep(IDLE_SECONDS)
                share, memory = 100 * (cpu_seconds(engine) - costs[count][0]) / IDLE_SECONDS, costs[count][1]
                wrappers = sum(each.memory_full_info().pss for each in box.processes("wrapper.py")) / MB
                said = f"{share:.2f} % of a core, {memory:.0f} MB; the wrappers {wrappers:.0f} MB together (PSS)"
                rows.append(Row("Engine with 100 waiting agents", said, "0.5 %, 70 MB", share <= 0.5 and memory <= 70))
    each = [[cost / count for cost in costs[count]] for count in COUNTS]
    linear = all(per_agent <= least for more in each[1:] for per_agent, least in zip(more, each[0], strict=True))
    said = "; ".join(f"{cpu:.1f} s, {memory:.0f} MB" for cpu, memory in costs.values())
    what = f"Engine's CPU and memory for {ROUNDS} rounds of 10, 30, 100, 300 agents"
    return [*rows, Row(what, said, "no faster than the count", linear)]
