"""The model judge's key, and whether the owner has agreed to its use."""

from __future__ import annotations

import os
from pathlib import Path

from adapters.errors import Problem
from adapters.process.withheld import own_environment
from cw_tui.config.env_files import read_env_file, variables_in
from cw_tui.config.files import SETTINGS_LIMIT_MB
from cw_tui.config.settings import JudgeSettings, LlmJudgeSettings


def consented_model(judge: JudgeSettings) -> LlmJudgeSettings | None:
    """A key in the environment is no consent."""
    return judge.llm or (LlmJudgeSettings() if judge.kind == "llm" else None)


def model_wanted(judge: JudgeSettings) -> LlmJudgeSettings | None:
    return consented_model(judge) if judge.kind in ("chain", "llm") or judge.review else None


def find_key(root: Path, variable: str) -> str | None:
    if key := own_environment().get(variable, "").strip():
        return key
    for folder in (root / ".cyber", root, personal_key_folder()):
        if os.path.isfile(folder / ".env") and (key := _values(folder / ".env").get(variable, "")):
            return key
    return None


def personal_key_folder() -> Path:
    return Path.home() / ".cyber-overseer"


def _values(path: Path) -> dict[str, str]:
    try:
        if path.stat().st_size > SETTINGS_LIMIT_MB << 20:
            raise Problem(f"The key file {path} is over {SETTINGS_LIMIT_MB} MB. Shorten it.")
        return dict(variables_in(read_env_file(path)))
    except OSError as error:
        raise Problem(f"Cannot read the key file {path}: {error.strerror}. Check its permissions.") from error
