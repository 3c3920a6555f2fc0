"""Every key, declared once. Bindings, footer, help, palette and docs/reference/keys.md are made from this.

A group is only a heading in the help. To add a key, see docs/contributing.md.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from textual.binding import Binding, BindingType

from cw_tui.tui import key_conditions as when
from cw_tui.tui.key_conditions import KeyCondition
from cw_tui.tui.view_state import ViewState
from widgets.bars import KeyHint

_DISPLAY_NAMES = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "escape": "Esc",
    "slash": "/",
    "question_mark": "?",
    "colon": ":",
    "full_stop": ".",
    "comma": ",",
    "plus": "+",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "shift+tab": "Shift+Tab",
}


@dataclass(frozen=True)
class Shortcut:
    keys: str
    """Textual's names for them, with spaces between."""
    action: str
    label: str
    help: str
    why_unavailable: KeyCondition = when.always

    @property
    def display_names(self) -> list[str]:
        return [_display_name(key) for key in self.keys.split()]

    def is_available(self, view: ViewState) -> bool:
        return not self.why_unavailable(view)

    def hint(self, label: str | None = None) -> KeyHint:
        return KeyHint(self.display_names[0], label or self.label, self.action)


def _display_name(key: str) -> str:
    if key in _DISPLAY_NAMES:
        return _DISPLAY_NAMES[key]
    if len(key) == 1:
        return key
    return key.title().replace("Ctrl+", "^")


TAB_CONTENTS = {
    "Timeline": "what cw asked, what the agent answered, and what changed",
    "Plan": "the plan with its ticks, or a backlog's tasks",
    "Verify": "the output of the verify commands",
    "Diff": "what a round changed",
    "Output": "what the agent is writing",
    "Report": "the report, also in mid-run",
    "Log": "the engine's own log",
}
TABS = tuple(
    Shortcut(str(index + 1), f"tab({index})", name, f"Show {content}", when.needs_run)
    for index, (name, content) in enumerate(TAB_CONTENTS.items())
)


def _on_latest_run(*shortcuts: Shortcut) -> tuple[Shortcut, ...]:
    return tuple(replace(each, why_unavailable=when.on_latest_run(each.why_unavailable)) for each in shortcuts)


GROUPS = {
    "Open": (
        *_on_latest_run(Shortcut("I", "inbox", "inbox", "Open the inbox: all that waits for you", when.needs_run)),
        Shortcut("T", "tasks", "tasks", "Open the task board", when.needs_tasks),
        Shortcut("V", "review", "review", "Review the work; merge it, or open a pull request", when.needs_judged_run),
        Shortcut("H", "runs", "runs", "List the earlier runs, and open one", when.needs_run),
    ),
    "Act": _on_latest_run(
        Shortcut("p", "pause", "pause", "Pause this agent once its turn ends", when.pause),
        Shortcut("r", "resume", "resume", "Resume this agent", when.resume),
        Shortcut("P", "pause_all", "pause all", "Pause every agent", when.pause_all),
        Shortcut("R", "resume_all", "resume all", "Resume every agent", when.resume_all),
        Shortcut("w", "whip", "whip", "Whip this agent, or answer it if it stopped", when.whip),
        Shortcut("W", "whip_all", "whip all", "Whip every agent that is not done", when.whip_all),
        Shortcut("c", "continue_run", "continue", "Continue a stopped agent, or a dead engine", when.continue_run),
        Shortcut("a", "accept", "accept", "Review a changed plan or check; accept or refuse", when.accept),
        Shortcut("d", "decide", "decide", "Answer the human judge's question", when.decide),
        Shortcut("b", "budget", "budget", "Change the budget: rounds, time and cost", when.budget),
        Shortcut("e", "edit_plan", "plan", "Edit the plan", when.edit_plan),
        Shortcut("plus", "add_task", "add task", "Add a task, in one sentence", when.needs_tasks),
        Shortcut("n", "new_run", "new run", "Start a run: a plan, one sentence, a backlog or a poke", when.new_run),
        Shortcut("i", "initialise", "initialise", "Write cw.toml and PLAN.md, to edit by hand", when.initialise),
        Shortcut("o", "go_to_pane", "pane", "Go to this agent's tmux pane", when.go_to_pane),
        Shortcut("s", "stop", "stop", "Stop the run or this agent, after a question", when.stop),
    ),
    "Select": (
        Shortcut("j right", "select(1)", "next", "Select the next agent", when.needs_agent),
        Shortcut("k left", "select(-1)", "previous", "Select the previous agent", when.needs_agent),
        Shortcut("down", "select_row(1)", "below", "Select the agent below", when.needs_agent),
        Shortcut("up", "select_row(-1)", "above", "Select the agent above", when.needs_agent),
        Shortcut(
            "u", "select_urgent", "who needs you", "Go to the next agent or task that needs you", when.select_urgent
        ),
        Shortcut("slash", "filter", "filter", "Filter the agents by name, adapter or state", when.needs_run),
    ),
    "Read": (
        *TABS,
        Shortcut("tab l", "next_tab(1)", "tabs", "Go to the next tab", when.needs_run),
        Shortcut("shift+tab h", "next_tab(-1)", "previous tab", "Go to the previous tab", when.needs_run),
        Shortcut("left_square_bracket", "round(-1)", "earlier", "Show the round before", when.needs_agent),
        Shortcut("right_square_bracket", "round(1)", "later", "Show the round after", when.needs_agent),
        Shortcut("J", "rows(1)", "down", "Scroll down a line"),
        Shortcut("K", "rows(-1)", "up", "Scroll up a line"),
        Shortcut("space pagedown", "pages(1)", "scroll", "Scroll down a page"),
        Shortcut("backspace pageup", "pages(-1)", "page up", "Scroll up a page"),
        Shortcut("g home", "top", "top", "Go to the top"),
        Shortcut("G end", "bottom", "end", "Go to the end, and follow new output"),
        Shortcut("f", "find", "find", "Find text in this tab", when.needs_run),
        Shortcut("full_stop", "match(1)", "next match", "Go to the next match"),
        Shortcut("comma", "match(-1)", "previous match", "Go to the previous match"),
        Shortcut(
            "x", "expand", "whole whips", "Show the timeline's whips and answers whole, or short", when.needs_agent
        ),
        Shortcut("v", "switch_form", "cards/table", "Show the agents as cards or as a table", when.needs_agent),
        Shortcut("m", "room", "Room", "Show the Room card in full", when.needs_seat),
        Shortcut("z enter", "zoom", "zoom", "Give the tab the whole screen, or go back", when.needs_run),
    ),
    "Panel": (
        Shortcut("escape", "back", "back", "Clear the search, the zoom or the filter; leave an earlier run"),
        Shortcut("colon ctrl+p", "palette", "commands", "Open the command palette"),
        Shortcut("t", "theme", "theme", "Change colours: the terminal's own, dark, light"),
        Shortcut("question_mark", "help", "help", "Show every key"),
        Shortcut("q ctrl+c", "quit", "detach", "Leave the panel; the engine keeps running"),
    ),
}
MAIN = {shortcut.action: shortcut for group in GROUPS.values() for shortcut in group}

# The owner may type on without looking.
OPENING_A_BOX = ("whip", "whip_all", "add_task")

# The most useful first: a narrow footer loses the end, apart from help and quit.
_FOOTER_ACTIONS = (
    "decide",
    "inbox",
    "accept",
    "continue_run",
    "pause",
    "resume",
    "whip",
    "go_to_pane",
    "review",
    "tasks",
    "add_task",
    "new_run",
    "edit_plan",
    "stop",
    "room",
    "switch_form",
    "runs",
    "zoom",
    "filter",
    "next_tab(1)",
    "find",
    "budget",
    "pause_all",
    "resume_all",
    "palette",
    "help",
)

CLOSE = Shortcut("escape ctrl+c", "close", "cancel", "Close it and change nothing")
DECLINE = Shortcut("escape n ctrl+c", "close", "cancel", "Close it and change nothing")
CLOSE_TEXT = Shortcut("escape q question_mark enter ctrl+c", "close", "close", "Close it")
ACCEPT_QUESTION = (
    Shortcut("y", "accept", "accept", "Accept the changes shown, and continue"),
    Shortcut("w", "refuse", "refuse", "Refuse them, with a whip that you can edit"),
)
STOP_RUN = Shortcut("y enter", "stop_run", "stop the run", "Stop every agent")
STOP_AGENT = Shortcut("o", "stop_agent", "only this agent", "Stop only the selected agent")
STOP_QUESTION = (STOP_RUN, STOP_AGENT, DECLINE)
DECISION = (
    Shortcut("enter", "decide('continue')", "continue", "Send the agent on, with your whip"),
    Shortcut("ctrl+y", "decide('done')", "done", "The work is done"),
    Shortcut("ctrl+x", "decide('blocked')", "blocked", "The agent is blocked"),
    Shortcut("escape ctrl+c", "close", "later", "Decide later"),
)
SEARCH_BOX = (Shortcut("enter", "submit", "keep", "Keep it"), Shortcut("escape ctrl+c", "close", "clear", "Clear it"))
PALETTE = (
    Shortcut("enter", "submit", "run", "Run the marked command"),
    Shortcut("down tab", "step(1)", "next", "Mark the next"),
    Shortcut("up shift+tab", "step(-1)", "previous", "Mark the previous"),
    CLOSE,
)
NEXT_FIELD = Shortcut("tab", "field(1)", "next field", "Go to the next field")
FORM = (
    NEXT_FIELD,
    Shortcut("shift+tab", "field(-1)", "previous field", "Go to the previous field"),
    Shortcut("down", "line(1)", "down", "Go to the line or field below"),
    Shortcut("up", "line(-1)", "up", "Go to the line or field above"),
)
BUDGET_FORM = (Shortcut("enter ctrl+s", "submit", "apply", "Apply the limits"), NEXT_FIELD, CLOSE)
LINE_DOWN = Shortcut("j down", "rows(1)", "scroll", "Scroll down a line")
LINE_UP = Shortcut("k up", "rows(-1)", "up", "Scroll up a line")
PAGE_DOWN = Shortcut("space pagedown", "pages(1)", "page down", "Scroll down a page")
PAGE_UP = Shortcut("backspace pageup", "pages(-1)", "page up", "Scroll up a page")
SCROLL = (LINE_DOWN, LINE_UP, PAGE_DOWN, PAGE_UP)
# Beside a text field, the letters, Space and Backspace are for typing.
SCROLL_WHILE_TYPING = (
    replace(LINE_DOWN, keys="down"),
    replace(LINE_UP, keys="up"),
    replace(PAGE_DOWN, keys="pagedown"),
    replace(PAGE_UP, keys="pageup"),
)
NEW_LINE = Shortcut("ctrl+j alt+enter", "new_line", "new line", "Begin a new line")
KEEP_DRAFT = Shortcut("escape ctrl+c", "close", "close", "Close it and keep the draft")
WHIP_BOX = (
    Shortcut("enter", "submit", "send", "Send the whip"),
    NEW_LINE,
    Shortcut("up", "recall(-1)", "history", "On the first line: an earlier whip"),
    Shortcut("down", "recall(1)", "later", "On the last line: a later whip, then the draft"),
    Shortcut("tab", "toggle_all", "one/all", "Send to this agent or to all"),
    KEEP_DRAFT,
)
START_FORM = (
    Shortcut("ctrl+s", "start", "start", "Start the run"),
    Shortcut("ctrl+r", "dry_run", "dry run", "Show the verdict and the whip; send nothing"),
    Shortcut("ctrl+o", "edit_plan", "edit plan", "Open the plan editor; for a sentence, plan only"),
    Shortcut("ctrl+g ctrl+t", "next_mode", "switch", "Switch between plan, one sentence, backlog and poke"),
    Shortcut("escape ctrl+c", "close", "cancel", "Close it; after a change, press twice"),
)
PLAN_EDITOR = (
    Shortcut("ctrl+s", "save", "save", "Save the plan; a run accepts your edit at once"),
    Shortcut("ctrl+r", "preview", "verdict preview", "Run the verify commands and show the verdict"),
    Shortcut("escape ctrl+c", "close", "close", "Close it; with unsaved changes, press twice"),
)
PROMPT = (
    Shortcut("enter", "submit", "send", "Send it"),
    NEW_LINE,
    KEEP_DRAFT,
)
DISMISS = Shortcut("escape enter ctrl+c", "close", "close", "Close it")
CONFIRM = Shortcut("y", "confirm", "yes", "Do it")
LEAVE = Shortcut("escape q ctrl+c", "close", "back", "Go back")
LIST_HELP = Shortcut("question_mark", "help", "help", "Show this screen's keys")
LIST_SCREEN = (
    Shortcut("j right", "select(1)", "next", "Select the next"),
    Shortcut("k left", "select(-1)", "previous", "Select the previous"),
    Shortcut("down", "select_row(1)", "below", "Select the one below"),
    Shortcut("up", "select_row(-1)", "above", "Select the one above"),
    *(MAIN[action] for action in ("rows(1)", "rows(-1)", "pages(1)", "pages(-1)")),
    Shortcut("g home", "top", "top", "Go to the top"),
    Shortcut("G end", "bottom", "end", "Go to the end"),
    Shortcut("right_square_bracket", "file(1)", "next file", "Go to the diff's next file"),
    Shortcut("left_square_bracket", "file(-1)", "previous file", "Go to the diff's previous file"),
    Shortcut("tab", "switch_side", "text/diff", "Switch between the text and its diff"),
    Shortcut("slash", "filter", "filter", "Filter the list by its words"),
    Shortcut("f", "find", "find", "Find text below the list"),
    *(MAIN[action] for action in ("match(1)", "match(-1)")),
    Shortcut("z", "zoom", "zoom", "Hide the list, or show it again"),
    LIST_HELP,
    LEAVE,
)
DROP = Shortcut("x", "drop", "drop", "Drop the task, after a question")
INBOX = (
    Shortcut("w", "answer", "answer", "Answer it"),
    Shortcut("y", "accept", "accept", "Accept what is shown"),
    Shortcut("n", "refuse", "refuse", "Refuse the change, with words that you can edit"),
    DROP,
    Shortcut("c b", "continue_run", "continue", "Continue the agent or the run; at a limit, raise the budget"),
    Shortcut("enter", "open", "open", "Review the task's whole change, or go to the agent"),
)
TASK_BOARD = (
    Shortcut("enter", "open", "open", "Go to the task's question, or review its work"),
    MAIN["add_task"],
    Shortcut("w", "answer", "answer", "Answer a parked or dropped task; ask a landed one for a follow-up"),
    DROP,
    Shortcut("v", "switch_form", "cards/table", "Show the tasks as cards or as a table"),
)
REVIEW = (
    Shortcut("m", "merge", "merge", "Merge what has landed into your branch, after a question"),
    Shortcut("p", "pull_request", "pull request", "Push the branch and open a pull request, after a question"),
    Shortcut("y", "accept", "accept", "Accept the task's change to a check"),
    Shortcut("w", "answer", "follow-up", "Ask for a follow-up"),
    DROP,
)
RUN_LIST = (Shortcut("enter", "open", "open", "Show that run in the panel"),)
OVERVIEW = (
    Shortcut("enter", "open", "open", "Open this project's panel; q comes back"),
    Shortcut("j down", "select(1)", "next", "Select the next project"),
    Shortcut("k up", "select(-1)", "previous", "Select the previous project"),
    PAGE_DOWN,
    PAGE_UP,
    Shortcut("q escape ctrl+c", "quit", "quit", "Leave; the engines keep running"),
)
OTHER_SCREENS = {
    "In the inbox": INBOX,
    "On the task board": TASK_BOARD,
    "In the review": REVIEW,
    "In the list of runs": RUN_LIST,
    "In each of these four": LIST_SCREEN,
    "In the whip box": WHIP_BOX,
    "In the start form": START_FORM,
    "In the plan editor": PLAN_EDITOR,
    "At a changed plan or check": ACCEPT_QUESTION,
    "At the human judge's question": DECISION,
    "At the question before a stop": STOP_QUESTION,
    "In the list of projects": OVERVIEW,
}
DOCUMENTED = GROUPS | OTHER_SCREENS


def bindings(shortcuts: Iterable[Shortcut], action_template: str = "{}") -> list[BindingType]:
    """A priority binding acts before the next key is read, so what is typed right after `w` lands in the whip box."""
    return [
        Binding(shortcut.keys.replace(" ", ","), action_template.format(shortcut.action), priority=True)
        for shortcut in shortcuts
    ]


def footer_hints(view: ViewState, shown_elsewhere: Iterable[KeyHint]) -> list[KeyHint]:
    hidden = {hint.action for hint in shown_elsewhere}
    if not (view.needing_owner or view.tasks_needing_owner):
        hidden.add("inbox")
    if view.is_backlog:
        hidden.add("accept")  # it opens the inbox too
    shortcuts = [MAIN[action] for action in _FOOTER_ACTIONS if action not in hidden]
    hints = [shortcut.hint() for shortcut in shortcuts if shortcut.is_available(view)]
    return [*hints, MAIN["quit"].hint("detach" if view.engine_alive else "quit")]


def markdown_tables() -> str:
    return "\n\n".join(_markdown_table(title, shortcuts) for title, shortcuts in DOCUMENTED.items())


def _markdown_table(title: str, shortcuts: Iterable[Shortcut]) -> str:
    rows = [f"| Key | {title} |", "|---|---|"]
    for shortcut in shortcuts:
        names = " ".join(f"`{name}`" for name in shortcut.display_names).replace("^", "Ctrl+")
        rows.append(f"| {names} | {shortcut.help} |")
    return "\n".join(rows)
