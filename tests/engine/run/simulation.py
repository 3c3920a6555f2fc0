"""The real engine and the real store in one process, with simulated agents and a clock that the test moves.

The test turns the event loop by hand, so anything can happen, a kill included, between any two steps of the engine.
"""

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

from adapters.agents.contract import Agent, Delivery, Observation, Outcome, State
from adapters.agents.generic_cli import GenericCli
from cw_tui.core.judging.verdict import Verdict, VerdictStatus
from cw_tui.engine.run.assigning import one_for_each_agent
from cw_tui.engine.run.opening import open_run
from cw_tui.engine.run.run import Audience, RunLoop
from cw_tui.store import ledger
from cw_tui.store.database import Store

# How long a delivery has happened before the engine hears of it: the window in which a kill does most harm.
SECONDS_UNCONFIRMED = 0.08


class AgentProgram:
    """It outlives engines, and takes whatever it is sent: only the engine can keep a whip from arriving twice."""

    def __init__(self):
        self.heard = []
        self.answered = []
        """The dispatches whose turn it has brought to a good end."""
        self.observation = Observation(State.IDLE)
        self.next_delivery = "arrives"
        self.is_finished = False
        self.wake = lambda: None

    @property
    def is_working(self):
        return self.observation.state is State.WORKING

    def end_turn(self, observation, *, is_cut_short=False):
        if self.is_working:
            self.observation = observation
            if observation.state is State.IDLE and not is_cut_short:
                self.answered.append(self.heard[-1].partition(".")[0])
            self.wake()


class Simulation:
    def __init__(self, project, names):
        self.project = project
        self.programs = {name: AgentProgram() for name in names}
        self.store = Store(project)
        self.broken_promises = []
        self.engine = None
        self._now = time.time()
        self._patches = ExitStack()
        self._replace_the_outside_world()

    def start_engine(self, request):
        self.engine = Engine(self, request)

    def kill_engine(self):
        if self.engine:
            with self._own_clock():
                self.engine.kill()
            self.engine = None

    def tick(self, steps, seconds):
        with self._own_clock():
            for _ in range(steps):
                self._now += seconds
                if self.engine:
                    self.engine.step()
        if self.engine and self.engine.task.done():
            self.engine.task.result()
            self.kill_engine()

    def files_changed(self):
        if self.engine:
            self.engine.tell_watchers()

    @property
    def now(self):
        return self._now

    def programs_of(self, worker):
        """Its own agent's, and its fallbacks'."""
        return [program for name, program in self.programs.items() if name.startswith(worker)]

    def hear(self, worker, program, dispatch):
        programs = self.programs_of(worker)
        entry = ledger.get(self.store, dispatch.id.partition(".")[0])
        is_paid = entry["round"] is not None or entry["kind"] == "mention"
        checks = {
            "doubled": any(dispatch.id in each.heard or entry["id"] in each.answered for each in programs),
            "a mention to a fallback": entry["kind"] == "mention" and program is not self.programs[worker],
            "unbooked": entry["status"] != "pending" or not is_paid,
            "sent into a running turn": any(each.is_working for each in programs),
        }
        self.broken_promises += [f"{what}: {entry}" for what, is_so in checks.items() if is_so]
        program.heard.append(dispatch.id)
        program.observation = Observation(State.WORKING)

    def close(self):
        self.kill_engine()
        self.store.close()
        self._patches.close()

    def _replace_the_outside_world(self):
        replacements = {
            "cw_tui.engine.run.team.PlanRounds": self._rounds,
            "cw_tui.engine.run.team.log_paths": list,
            "cw_tui.engine.run.run.end_family": lambda *_: None,
            "cw_tui.engine.worker.worker.end_family": lambda *_: None,
            "cw_tui.engine.output.report_file.exclude": lambda _: True,
            "cw_tui.engine.run.closing.exclude": lambda _: True,
            "adapters.agents.registry.load": lambda _: SimulatedAdapter,
        }
        for target, replacement in replacements.items():
            self._patches.enter_context(patch(target, replacement))
        self._patches.enter_context(patch.object(SimulatedAdapter, "simulation", self))

    def _own_clock(self):
        return patch.multiple(time, time=lambda: self._now, monotonic=lambda: self._now - 1e9)

    def _rounds(self, assignment, workplace, *_):
        return SimulatedRounds(assignment, workplace, self.programs[assignment.worker])


class Engine:
    def __init__(self, simulation, request):
        self.is_alive = True
        self._store = Store(simulation.project, is_engine=True)
        self._watchers = []
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(InlineExecutor())
        self._loop.set_exception_handler(lambda _, context: self._note_error(simulation, context))
        self.task = self._loop.create_task(self._run(request))

    def watch(self, paths, changed):
        self._watchers.append(changed)
        self._loop.call_soon(changed)
        return lambda: None

    def tell_watchers(self):
        for changed in self._watchers:
            self._loop.call_soon(changed)

    def step(self):
        self._loop.call_soon(self._loop.stop)
        self._loop.run_forever()

    def kill(self):
        """Whatever its tasks still do while they unwind reaches neither the store nor an agent."""
        self.is_alive = False
        self._store.close()
        while tasks := asyncio.all_tasks(self._loop):
            for task in tasks:
                task.cancel()
            self.step()
        self._loop.close()

    async def _run(self, request):
        opening = open_run(self._store, request)
        audience = Audience(started=lambda warnings: None)
        return await RunLoop(self._store, opening, request, one_for_each_agent, self, audience).run()

    def _note_error(self, simulation, context):
        if self.is_alive:
            simulation.broken_promises.append(context)


class InlineExecutor(ThreadPoolExecutor):
    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


class SimulatedAdapter(Agent):
    Options = GenericCli.Options
    channel = "headless"
    simulation = None

    async def probe(self):
        raise AssertionError("A run does not probe.")

    async def connect(self):
        self._engine = self.simulation.engine
        self._program = self.simulation.programs[self.context.options["command"][0]]
        self._program.wake = lambda: self._engine.is_alive and self.context.wake()
        await asyncio.sleep(0)

    async def observe(self, dispatch):
        await asyncio.sleep(0)
        seen = dispatch is not None and dispatch.id in self._program.heard
        return replace(self._program.observation, seen=seen, turn=str(len(self._program.heard)))

    async def deliver(self, dispatch):
        await asyncio.sleep(0)
        fate = self._program.next_delivery
        self._program.next_delivery = "arrives"
        if fate == "is refused":
            return Delivery(Outcome.RETRYABLE, "the input box is in use")
        if fate == "arrives" and self._engine.is_alive:
            self.simulation.hear(self.context.name, self._program, dispatch)
        await asyncio.sleep(SECONDS_UNCONFIRMED)
        return Delivery(Outcome.ACCEPTED)

    async def end_turn(self):
        await asyncio.sleep(0)
        if self._engine.is_alive:
            self._program.end_turn(Observation(State.IDLE), is_cut_short=True)


class SimulatedRounds:
    """Done when the program says so. No files are looked at."""

    whip_kind = "whip"

    def __init__(self, assignment, workplace, program):
        self.workplace = workplace
        self.worker = assignment.worker
        self._assignment = assignment
        self._program = program

    async def start(self):
        await asyncio.sleep(0)
        return []

    async def take_start(self):
        await asyncio.sleep(0)

    async def has_changed_files(self):
        await asyncio.sleep(0)
        return False

    join_turn = back_up_edits = take_start

    async def judge(self, given):
        await asyncio.sleep(0)
        self._assignment.progress.unjudged = False
        self._assignment.save()
        return Verdict(VerdictStatus.DONE if self._program.is_finished else VerdictStatus.CONTINUE, "So it says.", 1)

    def whip(self, verdict):
        return "Continue."

    def brief(self):
        return "Work."
