"""The start form's fields, and which of them each way of starting shows."""

from __future__ import annotations

from enum import StrEnum
from typing import get_args

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widget import Widget

from cw_tui.client.start.goal import ROUNDS
from cw_tui.client.start.poke import TIMES
from cw_tui.config.plan_file import read_plan_text
from cw_tui.config.raw import Raw
from cw_tui.config.settings import GuardSettings, Settings
from cw_tui.core.units import counted, listed
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.agent_choice import AgentChoice
from cw_tui.tui.dialogs.form import FormField
from cw_tui.tui.dialogs.form_settings import FORM_FILE, FormSettings, first_agents_plan, load_form
from cw_tui.tui.dialogs.setting_fields import ChoiceField, CommandsField, SettingField, TimeWindowField
from cw_tui.tui.dialogs.setting_values import fields_by_path
from cw_tui.tui.errors import EXPECTED_ERRORS, error_message
from cw_tui.tui.render import plan, styled
from widgets.bars import Note
from widgets.inputs import ChoiceInput, LineInput
from widgets.pager import Line


class StartMode(StrEnum):
    PLAN = "a plan"
    SENTENCE = "one sentence"
    POKE = "a poke"


NUDGE_COUNTS = ("10", "30", "100")
JUDGE_HELP = "rule and chain go by the evidence. llm sends plan and answers to a model service. human asks you."
# The time window is a table in the settings, but one field here.
SETTINGS = fields_by_path(Settings) | {"guard.work_window": GuardSettings.model_fields["work_window"]}


class StartFields(VerticalScroll, can_focus=False):
    DEFAULT_CSS = """
    StartFields { height: 1fr; scrollbar-size-vertical: 1; border-bottom: solid $primary; }
    StartFields > Note { margin-left: 17; }
    """

    def __init__(self, project: Project, settings: FormSettings) -> None:
        super().__init__()
        self._project = project
        self._settings = settings
        self._loaded = load_form(settings.initial)

        self.mode_input = ChoiceInput([mode.value for mode in StartMode], StartMode.PLAN.value)
        self.sentence_input = LineInput(placeholder="such as: make the tests pass")
        self.nudge_count_input = ChoiceInput(NUDGE_COUNTS, str(TIMES))
        self._plan_summary = Note(height_share=0.15)
        self._agent_choice = None if self.has_several_agents else AgentChoice(project, settings.initial)

        self._plan = self._field("Plan", "plan", "The plan document. ^O edits it.")
        self._nudge = self._field("Nudge", "poke.text", "What to say to an idle agent, in place of cw's own nudge.")
        self._rounds = self._field("Rounds", "guard.max_rounds")
        verify = self._field("Verify", "evidence.verify", "Commands that must all exit 0, one a line.", CommandsField)
        judges = get_args(SETTINGS["judge.kind"].annotation)
        judge = ChoiceField("Judge", "judge.kind", SETTINGS["judge.kind"], settings.initial, judges, JUDGE_HELP)
        stall_limit = self._field("Stall limit", "guard.max_stall_rounds")
        self._run_settings = [
            verify,
            judge,
            self._rounds,
            self._field("Working time", "guard.max_wall_clock"),
            self._field("Cost in USD", "guard.max_cost_usd", "The most that agents and judge may spend together."),
            stall_limit,
            self._field("Cooldown", "guard.cooldown"),
            self._field("Time window", "guard.work_window", "Whip only between these: 23:00-08:00.", TimeWindowField),
            self._field("Conversation", "agent.session", "latest in this folder, new, or an id from `cw sessions`."),
        ]
        self._hidden_for_poke = [verify, judge, self._rounds, stall_limit]

        sentence_help = "cw writes a plan from it. Enter starts; ^O shows the plan first."
        nudges_help = "No plan and no checks: an idle agent is told to continue."
        self._widgets_by_mode: dict[StartMode, list[Widget]] = {
            StartMode.PLAN: [self._plan, self._plan_summary],
            StartMode.SENTENCE: [FormField("Sentence", self.sentence_input, sentence_help)],
            StartMode.POKE: [FormField("Nudges", self.nudge_count_input, nudges_help), self._nudge],
        }

    @property
    def mode(self) -> StartMode:
        return StartMode(self.mode_input.value)

    @property
    def has_several_agents(self) -> bool:
        return self._loaded.several

    def compose(self) -> ComposeResult:
        yield self._mode_field()
        for widgets in self._widgets_by_mode.values():
            yield from widgets
        yield self._agent_choice or self._agent_names_field()
        yield from self._run_settings
        if self._agent_choice:
            yield self._agent_choice.other_options

    def on_input_changed(self, change: LineInput.Changed) -> None:
        if change.input is self._plan.input:
            self.summarise_plan()
        elif self._agent_choice and change.input.has_focus and self._agent_choice.has_option(change.input):
            self._agent_choice.probe_again()

    def typed_settings(self) -> Raw:
        """The initial settings, with the changes in the fields that this mode shows."""
        raw = self._settings.initial
        if self._agent_choice:
            raw = self._agent_choice.applied_to(raw)
        for field in (self._plan, self._nudge, *self._run_settings):
            if field.display:
                raw = field.applied_to(raw)
        return raw

    def show_fields_of_mode(self) -> None:
        for mode, widgets in self._widgets_by_mode.items():
            for widget in widgets:
                widget.display = mode == self.mode
        for field in self._hidden_for_poke:
            field.display = self.mode != StartMode.POKE
        default_rounds = ROUNDS if self.mode == StartMode.SENTENCE else GuardSettings().max_rounds
        assert isinstance(self._rounds.input, LineInput)
        self._rounds.input.placeholder = str(default_rounds)
        self.summarise_plan()

    def summarise_plan(self) -> None:
        try:
            lines = self._plan_summary_lines()
        except EXPECTED_ERRORS as error:
            lines = styled.failure(error_message(error, self._project))
        self._plan_summary.show(lines)

    def _plan_summary_lines(self) -> list[Line]:
        loaded = load_form(self._plan.applied_to(self._settings.initial))
        path = first_agents_plan(self._project, loaded)
        if self.has_several_agents:
            return styled.prose("Each agent reads it in its own folder.", styled.QUIET)
        if not path.exists():
            return styled.warning("There is no such file yet. ^O writes it.")
        return plan.summary(read_plan_text(path))

    def _field(
        self, label: str, path: str, help_text: str = "", kind: type[SettingField] = SettingField
    ) -> SettingField:
        return kind(label, path, SETTINGS[path], self._settings.initial, help_text)

    def _mode_field(self) -> FormField:
        hand_written = self._settings.hand_written_file
        kept = f"{hand_written.name} is left as it is. " if hand_written else ""
        return FormField("Start from", self.mode_input, f"← → choose, Tab moves on. {kept}Changes go to {FORM_FILE}.")

    def _agent_names_field(self) -> FormField:
        names = [agent.name for agent in self._loaded.agents]
        return FormField("Agents", Note(*styled.prose(f"{counted(len(names), 'agent')}: {listed(names, 6, ', ')}")))
