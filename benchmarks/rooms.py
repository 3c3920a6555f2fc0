"""A Room's listener, with `cw room host` on loopback and an agent that is a line of shell.

- Storm: 1,000 mentions, each with a number that the agent repeats. Meanwhile the listener, the engine or the host gets
  SIGKILL at random moments, and a proxy drops a tenth of the listener's requests, half of those after the host has
  acted. The Room's own log says what was answered, and the agent's how often it worked.
- Hand-over: from the host's time on a mention to the moment at which the engine has started the agent's turn; the
  median of mentions that are posted one at a time.
- Idle: the listener's CPU time over a minute, which holds two long polls and two looks at the Room.
"""

import contextlib
import os
import random
import signal
import time
from collections import Counter

import psutil

from benchmarks.table import Row
from tests.lab.room_lab import Host, Proxy, seat_status, serve
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import until

MENTIONS, TIMED_MENTIONS, IDLE_SECONDS = 1000, 30, 60
DROPPED_SHARE, LONGEST_CALM = 0.1, 4
REPEAT = r'printf %s "$0" | grep -o "job [0-9]*" | tail -n 1 | tee -a worked'


def measure() -> list[Row]:
    return [*storm(MENTIONS), *calm(TIMED_MENTIONS, IDLE_SECONDS)]


def _furnish(box, host, port=None):
    alice, builder = host.guest("alice"), host.join_with_cw("builder", port)
    agent = {"adapter": "generic-cli", "options": {"command": ["sh", "-c", REPEAT, "{text}"]}}
    box.settings(agent=agent, room={"allow": [alice.id], "turns_per_hour": 1_000_000})
    return alice, builder


def storm(mentions: int) -> list[Row]:
    dice, kills, drops, began = random.Random(7), Counter(), [], time.monotonic()
    with Sandbox() as box, Proxy(host := Host(box)) as proxy:
        alice, builder = _furnish(box, host, proxy.port)

        def unreliable(request):
            if (throw := random.random()) > DROPPED_SHARE:
                return proxy.forward(request)
            drops.append(request.path)
            return proxy.lose_answer(request) if throw < DROPPED_SHARE / 2 else None

        proxy.rule, listener, asked = unreliable, serve(box), {}
        while len(asked) < mentions or builder.acked() < asked[f"job {mentions - 1}"]["sequence"]:
            for _ in range(min(mentions - len(asked), dice.randrange(40))):
                job = f"job {len(asked)}"
                asked[job] = alice.say(f"@builder {job}")
            time.sleep(dice.uniform(0, LONGEST_CALM))
            kills[victim := dice.choice(["listener", "listener", "engine", "host"])] += 1
            if victim == "host":
                host.kill()
                host.start()
            elif victim == "engine" and (pid := box.status()["engine"]["pid"]):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            if victim == "listener" or listener.poll() is not None:
                listener.kill()
                listener.wait()
                listener = serve(box)
            assert time.monotonic() - began < 3600, listener.output()
        replies = Counter((post["content"], post["reply_to_message_id"]) for post in builder.posts())
        turns = len(box.read("worked").splitlines())
    unanswered = mentions - sum((job, mention["id"]) in replies for job, mention in asked.items())
    surplus = replies.total() - (mentions - unanswered)
    faults = f"{kills.total()} kills, {len(drops)} drops, {time.monotonic() - began:.0f} s"
    return [
        Row(f"Of {mentions:,} mentions under faults: unanswered", f"{unanswered} ({faults})", "0", not unanswered),
        Row("Replies posted twice, or wrong", str(surplus), "0", not surplus),
        Row("Turns that ran twice", str(turns - mentions), "0", turns == mentions),
    ]


def calm(mentions: int, idle_seconds: float) -> list[Row]:
    with Sandbox() as box:
        alice, builder = _furnish(box, Host(box))
        listener = serve(box)
        for number in range(mentions):
            sequence = alice.say(f"@builder job {number}")["sequence"]
            until(lambda: builder.acked() >= sequence, explain=listener.output)  # noqa: B023
        wait = 1000 * seat_status(box)["seconds_to_accept"]["median"]
        time.sleep(2)
        before = sum(psutil.Process(listener.pid).cpu_times()[:2])
        time.sleep(idle_seconds)
        share = 100 * (sum(psutil.Process(listener.pid).cpu_times()[:2]) - before) / idle_seconds
    return [
        Row("A mention's post to its hand-over", f"{wait:.0f} ms", "100 ms", wait <= 100),
        Row("An idle listener", f"{share:.2f} % of a core", "0.1 %", share <= 0.1),
    ]
