"""tox gives its commands a clean environment, so the probe has to be added to it."""

from __future__ import annotations

import os
from typing import Any

from .report import FOLDER_VARIABLE, prepend_path

_PYTHON_PATH = os.path.dirname(os.path.dirname(__file__))


def hook_tox(api: Any) -> None:
    original = api.ToxEnv.environment_variables.fget

    def environment_variables(self: Any) -> Any:
        env = original(self)
        if FOLDER_VARIABLE in os.environ and FOLDER_VARIABLE not in env:
            env[FOLDER_VARIABLE] = os.environ[FOLDER_VARIABLE]
            env["PYTHONPATH"] = prepend_path(_PYTHON_PATH, env.get("PYTHONPATH"))
        return env

    api.ToxEnv.environment_variables = property(environment_variables)
