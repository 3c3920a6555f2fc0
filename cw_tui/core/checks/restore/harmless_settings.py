"""Settings that can only let tests run. Each ecosystem lists its own, with a pattern for the values."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping

_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(?:(?:#|//).*|/\*[^\n*]*+(?:\*(?!/)[^\n*]*+)*+\*/)")
_WORD = re.compile(r"""[^\s,;:={}()\[\]"']+""")
# The words that a settings file has even when it sets nothing.
_BOILERPLATE = {
    "tool", "pytest", "module.exports", "export", "default", "import", "defineConfig", "from", "vitest/config", "test",
}  # fmt: skip


def is_harmless(key: str, value: object, harmless: Mapping[str, str]) -> bool:
    return key in harmless and re.fullmatch(harmless[key], json.dumps(value, default=str)) is not None


def only_adds_harmless_settings(old: str, new: str, harmless: Mapping[str, str]) -> bool:
    """Whether a settings file, in whatever language, has some of these and is otherwise as it was."""
    setting = "|".join(_setting_pattern(key, value) for key, value in harmless.items())
    if not setting or not re.search(setting, new):
        return False
    old_words = _words_besides(setting, old)
    new_words = _words_besides(setting, new)
    has_lost_words = not Counter(old_words) <= Counter(new_words)
    return not has_lost_words and _without_boilerplate(old_words) == _without_boilerplate(new_words)


def _setting_pattern(key: str, value_pattern: str) -> str:
    return rf"\b{key}[\"']?[ \t]*[:=][ \t]*+(?:{value_pattern})(?=[ \t\r]*(?:[,}}\n]|\Z))"


def _words_besides(setting: str, text: str) -> list[str]:
    without_comments = _COMMENT_LINE.sub("", text)
    return _WORD.findall(re.sub(setting, "", without_comments))


def _without_boilerplate(words: list[str]) -> list[str]:
    return [word for word in words if word not in _BOILERPLATE]
