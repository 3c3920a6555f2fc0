"""`cw status --host`, against a real sshd on loopback."""

import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.client.look import projects
from cw_tui.client.look.hosts import Host
from cw_tui.store.project import Project
from cw_tui.store.status import project_status
from tests.lab import places
from tests.lab.ports import free_port
from tests.lab.sandbox import CW, Sandbox
from tests.lab.sshd import Sshd, add_host
from tests.lab.waiting import until

over_ssh = pytest.mark.programs("ssh", "sshd")


@pytest.fixture
def far():
    with Sandbox() as other:
        yield other


def errors(box, *flags):
    answer = json.loads(box.cw("status", "--json", *flags, expect=0).stdout)
    return {error["host"]: error["message"] for error in answer["errors"]}


@over_ssh
def test_other_machines_are_added_and_an_unreachable_one_holds_nothing_up(box, far):
    places.finished(box, "near")
    places.out_of_rounds(far, "far")
    Sshd(box, "lab", remote=far)
    add_host(box, "off", free_port())
    with socket.create_server(("127.0.0.1", 0)) as mute:
        add_host(box, "mute", mute.getsockname()[1])

        status = box.start_cw("status", "--host", "mute", "--host", "off", "--host", "lab")

        until(lambda: "▲ max-rounds" in status.output() and "refused" in status.output(), explain=status.output)
        assert "mute" not in status.output() and "✔ done" in status.output()
    assert status.wait() == 0
    assert "mute\n? unreachable" in status.output() and "off\n? unreachable" in status.output()
    flags = ("--host", "lab", "--host", "off", "--host", "lab")
    assert box.cw("status", "--line", *flags).stdout == "cw ▲ 1 needs you · ? 1 unreachable · ✔ 1 done\n"
    answer = json.loads(box.cw("status", "--json", *flags).stdout)
    hosts = {each["project"]: each["host"] for each in answer["projects"]}
    assert hosts == {str(box.root / "near"): None, str(far.root / "far"): "lab"}


@over_ssh
def test_a_host_with_a_missing_an_odd_or_a_chatty_cw(box, far):
    far.env["PATH"] = "/usr/bin:/bin"
    Sshd(box, "lab", remote=far)
    assert "cw was not found there" in errors(box, "--host", "lab")["lab"]
    assert errors(box, "--host", "lab", "--host-cw", CW) == {}

    (installed := far.home / ".local/bin/cw").parent.mkdir(parents=True)
    installed.write_text(f'#!/bin/sh\necho "Welcome {{to}} the lab"\n{CW} "$@"\necho Goodbye\n')
    installed.chmod(0o755)
    assert errors(box, "--host", "lab") == {}

    installed.write_text("#!/bin/sh\necho '{\"schema\": 2}'\n")
    assert "same version" in errors(box, "--host", "lab")["lab"]

    (box.home / ".ssh/known_hosts").unlink()
    assert "Host key verification failed. `ssh lab` must work" in errors(box, "--host", "lab")["lab"]


def test_without_ssh_the_host_says_what_to_install(box):
    box.env["PATH"] = str(box.bin)

    assert "Install the OpenSSH client" in errors(box, "--host", "lab")["lab"]


@over_ssh
@pytest.mark.programs("tmux")
def test_the_overview_opens_a_panel_on_another_machine_and_a_dropped_connection_stops_nothing(box, far):
    folder, actor = places.working(far, "it's a $shop")
    server = Sshd(box, "lab", remote=far)
    terminal = box.tmux(CW, "status", "--watch", "--host", "lab", size=(100, 24))
    terminal.until(f"lab:{folder}")

    terminal.press("Enter")
    terminal.until("Timeline")
    terminal.press("p")
    until(lambda: (folder / ".cyber/agents/agent/PAUSE").exists() or (folder / ".cyber/PAUSE").exists())
    server.drop_connections()

    terminal.until("Its run keeps going")
    far.cw("resume", cwd=folder, expect=0)
    actor.release()
    terminal.until("✔ 1 done")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def test_whatever_a_host_answers_is_shown_or_called_unreadable(box):
    sound = project_status(Project(places.out_of_rounds(box, "shop")))

    @given(st.data(), JSON)
    def check(data, odd):
        status = json.loads(json.dumps(sound))
        part = data.draw(st.sampled_from([status, status["budget"], status["engine"], status["agents"][0]]))
        part[data.draw(st.sampled_from(sorted(part)))] = odd

        entries = Host("lab").read(json.dumps({"schema": 1, "projects": [status], "errors": []}))

        assert len(projects.table(entries, with_host=True)) == 2 and projects.tally(entries)

    check()
