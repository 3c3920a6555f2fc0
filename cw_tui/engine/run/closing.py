"""What follows when an agent, and then the run, has stopped: the report and the notification."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from adapters.git.excluding import exclude
from cw_tui.core.stops import Stop, overall
from cw_tui.engine.output.report import agent_report, notice_text, run_report
from cw_tui.engine.output.report_file import is_a_report, save_report
from cw_tui.engine.run.shared import Shared
from cw_tui.engine.worker.post import Post
from cw_tui.store import history, runs
from cw_tui.store.status import is_only_claimed, read_status


class Closing:
    def __init__(self, shared: Shared, posts: list[Post]) -> None:
        self._shared, self._posts = shared, posts
        self._reported = {post.name for post in posts if post.card["stop_reason"]}
        self.has_ended = runs.get_run(shared.store, shared.run)["stop_reason"] is not None
        self._last_event = next(iter(history.events(shared.store, shared.run, limit=1)), {"id": 0})["id"]

    @property
    def lingers(self) -> bool:
        all_done = all(post.card["stop_reason"] == Stop.DONE for post in self._posts)
        return all_done and not all(post.settings.runtime.exit_on_done for post in self._posts)

    def replay(self, hear: Callable[[history.Event], None]) -> None:
        """The events of this engine so far, which were held back in case it could not start."""
        for event in history.events(self._shared.store, self._shared.run, after=self._last_event, limit=10_000):
            hear(event)

    def hide_from_git(self) -> None:
        """Before an agent can stage them: an earlier report, and copies that the settings put outside `.cyber/`."""
        owners = [self._shared.files, *(post.files for post in self._posts)]
        reports = {files.report for files in owners if is_a_report(files.report)}
        copies = {path for files in owners for path in (files.journal, files.state) if ".cyber" not in path.parts}
        for path in reports | copies:
            with contextlib.suppress(OSError):  # a read-only repository stages nothing either
                path.parent.mkdir(parents=True, exist_ok=True)
                exclude(path)

    def reopen(self) -> None:
        runs.update_run(self._shared.store, self._shared.run, stop_reason=None, ended_at=None)
        self.has_ended, self._reported = False, set()

    def keep_up(self) -> None:
        stopped = {post.name for post in self._posts if post.card["stop_reason"]}
        is_over = len(stopped) == len(self._posts)
        if self.has_ended and not is_over:
            runs.update_run(self._shared.store, self._shared.run, stop_reason=None, ended_at=None)
            self.has_ended = False
        just_stopped = [post for post in self._posts if post.name in stopped - self._reported]
        self._reported = stopped
        if self._shared.mode != "errand":
            self._report_agents(just_stopped, is_over=is_over)
        if is_over and (just_stopped or not self.has_ended):
            self._end_run()

    async def leave(self) -> None:
        shared = self._shared
        if shared.mode == "errand" and not self.has_ended:
            with shared.store.transaction():
                for post in self._posts:
                    post.show(state="stopped", stop_reason=str(Stop.STOPPED))
                runs.update_run(shared.store, shared.run, stop_reason=Stop.STOPPED, ended_at=time.time())
        await shared.journal.finish_notices()
        shared.copies.flush()

    def _report_agents(self, posts: list[Post], *, is_over: bool) -> None:
        shared = self._shared
        if not (posts and shared.loaded.several):
            return
        status = read_status(shared.store)
        cards = {card["name"]: card for card in status["agents"]}
        for post in posts:
            report = agent_report(shared.store, status, cards[post.name], shared.redact)
            post.show(report_file=str(self._write(post.name, post.files.report, report)))
            # The run's own notice does not reach an agent's own addresses.
            has_own = post.settings.notify != shared.loaded.settings.notify
            if has_own or (post.card["needs_owner"] and not is_over and not post.settings.notify.only_on_end):
                news = "needs you" if post.card["needs_owner"] else f"has ended ({post.card['stop_reason']})"
                title = f"cw: {post.name} in {shared.project.name} {news}"
                shared.journal.notify(
                    post.settings.notify, title, notice_text(shared.store, status, [cards[post.name]])
                )

    def _end_run(self) -> None:
        shared, self.has_ended = self._shared, True
        stop = overall(Stop(post.card["stop_reason"] or Stop.STOPPED) for post in self._posts)
        runs.update_run(shared.store, shared.run, stop_reason=stop, ended_at=time.time())
        if shared.mode == "errand":
            return
        status = read_status(shared.store)
        path = self._write(None, shared.files.report, run_report(shared.store, status, shared.redact))
        runs.update_run(shared.store, shared.run, report_file=str(path))
        if not shared.loaded.several:
            self._posts[0].show(report_file=str(path))
        worst = next(post for post in self._posts if post.card["stop_reason"] == stop)
        kind, detail = ("multi-stop", stop.meaning) if shared.loaded.several else ("stop", worst.card["detail"])
        shared.journal.record(None, kind, f"{stop}: {detail}", reason=stop, exit_code=stop.exit_code)
        news = "is done" if stop is Stop.DONE else f"has stopped ({stop})"
        title = f"cw: {shared.project.name} {'is claimed to be done' if is_only_claimed(status) else news}"
        shared.journal.notify(shared.loaded.settings.notify, title, notice_text(shared.store, status, status["agents"]))

    def _write(self, agent: str | None, path: Path, text: str) -> Path:
        """Returns where it went."""
        journal = self._shared.journal
        try:
            path, warning = save_report(self._shared.project, path, text)
        except OSError as error:
            journal.record(agent, "warning", f"Cannot write {path} ({error.strerror}). `cw report` prints it.")
            return path
        if warning:
            journal.record(agent, "warning", warning)
        journal.record(agent, "report", f"The report is {path}.", path=str(path))
        return path
