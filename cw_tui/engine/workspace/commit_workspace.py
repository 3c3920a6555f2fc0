"""A reusable worktree that holds any commit of the owner's repository, with what the checks need around it."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import Problem
from adapters.git.detached_worktree import attach_detached, record_of
from adapters.git.plumbing import GitFailed, object_id
from adapters.git.private_index import Change, PrivateIndex
from adapters.git.removing import remove_tree
from adapters.git.repository import common_git_folder, git_without_hooks, is_top
from adapters.text import one_line
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.workspace.checkout import CapturedWork, Checkout
from cw_tui.engine.workspace.concurrency import off_the_loop, together
from cw_tui.engine.workspace.listing import NEVER_COPIED
from cw_tui.engine.workspace.mirror import is_real_folder
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.relocation import Relocation
from cw_tui.engine.workspace.setup_inputs import digest_of_inputs
from cw_tui.engine.workspace.setup_products import SetupProducts
from cw_tui.engine.workspace.supplies import Supplies
from cw_tui.engine.workspace.tool_folders import DEPENDENCIES, holds_dependencies, is_cache, is_fixture
from cw_tui.engine.workspace.workspace import Workspace

__all__ = ["CapturedWork", "CommitWorkspace", "Setup"]

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Setup:
    command: str = ""
    inputs: Sequence[str] = ()
    """Globs, besides lock files."""


class CommitWorkspace:
    """It has one user at a time. Any call may be cancelled or killed, and then made again."""

    def __init__(self, home: Path, original: Original, setup: Setup) -> None:
        self._original = original
        self._setup = setup
        self._home = home.resolve()
        with self._explained("read"):
            self._supplies = Supplies(home, original)
        self.top = self._supplies.top
        self.cwd = self._supplies.cwd
        self._products = SetupProducts(self._home, self._supplies.root, setup.command)
        self._checkout: Checkout | None = None
        self._unfilled: list[str] = []
        self._name = os.urandom(8).hex()

    @property
    def workspace(self) -> Workspace:
        return self._supplies

    @property
    def env(self) -> dict[str, str]:
        return self._supplies.env

    @property
    def relocation(self) -> Relocation:
        return self._supplies.relocation

    @property
    def warnings(self) -> list[str]:
        """What the last reset left out, in sentences."""
        unfilled = [
            f"The copy lacks the submodule {one_line(path)}, since yours lacks its commit. Run `git fetch` in it."
            for path in self._unfilled
        ]
        return [*self._supplies.warnings, *unfilled]

    @property
    def owners_env_files(self) -> list[Path]:
        """Those that it has a copy of."""
        copies = [copy for copy in self._supplies.loose_files if os.path.basename(copy).startswith(".env")]
        return [Path(self._owners_path(copy)) for copy in sorted(copies)]

    async def reset(self, commit: str) -> None:
        """For a new task: leaves only that commit's files, the supplies and what setup made."""
        with self._explained("reset"):
            checkout = await self._open()
            commit = await self._resolve(commit, "commit")
            await self._supplies.reset_around(await checkout.files_of(commit), self._products)
            self._unfilled = await checkout.reset(commit, keeps_setup=self._products.has_succeeded)
            await self._drop_unfitting_setup(checkout)
            await self._show_to_git(checkout, commit, commit)
            await off_the_loop(self._products.mark_reset)

    async def switch(self, files: str, head: str) -> None:
        """Within a task: makes `files` the uncommitted work on top of `head`. Ignored files stay."""
        with self._explained("switch"):
            files = await self._resolve(files, "tree")
            head = await self._resolve(head, "commit")
            if not is_real_folder(str(self.top)):
                await self.reset(head)
            checkout = await self._resume()
            await checkout.switch(files, head)
            await self._show_to_git(checkout, files, head)

    async def capture(self, base: str, leave_out: Collection[str] = ()) -> CapturedWork:
        """The files on disk, without what cw, setup or a tool put there. Paths in `leave_out` stay as in `base`."""
        with self._explained("read"):
            base = await self._resolve(base, "tree")
            checkout = await self._resume()
            return await checkout.capture(base, leave_out, await self._staged(checkout, base))

    async def remove_empty_folders(self) -> list[str]:
        """After a capture. No commit holds them, so no check may see them."""
        with self._explained("read"):
            checkout = await self._resume()
            folders = list(filter(self._is_left_empty, await checkout.index.new_folders()))
            for folder in folders:
                remove_tree(self.top / folder)
            return folders

    async def set_up(self, run: Callable[[str], Awaitable[CheckResult]]) -> CheckResult | None:
        """Runs the setup command if it is due. Returns its result if it failed."""
        if not self._setup.command:
            return None
        with self._explained("set up"):
            checkout = await self._resume()
            inputs = await self._inputs(checkout)
            if await off_the_loop(lambda: self._products.is_current(inputs)):
                return None
            await self._begin_setup(checkout)
        try:
            result = await run(self._setup.command)
        finally:
            with self._explained("set up"):
                await self._end_setup(checkout)
        if not result.passed:
            return result
        with self._explained("set up"):
            inputs = await self._inputs(checkout)
            await off_the_loop(lambda: self._products.mark_success(inputs))
        return None

    async def remove(self) -> None:
        with self._explained("remove"):
            if is_top(self._original.top):
                remove_tree(record_of(await common_git_folder(self._original.top), self.top))
            await off_the_loop(lambda: remove_tree(self._home))

    @contextlib.contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except GitFailed as failure:
            raise Problem(
                f"git cannot {verb} the workspace {self._home} ({failure.cause}). "
                "Fix that, or check the free disk space and the permissions, then try again."
            ) from failure
        except OSError as error:
            raise Problem(
                f"cw cannot {verb} the workspace {self._home} ({error}). "
                "Check the free disk space and the permissions, then try again."
            ) from error

    async def _open(self) -> Checkout:
        """Reads the records again if another process has used the workspace, or it was deleted."""
        last_user = self._home / "last-user"
        if self._checkout and last_user.exists() and last_user.read_text() == self._name:
            return self._checkout
        git_folder = await common_git_folder(self._original.top)
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._supplies = Supplies(self._home, self._original, self.top)
        self._products = SetupProducts(self._home, self._supplies.root, self._setup.command)
        self._checkout = Checkout(self._supplies, self._only_work, git_folder)
        last_user.write_text(self._name)
        return self._checkout

    async def _resume(self) -> Checkout:
        """Within a task. The project may have moved since the last call, or cw may have been killed during setup."""
        if not is_real_folder(str(self.top)):
            raise Problem(f"The workspace {self._home} is gone, and the work in it too. Start its task again.")
        checkout = await self._open()
        if not self._supplies.is_filled:
            await self._supplies.refresh_around(await self._tracked(checkout))
        if self._products.is_being_made:
            await self._end_setup(checkout)
        return checkout

    async def _resolve(self, name: str, kind: str) -> str:
        """As the owner's checkout understands it."""
        if _OBJECT_ID.fullmatch(name):
            return name
        arguments = ("rev-parse", "--verify", "--end-of-options", f"{name}^{{{kind}}}")
        return object_id(await git_without_hooks(self._original.top, *arguments))

    async def _show_to_git(self, checkout: Checkout, files: str, head: str) -> None:
        """Sets the HEAD and the index that the agent's own git uses."""
        with checkout.index.draft() as draft:
            if files != head or checkout.overlay.paths:
                await draft.load(head)
            if checkout.overlay.paths:  # or `git status` would show cw's changes as the agent's
                in_head, work = await together(
                    draft.entries_of(head, checkout.overlay.paths), draft.changes_between(head, files)
                )
                await draft.hide(checkout.overlay.paths.intersection(in_head).difference(work))
            record = await attach_detached(checkout.index.git_folder, self.top, head)
            draft.copy_to(record / "index")
        self.cwd.mkdir(parents=True, exist_ok=True)

    async def _staged(self, checkout: Checkout, base: str) -> dict[str, Change]:
        """From the agent's own index, which may be broken."""
        record = record_of(checkout.index.git_folder, self.top)
        try:
            return await PrivateIndex(record, self.top, record / "index").changes_since(base)
        except GitFailed:
            return {}

    def _only_work(self, top: Path, new_paths: list[str]) -> list[str]:
        @functools.cache
        def belongs_to_a_tool(folder: str) -> bool:
            if not folder:
                return False
            full_path = f"{top}{os.sep}{folder}"
            return belongs_to_a_tool(os.path.dirname(folder)) or is_cache(full_path) or holds_dependencies(full_path)

        def is_work(path: str) -> bool:
            full_path = f"{top}{os.sep}{path}"
            if path in NEVER_COPIED:
                return False
            is_of_a_tool = path in DEPENDENCIES or belongs_to_a_tool(os.path.dirname(path))
            if is_of_a_tool and (os.path.lexists(self._owners_path(full_path)) or not is_fixture(top, path)):
                return False
            if path.endswith("/"):
                return full_path.rstrip("/") not in self._products.folders
            return full_path not in self._supplies and full_path not in self._products.files

        return list(filter(is_work, new_paths))

    def _owners_path(self, full_path: str) -> str:
        return f"{self._original.top}{full_path.removeprefix(str(self.top))}"

    def _is_left_empty(self, folder: str) -> bool:
        full_path = f"{self.top}{os.sep}{folder}"
        if full_path in self._products.folders or _has_files(full_path):
            return False
        owners = self._owners_path(full_path)
        is_empty_for_the_owner_too = os.path.isdir(owners) and not _has_files(owners)
        return not is_empty_for_the_owner_too

    async def _tracked(self, checkout: Checkout) -> set[str]:
        tracked = set()
        for each in await checkout.with_submodules():
            prefix = f"{each.top}{os.sep}"
            tracked |= {prefix + path for path in await each.index.paths() if path not in each.overlay.submodules}
        return tracked

    async def _inputs(self, checkout: Checkout) -> str:
        tracked, new = await together(self._tracked(checkout), checkout.scanner.new_work())
        files = [*tracked, *(f"{self.top}{os.sep}{path}" for path in new), *self._supplies.loose_files]
        return await off_the_loop(lambda: digest_of_inputs(self.top, self.cwd, self._setup.inputs, files))

    async def _drop_unfitting_setup(self, checkout: Checkout) -> None:
        if not self._products.has_succeeded:
            return
        for each in await checkout.with_submodules():
            if await each.overlay.drop_unfitting_setup():
                await off_the_loop(self._products.make_due)

    async def _begin_setup(self, checkout: Checkout) -> None:
        checkouts = await checkout.with_submodules()
        for each in checkouts:
            await each.scan()
            await each.overlay.begin_setup()
        await off_the_loop(lambda: self._products.begin(_git_folders(checkouts)))

    async def _end_setup(self, checkout: Checkout) -> None:
        checkouts = await checkout.with_submodules()
        tracked = await self._tracked(checkout)
        await off_the_loop(lambda: self._products.collect(tracked, self._supplies.copies(), _git_folders(checkouts)))
        for each in checkouts:
            await each.scan()
            await each.overlay.end_setup()
        self._products.end()


def _has_files(folder: str) -> bool:
    """A link counts as one."""
    with os.scandir(folder) as entries:
        return any(not entry.is_dir(follow_symlinks=False) or _has_files(entry.path) for entry in entries)


def _git_folders(checkouts: list[Checkout]) -> set[str]:
    return {str(checkout.top / ".git") for checkout in checkouts}
