"""`cw service`. systemd checks the units; no manager runs here, so a stand-in takes the calls and the test does what
the unit says."""

import json
import plistlib
import shlex
import sys
from pathlib import Path

import pytest

from adapters.services.launchd import Launchd
from cw_tui.rooms.services import service_for
from cw_tui.store.project import Project
from tests.lab.actor import VERIFY, job
from tests.lab.room_lab import answering, seat_status
from tests.lab.waiting import until

SYSTEMCTL = """#!/bin/sh
echo "$*" >> "$HOME/calls"
[ "$2" != show ] || printf 'MainPID=7\\nNRestarts=1\\nExecMainStatus=0\\nActiveState=active\\nSubState=running\\n'
"""
LAUNCHCTL = """#!/bin/sh
case $1 in
print) [ -e "$HOME/loaded" ] && printf 'job = {\\n\\tstate = running\\n\\tpid = 7\\n}\\n'; exit ;;
bootstrap) touch "$HOME/loaded" ;;
bootout) rm "$HOME/loaded" ;;
esac
echo "$1" >> "$HOME/calls"
"""


def stand_in(box, name, script):
    (box.bin / name).unlink(missing_ok=True)
    (box.bin / name).write_text(script)
    (box.bin / name).chmod(0o755)


def calls(box):
    made = (box.home / "calls").read_text().splitlines()
    (box.home / "calls").unlink()
    return made


def units(box):
    return list(box.home.glob(".config/systemd/user/*.service"))


def values(unit, key):
    return [line.partition("=")[2] for line in unit.read_text().splitlines() if line.startswith(f"{key}=")]


def launch(box, unit):
    """With nothing but the unit's environment."""
    env = [*(shlex.split(value)[0] for value in values(unit, "Environment")), f"SANDBOX_MARK={box.mark}"]
    program, *arguments = shlex.split(values(unit, "ExecStart")[0])
    return box.start("env", "-i", *env, program.removeprefix(":"), *arguments, cwd=values(unit, "WorkingDirectory")[0])


@pytest.mark.programs("systemd-analyze")
@pytest.mark.parametrize("scope", [[], ["--system"]])
def test_systemd_accepts_the_unit_whatever_the_folder_is_called(box, scope):
    folder = box.project / 'it\'s 100% "my" $HOME \\ 商店 '
    folder.mkdir()
    printed = box.cw("service", "install", "--print", *scope, "run", cwd=folder, expect=0).stdout
    unit = box.write("cw-test.service", printed)
    verify = ["systemd-analyze", "verify", "--man=no", *(scope or ["--user"]), unit]
    checked = box.run(*verify)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert values(unit, "WantedBy") == ["multi-user.target" if scope else "default.target"]
    assert (len(values(unit, "User")), units(box)) == (len(scope), [])
    assert {"10", "15", "78"} <= set(values(unit, "RestartPreventExitStatus")[0].split())
    box.write("cw-test.service", printed.replace("Restart=on-failure", "Restart=perhaps"))
    assert "perhaps" in box.run(*verify).stderr


@pytest.mark.programs("systemctl")
def test_without_a_running_manager_nothing_is_left_installed(box):
    assert "login session" in box.cw("service", "install", "run", expect=1).stderr
    assert units(box) == []
    assert "no such service" in box.cw("service", "status", expect=3).stdout


def test_a_listener_as_a_service(box, host, proxy, alice, builder):
    stand_in(box, "systemctl", SYSTEMCTL)
    assert "room.allow" in box.cw("service", "install", "room", expect=2).stderr
    actor, env = answering(box, alice), {"SHAREDNET_API_KEY": host.admin("--account-key"), "OPENAI_API_KEY": "sk-dummy"}
    installed = box.cw("service", "install", "room", "--session", "private-id", "--prompt", "Hush.", env=env, expect=0)
    (unit,) = units(box)
    assert "systemd (user) runs" in installed.stdout and "OPENAI_API_KEY will not reach" in installed.stderr
    assert calls(box)[:2] == ["--user daemon-reload", f"--user enable {unit.name}"]
    for secret in (*env.values(), builder.token, host.room, "private-id", "Hush"):
        assert secret not in unit.read_text()

    listener = launch(box, unit)
    alice.say("@builder one")
    until(builder.acked, explain=listener.output)
    assert "cw service stop" in box.cw("room", "stop", expect=1).stderr
    listener.kill()
    listener.wait()
    alice.say("@builder two")
    listener = launch(box, unit)
    until(lambda: builder.said() == ["answer 1", "answer 2"], explain=listener.output)
    assert "Hush." in actor.whips[1] and seat_status(box)["session"] == "private-id"
    host.admin("--revoke", builder.id)
    alice.say("@builder three")
    assert str(listener.wait(90)) in values(unit, "RestartPreventExitStatus")[0].split()
    successor = host.join_with_cw("builder", proxy.port)
    listener = launch(box, unit)
    assert until(successor.said, explain=listener.output) == ["answer 3"]
    assert seat_status(box)["session"] == "private-id"
    printed = box.cw("service", "install", "room", "--print", "--cwd", box.project, cwd=box.home, expect=0)
    assert unit.name in printed.stderr
    assert "--rearm" in box.cw("service", "install", "room", "--rearm", expect=2).stderr

    for verb in ("stop", "start", "restart"):
        box.cw("service", verb, "room", expect=0)
        assert f"--user {verb} {unit.name}" in calls(box)
    (status,) = json.loads(box.cw("service", "status", "--json", expect=0).stdout)["services"]
    assert (status["manager"], status["detail"]) == ("systemd (user)", "active (running), pid 7, 1 restarts")
    box.cw("service", "uninstall", "run", expect=1)
    box.cw("service", "uninstall", expect=0)
    assert f"--user disable --now {unit.name}" in calls(box) and units(box) == []


def test_a_run_as_a_service_keeps_its_settings_and_is_not_begun_again(box):
    stand_in(box, "systemctl", SYSTEMCTL)
    actor = job(box, ["hold", "finish paint", "finish sweep"])
    box.cw("service", "install", "run", "--fresh", expect=2)
    box.cw("service", "install", "run", expect=0)
    (unit,) = units(box)
    engine = launch(box, unit)
    actor.until_turn(1)
    engine.terminate()
    assert engine.wait(90) == 0
    box.write("cw.toml", "not even TOML")
    for said in ("continues", "The run is done"):
        engine = launch(box, unit)
        assert engine.wait(90) == 0 and said in engine.output(), engine.output()
    assert (len(actor.whips), box.status()["stop_reason"]) == (3, "done")


def test_installing_a_running_run_again_takes_the_flags_and_settings_as_they_are_now(box):
    stand_in(box, "systemctl", SYSTEMCTL)
    actor = job(box, ["hold", "hold"])
    box.cw("service", "install", "run", "--max-rounds", "5", expect=0)
    engine = launch(box, *units(box))
    actor.until_turn(1)
    box.settings(agent=actor.table, evidence={"verify": [VERIFY]}, guard={"max_rounds": 9})
    box.cw("service", "install", "run", expect=0)
    engine.terminate()  # as the manager's restart does
    engine.wait()
    launch(box, *units(box))
    actor.until_turn(2)
    assert box.status()["budget"]["max_rounds"] == 9


def test_a_launch_agent_is_not_restarted_when_it_is_blocked(box):
    stand_in(box, "launchctl", LAUNCHCTL)
    launchd = Launchd()
    launchd.install(service_for(Project(box.project), "cw-test", "room"))
    agent = plistlib.loads((box.home / "Library/LaunchAgents/cw-test.plist").read_bytes())
    assert (agent["RunAtLoad"], agent["KeepAlive"], agent["ThrottleInterval"]) == (True, {"SuccessfulExit": False}, 30)
    assert agent["ProgramArguments"][0] == sys.executable and Path(agent["StandardErrorPath"]).is_absolute()
    assert launchd.report("cw-test").running

    assert box.run(*agent["ProgramArguments"]).returncode == 78
    blocked = box.run(*agent["ProgramArguments"], env=agent["EnvironmentVariables"])
    assert blocked.returncode == 0 and "cw service install" in blocked.stderr
    launchd.restart("cw-test")
    launchd.uninstall("cw-test")
    assert calls(box) == ["bootstrap", "bootout"] * 2 and not launchd.report("cw-test").running
