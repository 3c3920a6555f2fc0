"""Each guard of the real sandbox, against files, sockets and servers that the test itself makes."""

import socket
import sys
from dataclasses import replace

import pytest

from adapters.sandbox import landlock
from adapters.sandbox.bubblewrap import confined
from adapters.sandbox.confinement import Confinement
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("bwrap")

CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace('@', '\\0'))"
OWN_SERVERS = """import socket
for family, address in [(socket.AF_UNIX, "own.sock"), (socket.AF_UNIX, "\\0own"), (socket.AF_INET, ("127.0.0.1", 0))]:
    server = socket.socket(family)
    server.bind(address)
    server.listen()
    socket.socket(family).connect(server.getsockname())
"""


def needs_landlock(version):
    return pytest.mark.skipif(landlock.landlock_version() < version, reason="the kernel cannot shut these")


@pytest.fixture
def usual(box):
    return Confinement().adding(writable=[box.project])


def passes(box, confinement, *argv):
    return box.run(*confined(confinement, [str(word) for word in argv])).returncode == 0


def sh(box, confinement, script):
    return box.run(*confined(confinement, ["sh", "-c", script]))


def connects(box, confinement, address):
    command = [sys.executable, "-c", CONNECT, address]
    assert box.run(*command).returncode == 0
    return passes(box, confinement, *command)


def listen(box, address):
    server = box.cleanup.enter_context(socket.socket(socket.AF_UNIX))
    server.bind(str(address).replace("@", "\0"))
    server.listen()
    return address


def test_the_deepest_rule_decides_and_all_else_is_read_only(box, usual):
    for name in ("keys/id", "keys/public/id", "token", "notes"):
        box.write(f"../home/{name}", "secret")
    home = box.home
    rules = usual.adding(hidden=[home / "keys", home / "token", home / "missing"], private=[home / "tmp"])
    rules = rules.adding(read_only=[home / "keys/public"])

    assert sh(box, rules, "cd; cat keys/id token; ls keys").stdout == "public\n"
    assert sh(box, rules, "cat ~/keys/public/id ~/notes").stdout == "secretsecret"
    for name in ("new", "notes", "token", "keys/new", "keys/public/id"):
        assert "Read-only" in sh(box, rules, f"echo x >~/{name}").stderr
    assert sh(box, rules, "mkdir a b && touch a/made ~/tmp/gone && mv a/made b && ln b/made a").returncode == 0
    assert (box.project / "b/made").exists() and not (home / "tmp/gone").exists()


def test_a_rule_follows_a_link_which_stays_even_in_a_private_folder(box, usual):
    box.write("../home/dotfiles/netrc", "secret")
    box.write("../elsewhere/notes", "notes")
    (box.home / ".netrc").symlink_to("dotfiles/netrc")
    (box.home / "tmp/link").symlink_to(box.root / "elsewhere")
    rules = usual.adding(hidden=[box.home / ".netrc"], private=[box.home / "tmp"], writable=[box.home / "tmp/link"])

    assert sh(box, rules, "cat ~/.netrc ~/dotfiles/netrc; echo ! >>~/tmp/link/notes").stdout == ""
    assert box.read("../elsewhere/notes") == "notes!\n"


def test_a_protected_file_cannot_be_replaced_by_renaming_a_folder_above_it(box, usual):
    box.write("a/b/settings", "mine")
    rules = usual.adding(read_only=[box.project / "a/b/settings"])
    sh(box, rules, "mv a/b a/old; mv a old; mkdir -p a/b; rm a/b/settings; echo theirs >a/b/settings; touch a/b/new")
    assert box.read("a/b/settings") == "mine" and (box.project / "a/b/new").exists()


def test_even_root_cannot_undo_a_mount(box, usual):
    box.write("../home/keys/id", "secret")
    undo = "umount ~/keys; mount -o remount,rw /; cat ~/keys/id; touch ~/new"
    rules = replace(usual.adding(hidden=[box.home / "keys"]), may_nest=True)
    assert sh(box, rules, f"{undo}; unshare -rm sh -c '{undo}'").stdout == ""
    assert not (box.home / "new").exists()


def test_other_processes_cannot_be_seen_or_signalled(box, usual):
    other = box.start("sleep", "600", env={"TOKEN": "only-for-that-process"})
    done = sh(box, usual, f"cat /proc/*/environ; ls /proc/{other.pid}/root; kill {other.pid}")
    assert "SANDBOX_MARK" in done.stdout and "only-for-that-process" not in done.stdout
    assert other.poll() is None


@pytest.mark.programs("tmux")
def test_a_command_has_no_terminal_to_type_into(box, usual):
    try_it = ["sh", "-c", "if true 2>&- </dev/tty; then echo reached $0; else echo refused $0; fi"]
    terminal = box.tmux("sh", "-c", 'sh -c "$0" outside; "$@" inside; read _', try_it[2], *confined(usual, try_it))
    terminal.until("reached outside")
    terminal.until("refused inside")


@pytest.mark.parametrize("may_nest", [False, True], ids=["with Landlock", "by mounts alone"])
def test_a_socket_from_outside_answers_only_if_it_is_itself_named(box, usual, may_nest):
    rules = replace(usual, may_nest=may_nest)
    in_home = listen(box, box.home / "an agent.sock")
    in_project = listen(box, box.project / "docker.sock")

    assert not connects(box, rules, in_home)
    assert not connects(box, rules, in_project)
    assert not connects(box, rules.adding(writable=[box.home]), in_home)
    assert connects(box, rules.adding(writable=[in_home]), in_home)


def test_a_command_starts_although_a_named_socket_has_just_gone(box, usual):
    path = box.home / "db.sock"
    listen(box, path)
    command = confined(usual.adding(writable=[path]), ["true"])
    path.unlink()
    assert box.run(*command).returncode == 0


@pytest.mark.programs("tmux")
def test_tmux_runs_nothing_for_a_confined_command_but_its_own_tmux_works(box, usual):
    terminal = box.tmux()
    assert not passes(box, usual, "tmux", "-S", terminal.socket, "run-shell", "touch ~/escaped")
    assert not (box.home / "escaped").exists()
    assert (
        sh(box, usual, "tmux -S own new -d; tmux -S own display -p works; tmux -S own kill-server").stdout == "works\n"
    )


@needs_landlock(landlock.SHUTS_ABSTRACT_SOCKETS)
def test_an_abstract_socket_is_shut_although_the_network_is_open(box, usual):
    assert not connects(box, usual, listen(box, f"@{box.mark}"))


@needs_landlock(landlock.SHUTS_ALL_SOCKETS)
def test_a_socket_that_appears_later_is_shut_too(box, usual):
    command = confined(usual, [sys.executable, "-c", CONNECT, str(box.home / "late.sock")])
    listen(box, box.home / "late.sock")
    assert "PermissionError" in box.run(*command).stderr


@pytest.mark.parametrize("network", [True, False])
def test_its_own_servers_answer_and_those_outside_only_with_a_network(box, usual, network):
    rules = replace(usual, network=network)
    server = box.cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    connect = f"import socket; socket.create_connection({server.getsockname()})"

    assert passes(box, rules, sys.executable, "-c", OWN_SERVERS)
    assert passes(box, rules, sys.executable, "-c", connect) is network


def test_exit_codes_and_signals_come_through(box, usual):
    assert sh(box, usual, "exit 7").returncode == 7
    assert sh(box, usual, "kill -9 $$").returncode == 128 + 9
    assert sh(box, usual, "yes | head -1").stderr == ""


@pytest.mark.parametrize(("program", "exit_code"), [("no-such-program", 127), ("./notes", 126), ("true; true", 127)])
def test_a_program_that_cannot_start_is_named(box, usual, program, exit_code):
    box.write("notes", "")
    done = box.run(*confined(usual, [program]))
    assert done.returncode == exit_code
    assert done.stderr.startswith(f"cw could not start {program} in the sandbox: ")


@pytest.mark.parametrize(
    "variables",
    [
        {"LANG": "C"},
        {"LC_ALL": "xx_XX.UTF-8"},
        {"PERL5OPT": "-MNoSuchModule", "PERL5LIB": ".", "PERL_UNICODE": "SDA"},
    ],
    ids=["the plainest locale", "a locale that is not installed", "a Perl project's settings"],
)
def test_a_command_starts_as_it_would_outside(box, usual, variables):
    box.write("strict.pm", "die 'the project has been loaded';")
    box.env |= variables
    show = 'env | sort; grep ^Sig[IB] /proc/self/status; ls /proc/self/fd; printf "[%s]" "$@"'
    command = ["/bin/sh", "-c", show, "sh", "--", "", "-t", "two words", "鞭子 $HOME"]

    inside = box.run(*confined(usual, command))

    assert (inside.stdout, inside.stderr) == (box.run(*command).stdout, "")


def test_a_daemon_that_has_shed_every_mark_dies_with_the_command(box, usual):
    daemon = "setsid env -i flock held sh -c 'touch begun; exec sleep 600' >&- 2>&- &"
    sh(box, replace(usual, dies_with_parent=True), f"{daemon} until [ -e begun ]; do sleep 0.01; done")
    until(lambda: box.run("flock", "--nonblock", "held", "true").returncode == 0)
