"""A small project for the real agents, and the script that does its work."""

import json

from tests.lab.waiting import until

PLAN = "# Two files\n\n## Goal\n\nMake both marker files.\n\n## Tasks\n\n- [ ] Make one\n- [ ] Make two\n"
CHECK = "test -e one -a -e two"
FIRST = {"say": "Step 1 is done."}
HELLO = {"first_prompt": "Do step 1.", "answer": FIRST["say"]}
ASKS_FIRST = {
    "claude": {"run": "touch approved"},
    "codex": {"run": "touch approved", "args": {"sandbox_permissions": "require_escalated", "justification": "May I?"}},
}
_OPTIONS = [{"label": "SQLite", "description": "small"}, {"label": "Postgres", "description": "big"}]
_QUESTION = {"question": "Which database?", "header": "Database", "options": _OPTIONS}
QUESTIONS = {
    "claude": {"tool": "AskUserQuestion", "args": {"questions": [_QUESTION | {"multiSelect": False}]}},
    "codex": {"tool": "message_user.request_user_input", "args": {"questions": [_QUESTION | {"id": "db"}]}},
}


def plan_project(box, adapter=None, *, verify=CHECK, **tables):
    box.write("PLAN.md", PLAN)
    agent = {"adapter": adapter} if adapter else {}
    box.settings(**{**tables, "agent": agent | tables.get("agent", {})}, evidence={"verify": [verify]})


def task(*words):
    """One turn, which does these tasks and ticks them."""
    commands = [f"touch {word} && sed -i 's/. . Make {word}/[x] Make {word}/' PLAN.md" for word in words]
    return [{"run": " && ".join(commands)}, {"say": f"Made {' and '.join(words)}."}]


def allow_commands(box):
    settings = box.home / ".claude" / "settings.json"
    if settings.exists():
        settings.write_text('{"permissions": {"defaultMode": "default", "allow": ["Bash"]}}')


def conversations(box, *flags):
    return json.loads(box.cw("sessions", "--json", *flags, expect=0).stdout)


def channels(box):
    """The channel that each whip took."""
    return [event["channel"] for event in box.journal("whip")]


def ends(engine, code):
    assert engine.wait(timeout=240) == code, engine.output()


def until_card_says(box, words, name=None, **fields):
    def says_so():
        card = box.agent(name)
        return words in card.get("detail", "") and fields.items() <= card.items()

    until(says_so, explain=box.status)


def until_parked(box, resets_at):
    until(lambda: (card := box.agent()).get("state") == "limited" and card["until"], explain=box.status)
    assert resets_at <= box.agent()["until"] < resets_at + 60
