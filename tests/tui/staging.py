"""A store filled by hand, for states that a short real run does not reach, and for a hundred agents at no cost."""

import os
import time

from cw_tui.store import assignments, history, runs, workers
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project


class Stage:
    """It holds the engine's lock, so the panel takes this process for the engine."""

    def __init__(self, folder, names, **budget):
        self.project = Project(folder)
        self.store = Store(self.project, is_engine=True)
        self.lock = engine_lock(self.project)
        assert self.lock.acquire()
        self.cards = {}
        with self.store.transaction():
            self.run = runs.create_run(self.store, "plan", None)
            limits = {"max_rounds": 24, "max_seconds": 36000, "rounds": 14, "cost_usd": 3.12, "worked_seconds": 8040}
            files = {"pause_file": str(folder / ".cyber/PAUSE"), "report_file": str(folder / "CW-REPORT.md")}
            self.set_run(engine_pid=os.getpid(), **files, **limits | budget)
            self.set_run(settings={"agents": [{"name": name} for name in names]})
            workers.enrol(self.store, self.run, list(names))
            for name in names:
                assignments.register(self.store, self.run, name, name)
                self.set(name)

    def set_run(self, **columns):
        runs.update_run(self.store, self.run, **columns)

    def set(self, name, /, **fields):
        self.cards[name] = (self.cards.get(name) or self._card(name)) | fields
        workers.save_card(self.store, self.run, name, self.cards[name])

    def event(self, name, kind, summary="", **data):
        history.add_event(self.store, self.run, name, kind, summary, **data)

    def round(self, name, number, **fields):
        card = self.cards[name]
        record = {"number": number, "at": time.time(), "verdict": card["verdict"], "tasks": card["tasks"]}
        empty = {"open_tasks": [], "verify": [], "base": None, "tree": None, "weakened": [], "notes": []}
        texts = {"answer": "", "answer_hash": "", "diff": ""}
        history.save_round(self.store, self.run, name, record | empty | texts | fields)

    def close(self):
        self.lock.release()
        self.store.close()

    def _card(self, name):
        root = self.project.root
        return {
            **dict.fromkeys(("session", "branch", "until", "stop_reason", "output", "pane", "process")),
            **dict.fromkeys(("task_id", "turn_started_at", "landing_place")),
            "task": "Add the empty-cart page",
            **dict.fromkeys(("needs_owner", "paused", "silent"), False),
            **dict.fromkeys(("title", "detail", "advice"), ""),
            "goes_on_with": None,
            "name": name,
            "assignment": name,
            "evidence": None,
            "adapter": "generic-cli",
            "channel": "headless",
            "cwd": str(root),
            "plan": str(root / "PLAN.md"),
            "state": "working",
            "round": 3,
            "tasks": {"done": 2, "total": 4},
            "verdict": {"status": "continue", "reason": "pytest failed (exit 1)", "confidence": 0.95, "judge": "rule"},
            "weakened": [],
            "verify": [{"command": "pytest -q", "history": [False, False, True]}],
            "last_whip": "Go on.\nNext: add the empty-cart page",
            "gist": "Next: add the empty-cart page",
            "queued": 0,
            "cost_usd": 0.41,
            "tokens": 0,
            "active_at": time.time(),
            "pause_file": str(root / ".cyber/agents" / name / "PAUSE"),
            "report_file": str(root / f"CW-REPORT-{name}.md"),
        }
