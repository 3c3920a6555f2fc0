"""The start form's task file: those that the project has, or a typed path, and how cw reads the chosen one."""

from __future__ import annotations

import asyncio
import os
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.message import Message

from adapters.text import one_line
from cw_tui.client.start.task_files import find_task_files
from cw_tui.client.start.work_preview import WorkPreview, preview_work
from cw_tui.config.backlog import task_file_name
from cw_tui.config.raw import Raw
from cw_tui.core.units import counted
from cw_tui.engine.request import Request
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.form import FormField
from cw_tui.tui.dialogs.task_file_reading import in_the_forms_words, reading_lines
from cw_tui.tui.errors import EXPECTED_ERRORS, error_message
from cw_tui.tui.render import styled
from widgets.bars import Note
from widgets.inputs import ChoiceInput, LineInput

TYPING_PAUSE_SECONDS = 0.15
ROWS_FOR_EACH_TASK = 5
NO_FILE = 'No task file was found. Type a path, or write TODO.md with a "- [ ] task" line for each task.'
CONTINUE = "continue it"
BEGIN_ANEW = "begin anew"


class TaskFileChoice(VerticalGroup):
    DEFAULT_CSS = "TaskFileChoice > Note { margin-left: 17; }"

    class Searched(Message):
        def __init__(self, *, has_open_tasks: bool) -> None:
            super().__init__()
            self.has_open_tasks = has_open_tasks

    def __init__(self, project: Project, last_file: str | None) -> None:
        """`last_file` is offered first, wherever it lies."""
        super().__init__()
        self._project = project
        self._last_file = last_file
        self._names: dict[str, str] = {}
        """Of the files that were found, by their labels."""
        self._found_input: ChoiceInput | None = None
        self._has_searched = asyncio.Event()
        self.path_input = LineInput(placeholder="any other file, from the project")
        self._reading = Note(*styled.pending("Looking for task files"))
        self._last_run_input = ChoiceInput([CONTINUE, BEGIN_ANEW], CONTINUE)
        last_run_help = "A new run has a new budget, and takes up dropped tasks. What has landed stays."
        self._last_run = FormField("Its last run", self._last_run_input, last_run_help)
        self._branch_input = LineInput(placeholder="cw/ and the file's name")
        self._tag_input = LineInput(placeholder="master")
        self._tag = FormField("Tag", self._tag_input, "Which list of a tagged Taskmaster file.")
        self._last_run.display = False
        self._tag.display = False

    def compose(self) -> ComposeResult:
        yield FormField("Or a path", self.path_input, "A Markdown checklist, a Taskmaster file or a prd.json.")
        yield self._reading
        yield self._last_run
        yield self._tag
        yield FormField("Branch", self._branch_input, "Where the tasks land. Your checkout stays as it is.")

    def on_mount(self) -> None:
        self.run_worker(self._search())

    def on_show(self) -> None:
        self._read_again()

    def on_input_changed(self) -> None:
        self._read_again()

    def on_choice_input_changed(self) -> None:
        if self._found_input and self._found_input.has_focus:
            self.path_input.clear()
        self._read_again()

    @property
    def typed(self) -> list[str]:
        return [field.value for field in self.query(LineInput) if field.value.strip()]

    async def request(self) -> Request | None:
        """As `cw work FILE` makes it, with --branch, --tag and --fresh. None if no file is chosen."""
        if not self.path_input.value.strip():
            await self._has_searched.wait()
        path = self._path()
        if path is None:
            return None
        tag = self._tag_input.value if _may_have_tags(path) else ""
        flags = {"branch": self._branch_input.value.strip(), "tag": tag.strip()}
        backlog = {key: value for key, value in flags.items() if value}
        overrides: Raw = {"plan": str(path), "backlog": backlog} if backlog else {"plan": str(path)}
        is_fresh = self._last_run.display and self._last_run_input.value == BEGIN_ANEW
        return Request(fresh=is_fresh, drops_questions=is_fresh, overrides=overrides)

    def _path(self) -> Path | None:
        typed = self.path_input.value.strip()
        if typed:
            return self._project.root / os.path.expanduser(typed)
        return self._project.root / self._names[self._found_input.value] if self._found_input else None

    async def _search(self) -> None:
        root = self._project.root
        try:
            found = await asyncio.to_thread(find_task_files, root)
        except EXPECTED_ERRORS:
            found = []  # the reading of a typed path names the cause
        names = [file.name for file in found]
        if self._last_file and os.path.exists(self._last_file):
            names.insert(0, task_file_name(root, Path(self._last_file)))
        await self._offer(names)
        self._has_searched.set()
        self.post_message(self.Searched(has_open_tasks=any(file.has_open_tasks for file in found)))

    async def _offer(self, names: list[str]) -> None:
        if not names:
            self.query_one(FormField).label.update("Task file")
            return
        self._names = {one_line(name): name for name in names}
        labels = list(self._names)
        self._found_input = ChoiceInput(labels, labels[0])
        help_text = f"cw found {counted(len(labels), 'task file')}. ← → choose, and PgDn scrolls."
        await self.mount(FormField("Task file", self._found_input, help_text), before=0)

    def _read_again(self) -> None:
        if self.display:
            self.run_worker(self._read(), group="reading", exclusive=True)

    async def _read(self) -> None:
        await asyncio.sleep(TYPING_PAUSE_SECONDS)
        request = await self.request()
        if request is None:
            self._reading.show(styled.warning(NO_FILE))
            return
        self._tag.display = _may_have_tags(Path(request.overrides["plan"]))
        try:
            preview = await asyncio.to_thread(self._preview, request)
        except EXPECTED_ERRORS as error:
            self._last_run.display = False
            self._reading.show(styled.failure(in_the_forms_words(error_message(error, self._project))))
            return
        self._last_run.display = preview.has_unfinished_run
        self._branch_input.placeholder = preview.branch
        most_tasks = self.app.size.height // ROWS_FOR_EACH_TASK
        self._reading.show(reading_lines(preview, most_tasks, is_fresh=request.fresh))

    def _preview(self, request: Request) -> WorkPreview:
        """In a thread, since a long list takes a second to read."""
        return asyncio.run(preview_work(self._project, request))


def _may_have_tags(path: Path) -> bool:
    return path.suffix.lower() == ".json" and path.name.lower() != "prd.json"
