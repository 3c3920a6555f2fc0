"""Which files the user's own repository and git settings ignore."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from adapters.git.plumbing import FileStamp, GitFailed, file_stamp, git, split_nul


@dataclass(frozen=True)
class IgnoreRules:
    top: Path
    """Where the `.gitignore` files begin: the top of the repository, or the folder itself."""
    rule_files: tuple[Path, ...]
    """Ignore rules from outside the tree, the weakest first."""
    tracked: frozenset[str]
    """Files that count although a rule ignores them."""
    sources: tuple[tuple[Path, FileStamp], ...]
    """The files that all this was read from, each with its stamp."""

    def is_stale(self) -> bool:
        return any(file_stamp(path) != stamp for path, stamp in self.sources)


async def read_ignore_rules(root: Path, defaults: Path) -> IgnoreRules:
    """`defaults` holds cw's own rules, which any rule of the user's overrides."""
    rule_files = [defaults, await _personal_rule_file(root)]
    locations = await _ask(root, "rev-parse", "--show-toplevel", "--git-path", "index", "--git-path", "info/exclude")
    top, index, local_rule_file = _parse_locations(root, locations)
    if await _is_part_of_repository(root, top):
        rule_files.append(local_rule_file)
    else:
        top = root

    gitignores_above = [folder / ".gitignore" for folder in root.parents if folder.is_relative_to(top)]
    sources = tuple((path, file_stamp(path)) for path in (index, *rule_files, *gitignores_above))
    readable = tuple(path for path in rule_files if path.is_file() and os.access(path, os.R_OK))
    tracked = b""
    if locations:
        tracked = await _ask(root, "ls-files", "-z", "--cached", "--ignored", *rule_options(readable))
    return IgnoreRules(top, readable, frozenset(split_nul(tracked)), sources)


def rule_options(files: tuple[Path, ...]) -> list[str]:
    from_files = [f"--exclude-from={path}" for path in files]
    return [*from_files, "--exclude-per-directory=.gitignore"]


async def _personal_rule_file(root: Path) -> Path:
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    configured = await _ask(root, "config", "-z", "--path", "--get", "core.excludesFile")
    if configured:
        return root / split_nul(configured)[0]
    return config_home / "git" / "ignore"


def _parse_locations(root: Path, output: bytes) -> tuple[Path, Path, Path]:
    """The repository's top, its index and its `info/exclude`. Outside a repository, where `git init` would put them."""
    lines = os.fsdecode(output).splitlines()
    if len(lines) != 3:
        return root, root / ".git" / "index", root / ".git" / "info" / "exclude"
    top, index, rule_file = ((root / line).resolve() for line in lines)
    return top, index, rule_file


async def _is_part_of_repository(root: Path, top: Path) -> bool:
    """A folder that the repository around it ignores as a whole is no part of that repository."""
    if root == top:
        return True
    if not root.is_relative_to(top):
        return False
    return not await _ask(root, "check-ignore", "--no-index", "--", str(root))


async def _ask(root: Path, *arguments: str) -> bytes:
    """Empty where git has no answer, as outside a repository."""
    try:
        return await git("-c", "core.fsmonitor=false", *arguments, cwd=root)
    except GitFailed:
        return b""
