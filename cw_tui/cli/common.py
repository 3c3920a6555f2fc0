"""What several commands share: the project, the settings, and the flags that override them."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.errors import Problem, UsageProblem
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from cw_tui.config.loading import Loaded
    from cw_tui.store.status import Card, Status

# The flag's destination, and the key that it sets.
_OVERRIDES = {
    "adapter": "agent.adapter",
    "session": "agent.session",
    "plan": "plan",
    "judge": "judge.kind",
    "model": "judge.llm.model",
    "max_rounds": "guard.max_rounds",
    "dry_run": "runtime.dry_run",
    "auto_approve": "guard.auto_approve",
    "report": "journal.report_file",
    "journal_dir": "journal.dir",
    "state_file": "runtime.state_file",
    "log_level": "runtime.log_level",
}

LOG_LEVELS = ("debug", "info", "warn", "error")
_log_level = "info"


def project_of(args: argparse.Namespace) -> Project:
    return Project.find(args.cwd)


def config_of(args: argparse.Namespace) -> Path | None:
    if args.config is None:
        return None
    name = Path(args.config).expanduser()
    for folder in (Path(args.cwd or "."), Path(), project_of(args).root):
        if (folder / name).exists():
            return (folder / name).resolve()
    if name.parent.name == ".cyber":  # a generated one, which the engine restores
        return (project_of(args).root / name).resolve()
    raise UsageProblem(f"There is no settings file {args.config}. Check the path; `cw init` creates one.")


def settings_of(args: argparse.Namespace) -> Loaded:
    from cw_tui.config.loading import load_settings

    return load_settings(project_of(args), config_of(args), overrides_of(args))


def add_overrides(parser: argparse.ArgumentParser, *only: str, tolerates_others: bool = False) -> None:
    """All of them, or `only` those that mean something to this command. It warns of any other that it tolerates."""
    group = parser.add_argument_group("in place of the settings")

    def add(*flags: str, **options: Any) -> None:
        if not only or flags[0] in only:
            group.add_argument(*flags, **options)
        elif tolerates_others:
            group.add_argument(*flags, **options).help = argparse.SUPPRESS

    add("--adapter", "--agent", metavar="ID", help="which agent: claude, codex, ... (`cw adapters`)")
    add("--session", metavar="ID", help="latest, new, or a conversation's id (`cw sessions`)")
    add("--plan", metavar="FILE", help="the plan document")
    add("--judge", metavar="KIND", help="chain, rule, llm or human")
    add("--model", metavar="NAME", help="the model judge's model; naming one allows calls to it")
    add("--max-rounds", metavar="N", type=int, help="how many whips at most")
    add("--dry-run", action="store_true", default=None, help="show what would be sent; send nothing")
    add("--auto-approve", action="store_true", default=None, help="grant permission requests")
    add("--no-quiet-hours", action="store_true", help="ignore both time windows")
    add("--report", metavar="FILE", help="where the report goes")
    add("--journal-dir", metavar="DIR", help="where the journal goes")
    add("--state-file", metavar="FILE", help="where the copy of the state goes")


def overrides_of(args: argparse.Namespace) -> dict[str, Any]:
    chosen = {key: getattr(args, flag, None) for flag, key in _OVERRIDES.items()}
    if chosen["plan"]:
        chosen["plan"] = _plan_from_here(args)
    chosen = {key: value for key, value in chosen.items() if value is not None}
    if getattr(args, "no_quiet_hours", False):
        chosen |= {"guard.quiet_hours": None, "guard.work_window": None}
    overrides: dict[str, Any] = {}
    for key, value in chosen.items():
        *tables, name = key.split(".")
        table = overrides
        for part in tables:
            table = table.setdefault(part, {})
        table[name] = value
    return overrides


def _plan_from_here(args: argparse.Namespace) -> str:
    """Typed in a subfolder, it means the file there, if there is one."""
    here, root = Path(args.cwd or ".").resolve(), project_of(args).root
    return str(here / args.plan) if here != root and (here / args.plan).is_file() else str(args.plan)


def given_flags(args: argparse.Namespace, flags: Iterable[str]) -> list[str]:
    values = {flag: getattr(args, _destination(flag), None) for flag in flags}
    return [flag for flag, value in values.items() if value is not None and value is not False]


def ignore_flags(args: argparse.Namespace, flags: Iterable[str], cause: str) -> None:
    """Takes them out of `args`, and says so."""
    for flag in given_flags(args, flags):
        warn(f"{flag} has no effect: {cause}.")
        setattr(args, _destination(flag), None)


def refuse_flags(args: argparse.Namespace, flags: Iterable[str], cause: str) -> None:
    for flag in given_flags(args, flags):
        raise UsageProblem(f"{flag} {cause}.")


def _destination(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def add_agent_name(parser: argparse.ArgumentParser, meaning: str) -> None:
    """Both `cw pause api` and `cw pause --name api`."""
    either = parser.add_mutually_exclusive_group()
    either.add_argument("agent_name", nargs="?", metavar="AGENT", help=meaning)
    either.add_argument("--name", metavar="AGENT", help="the same")


def number(text: str) -> int:
    """Of a run, a round or a backup. The store holds 64 bits."""
    if int(text).bit_length() > 63:
        raise ValueError(text)
    return int(text)


def add_run_number(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", type=number, metavar="N", help="an earlier run (`cw runs`), in place of the latest")


def agent_name_of(args: argparse.Namespace) -> str | None:
    name: str | None = args.name or args.agent_name
    return name


def one_card(status: Status, name: str | None) -> Card:
    from cw_tui.client.pausing import known_agent

    cards = {card["name"]: card for card in status["agents"]}
    if not cards:
        raise Problem(f"There has been no run in {status['project']}. `cw run` starts one.")
    if name is None and len(cards) > 1:
        raise UsageProblem(f"There are several agents. Choose with --name: {', '.join(cards)}.")
    return cards[known_agent(name, cards)] if name else status["agents"][0]


def in_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def fitted(line: str) -> str:
    """Cut to the terminal's width, if it goes to one."""
    import shutil

    from rich.cells import cell_len, set_cell_size

    width = shutil.get_terminal_size().columns
    return set_cell_size(line, width - 1) + "…" if sys.stdout.isatty() and cell_len(line) > width else line


def set_log_level(level: str) -> None:
    global _log_level
    _log_level = level


def say(text: str) -> None:
    """Prints text that may hold other people's words."""
    from adapters.text import plain

    print(plain(text), flush=True)


def confirm(text: str) -> None:
    """Says that something was done, unless cw is to be quiet."""
    if _log_level in ("debug", "info"):
        say(text)


def warn(text: str) -> None:
    from adapters.text import plain

    if _log_level != "error":
        print(f"cw: warning: {plain(text)}", file=sys.stderr)
