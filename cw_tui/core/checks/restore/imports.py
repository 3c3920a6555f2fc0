"""Pointing an old test's imports at the files that names have moved to."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from cw_tui.core.checks.ecosystems.registry import language_of
from cw_tui.core.checks.file_names import INDEX_FILES


class Move(NamedTuple):
    """The file that a name has left, and the one that it is in now."""

    origin: str
    destination: str


@dataclass(frozen=True)
class _ImportStatement:
    match: re.Match[str]
    """Of one of an ecosystem's `imports` patterns."""

    @property
    def items(self) -> list[str]:
        """What it imports, as written: `total`, or `total as gross`."""
        return [" ".join(item.split()) for item in self.match["names"].split(",") if item.strip()]

    def words_for(self, item: str) -> set[str]:
        return set(re.findall(r"[\w-]+", f"{self.match['module']} {item}"))

    def with_only(self, items: list[str]) -> str:
        """Its text, importing only these."""
        source = self.match.string
        before = source[self.match.start() : self.match.start("names")]
        after = source[self.match.end("names") : self.match.end()]
        return before + ", ".join(items) + after


class ImportRewriter:
    """Takes each new import from the agent's tests, which show how the project spells it."""

    def __init__(self, moves: Mapping[str, Move], renames: Mapping[str, str], new_tests: Mapping[str, str]) -> None:
        """`new_tests` has the text of each, by path."""
        self._moves = moves
        self._renames = renames
        self._new_imports: dict[str, dict[str, _ImportStatement]] = {}
        """By the imported item, and then by the test's path."""
        for path, text in new_tests.items():
            for statement in _import_statements(path, text):
                for item in statement.items:
                    self._new_imports.setdefault(item, {})[path] = statement
        self.followed: dict[str, str] = {}
        """Each name whose import was rewritten, with its new file."""

    def rewrite(self, test: str, text: str) -> str:
        statements = _import_statements(test, text)
        # From the end, so that the positions of the others stay valid.
        for statement in sorted(statements, key=lambda statement: statement.match.start(), reverse=True):
            text = self._rewrite_statement(test, statement, text)
        return text

    def _rewrite_statement(self, test: str, statement: _ImportStatement, text: str) -> str:
        code_after = text[statement.match.end() :]
        kept_items = []
        imports = []
        for item in statement.items:
            new_import = self._import_of_moved_item(test, statement, item)
            if new_import:
                imports.append(new_import)
                continue
            requalified, needed_imports = self._requalify(test, item, code_after)
            imports += needed_imports
            if not needed_imports or re.search(rf"\b{re.escape(item)}\.\w", requalified):
                kept_items.append(item)
            code_after = requalified
        if not imports:
            return text
        if kept_items:
            imports.insert(0, statement.with_only(kept_items))
        return text[: statement.match.start()] + "; ".join(dict.fromkeys(imports)) + code_after

    def _import_of_moved_item(self, test: str, statement: _ImportStatement, item: str) -> str | None:
        name = re.split(r"\W", item)[0]
        move = self._moves.get(name)
        if not move:
            return None
        origin_words = set(map(self._new_name, _module_parts(move.origin)))
        if move.origin not in INDEX_FILES and origin_words.isdisjoint(statement.words_for(item)):
            return None  # it imports a namesake from elsewhere
        new_import = self._new_import(test, item, move.destination)
        if new_import:
            self.followed[name] = move.destination
        return new_import

    def _requalify(self, test: str, module: str, code: str) -> tuple[str, list[str]]:
        """Turns `cart.total` into `pricing.total`. Returns the code, and the imports that it needs now."""
        imports = []

        def requalify_use(use: re.Match[str]) -> str:
            name = use[1]
            move = self._moves.get(name)
            if not move or self._new_name(PurePosixPath(move.origin).stem) != module:
                return use[0]
            new_module = PurePosixPath(move.destination).stem
            new_import = self._new_import(test, new_module, move.destination)
            if new_module == module or not new_import:
                return use[0]
            imports.append(new_import)
            self.followed[name] = move.destination
            return f"{new_module}.{name}"

        return re.sub(rf"\b{re.escape(module)}\.(\w+)", requalify_use, code), imports

    def _new_import(self, test: str, item: str, file: str) -> str | None:
        """A statement of the agent's that imports the item from that file, or from a package around it."""
        by_test = self._new_imports.get(item, {})
        # A module's path may be relative, so the new version of the same test goes before all others.
        statements = [by_test[test]] if test in by_test else by_test.values()
        for statement in statements:
            if not statement.words_for(item).isdisjoint(_module_parts(file)):
                return statement.with_only([item])
        return None

    def _new_name(self, name: str) -> str:
        return self._renames.get(name, name)


def _import_statements(path: str, text: str) -> list[_ImportStatement]:
    language = language_of(path)
    patterns = language.imports if language else ()
    return [_ImportStatement(match) for pattern in patterns for match in re.finditer(pattern, text)]


def _module_parts(file: str) -> tuple[str, ...]:
    return PurePosixPath(file).with_suffix("").parts
