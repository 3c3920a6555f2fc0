"""What the check and the manifests name outside the project: folders beside it, and environments that lead into it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from adapters.git.repository import top_of
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.layout import Layout
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.ecosystems import SETUP, every, language_of
from cw_tui.engine.workspace.disk_tree import DiskTree, read_text
from cw_tui.engine.workspace.original import LEVELS_ABOVE, Original
from cw_tui.engine.workspace.relocation import HOME_SPELLINGS

_MANIFESTS = Globs(*SETUP.patterns, *every("projects").patterns, *every("path_lists").patterns)
_LONGEST_PATH = 300
_HOME = "|".join(map(re.escape, HOME_SPELLINGS))
_ABSOLUTE = re.compile(rf"""(?<![\w.@~}})/-])(?:(?P<home>{_HOME})"?|file://)?(?=/[^\s/])""")
_UPWARDS = re.compile(r"(?:\.\./)+")
# As in `join("..", "site")` and `Path("..") / "site"`.
_JOINED = re.compile(r"""(?<=\.\.)["']\)? *[,/] *["']""")
_END_OF_A_PATH = re.compile(r"""[/\s"'`:;,()\[\]{}<>|&*$#]|$""")
# A log may name the project too, but nothing runs it.
_OUTPUT = re.compile(r"""(?:>|\btee(?: -a)? ) *(?:"[^"]*"|'[^']*'|[^\s;&|]+)""")
_EDITABLE_INSTALLS = [
    f"{packages}/{name}"
    for packages in ("lib/*/site-packages", "Lib/site-packages")
    for name in ("*.pth", "*.egg-link", "*editable*.py")
]


@dataclass
class Named:
    scripts: set[str] = field(default_factory=set)
    """The project's scripts and manifests, in which a full path has to lead to the copy."""
    outside: set[Path] = field(default_factory=set)
    """The files and folders to clone."""
    aliases: dict[str, Path] = field(default_factory=dict)
    """Other ways to write the path of the project or of one of those, through links."""


def find_named(original: Original, sources: Collection[str]) -> Named:
    """`sources` are the full paths of the project's files."""
    return _Search(original).run(sources)


def venv_around(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.isfile(folder / "pyvenv.cfg")), None)


class _Search:
    def __init__(self, original: Original) -> None:
        self._original, self._top = original, original.top
        self._found = Named()
        self._seen: set[Path] = set()

    def run(self, sources: Collection[str]) -> Named:
        original, found = self._original, self._found
        prefix = f"{original.folder}{os.sep}"
        inside = (path.removeprefix(prefix).replace(os.sep, "/") for path in sources if path.startswith(prefix))
        tree = DiskTree(original.folder, inside)
        layout = Layout(tree, survey(original.commands, tree))
        # A command's relative paths may start from any folder that it changes to.
        folders = sorted(map(Path, original.absolute(layout.survey.folders)), key=lambda path: path != original.folder)
        above = original.absolute([path for path in original.sources if path.startswith("..")])
        found.outside.update(filter(self._is_beside, map(Path, above)))
        for command in original.commands:
            self._relative_paths(command, folders)
            self._full_paths(command, names_scripts=True)
            self._programs(command)
        for name, value in original.whole_env.items():
            if name.endswith(("PATH", "PWD", "_ENV", "_ENVIRONMENT")):
                self._full_paths(value)
        found.scripts |= original.absolute({*layout.survey.scripts, *original.scripts})
        found.scripts |= {path for path in sources if path[len(str(self._top)) + 1 :] in _MANIFESTS}
        for script in map(Path, sorted(found.scripts)):
            text = read_text(script)
            self._relative_paths(text, [script.parent, *folders])
            self._full_paths(text)
        for test in (original.folder / path for path in tree if layout.may_be_test(path) and language_of(path)):
            self._relative_paths(read_text(test), [test.parent, *folders])
        for venv in original.folder.glob("*/pyvenv.cfg"):
            self._venv(venv.parent.resolve())
        return found

    def _relative_paths(self, text: str, folders: list[Path]) -> None:
        """Each counts from the first of `folders` in which it leads to something."""
        if ".." not in text:
            return
        text = _JOINED.sub("/", text)
        for upwards in _UPWARDS.finditer(text):
            starts = [Path(os.path.normpath(folder / upwards[0])) for folder in folders]
            if all(start.is_relative_to(self._top) for start in starts):
                continue
            rest = text[upwards.end() : upwards.end() + _LONGEST_PATH]
            for start in starts:
                if path := _longest_existing(start, rest):
                    self._beside(path)
                    break

    def _beside(self, path: Path) -> None:
        if not self._is_beside(path):
            return
        parent = self._top.parent
        if path.is_relative_to(parent):
            whole = parent / path.relative_to(parent).parts[0]
        else:
            whole = venv_around(path) or top_of(path)
        if self._is_beside(whole) and whole not in self._found.outside:
            self._found.outside.add(whole)
            for manifest in whole.glob("*"):  # its own dependencies
                if manifest.name in _MANIFESTS:
                    self._relative_paths(read_text(manifest), [whole])

    def _is_beside(self, path: Path) -> bool:
        is_near = any(path.is_relative_to(above) for above in self._top.parents[:LEVELS_ABOVE])
        return is_near and not path.is_relative_to(self._top) and not self._top.is_relative_to(path)

    def _full_paths(self, text: str, *, names_scripts: bool = False) -> None:
        for path in _full_paths_in(text):
            self._note_aliases(path, self._top)
            if venv := venv_around(path):
                if self._venv(venv.resolve()):
                    self._note_aliases(venv, venv.resolve())
            elif names_scripts and path.is_file() and path.resolve().is_relative_to(self._top):
                self._found.scripts.add(str(path.resolve()))
        for path in _full_paths_in(_OUTPUT.sub("", text)):
            self._outer_script(path)

    def _programs(self, command: str) -> None:
        search_path = self._original.whole_env.get("PATH")
        for word in re.findall(r"[\w.-]+", command):
            if program := shutil.which(word, path=search_path):
                self._outer_script(Path(os.path.abspath(program)))

    def _outer_script(self, file: Path) -> None:
        """One that names the project, as in `cd ~/shop`, would check the original."""
        is_outer = not (file.resolve().is_relative_to(self._top) or venv_around(file))
        if not (is_outer and self._original.has_distinct_path):
            return
        if any(path.resolve().is_relative_to(self._top) for path in _full_paths_in(read_text(file))):
            self._found.outside.add(file)
            self._found.scripts |= {str(file), str(file.resolve())}

    def _venv(self, venv: Path) -> bool:
        """Whether it is cloned. Outside the project, only one that has the project installed needs to be."""
        if venv not in self._seen:
            self._seen.add(venv)
            installs = (file for pattern in _EDITABLE_INSTALLS for file in venv.glob(pattern))
            paths = [path for file in installs for path in _full_paths_in(read_text(file))]
            is_inside = venv.is_relative_to(self._top)
            if is_inside or any(path.resolve().is_relative_to(self._top) for path in paths):
                if not is_inside:
                    self._found.outside.add(venv)
                for path in (*paths, *_full_paths_in(read_text(venv / "bin" / "activate"))):
                    self._note_aliases(path, self._top)
                    self._note_aliases(path, venv)
        return venv.is_relative_to(self._top) or venv in self._found.outside

    def _note_aliases(self, path: Path, real: Path) -> None:
        for written in reversed((path, *path.parents)):
            goal = Path(os.path.realpath(written))
            if goal.is_relative_to(real):
                if goal != written:
                    self._found.aliases[str(written)] = goal
                return


def _full_paths_in(text: str) -> Iterator[Path]:
    """Those that exist, each as far as it does."""
    for found in _ABSOLUTE.finditer(text):
        start = Path.home() if found["home"] else Path("/")
        if path := _longest_existing(start, text[found.end() + 1 : found.end() + _LONGEST_PATH]):
            yield path


def _longest_existing(start: Path, text: str) -> Path | None:
    """The path with which `text` begins. Only the disk can tell whether a space or a comma is part of it."""
    line = text.partition("\n")[0].replace("\\ ", " ")
    longest = None
    for end in _END_OF_A_PATH.finditer(line):
        path = os.path.join(start, line[: end.start()])
        if end.start() and os.path.lexists(path):
            longest = Path(os.path.normpath(path))
        elif end[0] == "/":
            break
    return longest
