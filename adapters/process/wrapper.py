"""Runs one headless turn so that it outlives the engine. `wrapper_pool` starts it, with a token as its argument.

It reads its job as JSON from stdin, and leaves these files in the job's folder:

    claim           its pid and token; created exclusively, so a dispatch runs once however often it is started
    stdout, stderr  the turn's output, capped
    notices         what there is to say of a confined turn that ended without an engine
    exit            how the turn ended

There is one of these processes for each working agent, so it imports next to nothing.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO, Any

OUTPUT_CAP = 8 << 20
KEPT_HEAD = 64 << 10
KEPT_TAIL = 2 << 20
PIPE_GRACE_SECONDS = 0.3
# A program needs a moment to report that it continues, even if its background jobs' time is already up.
MIN_JOB_WAIT_SECONDS = 1.0


class WrappedTurn:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job = job
        self._over = threading.Event()
        self._ended_by: str | None = None
        self._linger_timer = LingerTimer(job, on_expiry=lambda: self.end("lingering"))

    def claim(self, token: str) -> bool:
        """False if another wrapper has this dispatch."""
        draft = self._write_draft("claim", {"pid": os.getpid(), "token": token})
        try:
            os.link(draft, self._path("claim"))
        except FileExistsError:
            return False
        finally:
            os.unlink(draft)
        return True

    def run(self) -> None:
        try:
            child = self._start_program()
        except (OSError, ValueError) as error:
            error_number = getattr(error, "errno", None)
            self._record_exit(exit_code=None, ended_by="not-started", error=str(error), error_number=error_number)
            return
        _report_start()
        readers = [
            _start_thread(self._save_output, child.stdout, "stdout"),
            _start_thread(self._save_output, child.stderr, "stderr"),
        ]
        if child.stdin:
            _start_thread(self._write_input, child.stdin)
        _start_thread(self._wait_for_exit, child)
        if not self._over.wait(self._job["timeout"] or None):
            self.end("timeout")

        ended_by = self._ended_by
        ended_jobs = []
        if ended_by:
            ended_jobs = list(self._linger_timer.background_jobs.values())
            subprocess.run([*self._job["ender"], str(child.pid), self._job["mark"]], check=False)
            child.kill()
        # A background process may hold the pipes for ever, and that must not prolong the turn.
        deadline = time.monotonic() + PIPE_GRACE_SECONDS
        for reader in readers:
            reader.join(max(0, deadline - time.monotonic()))
        exit_code = child.wait()
        self._settle_without_engine()
        self._record_exit(exit_code=exit_code, ended_by=ended_by, jobs=ended_jobs)

    def end(self, cause: str) -> None:
        """The first cause is the one that is recorded."""
        self._ended_by = self._ended_by or cause
        self._over.set()

    def _settle_without_engine(self) -> None:
        """What a confined turn has left must not wait for the next engine. A live one does this faster."""
        if self._job["settler"] and os.getppid() != self._job["engine"]:
            _append_capped(self._path("notices"), subprocess.run(self._job["settler"], stdout=subprocess.PIPE).stdout)

    def _start_program(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._job["argv"],
            cwd=self._job["cwd"],
            env=self._job["env"],
            stdin=subprocess.DEVNULL if self._job["stdin"] is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )

    def _wait_for_exit(self, child: subprocess.Popen[bytes]) -> None:
        child.wait()
        self._over.set()

    def _write_input(self, pipe: IO[bytes]) -> None:
        try:
            with open(pipe.fileno(), "wb", closefd=False) as buffered:
                buffered.write(self._job["stdin"].encode())
        except OSError:
            pass  # the agent does not read its input
        pipe.close()

    def _save_output(self, pipe: IO[bytes], name: str) -> None:
        has_events = name == "stdout" and self._job["last_events"]
        partial_line = b""
        while chunk := pipe.read(1 << 18):
            _append_capped(self._path(name), chunk)
            if has_events:
                *lines, partial_line = (partial_line[-KEPT_TAIL:] + chunk).split(b"\n")
                for line in lines:
                    self._linger_timer.read_line(line)

    def _record_exit(self, **outcome: Any) -> None:
        os.replace(self._write_draft("exit", outcome), self._path("exit"))

    def _write_draft(self, name: str, content: dict[str, Any]) -> str:
        """Under a name of its own, so that no reader sees half of the file."""
        path = self._path(f"{name}.{os.getpid()}")
        with open(path, "w", encoding="utf-8") as file:
            json.dump(content, file)
        return path

    def _path(self, name: str) -> str:
        return os.path.join(self._job["folder"], name)


class LingerTimer:
    """Expires when a program has printed its last event, and then stays for longer than it may."""

    def __init__(self, job: dict[str, Any], on_expiry: Callable[[], None]) -> None:
        self._job = job
        self._on_expiry = on_expiry
        event_names = [*job["last_events"], job["jobs_event"], job["resume_event"]]
        self._quoted_names = [f'"{name}"'.encode() for name in event_names if name]
        self._has_finished = False
        self.background_jobs: dict[str, Any] = {}
        self._waiting_since: dict[str, float] = {}
        self._timer: threading.Timer | None = None

    def read_line(self, line: bytes) -> None:
        if not any(name in line for name in self._quoted_names):
            return
        try:
            event = json.loads(line)
            if event["type"] in self._job["last_events"]:
                self._has_finished = True
            elif event["subtype"] == self._job["resume_event"]:
                self._has_finished = False
            elif event["subtype"] == self._job["jobs_event"]:
                self.background_jobs = {task["task_id"]: task for task in event["tasks"]}
            else:
                return
        except (ValueError, KeyError, TypeError):
            return
        self._restart()

    def _restart(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._has_finished:
            self._timer = threading.Timer(self._seconds_allowed(), self._on_expiry)
            self._timer.daemon = True
            self._timer.start()

    def _seconds_allowed(self) -> float:
        """`linger`; or, with background jobs, until each of them has had its `job_wait`."""
        if not self.background_jobs:
            return float(self._job["linger"])
        now = time.monotonic()
        for job_id in self.background_jobs:
            self._waiting_since.setdefault(job_id, now)
        newest = max(self._waiting_since[job_id] for job_id in self.background_jobs)
        return max(newest + float(self._job["job_wait"]) - now, MIN_JOB_WAIT_SECONDS)


def _append_capped(path: str, chunk: bytes) -> None:
    try:
        with open(path, "ab") as file:
            file.write(chunk)
            is_full = file.tell() > OUTPUT_CAP
        if is_full:
            _cut_out_middle(path)
    except OSError:
        pass  # on a full disk the output is lost, but the agent is not blocked


def _cut_out_middle(path: str) -> None:
    """The head names the conversation and the tail has the result, so both are kept."""
    with open(path, "rb") as file:
        head = file.read(KEPT_HEAD)
        file.seek(-KEPT_TAIL, os.SEEK_END)
        tail = file.read()
    with open(path + ".short", "wb") as file:
        file.write(head + b"\n[cw: output cut here]\n" + tail)
    os.replace(path + ".short", path)


def _start_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _report_start() -> None:
    """Closes stdout: the engine waits for the end of that pipe."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def main() -> None:
    try:
        job = json.loads(sys.stdin.buffer.read())
    except ValueError:
        return  # the engine exited before it had written a whole job
    turn = WrappedTurn(job)
    signal.signal(signal.SIGTERM, lambda *_: _start_thread(turn.end, "stop"))
    if turn.claim(token=sys.argv[1]):
        turn.run()
    os._exit(0)
