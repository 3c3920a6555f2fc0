"""Scripts, helpers and data of the check that lie among the product's files, under ordinary names."""

from __future__ import annotations

import re
import shlex
from functools import cached_property
from pathlib import PurePosixPath

from cw_tui.core.checks.discover.check_or_product import Judge, Judging, acts_when_run, is_shell
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.layout import Layout, Role
from cw_tui.core.checks.discover.names import builds
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.ecosystems import (
    DATA,
    HELPERS,
    INDEXES,
    PROGRAMS,
    PROSE,
    SETUP,
    SHIPPED,
    TEST_START,
    every,
    language_of,
)

# With more files than this that mention it, a file is taken to be the product's without reading them.
_MOST_USERS = 200
_LONGEST_CHAIN = 2
_PROJECTS = every("projects")
_INTERPRETED = Globs("*.{sh,bash,py,js,mjs,cjs,ts,mts,rb,pl,php,ps1}")
_BEHAVES = re.compile(r"\w\(|=>|\b(?:lambda|class|import|function)\b")


class Helpers:
    """The product too may be used by tests alone. So a helper also has to look like one, and no test bears its name."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self._tree = layout, layout.tree
        self._roles: dict[str, Role] = {}

    def role(self, path: str) -> Role:
        """Of a file of the baseline."""
        if path in self._roles:
            return self._roles[path]
        role = self.layout.role(path, self._tree)
        if role is Role.SOURCE and self._looks_like_one(path) and self._is_used(path) and self._only_by_tests(path):
            role = Role.TEST
        elif role is Role.SOURCE and self._may_be_run_as_a_check(path):
            role = Role.SCRIPT
        if not self._tree.is_waiting:
            self._roles[path] = role
        return role

    def _may_be_run_as_a_check(self, path: str, through: tuple[str, ...] = ()) -> bool:
        """Where the commands could not be followed, a script is a check unless it is known to be the product's."""
        found = self.layout.survey
        may_be_reached = bool(found.unfollowed) or path in found.possible
        if not (may_be_reached or found.scripts) or path in found.product or not self._can_be_run(path):
            return False
        judging = Judge(self._tree).of(path)
        is_plain = judging >= Judging.LIKELY
        if not (is_plain or (judging is Judging.POSSIBLY and may_be_reached and not self._is_likely_product(path))):
            return False
        mention = _mention(path) + "|" + re.sub(r"\W", ".", PurePosixPath(path).name)
        users = [user for user in self._tree.matching(mention) if user not in (path, *through) and user not in PROSE]
        if len(users) > _MOST_USERS or (not may_be_reached and found.scripts.isdisjoint(users)):
            return False
        if not is_plain and any(self._imports(user, path) for user in users):
            return False
        return not any(self._takes_for_product(user, path, through) for user in users)

    def _is_likely_product(self, path: str) -> bool:
        found = self.layout.survey
        if path in found.possible:
            return False
        is_named_so = path in PROGRAMS or path in INDEXES or builds(path)
        return is_named_so or path in found.read or not acts_when_run(path, self._tree.text(path))

    def _can_be_run(self, path: str) -> bool:
        if path in SETUP or path in _PROJECTS:
            return False
        has_no_suffix = not PurePosixPath(path).suffix
        return path in _INTERPRETED or (has_no_suffix and self._tree.text(path).startswith("#!"))

    def _imports(self, user: str, path: str) -> bool:
        text = self._tree.text(user)
        if is_shell(path, self._tree.text(path)) or not language_of(user):
            return False
        name = re.escape(_name(path))
        return re.search(rf"\b(?:import|from|require)\b.{{0,200}}\b{name}\b", text) is not None

    def _takes_for_product(self, user: str, path: str, through: tuple[str, ...]) -> bool:
        """Whether a file that mentions `path` tests it, judges it, or is product code itself."""
        role = self.layout.role(user, self._tree)
        if role is Role.TEST:
            return language_of(user) is not None
        if role is not Role.SOURCE or not (language_of(user) or self._can_be_run(user)):
            return False
        if path in survey([shlex.quote(f"./{user}")], self._tree).product:
            return True
        return len(through) < _LONGEST_CHAIN and not self._may_be_run_as_a_check(user, (*through, path))

    def _looks_like_one(self, path: str) -> bool:
        if path in SHIPPED or path in SETUP:
            return False
        if not (language := language_of(path)):
            return path in DATA
        text = self._tree.text(path)
        only_values = "=" in text and not _BEHAVES.search(text)
        return path in HELPERS or only_values or re.search(language.helper_content, text) is not None

    def _is_used(self, path: str) -> bool:
        """By a test of something else."""
        name, tests = _name(path), self.layout.tests()
        subjects = (re.split(r"test[-_]|[-_.](?:test|spec)|\.", PurePosixPath(test).name) for test in tests)
        if language_of(path) and any(name in subject for subject in subjects):
            return False
        texts = list(filter(re.compile(_mention(path), re.MULTILINE).search, map(self._tree.text, tests)))
        if not (texts and (others := self._modules - {name, PurePosixPath(path).stem})):
            return False
        return any(not TEST_START.search(text) or others.intersection(re.findall(r"\w+", text)) for text in texts)

    def _only_by_tests(self, path: str, through: tuple[str, ...] = ()) -> bool:
        users = [user for user in self._tree.matching(_mention(path)) if user not in (path, *through)]
        return len(users) <= _MOST_USERS and all(
            user in PROSE
            or self.layout.role(user, self._tree) in (Role.TEST, Role.SETTINGS)
            or (
                not through
                and language_of(user)
                and (user in INDEXES or self._looks_like_one(user))
                and self._only_by_tests(user, (path,))
            )
            for user in users
        )

    @cached_property
    def _modules(self) -> set[str]:
        """The words by which a test may import the product."""
        code = (path for path in self._tree if language_of(path) and not self.layout.may_be_test(path))
        return {part for path in code for part in path.rpartition(".")[0].split("/")}


def _name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name or file.stem if path in INDEXES else file.stem


def _mention(path: str) -> str:
    """A pattern that both git and Python read."""
    file = PurePosixPath(path)
    whole, folder, name = (re.sub(r"\W", ".", each) for each in (file.name, file.parent.name, _name(path)))
    if not language_of(path):
        return f"{whole}|[\"']{name}[\"']" + (f"|[\"']([.]*/)*{folder}[\"'/]" if folder else "")
    imported = f"(import|from|package|use|mod)( | .*[^A-Za-z0-9_]){name}([^A-Za-z0-9_]|$)"
    return f"{imported}|[\"'/.]{name}[\"'/.:]|^[ \t]*{name},"
