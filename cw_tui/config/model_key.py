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
    """The model that the settings allow cw to call. A key in the environment is not consent."""
    if judge.llm:
        return judge.llm
    return LlmJudgeSettings() if judge.kind == "llm" else None


def model_wanted(judge: JudgeSettings) -> LlmJudgeSettings | None:
    uses_model = judge.kind in ("chain", "llm") or judge.review
    return consented_model(judge) if uses_model else None


def find_key(root: Path, variable: str) -> str | None:
    key = own_environment().get(variable, "").strip()
    if key:
        return key
    for folder in (root / ".cyber", root, personal_key_folder()):
        key = read_key_file(folder / ".env").get(variable, "")
        if key:
            return key
    return None


def personal_key_folder() -> Path:
    return Path.home() / ".cyber-overseer"


def read_key_file(path: Path) -> dict[str, str]:
    if not os.path.isfile(path):
        return {}
    try:
        if path.stat().st_size > SETTINGS_LIMIT_MB << 20:
            raise Problem(f"The key file {path} is over {SETTINGS_LIMIT_MB} MB. Shorten it.")
        return dict(variables_in(read_env_file(path)))
    except OSError as error:
        raise Problem(f"Cannot read the key file {path}: {error.strerror}. Check its permissions.") from error
