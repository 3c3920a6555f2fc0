"""What the user's own repository and settings say about which files count."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from adapters.git.plumbing import GitFailed, git, split, stamp


@dataclass(frozen=True)
class Ignoring:
    top: Path
    """Where the `.gitignore` files begin: the top of the repository, or the folder itself."""
    rule_files: tuple[Path, ...]
    """Ignore rules from outside the tree, the weakest first."""
    tracked: frozenset[str]
    """Files that count although a rule ignores them."""
    sources: tuple[tuple[Path, object], ...]
    """The files that all this was read from, each with its stamp."""

    def is_stale(self) -> bool:
        return any(stamp(path) != seen for path, seen in self.sources)


async def read_ignoring(root: Path, defaults: Path) -> Ignoring:
    """`defaults` holds cw's own rules, which any rule of the user's overrides."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    personal = await _ask(root, "config", "-z", "--path", "--get", "core.excludesFile")
    rules = [defaults, root / split(personal)[0] if personal else settings / "git" / "ignore"]
    places = await _ask(root, "rev-parse", "--show-toplevel", "--git-path", "index", "--git-path", "info/exclude")
    top, index, local = root, root / ".git" / "index", root / ".git" / "info" / "exclude"
    if len(lines := os.fsdecode(places or b"").splitlines()) == 3:
        top, index, local = ((root / line).resolve() for line in lines)
    # A folder that the repository around it ignores as a whole is no part of that repository.
    if top != root and (
        not root.is_relative_to(top) or await _ask(root, "check-ignore", "--no-index", "--", str(root))
    ):
        top = root
    else:
        rules.append(local)
    above = [folder / ".gitignore" for folder in root.parents if folder.is_relative_to(top)]
    sources = tuple((path, stamp(path)) for path in (index, *rules, *above))
    files = tuple(path for path in rules if path.is_file() and os.access(path, os.R_OK))
    tracked = await _ask(root, "ls-files", "-z", "--cached", "--ignored", *rule_options(files)) if places else b""
    return Ignoring(top, files, frozenset(split(tracked or b"")), sources)


def rule_options(files: tuple[Path, ...]) -> list[str]:
    return [*(f"--exclude-from={path}" for path in files), "--exclude-per-directory=.gitignore"]


async def _ask(root: Path, *arguments: str) -> bytes | None:
    """None where git has no answer, as outside a repository."""
    try:
        return await git("-c", "core.fsmonitor=false", *arguments, cwd=root)
    except GitFailed:
        return None
