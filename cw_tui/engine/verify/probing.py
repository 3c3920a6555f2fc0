"""Setting up the probes, which report from inside the test runners that a command starts."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.engine.verify.probes.junit import probe as junit
from cw_tui.engine.verify.probes.python.cw_probe.report import (
    FOLDER_VARIABLE,
    REQUEST_FILE,
    ProbeRequest,
    prepend_path,
    read_reports,
)
from cw_tui.engine.verify.shell import in_shell

_PROBES = Path(__file__).with_name("probes")
_PYTHON_PATH = str(_PROBES / "python")
_NODE_OPTION = f"--require {json.dumps(str(_PROBES / 'node' / 'preload.cjs'), ensure_ascii=False)}"
_TOOL = shlex.join([sys.executable, "-I", "-S", str(_PROBES / "cw_tool.py")])
_SHIMMED = [program for ecosystem in ECOSYSTEMS for program in ecosystem.shimmed]
# A shim takes its own folder off PATH. Then it hands a test run to the probe, and anything else to the real program.
_SHIM = """#!/bin/sh
shims={shims}
PATH=":$PATH:"
while case $PATH in *":$shims:"*) true ;; *) false ;; esac; do PATH=${{PATH%%":$shims:"*}}:${{PATH#*":$shims:"}}; done
PATH=${{PATH#:}}
PATH=${{PATH%:}}
case " $* " in *" test "* | *" t "*) [ -z "$CW_RESULTS" ] || exec {tool} {program} "$@" ;; esac
exec {program} "$@"
"""


class Probes:
    """For one run of one command. `folder` is empty, and lies outside the project."""

    def __init__(
        self,
        folder: Path,
        cwd: Path,
        *,
        known_failures: Sequence[str],
        junit_globs: Sequence[str],
        keep_going: bool,
        only: Mapping[str, TestResult] | None,
    ) -> None:
        request = {
            "root": str(cwd.resolve()),
            "known": regex_of_globs(known_failures),
            "junit": list(junit_globs),
            "keep_going": keep_going or only is not None,
            "only": None if only is None else _names_by_file(only),
        }
        (folder / REQUEST_FILE).write_text(json.dumps(request), encoding="utf-8")
        self._folder = folder
        self._request = ProbeRequest(str(folder))
        self._junit_before = junit.remember_stamps(self._request) if junit_globs else {}

    def command(self, command: str) -> str | list[str]:
        prefixes = {"PYTHONPATH": f"{shlex.quote(_PYTHON_PATH)}:", "NODE_OPTIONS": shlex.quote(f"{_NODE_OPTION} ")}
        after_step = ""
        if self._request.junit and self._request.runs_past_failures:
            after_step = f"{_TOOL} junit {shlex.quote(str(self._folder))}"
        return in_shell(command, prefixes, after_step)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        def value_of(name: str) -> str:
            return env.get(name, os.environ.get(name, ""))

        added = {
            FOLDER_VARIABLE: str(self._folder),
            "PYTHONPATH": prepend_path(_PYTHON_PATH, value_of("PYTHONPATH")),
            "NODE_OPTIONS": f"{_NODE_OPTION} {value_of('NODE_OPTIONS')}".strip(),
        }
        if self._write_shims(value_of("PATH")):
            added["PATH"] = os.pathsep.join([str(self._folder), value_of("PATH")])
        return {**env, **added}

    def reports(self) -> list[dict[str, Any] | None]:
        """None stands for a runner that exited before it had reported."""
        from_junit = junit.read_written_since(self._junit_before, self._request)
        return [*read_reports(str(self._folder)), *(report.content() for report in from_junit)]

    def _write_shims(self, path: str) -> bool:
        """Whether any of those programs is installed."""
        if os.name != "posix":
            return False
        installed = [program for program in _SHIMMED if shutil.which(program, path=path)]
        for program in installed:
            shim = self._folder / program
            shim.write_text(_SHIM.format(shims=shlex.quote(str(self._folder)), tool=_TOOL, program=program))
            shim.chmod(0o700)
        return bool(installed)


def regex_of_globs(globs: Sequence[str]) -> str:
    """For Python and JavaScript alike."""
    if not globs:
        return ""
    alternatives = "|".join(_regex_of_glob(glob) for glob in globs)
    return f"^(?:{alternatives})$"


def _regex_of_glob(glob: str) -> str:
    """Only `*` and `?` are special, since ids hold brackets."""
    escaped = re.sub(r"[\\^$.+()[\]{}|]", r"\\\g<0>", glob)
    return re.sub(r"\*+", r"[\\s\\S]*", escaped.replace("?", "."))


def _names_by_file(tests: Mapping[str, TestResult]) -> dict[str, list[str]]:
    names: dict[str, set[str]] = {}
    for test in tests.values():
        names.setdefault(test.file, set()).add(test.name)
    return {file: sorted(names[file]) for file in names}
