"""Every key, declared once. Bindings, footer, help, palette and docs/reference/keys.md are made from this."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from textual.binding import Binding

from cw_tui.tui import refusals
from cw_tui.tui.refusals import Refusal
from cw_tui.tui.scene import Scene
from widgets.bars import Hint

_SHOWN = {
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
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "shift+tab": "Shift+Tab",
}


@dataclass(frozen=True)
class Key:
    keys: str
    """Textual's names for them, with spaces between."""
    action: str
    label: str
    help: str
    refusal: Refusal = refusals.never

    @property
    def shown(self) -> list[str]:
        names = self.keys.split()
        return [_SHOWN.get(name) or (name if len(name) == 1 else name.title()).replace("Ctrl+", "^") for name in names]

    def hint(self, label: str | None = None) -> Hint:
        return Hint(self.shown[0], label or self.label, self.action)


TAB_NAMES = {
    "Timeline": "verdicts with their reasons, and whips in full",
    "Plan": "the plan with its ticks",
    "Verify": "the output of the verify commands",
    "Diff": "what a round changed",
    "Output": "what the agent is writing",
    "Report": "the report, also in mid-run",
    "Log": "the engine's own log",
}
TABS = tuple(
    Key(str(index + 1), f"tab({index})", name, f"Show {shows}", refusals.without_run)
    for index, (name, shows) in enumerate(TAB_NAMES.items())
)

GROUPS = {
    "Act": (
        Key("p", "pause", "pause", "Pause this agent once its turn ends", refusals.pause),
        Key("r", "resume", "resume", "Resume this agent", refusals.resume),
        Key("P", "pause_all", "pause all", "Pause every agent", refusals.pause_all),
        Key("R", "resume_all", "resume all", "Resume every agent", refusals.resume_all),
        Key("w", "whip", "whip", "Whip this agent, or answer it if it stopped", refusals.whip),
        Key("W", "whip_all", "whip all", "Whip every agent that is not done", refusals.whip),
        Key("c", "carry_on", "continue", "Continue a stopped agent, or a dead engine", refusals.carry_on),
        Key("a", "accept", "accept", "Review a changed plan or check; accept or refuse", refusals.accept),
        Key("d", "decide", "decide", "Answer the human judge's question", refusals.decide),
        Key("b", "budget", "budget", "Change the budget: rounds, time and cost", refusals.budget),
        Key("e", "edit_plan", "plan", "Edit the plan", refusals.edit_plan),
        Key("n", "new_run", "new run", "Start a run: a plan, one sentence or a poke", refusals.new_run),
        Key("i", "initialise", "initialise", "Write cw.toml and PLAN.md, to edit by hand", refusals.initialise),
        Key("o", "go_to_pane", "pane", "Go to this agent's tmux pane", refusals.go_to_pane),
        Key("s", "stop", "stop", "Stop the run or this agent, after a question", refusals.stop),
    ),
    "Select": (
        Key("j right", "select(1)", "next", "Select the next agent", refusals.without_agent),
        Key("k left", "select(-1)", "previous", "Select the previous agent", refusals.without_agent),
        Key("down", "select_row(1)", "below", "Select the agent below", refusals.without_agent),
        Key("up", "select_row(-1)", "above", "Select the agent above", refusals.without_agent),
        Key("u", "select_needy", "who needs you", "Select the next agent that needs you", refusals.nobody_needy),
        Key("slash", "filter", "filter", "Filter the agents by name, adapter or state", refusals.without_run),
    ),
    "Read": (
        *TABS,
        Key("tab l", "next_tab(1)", "tabs", "Go to the next tab", refusals.without_run),
        Key("shift+tab h", "next_tab(-1)", "previous tab", "Go to the previous tab", refusals.without_run),
        Key("left_square_bracket", "round(-1)", "earlier", "Show the round before", refusals.without_agent),
        Key("right_square_bracket", "round(1)", "later", "Show the round after", refusals.without_agent),
        Key("J", "rows(1)", "down", "Scroll down a line"),
        Key("K", "rows(-1)", "up", "Scroll up a line"),
        Key("space pagedown", "pages(1)", "scroll", "Scroll down a page"),
        Key("backspace pageup", "pages(-1)", "page up", "Scroll up a page"),
        Key("g home", "top", "top", "Go to the top"),
        Key("G end", "bottom", "end", "Go to the end, and follow new output"),
        Key("f", "find", "find", "Find text in this tab", refusals.without_run),
        Key("full_stop", "match(1)", "next match", "Go to the next match"),
        Key("comma", "match(-1)", "previous match", "Go to the previous match"),
        Key("m", "room", "Room", "Show the Room card in full", refusals.without_seat),
        Key("z enter", "zoom", "zoom", "Give the tab the whole screen, or go back", refusals.without_run),
    ),
    "Panel": (
        Key("escape", "back", "back", "Clear the search, the zoom or the filter"),
        Key("colon ctrl+p", "palette", "commands", "Open the command palette"),
        Key("t", "theme", "theme", "Change colours: the terminal's own, dark, light"),
        Key("question_mark", "help", "help", "Show every key"),
        Key("q ctrl+c", "leave", "detach", "Leave the panel; the engine goes on"),
    ),
}
MAIN = {key.action: key for group in GROUPS.values() for key in group}
ACTS = {key.action for key in GROUPS["Act"]}

# The most wanted first: a narrow footer loses the end, apart from the last two.
_FOOTER = (
    *("decide", "accept", "carry_on", "pause", "resume", "whip", "new_run", "edit_plan", "go_to_pane", "stop"),
    *("room", "zoom", "filter", "next_tab(1)", "find", "budget", "pause_all", "resume_all", "palette", "help", "leave"),
)

CLOSE = Key("escape ctrl+c", "close", "cancel", "Close it and change nothing")
DECLINE = Key("escape n ctrl+c", "close", "cancel", "Close it and change nothing")
LEAVE_TEXT = Key("escape q question_mark enter ctrl+c", "close", "close", "Close it")
ACCEPT_QUESTION = (
    Key("y", "accept", "accept", "Accept the changes shown, and go on"),
    Key("w", "refuse", "refuse", "Refuse them, with a whip that you can edit"),
)
STOP_QUESTION = (
    Key("y enter", "stop(False)", "stop the run", "Stop every agent"),
    Key("o", "stop(True)", "only this agent", "Stop only the selected agent"),
    DECLINE,
)
DECISION = (
    Key("enter", "decide('continue')", "continue", "Send the agent on, with your whip"),
    Key("ctrl+y", "decide('done')", "done", "The work is done"),
    Key("ctrl+x", "decide('blocked')", "blocked", "The agent is blocked"),
    Key("escape ctrl+c", "close", "later", "Decide later"),
)
PROMPT = (Key("enter", "submit", "keep", "Keep it"), Key("escape ctrl+c", "close", "clear", "Clear it"))
PALETTE = (
    Key("enter", "submit", "run", "Run the marked command"),
    Key("down tab", "step(1)", "next", "Mark the next"),
    Key("up shift+tab", "step(-1)", "previous", "Mark the previous"),
    CLOSE,
)
FIELDS = (
    Key("tab", "field(1)", "next field", "Go to the next field"),
    Key("shift+tab", "field(-1)", "previous field", "Go to the previous field"),
    Key("down", "line(1)", "down", "Go to the line or field below"),
    Key("up", "line(-1)", "up", "Go to the line or field above"),
)
BUDGET_FORM = (Key("enter ctrl+s", "submit", "apply", "Apply the limits"), FIELDS[0], CLOSE)
SCROLL = (
    Key("j down", "rows(1)", "scroll", "Scroll down a line"),
    Key("k up", "rows(-1)", "up", "Scroll up a line"),
    Key("space pagedown", "pages(1)", "page down", "Scroll down a page"),
    Key("backspace pageup", "pages(-1)", "page up", "Scroll up a page"),
)
WHIP_BOX = (
    Key("enter", "submit", "send", "Send the whip"),
    Key("ctrl+j alt+enter", "new_line", "new line", "Begin a new line"),
    Key("up", "recall(-1)", "history", "On the first line: an earlier whip"),
    Key("down", "recall(1)", "later", "On the last line: a later whip, then the draft"),
    Key("tab", "switch", "one/all", "Send to this agent or to all"),
    Key("escape ctrl+c", "close", "close", "Close it and keep the draft"),
)
START_FORM = (
    Key("ctrl+s", "start", "start", "Start the run"),
    Key("ctrl+r", "rehearse", "rehearse", "Show the verdict and the whip; send nothing"),
    Key("ctrl+o", "edit_plan", "edit plan", "Open the plan editor; for a sentence, plan only"),
    Key("ctrl+t", "next_way", "switch", "Switch between plan, one sentence and poke"),
    Key("escape ctrl+c", "close", "cancel", "Close it; after a change, press twice"),
)
PLAN_EDITOR = (
    Key("ctrl+s", "save", "save", "Save the plan; a run accepts your edit at once"),
    Key("ctrl+r", "preview", "verdict preview", "Run the verify commands and show the verdict"),
    Key("escape ctrl+c", "close", "close", "Close it; with unsaved changes, press twice"),
)
OVERVIEW = (
    Key("enter", "open", "open", "Open this project's panel; q comes back"),
    Key("j down", "select(1)", "next", "Select the next project"),
    Key("k up", "select(-1)", "previous", "Select the previous project"),
    *SCROLL[2:],
    Key("q escape ctrl+c", "quit", "quit", "Leave; the engines go on"),
)
ELSEWHERE = {
    "In the whip box": WHIP_BOX,
    "In the start form": START_FORM,
    "In the plan editor": PLAN_EDITOR,
    "At a changed plan or check": ACCEPT_QUESTION,
    "At the human judge's question": DECISION,
    "At the question before a stop": STOP_QUESTION,
    "In the list of projects": OVERVIEW,
}


def bindings(keys: Iterable[Key], action: str = "{}") -> list[Binding]:
    """A priority binding acts before the next key is read, so what is typed right after `w` lands in the whip box."""
    return [Binding(key.keys.replace(" ", ","), action.format(key.action), priority=True) for key in keys]


def footer(scene: Scene, shown: Iterable[Hint]) -> list[Hint]:
    """The keys that apply, less those that are `shown` elsewhere."""
    known = {hint.action for hint in shown}
    hints = [MAIN[action].hint() for action in _FOOTER if action not in known and not MAIN[action].refusal(scene)]
    return hints if scene.alive else [*hints[:-1], MAIN["leave"].hint("quit")]


def markdown_tables() -> str:
    tables = []
    for title, keys in (GROUPS | ELSEWHERE).items():
        rows = (f"| {' '.join(f'`{name}`' for name in key.shown).replace('^', 'Ctrl+')} | {key.help} |" for key in keys)
        tables.append("\n".join([f"| Key | {title} |", "|---|---|", *rows]))
    return "\n\n".join(tables)
