"""What the checks refer to outside the project: folders beside it, and scripts and venvs that lead back into it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from adapters.git.repository import top_of
from cw_tui.core.checks.discover.layout import Layout
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.ecosystems.registry import SETTINGS_AND_MANIFESTS, combined_globs, language_of
from cw_tui.core.checks.globs import Globs
from cw_tui.engine.workspace.copy_paths import LEVELS_ABOVE
from cw_tui.engine.workspace.disk_tree import DiskTree, read_text
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.path_mentions import full_paths_in, upward_paths_in
from cw_tui.engine.workspace.tool_folders import venv_around

_MANIFESTS = Globs(
    *SETTINGS_AND_MANIFESTS.patterns, *combined_globs("projects").patterns, *combined_globs("path_lists").patterns
)
_PATH_VARIABLE_ENDINGS = ("PATH", "PWD", "_ENV", "_ENVIRONMENT")
# A log may name the project too, but nothing runs it.
_OUTPUT_FILE = re.compile(r"""(?:>|\btee(?: -a)? ) *(?:"[^"]*"|'[^']*'|[^\s;&|]+)""")
_EDITABLE_INSTALLS = [
    f"{packages}/{name}"
    for packages in ("lib/*/site-packages", "Lib/site-packages")
    for name in ("*.pth", "*.egg-link", "*editable*.py")
]


@dataclass
class References:
    scripts: set[str] = field(default_factory=set)
    """The project's scripts and manifests, in which a full path has to lead to the copy."""
    outside: set[Path] = field(default_factory=set)
    """The files and folders to clone."""
    aliases: dict[str, Path] = field(default_factory=dict)
    """Other ways to write the path of the project or of one of those, through links."""


def find_references(original: Original, sources: Collection[str], *, in_tests: bool = True) -> References:
    """`sources` are the full paths of the project's files. Reading the tests takes most of the time."""
    return _ReferenceSearch(original, sources).run(in_tests=in_tests)


class _ReferenceSearch:
    def __init__(self, original: Original, sources: Collection[str]) -> None:
        self._original = original
        self._top = original.top
        self._sources = sources
        self._layout = _layout_of(original, sources)
        # A command's relative paths may start from any folder that it changes to.
        folders = map(Path, original.absolute(self._layout.survey.folders))
        self._start_folders = sorted(folders, key=lambda folder: folder != original.folder)
        self._found = References()
        self._seen_venvs: set[Path] = set()

    def run(self, *, in_tests: bool) -> References:
        self._add_sources_beside()
        self._search_commands()
        self._search_environment()
        self._search_scripts()
        if in_tests:
            self._search_tests()
        for marker in self._original.folder.glob("*/pyvenv.cfg"):
            self._search_venv(marker.parent.resolve())
        return self._found

    def _add_sources_beside(self) -> None:
        above = self._original.absolute([path for path in self._original.sources if path.startswith("..")])
        self._found.outside.update(path for path in map(Path, above) if self._is_beside(path))

    def _search_commands(self) -> None:
        for command in self._original.commands:
            self._follow_relative_paths(command, self._start_folders)
            self._follow_full_paths(command, is_command=True)
            self._follow_programs(command)

    def _search_environment(self) -> None:
        for name, value in self._original.whole_env.items():
            if name.endswith(_PATH_VARIABLE_ENDINGS):
                self._follow_full_paths(value)

    def _search_scripts(self) -> None:
        found = self._found
        top_length = len(f"{self._top}/")
        found.scripts |= self._original.absolute({*self._layout.survey.scripts, *self._original.scripts})
        found.scripts |= {path for path in self._sources if path[top_length:] in _MANIFESTS}
        for folder in {self._top, self._original.folder}:  # git may ignore one, as it does go.work
            found.scripts |= {str(file) for file in folder.glob("*") if file.name in _MANIFESTS and file.is_file()}
        for script in map(Path, sorted(found.scripts)):
            text = read_text(script)
            self._follow_relative_paths(text, [script.parent, *self._start_folders])
            self._follow_full_paths(text)

    def _search_tests(self) -> None:
        for path in self._layout.tree:
            if self._layout.may_be_test(path) and language_of(path):
                test = self._original.folder / path
                self._follow_relative_paths(read_text(test), [test.parent, *self._start_folders])

    def _follow_relative_paths(self, text: str, folders: list[Path]) -> None:
        for path in upward_paths_in(text, folders, self._top):
            if self._is_beside(path):
                self._add_neighbour(self._whole_neighbour(path))

    def _whole_neighbour(self, path: Path) -> Path:
        """The folder that a path beside the project is a part of."""
        parent = self._top.parent
        if path.is_relative_to(parent):
            return parent / path.relative_to(parent).parts[0]
        return venv_around(path) or top_of(path)

    def _add_neighbour(self, neighbour: Path) -> None:
        if not self._is_beside(neighbour) or neighbour in self._found.outside:
            return
        self._found.outside.add(neighbour)
        for file in neighbour.glob("*"):
            if file.name in _MANIFESTS:  # it may have dependencies of its own
                self._follow_relative_paths(read_text(file), [neighbour])

    def _is_beside(self, path: Path) -> bool:
        is_near = any(path.is_relative_to(parent) for parent in self._top.parents[:LEVELS_ABOVE])
        return is_near and not path.is_relative_to(self._top) and not self._top.is_relative_to(path)

    def _leads_into_project(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self._top)

    def _follow_full_paths(self, text: str, *, is_command: bool = False) -> None:
        for path in full_paths_in(text):
            self._add_alias(path, self._top)
            venv = venv_around(path)
            if venv:
                self._follow_venv(venv)
            elif is_command and path.is_file() and self._leads_into_project(path):
                self._found.scripts.add(str(path.resolve()))
        for path in full_paths_in(_OUTPUT_FILE.sub("", text)):
            self._follow_outside_script(path)

    def _follow_programs(self, command: str) -> None:
        search_path = self._original.whole_env.get("PATH")
        for word in re.findall(r"[\w.-]+", command):
            program = shutil.which(word, path=search_path)
            if program:
                self._follow_outside_script(Path(os.path.abspath(program)))

    def _follow_outside_script(self, file: Path) -> None:
        """One that names the project, as in `cd ~/shop`, would check the original."""
        if self._leads_into_project(file) or venv_around(file) or not self._original.has_distinct_path:
            return
        if any(self._leads_into_project(path) for path in full_paths_in(read_text(file))):
            self._found.outside.add(file)
            self._found.scripts |= {str(file), str(file.resolve())}

    def _follow_venv(self, as_written: Path) -> None:
        venv = as_written.resolve()
        self._search_venv(venv)
        is_cloned = venv.is_relative_to(self._top) or venv in self._found.outside
        if is_cloned:
            self._add_alias(as_written, venv)

    def _search_venv(self, venv: Path) -> None:
        """Outside the project, only a venv that has the project installed needs to be cloned."""
        if venv in self._seen_venvs:
            return
        self._seen_venvs.add(venv)
        installed = list(_editable_installs(venv))
        if not venv.is_relative_to(self._top):
            if not any(self._leads_into_project(path) for path in installed):
                return
            self._found.outside.add(venv)
        for path in (*installed, *full_paths_in(read_text(venv / "bin" / "activate"))):
            self._add_alias(path, self._top)
            self._add_alias(path, venv)

    def _add_alias(self, path: Path, real_folder: Path) -> None:
        """If `path` gets into `real_folder` through a link, the part of it that does so is an alias."""
        for as_written in reversed((path, *path.parents)):
            real = Path(os.path.realpath(as_written))
            if real.is_relative_to(real_folder):
                if real != as_written:
                    self._found.aliases[str(as_written)] = real
                return


def _layout_of(original: Original, sources: Collection[str]) -> Layout:
    prefix = f"{original.folder}{os.sep}"
    inside = (path.removeprefix(prefix).replace(os.sep, "/") for path in sources if path.startswith(prefix))
    tree = DiskTree(original.folder, inside)
    return Layout(tree, survey(original.commands, tree))


def _editable_installs(venv: Path) -> Iterator[Path]:
    for pattern in _EDITABLE_INSTALLS:
        for file in venv.glob(pattern):
            yield from full_paths_in(read_text(file))
