"""`cw completion SHELL`. The script holds everything itself, so that pressing Tab starts no Python.

Each script walks the words so far to find the command they name and whether a flag awaits its value.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from shlex import quote
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cw_tui.cli.surface import Argument, Command

FILES, FOLDERS, FREE = ":files", ":folders", ":free"

_BASH = """\
# In ~/.bashrc: eval "$(cw completion bash)"
_cw() {
    local at=cw flag= word current=${COMP_WORDS[COMP_CWORD]} i
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $flag ]]; then [[ $word == = ]] || flag=
        elif [[ $word == -* ]]; then [[ $(_cw_values "$at $word") ]] && flag=$word
        elif [[ $(_cw_flags "$at $word") ]]; then at="$at $word"
        fi
    done
    [[ $flag && $current == = ]] && current=
    local offer kind=
    if [[ $flag ]]; then offer=$(_cw_values "$at $flag")
    elif [[ $current == -* ]]; then offer=$(_cw_flags "$at")
    else offer=$(_cw_words "$at")
    fi
    COMPREPLY=()
    case $offer in :free) return ;; :files) kind=-f ;; :folders) kind=-d ;; esac
    [[ $kind ]] && compopt -o filenames 2>/dev/null
    while IFS= read -r word; do COMPREPLY+=("$word"); done < <(
        if [[ $kind ]]; then compgen $kind -- "$current"; else compgen -W "$offer" -- "$current"; fi
    )
}
complete -F _cw cw
"""

_ZSH = """\
_cw() {
    local at=cw flag= word
    local -a offer
    for word in ${words[2,CURRENT-1]}; do
        if [[ -n $flag ]]; then flag=
        elif [[ $word == -* ]]; then [[ -n $(_cw_values "$at $word") ]] && flag=$word
        elif [[ -n $(_cw_flags "$at $word") ]]; then at="$at $word"
        fi
    done
    if [[ -z $flag && $PREFIX == --*=* ]]; then flag=${PREFIX%%=*}; compset -P 1 '*='; fi
    if [[ -n $flag ]]; then offer=(${(f)"$(_cw_values "$at $flag")"})
    elif [[ $PREFIX == -* ]]; then offer=(${(f)"$(_cw_flags "$at")"})
    else offer=(${(f)"$(_cw_words "$at")"})
    fi
    case $offer[1] in
        :free | '') return 1 ;;
        :files) _files ;;
        :folders) _files -/ ;;
        *) _describe cw offer ;;
    esac
}
if [[ $funcstack[1] == _cw ]]; then _cw "$@"; else compdef _cw cw; fi
"""

_FISH = """\
# cw completion fish > ~/.config/fish/completions/cw.fish
function _cw
    set -l at cw
    set -l flag
    for word in (commandline -opc)[2..-1]
        if set -q flag[1]
            set flag
        else if string match -q -- '-*' $word
            _cw_values "$at $word" | string length -q; and set flag $word
        else if _cw_flags "$at $word" | string length -q
            set at "$at $word"
        end
    end
    set -l current (commandline -ct)
    set -l lead ''
    if not set -q flag[1]; and string match -q -- '--*=*' $current
        set flag (string split -m1 = -- $current)[1]
        set lead "$flag="
        set current (string split -m1 = -- $current)[2]
    end
    set -l offer
    if set -q flag[1]
        set offer (_cw_values "$at $flag")
    else if string match -q -- '-*' $current
        set offer (_cw_flags $at)
    else
        set offer (_cw_words $at)
    end
    switch "$offer[1]"
        case :free
            return
        case :files
            set offer (__fish_complete_path $current)
        case :folders
            set offer (__fish_complete_directories $current '')
    end
    string join \\n -- $lead$offer
end
complete -c cw -f -a '(_cw)'
"""

Offer = list[tuple[str, str]]
"""Each word with its description."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", type=str.lower, choices=("bash", "zsh", "fish"), help="which shell's script")


def main(args: argparse.Namespace) -> int:
    tables = _tables()
    if args.shell == "fish":
        parts = [*(_fish_function(name, table) for name, table in tables.items()), _FISH]
    else:
        parts = [_posix_function(name, table, described=args.shell == "zsh") for name, table in tables.items()]
        zsh_head = '#compdef cw\n# In ~/.zshrc, after compinit: eval "$(cw completion zsh)"'
        parts = [zsh_head, *parts, _ZSH] if args.shell == "zsh" else [*parts, _BASH]
    print(*parts, sep="\n", end="")
    return 0


def _tables() -> dict[str, dict[str, Offer]]:
    """What to offer after some words: further words, flags, or a flag's values."""
    from cw_tui.cli.commands import ALIASES
    from cw_tui.cli.surface import Argument, Command, commands

    known = {command.words[0]: command for command in commands()}
    version = Argument(("--version",), "", "print cw's version")
    root = Command((), "", (*known["run"].arguments, version), tuple(known.values()))
    places = {" ".join(("cw", *command.words)): command for command in root.family()}
    places |= {f"cw {alias}": known[name] for alias, name in ALIASES.items()}
    return {
        "_cw_words": {at: list(_words(command)) for at, command in places.items()},
        "_cw_flags": {
            at: [(flag, each.help) for each in command.arguments for flag in each.flags if flag.startswith("--")]
            for at, command in places.items()
        },
        "_cw_values": {
            f"{at} {flag}": _values(each)
            for at, command in places.items()
            for each in command.arguments
            for flag in each.flags
            if each.value
        },
    }


def _words(command: Command) -> Iterator[tuple[str, str]]:
    yield from ((subcommand.words[-1], subcommand.summary) for subcommand in command.subcommands)
    yield from ((choice, "") for each in command.arguments if not each.flags for choice in each.choices)


def _values(argument: Argument) -> Offer:
    kind = {"FILE": FILES, "PATH": FILES, "DIR": FOLDERS}.get(argument.value, FREE)
    return [(word, "") for word in argument.choices or [kind]]


def _cases(table: dict[str, Offer], separator: str | None) -> dict[tuple[str, ...], list[str]]:
    """The lines to print, with all the places that share them."""
    cases: dict[tuple[str, ...], list[str]] = {}
    for at, offer in table.items():
        if lines := tuple(f"{word}{separator}{about}" if about and separator else word for word, about in offer):
            cases.setdefault(lines, []).append(at)
    return cases


def _posix_function(name: str, table: dict[str, Offer], *, described: bool) -> str:
    cases = [
        f"        {'|'.join(map(quote, places))}) printf '%s\\n' {' '.join(map(quote, lines))} ;;"
        for lines, places in _cases(table, ":" if described else None).items()
    ]
    return "\n".join([f"{name}() {{", "    case $1 in", *cases, "    esac", "}"])


def _fish_function(name: str, table: dict[str, Offer]) -> str:
    def words(texts: tuple[str, ...] | list[str]) -> str:
        return " ".join(quote(text.replace("\\", "\\\\")) for text in texts)

    cases = [
        f"        case {words(places)}\n            printf '%s\\n' {words(lines)}"
        for lines, places in _cases(table, "\t").items()
    ]
    return "\n".join([f"function {name}", "    switch $argv[1]", *cases, "    end", "end"])
