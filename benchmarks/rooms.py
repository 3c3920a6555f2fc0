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

import psutil

from benchmarks.table import Row
from tests.lab.room_lab import Host, Proxy, seat_status, serve
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import until

MENTIONS = 1000
TIMED_MENTIONS = 30
IDLE_SECONDS = 60
DROPPED_SHARE = 0.1
MOST_SECONDS_BETWEEN_KILLS = 4
GIVE_UP_SECONDS = 3600
REPEAT = r'printf %s "$0" | grep -o "job [0-9]*" | tail -n 1 | tee -a worked'


def measure() -> list[Row]:
    return [*under_faults(MENTIONS), *without_faults(TIMED_MENTIONS, IDLE_SECONDS)]


def _set_up(box, host, port=None):
    alice = host.guest("alice")
    builder = host.join_with_cw("builder", port)
    agent = {"adapter": "generic-cli", "options": {"command": ["sh", "-c", REPEAT, "{text}"]}}
    box.settings(agent=agent, room={"allow": [alice.id], "turns_per_hour": 1_000_000})
    return alice, builder


class Storm:
    """Posts mentions, while it kills processes and drops requests."""

    def __init__(self, box, host, proxy):
        self.box = box
        self.host = host
        self.proxy = proxy
        self.alice, self.builder = _set_up(box, host, proxy.port)
        self.dice = random.Random(7)
        self.mentions_by_job = {}
        self.kills = 0
        self.drops = []
        proxy.rule = self.forward_unreliably
        self.listener = serve(box)

    def forward_unreliably(self, request):
        throw = random.random()
        if throw > DROPPED_SHARE:
            return self.proxy.forward(request)
        self.drops.append(request.path)
        return self.proxy.lose_answer(request) if throw < DROPPED_SHARE / 2 else None

    def run(self, mentions):
        give_up_at = time.monotonic() + GIVE_UP_SECONDS
        while len(self.mentions_by_job) < mentions or not self.all_are_acked():
            self.post(min(mentions - len(self.mentions_by_job), self.dice.randrange(40)))
            time.sleep(self.dice.uniform(0, MOST_SECONDS_BETWEEN_KILLS))
            self.kill(self.dice.choice(["listener", "listener", "engine", "host"]))
            assert time.monotonic() < give_up_at, self.listener.output()

    def all_are_acked(self):
        return self.builder.acked() >= max(mention["sequence"] for mention in self.mentions_by_job.values())

    def post(self, count):
        for _ in range(count):
            job = f"job {len(self.mentions_by_job)}"
            self.mentions_by_job[job] = self.alice.say(f"@builder {job}")

    def kill(self, victim):
        self.kills += 1
        if victim == "host":
            self.host.kill()
            self.host.start()
        elif victim == "engine":
            self.kill_engine()
        if victim == "listener" or self.listener.poll() is not None:
            self.listener.kill()
            self.listener.wait()
            self.listener = serve(self.box)

    def kill_engine(self):
        pid = self.box.status()["engine"]["pid"]
        if pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def under_faults(mentions: int) -> list[Row]:
    began = time.monotonic()
    with Sandbox() as box:
        host = Host(box)
        with Proxy(host) as proxy:
            storm = Storm(box, host, proxy)
            storm.run(mentions)
            replies = [(post["content"], post["reply_to_message_id"]) for post in storm.builder.posts()]
            turns = len(box.read("worked").splitlines())
    expected = {(job, mention["id"]) for job, mention in storm.mentions_by_job.items()}
    answered = len(expected & set(replies))
    unanswered = mentions - answered
    surplus = len(replies) - answered
    faults = f"{storm.kills} kills, {len(storm.drops)} drops, {time.monotonic() - began:.0f} s"
    return [
        Row(f"Of {mentions:,} mentions under faults: unanswered", f"{unanswered} ({faults})", "0", not unanswered),
        Row("Replies posted twice, or wrong", str(surplus), "0", not surplus),
        Row("Turns that ran twice", str(turns - mentions), "0", turns == mentions),
    ]


def without_faults(mentions: int, idle_seconds: float) -> list[Row]:
    with Sandbox() as box:
        alice, builder = _set_up(box, Host(box))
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
