"""Starting a backlog from the start form, or trying it, as `cw work` does."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from adapters.errors import Problem, UsageProblem
from cw_tui.client.launch import start_engine
from cw_tui.client.start.work import PreparedWork, UncommittedChecks, prepare_work
from cw_tui.config.raw import merged
from cw_tui.core.units import counted, listed
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.start_fields import StartFields
from cw_tui.tui.dialogs.task_file_choice import NO_FILE
from cw_tui.tui.dialogs.task_file_reading import in_the_forms_words


class BacklogStart:
    def __init__(self, project: Project, fields: StartFields) -> None:
        self._project = project
        self._fields = fields
        self._warned_of: tuple[str, list[str]] | None = None
        """The key that was pressed, and the uncommitted checks that it was refused for."""

    async def prepare(self, key: str) -> PreparedWork:
        """The same key again does what --from-head does."""
        request = await self._fields.task_file.request()
        if request is None:
            self._fields.task_file.path_input.focus()
            raise UsageProblem(NO_FILE)
        request = replace(request, overrides=merged(self._fields.backlog_flags(), request.overrides))
        try:
            return await prepare_work(self._project, request, from_head=False)
        except UncommittedChecks as refusal:
            if self._warned_of != (key, refusal.checks):
                self._warned_of = key, refusal.checks
                raise Problem(  # the names come last, since a small screen cuts the message
                    f"The tasks start from HEAD. Commit your changes to these tests or checks, or press {key} again "
                    f"to go without them: {listed(refusal.checks, 5, ', ')}."
                ) from None
        except Problem as problem:
            raise Problem(in_the_forms_words(str(problem))) from None
        return await prepare_work(self._project, request, from_head=True)

    async def start(self, key: str) -> str:
        work = await self.prepare(key)
        warnings = await asyncio.to_thread(start_engine, self._project, work.request)
        workers = counted(len(work.loaded.agents), "worker")
        lines = [f"The backlog is running on {work.branch.name}, with {workers}."]
        lines += [f"Warning: {warning}" for warning in (*work.warnings, *warnings)]
        lines += work.notes
        if "evidence" in work.request.found:
            commands = [f"`{command}`" for command in work.loaded.agents[0].evidence.verify]
            lines.append(f"cw chose the verify commands: {listed(commands, 4, ', ')}.")
        return "\n".join(lines)
