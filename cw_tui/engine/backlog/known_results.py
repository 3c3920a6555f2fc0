"""The results on the branch's last trees, so that a tree is verified once."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from typing import NamedTuple

from adapters.errors import Problem
from cw_tui.core.backlog.failures import failed_fetch, missing_modules
from cw_tui.core.checks.results.unrunnable import why_it_cannot_run
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import shortened
from cw_tui.engine.backlog.checking import CheckingWorkspace, SetupFailed, TreeResults
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.workspace.disk_tree import read_text

# A result can hold thousands of tests.
_KEPT_TREES = 4
_MANIFESTS = ("pyproject.toml", "setup.cfg", "requirements*.txt", "Pipfile", "package.json")


class OwnersStart(NamedTuple):
    commit: str
    task_commands: Sequence[str]


class KnownResults:
    def __init__(self) -> None:
        self._by_tree: dict[str, TreeResults] = {}
        self._measuring = asyncio.Lock()
        self.latest: TreeResults | None = None
        self.untried: OwnersStart | None = None
        """Set it at a start. The first results are then held against those outside the sandbox."""
        self._refusal: Problem | None = None

    def get(self, tree: str) -> TreeResults | None:
        return self._by_tree.get(tree)

    def remember(self, tree: str, results: TreeResults) -> None:
        self._by_tree.pop(tree, None)
        self._by_tree[tree] = results
        self.latest = results
        if len(self._by_tree) > _KEPT_TREES:
            del self._by_tree[next(iter(self._by_tree))]

    async def of(self, tree: str, workspace: CheckingWorkspace) -> TreeResults:
        """The workspace holds that tree. Raises `Problem` if the commands cannot work there."""
        await require_set_up(workspace)
        results = self.get(tree)
        if results is None:
            async with self._measuring:
                results = self.get(tree) or await workspace.measure()
                self.remember(tree, results)
        if self.untried and workspace.services.loaded.settings.sandbox.checks:
            results = await self._tried_outside(tree, workspace, results)
        for check in results.checks:
            _require_runnable(check, workspace)
        return results

    async def _tried_outside(self, tree: str, workspace: CheckingWorkspace, results: TreeResults) -> TreeResults:
        """Once for all workers."""
        from cw_tui.engine.backlog.sandbox_trial import require_same_outside

        async with self._measuring:
            if self._refusal:
                raise self._refusal
            try:
                if self.untried and await require_same_outside(workspace, *self.untried, tree, results):
                    self.remember(tree, await workspace.measure())
            except Problem as refusal:
                self._refusal = refusal
                raise
            self.untried = None
        return self.get(tree) or results


async def require_set_up(workspace: CheckingWorkspace) -> None:
    try:
        await workspace.set_up()
    except SetupFailed as failure:
        check = failure.check
        raise Problem(
            f"The set-up `{shortened(check.command, 100)}` {check.outcome} in a workspace. "
            f"Fix it, or backlog.setup.{_sandbox_hint(workspace.setup_runner(), check)} "
            f"It printed: {check.output.strip()[-300:] or 'nothing'}"
        ) from None


def _sandbox_hint(runner: CheckRunner, check: CheckResult) -> str:
    if runner.sandbox is None:
        return ""
    return f" {_likely_setting(runner, check) or 'It ran in the sandbox: see [sandbox].'}"


def _likely_setting(runner: CheckRunner, check: CheckResult) -> str:
    if runner.sandbox is None:
        return ""
    from cw_tui.engine.sandbox.needs import hint_after

    return hint_after(runner.sandbox, runner.env, [check])


async def require_formatter(workspace: CheckingWorkspace) -> None:
    """It is run, so the files may change."""
    if not workspace.formatter:
        return
    workspace.forget_files()
    done = await workspace.run(workspace.formatter)
    cause = why_it_cannot_run(done)
    if cause:
        raise Problem(f"`{shortened(done.command, 100)}` cannot run in a workspace ({cause}). Fix backlog.format.")
    hint = "" if done.passed else _likely_setting(workspace.runner(), done)
    if hint:
        raise Problem(f"The formatter `{shortened(done.command, 100)}` {done.outcome}. {hint}")


def _require_runnable(check: CheckResult, workspace: CheckingWorkspace) -> None:
    cause = why_it_cannot_run(check) or _missing_dependency(check, workspace)
    if cause:
        raise Problem(
            f"`{shortened(check.command, 100)}` cannot run in a workspace ({cause}). A workspace has what is committed "
            "and what git ignores. Commit or install what it needs, or name a command that does in backlog.setup."
        )


def _missing_dependency(check: CheckResult, workspace: CheckingWorkspace) -> str:
    """A module that no manifest names may be one that a task is to write."""
    if check.results and set(check.results.tests) - set(check.results.known):
        return ""
    if failed_fetch(check):
        return failed_fetch(check)
    folder = workspace.files.cwd
    manifests = "\n".join(read_text(file) for pattern in _MANIFESTS for file in folder.glob(pattern))
    for module in sorted(missing_modules(check)):
        name = "[-_]".join(map(re.escape, re.split("[-_]", module)))
        is_required = re.search(rf"""(?im)(?<!name = )(?<!"name": )(?:^|["']){name}(?![\w./-])""", manifests)
        is_the_projects = any((folder / parent / module).exists() for parent in (".", "src"))
        if is_required and not is_the_projects:
            return f"{module} is not installed"
    return ""
