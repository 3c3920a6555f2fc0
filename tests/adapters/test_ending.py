"""Ending a command with all that it started."""

import contextlib

import psutil

from adapters.process.ending import end_family
from tests.lab.waiting import until

STEPS = 8


def test_a_script_does_not_go_on_because_its_step_was_ended_before_it(box, monkeypatch):
    terminate = psutil.Process.terminate

    def terminate_on_a_busy_machine(process):
        terminate(process)
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(timeout=0.05)

    monkeypatch.setattr(psutil.Process, "terminate", terminate_on_a_busy_machine)
    script = box.start("sh", "-c", "(sleep 600; touch went-on) & " * STEPS + "wait")
    until(lambda: len(psutil.Process(script.pid).children(recursive=True)) == 2 * STEPS)

    end_family(script.pid)

    assert not (box.project / "went-on").exists()
