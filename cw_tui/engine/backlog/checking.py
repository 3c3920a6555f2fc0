"""Running the verify commands on a commit, in a workspace of the backlog."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import os
import re
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from adapters.git.commits import Commit
from adapters.git.removing import remove_tree
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.secrets import Secrets
from cw_tui.core.backlog.failures import ANY_TEST, forgiven_tests, forgiving_only, loads_no_test, named
from cw_tui.core.checks.results.per_test import TestOutcome
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.assignment.workplace import Workplace, checkpoints_for, home_folder
from cw_tui.engine.backlog.ports import free_ports
from cw_tui.engine.ownership import check_marks
from cw_tui.engine.sandbox.settings import RunSandbox, sandbox_for_checks, sandbox_for_setup
from cw_tui.engine.verify.probing import regex_of_globs
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.service import VerifyService
from cw_tui.engine.verify.verifier import EarlierRuns, Verifier, VerifyRun
from cw_tui.engine.workspace.commit_workspace import CommitWorkspace, Setup
from cw_tui.engine.workspace.locks import first_free
from cw_tui.engine.workspace.original import Original
from cw_tui.store.project import Project

_COPYING_MODES = (
    ("pyproject.toml", "UV_LINK_MODE", "copy"),
    ("pnpm-lock.yaml", "npm_config_package_import_method", "clone-or-copy"),
)


@dataclass(frozen=True)
class CheckServices:
    project: Project
    loaded: LoadedSettings
    """With the backlog's workers."""
    secrets: Secrets
    verifying: VerifyService
    marks: Callable[[Project, str], dict[str, str]] = check_marks
    """For the checks' environment. An engine that leaves ends those that have its marks."""


@dataclass(frozen=True)
class TreeResults:
    """How the run's verify commands do on one tree."""

    checks: tuple[CheckResult, ...]
    """The tests in `failing` are forgiven here, so that the later steps have run too."""
    failing: frozenset[str] = frozenset()
    """Without those that `evidence.known_failures` lists."""
    wrote: Mapping[str, str] = field(default_factory=dict)
    """What the commands changed, by the path from the top of the repository."""
    created: Mapping[str, str] = field(default_factory=dict)
    """The digests of the new files among those."""

    @property
    def is_green(self) -> bool:
        return not self.failing and all(check.passed for check in self.checks)

    @property
    def warnings_at_start(self) -> list[str]:
        sentences = [
            f"`{check.command}` {check.outcome} at the start, and names no test. A task lands only once it passes."
            for check in self.checks
            if not check.passed
        ]
        sentences += [
            f"`{check.command}` cannot load its tests at the start. A task lands only once some of them pass."
            for check in self.checks
            if check.passed and self.failing and loads_no_test(check)
        ]
        if self.failing and not sentences:
            tests = named(self.failing)
            sentences.append(f"These tests fail at the start: {tests}. They hold up no task, only the end of the run.")
        return sentences


class SetupFailed(Exception):
    def __init__(self, check: CheckResult) -> None:
        self.check = check


def digest_of(file: Path) -> str:
    """Empty if it is no regular file."""
    if not file.is_file():
        return ""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def workspaces_folder(project: Project) -> Path:
    return project.state_dir.resolve() / "backlog"


@contextlib.contextmanager
def spare_workspace(services: CheckServices) -> Iterator[CheckingWorkspace]:
    """One that is no worker's. The caller may be another process than the engine."""
    with first_free(workspaces_folder(services.project) / ".spare") as home:
        yield CheckingWorkspace(services, home, position=len(services.loaded.agents))


@contextlib.asynccontextmanager
async def throwaway_workspace(services: CheckServices) -> AsyncIterator[CheckingWorkspace]:
    """A new one, which holds nothing that an earlier command made."""
    with first_free(workspaces_folder(services.project) / ".spare") as spare:
        home = spare / "throwaway"
        await asyncio.to_thread(remove_tree, home)  # an engine that was killed has left it
        workspace = CheckingWorkspace(services, home, position=len(services.loaded.agents))
        try:
            yield workspace
        finally:
            await workspace.files.remove()


class CheckingWorkspace:
    def __init__(self, services: CheckServices, home: Path, position: int) -> None:
        """`position` is its worker's, or for a spare one the next after theirs."""
        agents = services.loaded.agents
        backlog = services.loaded.settings.backlog
        self.home = home
        self.settings = agents[position % len(agents)]
        self.commands = list(dict.fromkeys(self.settings.evidence.verify))
        self.mask = services.secrets
        self.formatter = backlog.format
        self.task_id = ""
        self.resets = 0
        self._shown: tuple[str, str] | None = None
        self.services = services
        self._position = position
        self._port = self._free_ports()
        all_commands = [*self.commands, *filter(None, [backlog.setup, backlog.format])]
        original = Original(home_folder(services.project, self.settings), all_commands)
        self.owners_top = original.top
        self.files = CommitWorkspace(home, original, Setup(backlog.setup or "", backlog.setup_inputs))
        self.checkpoints = checkpoints_for(services.project, "", self.files.cwd, (), home / "checkpoints")

    @property
    def workplace(self) -> Workplace:
        variables = {"CW_TASK": self.task_id, "CW_WORKER": str(self._position + 1), "CW_PORT": str(self._port)}
        files = self.files
        env = self._without_hard_links() | files.env | variables
        return Workplace(
            files.cwd,
            env=env,
            relocated=files.relocation.in_command,
            warnings=files.warnings,
            workspace=files.workspace,
        )

    def runner(self, forgiving: Collection[str] = ()) -> CheckRunner:
        runner = self._runner(sandbox_for_checks(self.services.project, self.services.loaded))
        return replace(runner, known_failures=[*runner.known_failures, *forgiving])

    def setup_runner(self) -> CheckRunner:
        return self._runner(sandbox_for_setup(self.services.project, self.services.loaded))

    def from_top(self, path: str) -> str:
        return (self.files.cwd / path).relative_to(self.files.top).as_posix()

    async def reset(self, commit: Commit) -> None:
        self.forget_files()
        await self.files.reset(commit.id)
        self.resets += 1
        self._shown = (commit.tree, commit.id)
        self._port = self._free_ports()
        self.services.secrets.include(self.files.cwd)

    async def show(self, commit: Commit, head: Commit) -> None:
        """Makes the files those of `commit`, as uncommitted changes to `head`. Ignored files stay."""
        if self._shown != (commit.tree, head.id):
            self.forget_files()
            await self.files.switch(commit.id, head.id)
            self._shown = (commit.tree, head.id)

    def forget_files(self) -> None:
        """Somebody may change them from here on."""
        self._shown = None

    async def run(self, command: str) -> CheckResult:
        """For a command of the owner's that is no check."""
        return await self.runner().run(command, self.files.cwd)

    async def set_up(self) -> None:
        """Raises `SetupFailed`."""
        failure = await self.files.set_up(lambda command: self.setup_runner().run(command, self.files.cwd))
        if failure:
            raise SetupFailed(failure)

    async def verify(self, commands: Sequence[str], like: TreeResults | None = None) -> VerifyRun:
        """On the files as they are. Where tests fail in `like`, any test is forgiven: see `held_to`."""
        await self.set_up()
        self.forget_files()
        runner = self.runner([ANY_TEST] if like and like.failing else ())
        earlier = EarlierRuns(None, frozenset(), frozenset(), lambda command: _passed_tests(like, command))
        return await Verifier(self.services.verifying, self.checkpoints, runner).verify(commands, earlier, fresh=True)

    def held_to(
        self, before: TreeResults, checks: Sequence[CheckResult], strict: Collection[str] = ()
    ) -> tuple[CheckResult, ...]:
        """Only what failed before stays forgiven, and in the `strict` commands only what the settings list."""
        known = self._listed_among(forgiven_tests(checks))
        forgiven = known | forgiven_tests(before.checks)
        strict = {*strict, *(check.source for check in checks if loads_no_test(check))}
        return tuple(forgiving_only(known if check.source in strict else forgiven, check) for check in checks)

    def results_of(self, run: VerifyRun, before: TreeResults | None) -> TreeResults:
        checks = run.of_only(self.commands).checks
        forgiven = forgiven_tests(checks)
        failing = forgiven & before.failing if before else frozenset()
        wrote = {self.from_top(path): change for path, change in run.wrote.items()}
        created = {path: digest_of(self.files.top / path) for path, change in wrote.items() if change == "A"}
        return TreeResults(checks, frozenset(failing), wrote, created)

    async def measure(self) -> TreeResults:
        """On the files as they are, of which nothing is known. Raises `SetupFailed`."""
        run = await self.verify(self.commands)
        first = self.results_of(run, None)
        failed = frozenset(test for check in run.checks for test in check.failed_tests)
        if not failed:
            return first
        forgiving = await self.verify(self.commands, replace(first, failing=failed))
        forgiven = forgiven_tests(forgiving.checks)
        failing = forgiven - forgiven_tests(first.checks) - self._listed_among(forgiven)
        return replace(first, checks=forgiving.checks, failing=frozenset(failing))

    def _runner(self, sandbox: RunSandbox | None) -> CheckRunner:
        marks = self.services.marks(self.services.project, self.settings.name)
        return self.workplace.check_runner(self.settings, marks, self.services.secrets, sandbox)

    def _listed_among(self, tests: Collection[str]) -> set[str]:
        globs = self.settings.evidence.known_failures
        pattern = re.compile(regex_of_globs(globs))
        return {test for test in tests if globs and (pattern.match(test) or pattern.match(f"{test}::"))}

    def _without_hard_links(self) -> dict[str, str]:
        """A package that is linked to the tool's store is also the one in the owner's checkout."""
        modes = {name: mode for lock, name, mode in _COPYING_MODES if (self.files.cwd / lock).exists()}
        return {name: mode for name, mode in modes.items() if name not in os.environ}

    def _free_ports(self) -> int:
        return free_ports(str(self.services.project.root), self._position, len(self.services.loaded.agents) + 1)


def _passed_tests(results: TreeResults | None, command: str) -> Collection[str]:
    reports = [check.results for check in results.checks if check.source == command] if results else []
    return {test for report in reports if report for test in report.having(TestOutcome.PASSED)}
