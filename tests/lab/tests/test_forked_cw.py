"""A forked cw stands in for the installed one, so it must look the same from outside."""

import signal
import sys

import psutil
import pytest

from tests.lab import forked_cw
from tests.lab.actor import job
from tests.lab.sandbox import CW

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every cw is the installed one")


@pytest.fixture(autouse=True)
def always_fork(box):
    box.forks_cw = True


@pytest.mark.parametrize("arguments", [["--version"], ["status", "--no-such-flag"], ["run"], ["status", "--json"]])
def test_it_prints_and_exits_as_the_installed_one(box, arguments):
    forked = box.cw(*arguments)
    installed = box.run(CW, *arguments)
    assert vars(forked) == vars(installed)


def test_other_processes_see_its_folder_environment_and_arguments(box):
    actor = job(box, ["hold"])
    engine = box.start_cw("run", env={"COLOUR": "blå"})
    actor.until_turn(1)
    process = psutil.Process(engine.pid)

    assert isinstance(engine, forked_cw.ForkedCw)
    assert process.cwd() == str(box.project)
    assert process.environ() == box.env | {"COLOUR": "blå"}
    assert process.cmdline()[1:3] == [CW, "run"]
    assert process in box.processes()

    assert engine.poll() is None
    engine.kill()
    assert engine.wait() == -signal.SIGKILL


def test_what_a_fork_cannot_obey_goes_to_the_installed_one(box):
    assert forked_cw.can_fork([CW, "run"], box.env)
    assert not forked_cw.can_fork([CW, "run"], box.env | {"PYTHONPATH": "plugins"})
    assert not forked_cw.can_fork([CW, "run"], box.env | {"LANG": "C"})
    assert not forked_cw.can_fork([CW, "whip", "x" * 2000], box.env)
    assert not forked_cw.can_fork(["other-cw", "run"], box.env)
