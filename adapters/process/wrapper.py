"""Runs one headless turn so that it outlives the engine. Started as `python -I -S wrapper.py TOKEN`.

It reads its job as JSON from stdin, and leaves these files in the job's folder:

    claim           its pid and token; created exclusively, so a dispatch runs once however often it is started
    stdout, stderr  the turn's output, capped
    exit            how the turn ended

One of these lives for each working agent, so it imports next to nothing.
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
    from typing import IO, Any

OUTPUT_CAP, KEPT_HEAD, KEPT_TAIL = 8 << 20, 64 << 10, 2 << 20
PIPE_GRACE_SECONDS = 0.3
# A program needs a moment to say that it goes on, also when its jobs' time is up.
EXIT_SECONDS = 1.0


class Turn:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.over = threading.Event()
        self.ended_by: str | None = None
        self.has_finished = False
        self.background: dict[str, Any] = {}
        self.waited_since: dict[str, float] = {}
        self.deadline: threading.Timer | None = None

    def path(self, name: str) -> str:
        return os.path.join(self.job["folder"], name)

    def draft(self, name: str, content: dict[str, Any]) -> str:
        path = self.path(f"{name}.{os.getpid()}")
        with open(path, "w", encoding="utf-8") as file:
            json.dump(content, file)
        return path

    def claim(self, token: str) -> bool:
        draft = self.draft("claim", {"pid": os.getpid(), "token": token})
        try:
            os.link(draft, self.path("claim"))
        except FileExistsError:
            return False
        finally:
            os.unlink(draft)
        return True

    def finish(self, **outcome: Any) -> None:
        os.replace(self.draft("exit", outcome), self.path("exit"))

    def end(self, cause: str) -> None:
        self.ended_by = self.ended_by or cause
        self.over.set()

    def run(self) -> None:
        try:
            child = subprocess.Popen(
                self.job["argv"],
                cwd=self.job["cwd"],
                env=self.job["env"],
                stdin=subprocess.DEVNULL if self.job["stdin"] is None else subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self.finish(
                exit_code=None, ended_by="not-started", error=str(error), error_number=getattr(error, "errno", None)
            )
            return
        _report_start()
        pumps = [_thread(self.pump, child.stdout, "stdout"), _thread(self.pump, child.stderr, "stderr")]
        if child.stdin:
            _thread(self.feed, child.stdin)
        _thread(self.await_exit, child)
        if not self.over.wait(self.job["timeout"] or None):
            self.end("timeout")
        jobs = list(self.background.values()) if self.ended_by else []
        if ended_by := self.ended_by:
            subprocess.run([*self.job["ender"], str(child.pid), self.job["mark"]], check=False)
            child.kill()
        # A background process may hold the pipes for ever, and that does not prolong the turn.
        deadline = time.monotonic() + PIPE_GRACE_SECONDS
        for pump in pumps:
            pump.join(max(0, deadline - time.monotonic()))
        self.finish(exit_code=child.wait(), ended_by=ended_by, jobs=jobs)

    def await_exit(self, child: subprocess.Popen[bytes]) -> None:
        child.wait()
        self.over.set()

    def feed(self, pipe: IO[bytes]) -> None:
        try:
            with open(pipe.fileno(), "wb", closefd=False) as buffered:
                buffered.write(self.job["stdin"].encode())
        except OSError:
            pass  # the agent does not read its input
        pipe.close()

    def pump(self, pipe: IO[bytes], name: str) -> None:
        line = b""
        watching = name == "stdout" and self.job["last_events"]
        while chunk := pipe.read(1 << 18):
            try:
                with open(self.path(name), "ab") as file:
                    file.write(chunk)
                    full = file.tell() > OUTPUT_CAP
                if full:
                    self.shorten(self.path(name))
            except OSError:
                pass  # on a full disk the output is lost, but the agent is not blocked
            if watching:
                *whole, line = (line[-KEPT_TAIL:] + chunk).split(b"\n")
                for each in whole:
                    self.take(each)

    def shorten(self, path: str) -> None:
        """The head names the session and the tail has the result, so the middle goes."""
        with open(path, "rb") as file:
            head = file.read(KEPT_HEAD)
            file.seek(-KEPT_TAIL, os.SEEK_END)
            tail = file.read()
        with open(path + ".short", "wb") as file:
            file.write(head + b"\n[cw: output cut here]\n" + tail)
        os.replace(path + ".short", path)

    def take(self, line: bytes) -> None:
        kinds = [*self.job["last_events"], self.job["jobs_event"], self.job["resume_event"]]
        if not any(f'"{kind}"'.encode() in line for kind in kinds if kind):
            return
        try:
            event = json.loads(line)
            if event["type"] in self.job["last_events"]:
                self.has_finished = True
            elif event["subtype"] == self.job["resume_event"]:
                self.has_finished = False
            elif event["subtype"] == self.job["jobs_event"]:
                self.background = {task["task_id"]: task for task in event["tasks"]}
            else:
                return
        except (ValueError, KeyError, TypeError):
            return
        self.set_deadline()

    def set_deadline(self) -> None:
        """A program that has finished may stay for `linger`, or until its background jobs have had their time."""
        if self.deadline:
            self.deadline.cancel()
        if not self.has_finished:
            return
        now = time.monotonic()
        since = [self.waited_since.setdefault(name, now) for name in self.background]
        left = max(since) + self.job["job_wait"] - now if since else self.job["linger"]
        self.deadline = threading.Timer(max(left, EXIT_SECONDS) if since else left, self.end, ["lingering"])
        self.deadline.daemon = True
        self.deadline.start()


def _thread(work: Any, *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _report_start() -> None:
    """The engine waits for the end of this pipe."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def main() -> None:
    try:
        turn = Turn(json.loads(sys.stdin.buffer.read()))
    except ValueError:
        return  # the engine went away before it had a whole job to give
    signal.signal(signal.SIGTERM, lambda *_: _thread(turn.end, "stop"))
    if turn.claim(sys.argv[1]):
        turn.run()


if __name__ == "__main__":
    main()
    os._exit(0)
