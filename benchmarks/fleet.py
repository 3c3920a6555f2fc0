"""What many agents cost.

The total memory is that of the engine and its turn wrappers, one for each working agent. It is their proportional set
size (PSS), in which a shared page counts once. The agents' own programs are not part of it.
"""

import time
from typing import NamedTuple

import psutil

from benchmarks.table import Row
from tests.lab.actor import Actor, crew
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import until

COUNTS = (10, 30, 100, 300)
ROUNDS = 4
IDLE_COUNT = 100
IDLE_SECONDS = 60
MOST_IDLE_PERCENT = 0.5
MOST_ENGINE_MB = 70
MB = 1e6


class Cost(NamedTuple):
    agents: int
    cpu_seconds: float
    engine_mb: float
    """Its resident set, shared pages and all."""
    total_mb: float

    def memory(self):
        return f"engine {self.engine_mb:.0f} MB, {self.total_mb:.0f} MB with the wrappers"

    def grew_at_most_linearly_from(self, smaller):
        factor = self.agents / smaller.agents
        return (
            self.cpu_seconds <= factor * smaller.cpu_seconds
            and self.engine_mb <= factor * smaller.engine_mb
            and self.total_mb <= factor * smaller.total_mb
        )


def measure():
    rows = []
    costs = []
    for count in COUNTS:
        with Sandbox() as box:
            engine = waiting_fleet(box, count)
            costs.append(cost_of(box, engine, count))
            if count == IDLE_COUNT:
                rows.append(idle_row(engine, costs[-1]))
    return [*rows, growth_row(costs)]


def waiting_fleet(box, count):
    """An engine whose agents have each been through some rounds, and are now in a turn that does not end."""
    actors = {f"a{n}": Actor(box, ["echo $turn >work"] * (ROUNDS - 1), "exec sleep 9999") for n in range(count)}
    crew(box, actors, guard={"max_rounds": 10 * count})
    run = box.start_cw("run", "--quiet")
    while not all(len(actor.whips) == ROUNDS for actor in actors.values()):
        assert run.poll() is None, run.output()
        time.sleep(1)
    until(lambda: [card["state"] for card in box.status()["agents"]] == ["working"] * count)
    time.sleep(3)
    return psutil.Process(run.pid)


def cost_of(box, engine, count):
    wrappers = box.processes("wrapper.py")
    assert len(wrappers) >= count, f"found only {len(wrappers)} wrappers for {count} turns"
    total = sum(process.memory_full_info().pss for process in [engine, *wrappers])
    return Cost(count, cpu_seconds(engine), engine.memory_info().rss / MB, total / MB)


def cpu_seconds(process):
    assert process.status() != psutil.STATUS_ZOMBIE, "the engine has ended"
    times = process.cpu_times()
    return times.user + times.system


def idle_row(engine, cost):
    before = cpu_seconds(engine)
    time.sleep(IDLE_SECONDS)
    percent = 100 * (cpu_seconds(engine) - before) / IDLE_SECONDS
    return Row(
        f"{cost.agents} waiting agents",
        f"{percent:.2f} % of a core; {cost.memory()}",
        f"{MOST_IDLE_PERCENT} %; engine {MOST_ENGINE_MB} MB",
        percent <= MOST_IDLE_PERCENT and cost.engine_mb <= MOST_ENGINE_MB,
    )


def growth_row(costs):
    counts = ", ".join(str(cost.agents) for cost in costs)
    return Row(
        f"Engine's CPU and the memory for {ROUNDS} rounds of {counts} agents",
        "; ".join(f"{cost.cpu_seconds:.1f} s, {cost.memory()}" for cost in costs),
        "no faster than the count",
        all(cost.grew_at_most_linearly_from(costs[0]) for cost in costs[1:]),
    )
