"""The model judge's key, and whether the owner has agreed to its use."""

from __future__ import annotations

import io
import os
from pathlib import Path

from adapters.errors import Problem
from cw_tui.config.files import SETTINGS_LIMIT_MB, read_text
from cw_tui.config.settings import JudgeSettings, LlmJudgeSettings


def consented_model(judge: JudgeSettings) -> LlmJudgeSettings | None:
    """A key in the environment is no consent."""
    return judge.llm or (LlmJudgeSettings() if judge.kind == "llm" else None)


def model_wanted(judge: JudgeSettings) -> LlmJudgeSettings | None:
    return consented_model(judge) if judge.kind in ("chain", "llm") or judge.review else None


def find_key(root: Path, variable: str) -> str | None:
    if key := os.environ.get(variable, "").strip():
        return key
    return next(filter(None, (_values(path).get(variable) for path in _env_files(root))), None)


def known_secrets(root: Path, judges: list[JudgeSettings]) -> list[tuple[str, str]]:
    """Names and values for the redactor, which picks the secret ones by their names."""
    variables = list(os.environ.items())
    for path in _env_files(root):
        try:
            variables += _values(path).items()
        except Problem:
            continue  # the project's own .env is none of cw's business unless a key is looked up in it
    for model in filter(None, map(consented_model, judges)):
        variables += [("JUDGE_KEY", find_key(root, model.api_key_env) or ""), *model.headers.items()]
    return variables


def _env_files(root: Path) -> list[Path]:
    candidates = (root / ".cyber" / ".env", root / ".env", Path.home() / ".cyber-overseer" / ".env")
    return [path for path in candidates if os.path.isfile(path)]


def _values(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream  # `dotenv_values` would log each line that it cannot read

    lines = parse_stream(io.StringIO(read_text(path, "key file", SETTINGS_LIMIT_MB)))
    return {line.key: line.value.strip() for line in lines if line.key and line.value}
