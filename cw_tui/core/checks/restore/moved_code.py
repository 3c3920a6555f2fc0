"""Code that was renamed or moved. The old tests get its new names and places, and nothing else of the new tests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.ecosystems import INDEXES, language_of
from cw_tui.core.checks.restore.changes import Edit, Reversal, Work
from cw_tui.core.checks.restore.renames import defined, renamed, renames


class _Move(NamedTuple):
    origin: str
    goal: str


def follow_the_code(work: Work, found: Reversal) -> None:
    tests = {path: language for path, edit in found.edits.items() if edit.is_test and (language := language_of(path))}
    old_tests = [path for path in tests if path in work.old]
    if not old_tests:
        return
    before, now = (
        {path: defined(path, tree.text(path)) for path in work.code(Role.SOURCE) if path in tree}
        for tree in (work.old, work.now)
    )
    had, has = (set[str]().union(*side.values()) for side in (before, now))
    pairs = renames(had - has, has - had, map(work.old.text, old_tests), map(work.now.text, tests))
    moves = _moves({path: {pairs.get(name, name) for name in names} for path, names in before.items()}, now)
    imports = _Imports(moves, pairs, {path: work.now.text(path) for path in tests if moves})
    for path in old_tests if pairs or moves else ():
        edit, language = found.edits[path], tests[path]
        text = renamed(path, as_it_was := edit.text or work.old.text(path), pairs)
        if text != as_it_was:
            found.followed |= pairs
        if (text := imports.turned(path, text)) != as_it_was:
            found.edits[path] = replace(edit, text=text)
        if language.package_clause and path not in work.now:
            _follow_to_package(work, found, path, text, moves, language.package_clause)
    found.followed |= imports.followed


def _moves(before: Mapping[str, set[str]], now: Mapping[str, set[str]]) -> dict[str, _Move]:
    """The names that left one file and came to one other. Of two new namesakes, one may be a fake."""

    def alone(side: Mapping[str, set[str]], other: Mapping[str, set[str]]) -> dict[str, str]:
        files: dict[str, list[str]] = {}
        for path, names in side.items():
            for name in names - other.get(path, set()):
                files.setdefault(name, []).append(path)
        return {name: paths[0] for name, paths in files.items() if len(paths) == 1}

    left, came = alone(before, now), alone(now, before)
    return {name: _Move(left[name], came[name]) for name in left.keys() & came.keys()}


def _follow_to_package(
    work: Work, found: Reversal, path: str, text: str, moves: Mapping[str, _Move], clause: str
) -> None:
    """A test that has to lie beside its code takes the place of its successor there."""
    words, names = set(re.findall(r"\w+", text)), defined(path, text) - {PurePosixPath(path).stem}
    folders = {
        _folder(move.goal) for name, move in moves.items() if name in words and _folder(move.origin) == _folder(path)
    }
    for new in work.code(Role.TEST, "A"):
        successor = work.now.text(new)
        is_heir = (
            _folder(new) in folders - {_folder(path)} and names <= defined(new, successor) and work.is_reached(new)
        )
        if is_heir and found.edits.get(new) == Edit("A", True) and (package := re.search(clause, successor)):
            found.edits[new] = Edit("A", True, re.sub(clause, package[0], text, count=1))
            del found.edits[path]
            found.followed[path] = new
            return


class _Imports:
    """The new tests show how the project spells the import of a moved name."""

    def __init__(self, moves: Mapping[str, _Move], pairs: Mapping[str, str], new_tests: Mapping[str, str]) -> None:
        self._moves, self._pairs, self._path = moves, pairs, ""
        self._new: dict[str, dict[str, re.Match[str]]] = {}
        for path, text in new_tests.items():
            for statement in _statements(path, text):
                for item in _items(statement):
                    self._new.setdefault(item, {})[path] = statement
        self.followed: dict[str, str] = {}

    def turned(self, path: str, text: str) -> str:
        self._path = path
        for statement in sorted(_statements(path, text), key=lambda each: -each.start()):
            rest, kept, added = text[statement.end() :], [], list[str]()
            for item in _items(statement):
                if new := self._import_of_moved(item, statement["module"]):
                    added.append(new)
                    continue
                requalified = self._requalified(item, rest, added)
                if requalified == rest or re.search(rf"\b{re.escape(item)}\.\w", requalified):
                    kept.append(item)
                rest = requalified
            if added:
                remaining = [_only(statement, ", ".join(kept))] if kept else []
                text = text[: statement.start()] + "; ".join(dict.fromkeys([*remaining, *added])) + rest
        return text

    def _import_of_moved(self, item: str, module: str) -> str | None:
        name = re.split(r"\W", item)[0]
        if not (move := self._moves.get(name)):
            return None
        is_its_origin = move.origin in INDEXES or _leads_to(f"{module} {item}", move.origin, self._pairs)
        if not (is_its_origin and (new := self._import_from(move.goal, item))):
            return None
        self.followed[name] = move.goal
        return new

    def _requalified(self, module: str, code: str, added: list[str]) -> str:
        """`cart.total` becomes `pricing.total`."""

        def qualified(use: re.Match[str]) -> str:
            move = self._moves.get(use[1])
            if move and self._pairs.get(stem := PurePosixPath(move.origin).stem, stem) == module:
                goal = PurePosixPath(move.goal).stem
                if goal != module and (new := self._import_from(move.goal, goal)):
                    added.append(new)
                    self.followed[use[1]] = move.goal
                    return f"{goal}.{use[1]}"
            return use[0]

        return re.sub(rf"\b{re.escape(module)}\.(\w+)", qualified, code)

    def _import_from(self, file: str, item: str) -> str | None:
        """A path may be relative, so the test's own successor is asked first."""
        known = self._new.get(item, {})
        statements = [known[self._path]] if self._path in known else known.values()
        fitting = (each for each in statements if _leads_to(f"{each['module']} {item}", file, {}))
        return next((_only(statement, item) for statement in fitting), None)


def _statements(path: str, text: str) -> Iterator[re.Match[str]]:
    patterns = language.imports if (language := language_of(path)) else ()
    return (statement for pattern in patterns for statement in re.finditer(pattern, text))


def _items(statement: re.Match[str]) -> list[str]:
    return [" ".join(item.split()) for item in statement["names"].split(",") if item.strip()]


def _only(statement: re.Match[str], names: str) -> str:
    text = statement.string
    return text[statement.start() : statement.start("names")] + names + text[statement.end("names") : statement.end()]


def _leads_to(spelled: str, file: str, pairs: Mapping[str, str]) -> bool:
    """Whether an import names the file, or a package around it."""
    parts = PurePosixPath(file).with_suffix("").parts
    return not {pairs.get(part, part) for part in parts}.isdisjoint(re.findall(r"[\w-]+", spelled))


def _folder(path: str) -> str:
    return path.rpartition("/")[0]
