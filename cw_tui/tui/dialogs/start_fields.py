"""The start form's fields, and which of them each way of starting shows."""

from __future__ import annotations

import os
from enum import StrEnum
from typing import get_args

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widget import Widget

from cw_tui.client.start.goal import ROUNDS
from cw_tui.client.start.poke import TIMES
from cw_tui.client.start.task_files import seems_to_have_a_task_file
from cw_tui.config.plan_file import read_plan_text
from cw_tui.config.raw import Raw
from cw_tui.config.settings import GuardSettings, Settings
from cw_tui.core.units import counted, listed
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.agent_choice import AgentChoice
from cw_tui.tui.dialogs.form import FormField
from cw_tui.tui.dialogs.form_settings import (
    FORM_FILE,
    SHARED_BY_ALL_MODES,
    BacklogFlags,
    FormSettings,
    first_agents_plan,
    load_form,
)
from cw_tui.tui.dialogs.setting_fields import NO_COMMANDS, ChoiceField, CommandsField, SettingField, TimeWindowField
from cw_tui.tui.dialogs.setting_values import fields_by_path, value_at, with_value
from cw_tui.tui.dialogs.task_file_choice import TaskFileChoice
from cw_tui.tui.errors import EXPECTED_ERRORS, error_message
from cw_tui.tui.render import plan, styled
from widgets.bars import Note
from widgets.inputs import ChoiceInput, LineInput, TextEditor
from widgets.pager import Line


class StartMode(StrEnum):
    PLAN = "a plan"
    SENTENCE = "one sentence"
    BACKLOG = "a backlog"
    POKE = "a poke"


NUDGE_COUNTS = ("10", "30", "100")
FINISH_HELP = "No whip is sent after this time of day, such as 07:30."
WINDOW_HELP = "Whip only between these: 23:00-08:00."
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
        self._flags = BacklogFlags(project, settings)
        self._loaded = load_form(settings.initial)

        first_mode = self.fitting_mode(has_task_file=seems_to_have_a_task_file(project.root))
        self.mode_input = ChoiceInput([mode.value for mode in StartMode], first_mode.value)
        self._mode_field = FormField("Start from", self.mode_input)
        self.task_file = TaskFileChoice(project, self._flags.last_file)
        self.sentence_input = LineInput(placeholder="such as: make the tests pass")
        self.nudge_count_input = ChoiceInput(NUDGE_COUNTS, str(TIMES))
        self._plan_summary = Note(height_share=0.15)
        self._agent_choice = None if self.has_several_agents else AgentChoice(project, self._flags.shared)

        self._plan = self._field("Plan", "plan", "The plan document. ^O edits it.")
        self._nudge = self._field("Nudge", "poke.text", "What to say to an idle agent, in place of cw's own nudge.")
        self._rounds = self._field("Rounds", "guard.max_rounds")
        verify_help = "Commands that must all exit 0, one a line."
        self._verify = self._field("Verify", "evidence.verify", verify_help, CommandsField)
        judges = get_args(SETTINGS["judge.kind"].annotation)
        judge = ChoiceField("Judge", "judge.kind", SETTINGS["judge.kind"], settings.initial, judges, JUDGE_HELP)
        stall_limit = self._field("Stall limit", "guard.max_stall_rounds")
        self._run_settings = [
            judge,
            self._rounds,
            self._field("Working time", "guard.max_wall_clock"),
            self._field("Cost in USD", "guard.max_cost_usd", "The most that agents and judge may spend together."),
            self._field("Tokens", "guard.max_tokens"),
            self._field("Finish by", "guard.finish_by", FINISH_HELP),
            stall_limit,
            self._field("Cooldown", "guard.cooldown"),
            self._field("Time window", "guard.work_window", WINDOW_HELP, TimeWindowField),
            self._field("Conversation", "agent.session", "latest in this folder, new, or an id from `cw sessions`."),
        ]
        self._workers = self._backlog_field("Workers", "backlog.workers", "How many tasks are worked on at once.")
        self._backlog_limits = self._create_backlog_limits()
        workers = [] if self.has_several_agents else [self._workers]
        self._settings_by_mode: dict[StartMode, list[SettingField]] = {
            StartMode.PLAN: [self._plan, self._verify, *self._run_settings],
            StartMode.SENTENCE: [self._verify, *self._run_settings],
            StartMode.BACKLOG: [*workers, self._verify, *self._backlog_limits],
            StartMode.POKE: [
                self._nudge,
                *(field for field in self._run_settings if field not in (judge, self._rounds, stall_limit)),
            ],
        }

        sentence_help = "cw writes a plan from it. Enter starts; ^O shows the plan first."
        nudges_help = "No plan and no checks: an idle agent is told to continue."
        self._widgets_by_mode: dict[StartMode, list[Widget]] = {
            StartMode.PLAN: [self._plan, self._plan_summary],
            StartMode.SENTENCE: [FormField("Sentence", self.sentence_input, sentence_help)],
            StartMode.BACKLOG: [self.task_file, *workers],
            StartMode.POKE: [FormField("Nudges", self.nudge_count_input, nudges_help), self._nudge],
        }

    @property
    def mode(self) -> StartMode:
        return StartMode(self.mode_input.value)

    @property
    def has_several_agents(self) -> bool:
        return self._loaded.several

    def fitting_mode(self, *, has_task_file: bool) -> StartMode:
        has_plan = self.has_several_agents or os.path.exists(first_agents_plan(self._project, self._loaded))
        is_backlog = self._flags.last_file or (has_task_file and not has_plan)
        return StartMode.BACKLOG if is_backlog else StartMode.PLAN

    def compose(self) -> ComposeResult:
        yield self._mode_field
        for widgets in self._widgets_by_mode.values():
            yield from widgets
        yield self._agent_choice or self._agent_names_field()
        yield self._verify
        yield from self._run_settings
        yield from self._backlog_limits
        if self._agent_choice:
            yield self._agent_choice.other_options

    def on_input_changed(self, change: LineInput.Changed) -> None:
        if change.input is self._plan.input:
            self.summarise_plan()
        elif self._agent_choice and change.input.has_focus and self._agent_choice.has_option(change.input):
            self._agent_choice.probe_again()

    def typed_settings(self) -> Raw:
        """The initial settings, with the changes in the fields that this mode shows."""
        return self._with_changes(self._flags.shared)

    def backlog_flags(self) -> Raw:
        raw = self._flags.initial
        for path in SHARED_BY_ALL_MODES:
            raw = with_value(raw, path, value_at(self._flags.shared, path))
        agent_fields = self._agent_choice.fields if self._agent_choice else []
        return self._flags.of([*agent_fields, *self._settings_by_mode[StartMode.BACKLOG]], self._with_changes(raw))

    def show_fields_of_mode(self) -> None:
        for mode, widgets in self._widgets_by_mode.items():
            for widget in widgets:
                widget.display = mode == self.mode
        for field in (self._verify, *self._run_settings, *self._backlog_limits):
            field.display = field in self._settings_by_mode[self.mode]
        self._mode_field.help_text = self._mode_help()
        assert isinstance(self._verify.input, TextEditor)
        self._verify.input.placeholder = "those that cw finds" if self.mode == StartMode.BACKLOG else NO_COMMANDS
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

    def _with_changes(self, raw: Raw) -> Raw:
        if self._agent_choice:
            raw = self._agent_choice.applied_to(raw)
        for field in self._settings_by_mode[self.mode]:
            raw = field.applied_to(raw)
        return raw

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
        return kind(label, path, SETTINGS[path], self._flags.shared, help_text)

    def _backlog_field(
        self, label: str, path: str, help_text: str = "", kind: type[SettingField] = SettingField
    ) -> SettingField:
        return kind(label, path, SETTINGS[path], self._flags.initial, help_text)

    def _create_backlog_limits(self) -> list[SettingField]:
        rounds = self._backlog_field("Rounds in all", "guard.max_rounds", "The most whips for all tasks together.")
        task_time = self._backlog_field("Time a task", "backlog.max_wall_clock", "Then it is parked.")
        assert isinstance(rounds.input, LineInput) and isinstance(task_time.input, LineInput)
        task_time.input.placeholder = "not set"
        if not rounds.input.value:  # a flag cannot unset it, so an emptied field gives the plain default
            rounds.input.placeholder = "the sum of the tasks' rounds"
        return [
            self._backlog_field("Cost in USD", "guard.max_cost_usd", "The most that the whole run may spend."),
            self._backlog_field("Working time", "guard.max_wall_clock"),
            self._backlog_field("Finish by", "guard.finish_by", FINISH_HELP),
            self._backlog_field("Tokens", "guard.max_tokens"),
            rounds,
            self._backlog_field("Rounds a task", "backlog.max_rounds"),
            task_time,
            self._backlog_field("USD a task", "backlog.max_cost_usd", "Then it is parked."),
            self._backlog_field("Stall limit", "guard.max_stall_rounds"),
            self._backlog_field("Time window", "guard.work_window", WINDOW_HELP, TimeWindowField),
        ]

    def _mode_help(self) -> str:
        hand_written = self._settings.hand_written_file
        kept = f"{hand_written.name} is left as it is. " if hand_written else ""
        changes = "Changes are for this run." if self.mode == StartMode.BACKLOG else f"Changes go to {FORM_FILE}."
        return f"← → choose, Tab moves on. {kept}{changes}"

    def _agent_names_field(self) -> FormField:
        names = [agent.name for agent in self._loaded.agents]
        return FormField("Agents", Note(*styled.prose(f"{counted(len(names), 'agent')}: {listed(names, 6, ', ')}")))
