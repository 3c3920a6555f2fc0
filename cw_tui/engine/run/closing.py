"""What follows when a worker, and then the run, has stopped: the report and the notification."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from adapters.git.excluding import exclude
from cw_tui.core.endings import Ending, Scope
from cw_tui.core.stops import Stop, overall
from cw_tui.engine.output.agent_report import agent_report
from cw_tui.engine.output.notice_text import notice_text
from cw_tui.engine.output.report import run_report
from cw_tui.engine.output.report_file import is_a_report, save_report
from cw_tui.engine.run.opening import Opening
from cw_tui.engine.run.team import Team
from cw_tui.engine.worker.worker import Worker
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.status import Card, Status, is_only_claimed, read_status


class Closing:
    def __init__(self, store: Store, opening: Opening, team: Team) -> None:
        self._store = store
        self._run = opening.run
        self._loaded = opening.loaded
        self._has_reports = opening.mode != "errand"
        self._team = team
        self._reported = {worker.name for worker in team.workers if worker.stop}
        self._backlog_ending = team.backlog.ending if team.backlog else None
        self.has_ended = runs.get_run(store, opening.run)["stop_reason"] is not None
        self._is_waiting = False
        self.listeners: list[Callable[[str, str], None]] = []
        """Each gets the news and the text of the run's notice."""

    @property
    def is_over(self) -> bool:
        """Nothing can move, though the run may yet wait for replies."""
        backlog = self._team.backlog
        return backlog.ending is not None if backlog else all(worker.stop for worker in self._team.workers)

    @property
    def stop(self) -> Stop:
        if self._team.backlog:
            return self._team.backlog.ending.stop if self._team.backlog.ending else Stop.STOPPED
        return overall(worker.stop or Stop.STOPPED for worker in self._team.workers)

    def hide_from_git(self) -> None:
        """Before an agent can stage them: an earlier report, and copies that the settings put outside `.cyber/`."""
        paths = set()
        for files in (self._team.files, *self._team.files_of.values()):
            paths |= {path for path in (files.journal, files.state) if ".cyber" not in path.parts}
            if is_a_report(files.report):
                paths.add(files.report)
        for path in paths:
            with contextlib.suppress(OSError):  # a read-only repository stages nothing either
                path.parent.mkdir(parents=True, exist_ok=True)
                exclude(path)

    def reopen(self) -> None:
        self._record_end(None)
        self._reported = set()

    def attend(self, *, is_waiting: bool) -> None:
        stopped = [worker for worker in self._team.workers if worker.stop]
        backlog = self._team.backlog
        is_over = self.is_over and not is_waiting
        if self.has_ended and not is_over:
            self._record_end(None)
        just_stopped = self._not_yet_reported(stopped)
        if just_stopped and self._has_reports and self._loaded.several and not backlog:
            self._report_workers(just_stopped, is_over=is_over)
        if is_waiting and not self._is_waiting:
            self._report_wait()
        self._is_waiting = is_waiting
        if is_over and (just_stopped or not self.has_ended):
            self._record_end(self.stop)
            if self._has_reports:
                self._report_run()
        elif is_over and backlog and backlog.ending != self._backlog_ending:  # the owner has decided something since
            runs.update_run(self._store, self._run, stop_reason=self.stop)
            self._save_run_report()
        self._backlog_ending = backlog.ending if backlog else None

    async def leave(self) -> None:
        if not (self._has_reports or self.has_ended):
            self._end_errands()
        await self._team.journal.finish_notices()
        self._team.copies.flush()

    def _not_yet_reported(self, stopped: list[Worker]) -> list[Worker]:
        """One that has been continued is reported again when it next stops."""
        reported = self._reported
        self._reported = {worker.name for worker in stopped}
        return [worker for worker in stopped if worker.name not in reported]

    def _end_errands(self) -> None:
        with self._store.transaction():
            for assignment in self._team.assignments:
                if assignment.ending is None:
                    assignment.end(Ending(Scope.RUN, Stop.STOPPED, ""))
            for worker in self._team.workers:
                worker.card.clear()
            self._record_end(Stop.STOPPED)

    def _record_end(self, stop: Stop | None) -> None:
        self.has_ended = stop is not None
        runs.update_run(self._store, self._run, stop_reason=stop, ended_at=time.time() if stop else None)
        self._team.budget.set_ended(has_ended=self.has_ended)

    def _report_wait(self) -> None:
        """A task, or one agent of several, has told of its question already."""
        self._save_run_report()
        if not (self._team.backlog or self._loaded.several):
            status = read_status(self._store)
            self._notify_of_worker(self._team.workers[0], status, status["agents"][0], is_over=False)

    def _report_workers(self, workers: list[Worker], *, is_over: bool) -> None:
        status = read_status(self._store)
        cards = {card["name"]: card for card in status["agents"]}
        for worker in workers:
            card = cards[worker.name]
            report = agent_report(self._store, status, card, self._team.secrets)
            path = self._save(worker.name, self._team.files_of[worker.name].report, report)
            worker.assignment.update_overview(report_file=str(path))
            self._notify_of_worker(worker, status, card, is_over=is_over)

    def _notify_of_worker(self, worker: Worker, status: Status, card: Card, *, is_over: bool) -> None:
        settings = worker.assignment.settings.notify
        has_own_addresses = settings != self._loaded.settings.notify  # the run's notice does not reach those
        cannot_wait = card["needs_owner"] and not is_over and not settings.only_on_end
        if has_own_addresses or cannot_wait:
            news = "needs you" if card["needs_owner"] else f"has ended ({card['stop_reason']})"
            self._team.journal.notify(settings, worker.name, news, notice_text(self._store, status, [card]))

    def _save_run_report(self) -> Path:
        team = self._team
        path = self._save(None, team.files.report, run_report(self._store, read_status(self._store), team.secrets))
        runs.update_run(self._store, self._run, report_file=str(path))
        return path

    def _report_run(self) -> None:
        team = self._team
        stop = self.stop
        path = self._save_run_report()
        status = read_status(self._store)
        if team.backlog:
            kind = "stop"
            detail = f"{team.backlog.stored.record.outcome} {team.backlog.stored.record.advice}"
        elif self._loaded.several:
            kind = "multi-stop"
            detail = stop.meaning
        else:
            team.workers[0].assignment.update_overview(report_file=str(path))
            kind = "stop"
            detail = next(each.ending.detail for each in team.assignments if each.ending and each.stop is stop)
        team.journal.record(None, kind, f"{stop}: {detail}", reason=stop, exit_code=stop.exit_code)
        text = notice_text(self._store, status, status["agents"])
        news = _news_of(stop, status)
        team.journal.notify(self._loaded.settings.notify, None, news, text)
        for listener in self.listeners:
            listener(news, text)

    def _save(self, worker: str | None, path: Path, text: str) -> Path:
        """Returns where it went."""
        journal = self._team.journal
        try:
            path, warning = save_report(self._store.project, path, text)
        except OSError as error:
            journal.record(worker, "warning", f"Cannot write {path} ({error.strerror}). `cw report` prints it.")
            return path
        if warning:
            journal.record(worker, "warning", warning)
        journal.record(worker, "report", f"The report is {path}.", path=str(path))
        return path


def _news_of(stop: Stop, status: Status) -> str:
    if is_only_claimed(status):
        return "is claimed to be done"
    return "is done" if stop is Stop.DONE else f"has stopped ({stop})"
