"""Scripts that may be checks, although no command could be followed to them."""

from __future__ import annotations

import re
import shlex
from pathlib import PurePosixPath

from cw_tui.core.checks.discover.layout import Layout, Role
from cw_tui.core.checks.discover.mentions import MAX_USERS, import_name, script_mention_pattern
from cw_tui.core.checks.discover.script_rating import Rating, ScriptRater
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.ecosystems.registry import PROJECTS, SETTINGS_AND_MANIFESTS, language_of
from cw_tui.core.checks.file_names import ENTRY_POINTS, INDEX_FILES, PROSE, has_build_name
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.languages.scripts import acts_when_run, is_shell

_MAX_CHAIN = 2
_INTERPRETED = Globs("*.{sh,bash,py,js,mjs,cjs,ts,mts,rb,pl,php,ps1}")


class StrayScripts:
    """Fails closed: a script that may be run as a check is one, unless it is known to be the product's."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._tree = layout.tree
        self._survey = layout.survey

    def includes(self, path: str, chain: tuple[str, ...] = ()) -> bool:
        """`chain` are the scripts whose users were asked about on the way to this one."""
        if not self._is_candidate(path):
            return False
        rating = ScriptRater(self._tree).rate(path)
        if not self._is_rated_high_enough(path, rating):
            return False
        users = self._users(path, chain)
        may_be_run = self._may_be_run_unseen(path) or not self._survey.scripts.isdisjoint(users)
        if len(users) > MAX_USERS or not may_be_run:
            return False
        if rating is Rating.POSSIBLE and self._is_imported(path, users):
            return False
        return not any(self._treats_as_product(user, path, chain) for user in users)

    def _is_candidate(self, path: str) -> bool:
        has_possible_callers = self._may_be_run_unseen(path) or bool(self._survey.scripts)
        return has_possible_callers and path not in self._survey.product and self._is_runnable(path)

    def _may_be_run_unseen(self, path: str) -> bool:
        return bool(self._survey.unfollowed) or path in self._survey.possible_scripts

    def _is_runnable(self, path: str) -> bool:
        if path in SETTINGS_AND_MANIFESTS or path in PROJECTS:
            return False
        if path in _INTERPRETED:
            return True
        return not PurePosixPath(path).suffix and self._tree.text(path).startswith("#!")

    def _is_rated_high_enough(self, path: str, rating: Rating) -> bool:
        if rating is Rating.POSSIBLE:
            return self._may_be_run_unseen(path) and not self._looks_like_product(path)
        return rating >= Rating.LIKELY

    def _looks_like_product(self, path: str) -> bool:
        if path in self._survey.possible_scripts:
            return False
        has_product_name = path in ENTRY_POINTS or path in INDEX_FILES or has_build_name(path)
        return has_product_name or path in self._survey.read or not acts_when_run(path, self._tree.text(path))

    def _users(self, path: str, chain: tuple[str, ...]) -> list[str]:
        mentioning = self._tree.matching(script_mention_pattern(path))
        return [user for user in mentioning if user not in (path, *chain) and user not in PROSE]

    def _is_imported(self, path: str, users: list[str]) -> bool:
        if is_shell(path, self._tree.text(path)):
            return False
        statement = rf"\b(?:import|from|require)\b.{{0,200}}\b{re.escape(import_name(path))}\b"
        return any(re.search(statement, self._tree.text(user)) for user in users if language_of(user))

    def _treats_as_product(self, user: str, path: str, chain: tuple[str, ...]) -> bool:
        """Whether a file that mentions `path` tests it, inspects its output, or is product code itself."""
        role = self._layout.role(user, self._tree)
        is_code = language_of(user) is not None
        if role is Role.TEST:
            return is_code
        if role is not Role.SOURCE or not (is_code or self._is_runnable(user)):
            return False
        if path in survey([shlex.quote(f"./{user}")], self._tree).product:
            return True
        return len(chain) < _MAX_CHAIN and not self.includes(user, (*chain, path))
