"""The start form: a run from a plan, from one sentence or from a backlog, or as a poke."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from textual.widget import Widget

from adapters.errors import UsageProblem
from cw_tui.client.launch import start_engine
from cw_tui.client.start.goal import PreparedGoal, prepare_goal, save_goal
from cw_tui.client.start.poke import as_poke
from cw_tui.client.start.saved_goal import PLAN_FILE
from cw_tui.config.plan_file import read_plan_text
from cw_tui.config.raw import Raw
from cw_tui.engine.request import Request
from cw_tui.tui import keys
from cw_tui.tui.dialogs.backlog_start import BacklogStart
from cw_tui.tui.dialogs.dry_run import show_backlog_trial, show_dry_run
from cw_tui.tui.dialogs.form import Form
from cw_tui.tui.dialogs.form_settings import FormSettings, first_agents_plan, load_form
from cw_tui.tui.dialogs.plan_editor import PlanEditor
from cw_tui.tui.dialogs.setting_fields import SettingField
from cw_tui.tui.dialogs.start_fields import StartFields, StartMode
from cw_tui.tui.dialogs.task_file_choice import TaskFileChoice
from cw_tui.tui.render import styled
from cw_tui.tui.view_state import ViewState
from widgets.inputs import LineInput

DRY_RUN = {"runtime": {"dry_run": True}}
KEY_FOR = {shortcut.action: shortcut.display_names[0] for shortcut in keys.START_FORM}
WORKSPACE_PROGRESS = "Making a workspace and verifying it. In a large project that takes minutes."
HIDDEN_ACTIONS = {StartMode.BACKLOG: ("edit_plan",), StartMode.POKE: ("dry_run", "edit_plan")}


class StartForm(Form):
    BINDINGS = keys.bindings(keys.START_FORM)
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (80, "wide")]
    DEFAULT_CSS = """
    StartForm #frame > Note { min-height: 2; }
    StartForm.narrow TaskFileChoice > Note { margin-left: 2; }
    """

    def __init__(self, view: ViewState) -> None:
        super().__init__("New run", keys.START_FORM, large=True)
        self._replaces_a_run = view.is_unfinished and not view.is_backlog
        self._project = view.project
        self._settings = FormSettings(view.project)
        self._fields = StartFields(view.project, self._settings)
        self._backlog = BacklogStart(view.project, self._fields)
        self._shown_mode = self._mode
        self._has_chosen_mode = False
        self._planned_sentence: str | None = None
        """The sentence whose plan is written already, and may have been edited."""

    def body(self) -> Iterable[Widget]:
        yield self._fields

    def unsaved_input(self) -> list[str] | None:
        changed = [field.input.value for field in self.query(SettingField) if field.is_changed]
        changed += self._fields.task_file.typed
        if not changed and not self._sentence.strip():
            return None
        return [*changed, self._sentence]

    def on_mount(self) -> None:
        self._show_mode()

    def on_choice_input_changed(self) -> None:
        if self._mode != self._shown_mode:
            self._change_mode()

    def on_task_file_choice_searched(self, search: TaskFileChoice.Searched) -> None:
        """The first mode was a guess. It is corrected unless the owner has begun."""
        has_begun = self._has_chosen_mode or self.note.holds_message or self.focused is not self._fields.mode_input
        if not has_begun:
            self._fields.mode_input.value = self._fields.fitting_mode(has_task_file=search.has_open_tasks).value
            self._fields.mode_input.redraw()
            self._show_mode()

    def on_input_submitted(self, submitted: LineInput.Submitted) -> None:
        if submitted.input is self._fields.sentence_input:
            self.action_start()
        else:
            self.action_field(1)

    def action_next_mode(self) -> None:
        self._fields.mode_input.action_step(1)
        self._change_mode()
        self.set_focus(self._fields.sentence_input if self._mode == StartMode.SENTENCE else self._fields.mode_input)

    def action_start(self) -> None:
        progress = WORKSPACE_PROGRESS if self._mode == StartMode.BACKLOG else "Starting the engine"
        self.start_work(self._project, progress, self._start)

    def action_dry_run(self) -> None:
        progress = WORKSPACE_PROGRESS if self._mode == StartMode.BACKLOG else "Running the verify commands"
        self.start_work(self._project, progress, lambda: self._dry_run(KEY_FOR["dry_run"]))

    def action_edit_plan(self) -> None:
        self.start_work(self._project, "Opening the plan", self._edit_plan)

    @property
    def _mode(self) -> StartMode:
        return self._fields.mode

    @property
    def _sentence(self) -> str:
        return self._fields.sentence_input.value

    def _change_mode(self) -> None:
        self._has_chosen_mode = True
        self.release_message()
        self._show_mode()

    def _show_mode(self) -> None:
        self._shown_mode = self._mode
        self._fields.show_fields_of_mode()
        self.show_help()
        is_replacing = self._replaces_a_run and self._mode != StartMode.BACKLOG
        self.set_title("New run, in place of the unfinished one" if is_replacing else "New run")
        labels = {"edit_plan": "plan only"} if self._mode == StartMode.SENTENCE else {}
        hidden = HIDDEN_ACTIONS.get(self._mode, ())
        shortcuts = [shortcut for shortcut in keys.START_FORM if shortcut.action not in hidden]
        self.key_bar.show([shortcut.hint(labels.get(shortcut.action)) for shortcut in shortcuts])

    async def _start(self) -> str | None:
        if load_form(self._settings.initial).settings.runtime.dry_run:
            await self._dry_run(KEY_FOR["start"])
            return None
        if self._mode == StartMode.BACKLOG:
            return await self._backlog.start(KEY_FOR["start"])
        choices = []
        if self._mode == StartMode.SENTENCE:
            goal = await self._prepare_goal({})
            request = goal.request
            choices = [f"{choice.what}: {choice.value} ({choice.reason})" for choice in goal.choices[1:]]
        elif self._mode == StartMode.POKE:
            request = self._poke_request()
        else:
            request = self._plan_request()
        warnings = await asyncio.to_thread(start_engine, self._project, request)
        return "\n".join(["The run has started.", *(f"Warning: {warning}" for warning in warnings), *choices])

    def _plan_request(self) -> Request:
        typed = self._fields.typed_settings()
        if not self._fields.has_several_agents:
            path = first_agents_plan(self._project, load_form(typed))
            if not path.exists():
                ways = f"{KEY_FOR['edit_plan']} writes it, and {KEY_FOR['next_mode']} starts from one sentence"
                raise UsageProblem(f"There is no {path.name} yet. {ways}.")
        return self._settings.start_request(typed)

    def _poke_request(self) -> Request:
        request = self._settings.start_request(self._fields.typed_settings())
        return as_poke(request, int(self._fields.nudge_count_input.value))

    async def _dry_run(self, key: str) -> None:
        self._refuse_poke()
        if self._mode == StartMode.BACKLOG:
            await show_backlog_trial(self, self._project, await self._backlog.prepare(key))
        elif self._mode == StartMode.SENTENCE:
            goal = await self._prepare_goal(DRY_RUN)
            await show_dry_run(self, self._project, goal.request, goal.loaded, goal.loaded.agents, goal.plan_text)
        else:
            loaded = load_form(self._fields.typed_settings())
            await show_dry_run(self, self._project, Request(), loaded, loaded.agents, None)

    async def _edit_plan(self) -> None:
        self._refuse_poke()
        if self._mode == StartMode.BACKLOG:
            raise UsageProblem("A backlog has no plan. Edit its task file in your own editor, also while it runs.")
        if self._mode == StartMode.SENTENCE:
            goal = await self._prepare_goal(DRY_RUN)
            for warning in save_goal(self._project, goal):
                self.notify(warning, severity="warning", markup=False)
            self._planned_sentence = self._sentence
            loaded = goal.loaded
        else:
            loaded = load_form(self._fields.typed_settings())
        editor = PlanEditor(self._project, first_agents_plan(self._project, loaded), lambda: loaded)
        await self.app.push_screen(editor, self._after_editor)

    def _after_editor(self, reply: str | None) -> None:
        self._fields.summarise_plan()
        if not reply and self._mode == StartMode.SENTENCE:
            reply = f"{PLAN_FILE} is written."
        if reply:
            self.note.show(styled.success(f"{reply} ^S starts the run."))

    def _refuse_poke(self) -> None:
        if self._mode == StartMode.POKE:
            raise UsageProblem("A poke has no plan and no judge. ^S starts it.")

    async def _prepare_goal(self, overrides: Raw) -> PreparedGoal:
        if not self._sentence.strip():
            self.set_focus(self._fields.sentence_input)
            raise UsageProblem("The sentence is empty. Write what the agent should achieve.")
        config = self._settings.save(self._fields.typed_settings())
        goal = await prepare_goal(self._project, self._sentence, overrides, config=config, fresh=True)
        if self._planned_sentence != self._sentence:
            return goal
        edited_plan = read_plan_text(self._project.root / PLAN_FILE)
        request = replace(goal.request, generated=goal.request.generated | {PLAN_FILE: edited_plan})
        return replace(goal, request=request, plan_text=edited_plan)
