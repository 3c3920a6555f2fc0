"""The remote that a branch of the owner's belongs to."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from adapters.git.attended import attended_git


@dataclass(frozen=True)
class Remote:
    """Its methods raise `GitFailed`."""

    top: Path
    name: str

    @property
    def address(self) -> str:
        return attended_git(self.top, "remote", "get-url", "--", self.name)

    def tips(self, *branches: str) -> dict[str, str]:
        """Of those that exist where a push goes."""
        address = attended_git(self.top, "remote", "get-url", "--push", "--", self.name)
        refs = {f"refs/heads/{branch}": branch for branch in branches}
        lines = attended_git(self.top, "ls-remote", "--heads", "--", address, *refs).splitlines()
        return {refs[ref]: commit for commit, ref in map(str.split, lines) if ref in refs}

    def replace(self, branch: str, old: str, new: str) -> None:
        """By compare-and-swap. `old` is empty for a new branch."""
        ref = f"refs/heads/{branch}"
        options = ("--quiet", "--no-follow-tags", f"--force-with-lease={ref}:{old}")
        attended_git(self.top, "push", *options, "--", self.name, f"{new}:{ref}")


def remote_names(top: Path) -> list[str]:
    return attended_git(top, "remote").splitlines()


def upstream_of(top: Path, branch: str) -> tuple[str, str]:
    """The remote and the branch there. Without an upstream, they are `origin` and the same name."""
    remote = attended_git(top, "config", "--default=.", "--get", f"branch.{branch}.remote")
    if remote == ".":
        return "origin", branch
    ref = attended_git(top, "config", f"--default={branch}", "--get", f"branch.{branch}.merge")
    return remote, ref.removeprefix("refs/heads/")
