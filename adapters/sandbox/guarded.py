"""The files in a writable project that git, an agent's program or cw would later obey outside the sandbox."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from adapters.git.plumbing import GitFailed, file_stamp, split_nul
from adapters.git.repository import SUBMODULE
from adapters.sandbox.git_files import GitFolders, run_git

SET_ASIDE = ".from-sandbox"

_SETTINGS = {
    "Claude Code": ".claude .mcp.json",
    "Codex": ".codex .agents",
    "opencode": ".opencode opencode.json opencode.jsonc",
    "other agents": ".cursor .dsh .gemini",
    "git's hooks": ".pre-commit-config.yaml lefthook.yml .husky",
    "cw": "cw.toml cw.config.json .cyber/*.config.json .cyber/*.jsonl .cyber/.env .cyber/.gitignore .cyber/id",
}
# What cw starts by name.
_PROGRAMS = "git gh sh bash node tmux bwrap perl notify-send cw claude codex opencode dsh cursor-agent"


def program_paths(root: Path) -> list[Path]:
    """PATH may lead into the project, as it does with an activated venv."""
    folders = [Path(folder) for folder in os.get_exec_path() if folder.startswith(os.path.join(root, ""))]
    return [folder / name for folder in folders for name in _PROGRAMS.split()]


def repository_paths(folders: Iterable[Path], top: Path | None) -> list[Path]:
    """What would make git use another git folder: in these folders, and in the repositories inside `top`."""
    paths = [folder / ".git" for folder in folders]
    paths += [folder / "HEAD" for folder in folders if folder != top]  # git takes that for a git folder too
    if top:
        paths += _nested_repositories(top, file_stamp(top / ".gitmodules"))
    return paths


def settings_paths(folders: Iterable[Path], top: Path | None) -> list[Path]:
    names = " ".join(_SETTINGS.values()).split()
    paths: list[Path] = []
    for folder, name in itertools.product(folders, names):
        paths += folder.glob(name) if "*" in name else [folder / name]
    if top:
        common = GitFolders.of(top).common
        paths += _named_by_settings(top, file_stamp(common / "config"))
        paths += (hook.resolve() for hook in common.glob("hooks/*") if hook.is_symlink())
    return paths


@dataclass(frozen=True)
class Guards:
    """What exists is mounted read-only. No mount protects a link or a missing file, so those are checked later."""

    root: str
    missing: list[str]
    present: list[str]
    links: dict[str, str]
    """The target of each link that is, or leads to, a guarded path. Empty where there is no link."""

    @classmethod
    def on(cls, paths: Iterable[Path], never_links: Iterable[Path], root: Path) -> Guards:
        inside = os.path.join(root, "")
        names = [name for name in map(str, paths) if name.startswith(inside)]
        steps = {step for name in (*names, *map(str, never_links)) for step in _steps_to(name, inside)}
        return cls(
            str(root),
            missing=[name for name in names if not os.path.exists(name)],
            present=[name for name in names if os.path.exists(name)],
            links={step: _target_of(step) for step in sorted(steps)},
        )

    def to_mount(self) -> list[Path]:
        real_paths = (Path(os.path.realpath(path)) for path in self.present)
        return [path for path in real_paths if Path(self.root) in path.parents]

    def set_aside_new(self) -> list[str]:
        """Renames what has appeared, and says so. Nothing is deleted, since the owner may have made it."""
        for folder in sorted({os.path.dirname(path) for path in self.links}):
            _open_up(folder)
        # Links go first, and the outer ones before the inner, so that nothing is renamed through one.
        notices = [_set_aside(path) for path, before in self.links.items() if _is_replaced(path, before)]
        return notices + [_set_aside(path) for path in self.missing if os.path.exists(path)]


def _steps_to(path: str, inside: str) -> Iterator[str]:
    while path.startswith(inside):
        yield path
        path = os.path.dirname(path)


def _open_up(folder: str) -> None:
    """A command can hide a file by locking its folder."""
    if os.path.isdir(folder) and not os.access(folder, os.X_OK) and os.path.realpath(folder) == folder:
        os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)


def _is_replaced(path: str, earlier_target: str) -> bool:
    return _target_of(path) != earlier_target and os.path.lexists(path)


def _target_of(path: str) -> str:
    return os.readlink(path) if os.path.islink(path) else ""


def _set_aside(name: str) -> str:
    path = Path(name)
    kept = next(_free_names(path))
    os.chmod(path.parent, os.stat(path.parent).st_mode | stat.S_IWUSR)
    path.rename(kept)
    return (
        f"{path} appeared while a command was confined, and would take effect outside the sandbox. "
        f"cw has renamed it to {kept.name}."
    )


def _free_names(path: Path) -> Iterator[Path]:
    suffixes = itertools.chain([SET_ASIDE], (f"{SET_ASIDE}-{number}" for number in itertools.count(2)))
    return (free for free in (path.with_name(path.name + suffix) for suffix in suffixes) if not os.path.lexists(free))


@functools.lru_cache(maxsize=64)
def _nested_repositories(top: Path, _modules_stamp: object) -> list[Path]:
    """Remembered, since listing a large repository takes longer than all else."""
    paths = []
    with contextlib.suppress(GitFailed):
        for line in split_nul(run_git(top, "ls-files", "-z", "--stage", "--others", "--exclude-standard")):
            if line.startswith(f"{SUBMODULE} ") or line.endswith("/"):
                folder = top / line.rpartition("\t")[2]
                paths.append(folder / ".git")
                if os.path.lexists(folder / ".git"):
                    paths += _nested_repositories(folder, file_stamp(folder / ".gitmodules"))
    return paths


@functools.lru_cache(maxsize=64)
def _named_by_settings(top: Path, _config_stamp: object) -> list[Path]:
    """The folder of hooks, and the included files."""
    paths = []
    with contextlib.suppress(GitFailed):
        fields = split_nul(run_git(top, "config", "-z", "--list", "--show-origin"))
        for origin, setting in zip(fields[::2], fields[1::2], strict=True):
            name, _, value = setting.partition("\n")
            if not origin.startswith("file:") or not value:
                continue
            if name in ("core.hookspath", "core.fsmonitor") and value not in ("true", "false"):
                paths.append(top / os.path.expanduser(value))
            elif name.startswith("include") and name.endswith(".path"):
                paths.append((top / origin.removeprefix("file:")).parent / os.path.expanduser(value))
    return [Path(os.path.normpath(path)) for path in paths]
