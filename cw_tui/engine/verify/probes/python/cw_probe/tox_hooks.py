"""tox gives its commands a clean environment, so the probe has to be handed on."""

from __future__ import annotations

import os
from typing import Any

from .report import VARIABLE

_PYTHON_PATH = os.path.dirname(os.path.dirname(__file__))


def hook_tox(api: Any) -> None:
    usual = api.ToxEnv.environment_variables.fget

    def environment_variables(self: Any) -> Any:
        env = usual(self)
        if VARIABLE in os.environ and VARIABLE not in env:
            env[VARIABLE] = os.environ[VARIABLE]
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [_PYTHON_PATH, env.get("PYTHONPATH")]))
        return env

    api.ToxEnv.environment_variables = property(environment_variables)
