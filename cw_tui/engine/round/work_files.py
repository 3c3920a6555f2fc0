"""Which changes count as work. The plan, the agent's logs and what the checks write do not."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.agent_logs import is_agents_log
from cw_tui.core.checks.ecosystems.registry import combined_globs, language_of
from cw_tui.engine.assignment.progress import Trail
from cw_tui.engine.proof.ignored_files import nested_commits
from cw_tui.engine.verify.verifier import VerifyRun

_MOST_REMEMBERED = 1000
# A file's time comes from a coarser clock.
_CLOCK_TICK = 0.005
_CACHES = combined_globs("caches")


@dataclass
class WorkFiles:
    checkpoints: Checkpoints
    earlier: Trail
    tree: str
    plans: Collection[str]
    job: str
    """The owner's words, which may ask for a log."""
    from_checks: set[str]
    """The files that a check has written in any round, and nobody since."""
    commits: dict[str, str] | None = None
    """Of the repositories that git ignores here. They are looked at only when no file has changed."""

    @classmethod
    async def of(
        cls, checkpoints: Checkpoints, earlier: Trail, run: VerifyRun, plans: Collection[str], job: Sequence[str]
    ) -> WorkFiles:
        from_checks = set(earlier.from_checks)
        if earlier.tree and from_checks - run.byproducts:
            changed = from_checks & (await checkpoints.changes(earlier.tree, run.after)).keys()
            # The agent may have run the check itself, which has now written the same output again.
            from_checks -= {path for path in changed if not _is_output_of(run, checkpoints.root, path)}
        return cls(checkpoints, earlier, run.after, plans, "\n".join(job), from_checks | run.byproducts)

    async def since(self, tree: str) -> list[str]:
        changes = await self.checkpoints.changes(tree, self.tree)
        paths = changes.keys() - self.from_checks - set(self.plans)
        return sorted(path for path in paths if path not in _CACHES and not is_agents_log(path, self.job))

    async def of_this_round(self) -> list[str] | None:
        """With the plan and the logs, which the agent has written too."""
        if self.earlier.tree is None:
            return None
        changes = await self.checkpoints.changes(self.earlier.tree, self.tree)
        return sorted(path for path in changes.keys() - self.from_checks if path not in _CACHES)

    async def has_changed(self, tree: str, commits: dict[str, str] | None) -> bool:
        """Since a moment at which the ignored repositories had those commits, if they are known."""
        if await self.since(tree):
            return True
        if self.commits is None:
            self.commits = await nested_commits(self.checkpoints.root)
        return commits is not None and self.commits != commits

    async def has_moved_on(self) -> bool:
        """Since the last round."""
        return self.earlier.tree is None or await self.has_changed(self.earlier.tree, self.earlier.nested_commits)

    def note_in(self, trail: Trail) -> None:
        trail.from_checks = sorted(self.from_checks)[-_MOST_REMEMBERED:]
        if self.commits is not None:
            trail.nested_commits = self.commits


def _is_output_of(run: VerifyRun, root: Path, path: str) -> bool:
    """The check wrote the file as it found it. Code, or a file that it altered, may be the agent's work, formatted."""
    file = root / path
    if language_of(path) or path in run.wrote or not file.exists():
        return False
    return file.stat().st_mtime >= run.began - _CLOCK_TICK
