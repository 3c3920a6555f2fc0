"""An engine whose one worker has two assignments, each with its own plan. With `--die`, it is killed once B is done."""

import os
import signal
import sys

from cw_tui.core.guards import Limits
from cw_tui.engine.assignment.assignment import AssignmentSpec
from cw_tui.engine.request import Request
from cw_tui.engine.run.process import run_engine
from cw_tui.engine.run.run import Audience
from cw_tui.store.project import Project


def assign(loaded, mode):
    (agent,) = loaded.agents
    return [AssignmentSpec(key, mode, settings_for(agent, key), Limits()) for key in ("A", "B")]


def settings_for(agent, key):
    evidence = agent.evidence.model_copy(update={"verify": [f"test -f {key}.txt"]})
    return agent.model_copy(update={"plan": f"{key}.md", "evidence": evidence})


def hear(event):
    print(event["kind"], event["summary"], flush=True)
    if event["kind"] == "report" and "--die" in sys.argv:
        os.kill(os.getpid(), signal.SIGKILL)


sys.exit(run_engine(Project.find(), Request(), Audience(started=print, hear=hear), assign).exit_code)
