"""In any order of stops, pauses, limits, commands and restarts and fallbacks, no whip is lost, doubled or unbooked."""

import tempfile
from dataclasses import replace
from pathlib import Path

import tomlkit
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from adapters.agents.contract import Fault, Observation, State
from cw_tui.engine.request import Request
from cw_tui.store import commands, history, ledger, runs
from cw_tui.store.project import Project
from cw_tui.store.status import read_status
from tests.engine.run.simulation import Simulation

NAMES = ["api", "web"]
SETTLING_STEPS = 40
# Most of the time would go into flushing the store to a disk.
IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None
TURN_ENDS = [
    Observation(State.IDLE),
    Observation(State.LIMITED),
    Observation(State.ERROR, fault=Fault.PASSING),
    Observation(State.ERROR, fault=Fault.ACCOUNT),
    Observation(State.ERROR, fault=Fault.FAILED),
    Observation(State.INTERRUPTED),
]
# `until` is in seconds from then.
TROUBLES = [*TURN_ENDS[1:5], *(Observation(State.LIMITED, until=100, resumes_itself=does) for does in (False, True))]
names = st.sampled_from(NAMES)
fates = st.sampled_from(["arrives", "is refused", "is lost"])
# After each event the engine runs for some steps, often too few to finish what it does about it. Then it may be hit.
sequels = st.tuples(st.sampled_from(range(1, 25)), st.sampled_from([None, "kill", "stop"]))


def table_of(program):
    return {"adapter": "generic-cli", "options": {"command": [program]}}


class Night(RuleBasedStateMachine):
    fallbacks = ()
    max_rounds = 5

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory(dir=IN_MEMORY)
        root = Path(self.folder.name).resolve()
        guard = {"max_rounds": self.max_rounds, "max_wall_clock": 0, "wait_for_agent_idle": 0, "backoff": "1s"}
        agents = [{"name": name, **table_of(name)} for name in NAMES]
        agents[0]["fallback"] = [table_of(program) for program in self.fallbacks]
        (root / "cw.toml").write_text(tomlkit.dumps({"guard": guard, "agents": agents, "notify": {"beep": False}}))
        self.pause_file = root / ".cyber/PAUSE"
        self.night = Simulation(Project(root, root / "state"), [*NAMES, *self.fallbacks])
        self.store = self.night.store
        self.owed = []

    @initialize()
    def start(self):
        self.night.start_engine(Request())
        self.run_for(SETTLING_STEPS)

    def then(self, sequel):
        steps, blow = sequel
        self.run_for(steps)
        if blow == "kill":
            self.restart("revive")
        elif blow == "stop":
            commands.send(self.store, "stop", None)
        self.run_for(SETTLING_STEPS)
        if self.night.engine is None:
            self.restart("revive")
            self.run_for(SETTLING_STEPS)

    def run_for(self, steps):
        self.night.files_changed()
        self.night.tick(steps, 0.01)

    @rule(seconds=st.sampled_from([1, 60]))
    def time_passes(self, seconds):
        self.night.tick(SETTLING_STEPS, seconds)

    @rule(name=names, end=st.sampled_from([TURN_ENDS[0], *TURN_ENDS]), fate=fates, sequel=sequels)
    def a_turn_ends(self, name, end, fate, sequel):
        for program in self.night.programs_of(name):
            program.next_delivery = fate
            program.end_turn(replace(end, until=end.until and self.night.now + end.until))
        self.then(sequel)

    @rule(name=names, kind=st.sampled_from(["owner", "mention"]), fate=fates, sequel=sequels)
    def somebody_writes_just_before_a_turn_ends(self, name, kind, fate, sequel):
        self.owed.append(ledger.queue(self.store, name, kind, "Hello.")["id"])
        self.a_turn_ends(name, TURN_ENDS[0], fate, sequel)

    @rule(name=names, kind=st.sampled_from(["owner", "mention"]), sequel=sequels)
    def somebody_writes(self, name, kind, sequel):
        self.owed.append(ledger.queue(self.store, name, kind, "Hello.")["id"])
        self.then(sequel)

    @rule(sequel=sequels)
    def the_last_message_is_withdrawn(self, sequel):
        if self.owed and ledger.has_status(self.store, self.owed[-1], "queued"):
            ledger.withdraw(self.store, self.owed.pop())
        self.then(sequel)

    @rule(sequel=sequels)
    def the_owner_pauses_or_resumes(self, sequel):
        if self.pause_file.exists():
            self.pause_file.unlink()
        else:
            self.pause_file.touch()
        self.then(sequel)

    @rule(kind=st.sampled_from(["stop", "continue", "resume"]), name=st.sampled_from([*NAMES, None]), sequel=sequels)
    def the_owner_commands(self, kind, name, sequel):
        commands.send(self.store, kind, name)
        self.then(sequel)

    @rule(more=st.integers(1, 6), sequel=sequels)
    def the_owner_allows_more_rounds(self, more, sequel):
        commands.send(self.store, "limits", None, max_rounds=self.run["max_rounds"] + more)
        self.then(sequel)

    @rule(intent=st.sampled_from(["revive", "revive", "errand"]), sequel=sequels)
    def the_engine_is_killed_and_another_starts(self, intent, sequel):
        self.restart(intent)
        self.then(sequel)

    def restart(self, intent):
        self.night.kill_engine()
        commands.withdraw_older_than(self.store, float("inf"))
        self.night.start_engine(Request(intent, mode=None))

    @property
    def run(self):
        return runs.latest_run(self.store)

    @property
    def dispatches(self):
        return self.store.all("SELECT * FROM dispatches")

    @invariant()
    def nothing_is_doubled_or_unbooked(self):
        assert self.night.broken_promises == []

    @invariant()
    def the_rounds_add_up(self):
        booked = [entry for entry in self.dispatches if entry["round"] is not None]
        cards = read_status(self.store)["agents"]
        assert self.run["rounds"] == len(booked) == sum(card["round"] for card in cards)
        assert self.run["rounds"] <= self.run["max_rounds"]

    @invariant()
    def no_step_was_illegal(self):
        events = history.events(self.store, self.run["id"])
        assert not [event for event in events if "cw or the adapter failed" in event["summary"]]

    def teardown(self):
        try:
            if self.run:
                self.finish_the_night()
                self.nothing_is_lost()
        finally:
            self.night.close()
            self.folder.cleanup()

    def finish_the_night(self):
        self.pause_file.unlink(missing_ok=True)
        for program in self.night.programs.values():
            program.is_finished = True
        self.restart("revive")
        commands.send(self.store, "limits", None, max_rounds=1000)
        for _ in range(100):
            if self.night.engine is None:
                if self.run["stop_reason"] == "done" and not ledger.queued(self.store):
                    return
                self.restart("revive")
            commands.send(self.store, "resume", None)
            self.night.files_changed()
            self.night.tick(20, 10)
            for program in self.night.programs.values():
                program.end_turn(TURN_ENDS[0])
        raise AssertionError(f"The night does not end: {read_status(self.store)}")

    def nothing_is_lost(self):
        self.nothing_is_doubled_or_unbooked()
        self.the_rounds_add_up()
        heard = {wire_id.partition(".")[0] for program in self.night.programs.values() for wire_id in program.heard}
        paid_for = {entry["id"] for entry in self.dispatches if entry["round"] is not None}
        assert paid_for | set(self.owed) <= heard
        assert ledger.in_flight(self.store) == []


class NightWithFallbacks(Night):
    fallbacks = ("api-second", "api-third")
    max_rounds = 20

    @initialize(trouble=st.sampled_from(TROUBLES), fate=fates, sequel=sequels)
    def start(self, trouble, fate, sequel):
        super().start()
        self.a_turn_ends("api", trouble, fate, sequel)

    @rule(troubles=st.lists(st.sampled_from(TROUBLES), min_size=1, max_size=3), fate=fates, sequel=sequels)
    def the_agents_on_duty_are_in_trouble(self, troubles, fate, sequel):
        for trouble in troubles:
            self.a_turn_ends("api", trouble, fate, sequel)
            self.night.tick(SETTLING_STEPS, 0.1)


TestNightWithFallbacks = NightWithFallbacks.TestCase
TestNightWithFallbacks.settings = settings(max_examples=10, stateful_step_count=20)
TestNight = Night.TestCase
TestNight.settings = settings(max_examples=20, stateful_step_count=25)
