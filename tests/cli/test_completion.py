"""Tab, pressed in each real shell."""

import pytest

from tests.lab.waiting import until

SHELLS = {
    "bash": (["bash", "--norc"], 'eval "$(cw completion bash)"'),
    "zsh": (["zsh", "-f"], 'autoload compinit; compinit -u -D; eval "$(cw completion zsh)"'),
    "zsh-fpath": (
        ["zsh", "-f"],
        "cw completion zsh > ~/_cw; fpath=(~ $fpath); autoload compinit; compinit -u -D",
    ),
    "fish": (["fish", "--no-config"], "cw completion fish | source"),
}
COMPLETED = {
    "doc": "doctor",
    "status --wa": "status --watch",
    "--cwd sour": "--cwd sources/",
    "--cwd sources --quiet stat": "--cwd sources --quiet status",
    "run --adapter gen": "run --adapter generic-cli",
    "run --judge=hu": "run --judge=human",
    "run --plan My": "run --plan My plan.md",
    "room wh": "room whoami",
    "room status --js": "room status --json",
    "hooks install cur": "hooks install cursor",
    "completion fi": "completion fish",
    "web --no-": "web --no-open",
    "run --max-rounds sour": "run --max-rounds sour",
}


@pytest.mark.programs("tmux", "bash", "zsh", "fish")
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_values_and_paths(box, shell):
    argv, set_up = SHELLS[shell]
    box.write("sources/a.py", "")
    box.write("sourdough.txt", "")
    box.write("My plan.md", "")
    terminal = box.tmux(*argv, size=(120, 40))
    terminal.enter(f"{set_up}; touch ready")
    until((box.project / "ready").exists, explain=terminal.screen)
    # From here on `cw` only writes down what the shell made of the line.
    (box.bin / "cw").write_text('#!/bin/sh\necho "$*" >> heard\n')
    (box.bin / "cw").chmod(0o755)
    terminal.enter("hash -r 2>/dev/null" if shell != "fish" else "")

    for count, typed in enumerate(COMPLETED, 1):
        terminal.type(f"cw {typed}\t\r")
        until(lambda count=count: box.read("heard").count("\n") == count, explain=terminal.screen)

    heard = [line.rstrip("/") for line in box.read("heard").splitlines()]  # zsh takes the slash back at Enter
    assert heard == [line.rstrip("/") for line in COMPLETED.values()]


def test_an_unknown_shell_is_refused_with_the_choices(box):
    assert "zsh" in box.cw("completion", "tcsh", expect=2).stderr
