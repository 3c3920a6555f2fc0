"""The start form: a run from a plan, from one sentence, or as a poke."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from textual.containers import VerticalScroll
from textual.widget import Widget

from adapters.errors import UsageProblem
from cw_tui.client.goal import PLAN_FILE, ROUNDS, Prepared, prepare_goal, save_goal
from cw_tui.client.launch import start_engine
from cw_tui.client.poking import TIMES, as_poke
from cw_tui.config.loading import Raw
from cw_tui.config.settings import GuardSettings, Settings
from cw_tui.core.units import counted, listed
from cw_tui.tui import keys
from cw_tui.tui.dialogs.agent_choice import AgentChoice
from cw_tui.tui.dialogs.editor import PlanEditor
from cw_tui.tui.dialogs.fields import Field, Form
from cw_tui.tui.dialogs.rehearsing import show_rehearsal
from cw_tui.tui.dialogs.settings import ChoiceSetting, CommandsSetting, Setting, WindowSetting
from cw_tui.tui.draft import FORM_FILE, Draft, plan_file
from cw_tui.tui.faults import FAULTS, explained
from cw_tui.tui.looks import plan, words
from cw_tui.tui.looks.words import QUIET, prose
from cw_tui.tui.options import leaves
from cw_tui.tui.pages import read_plan
from cw_tui.tui.scene import Scene
from widgets.bars import Note
from widgets.entries import Choice, Entry

PLAN, SENTENCE, POKE = WAYS = ("a plan", "one sentence", "a poke")
NUDGES = ("10", "30", "100")
NOT_STARTING = {"runtime": {"dry_run": True}}
ABOUT_JUDGES = "rule and chain go by the evidence. llm sends plan and answers to a model service. human asks you."


class StartForm(Form):
    DEFAULT_CSS = """
    StartForm {
        VerticalScroll { height: 1fr; scrollbar-size-vertical: 1; border-bottom: solid $primary; }
        VerticalScroll > Note { margin-left: 17; }
        #frame > Note { min-height: 2; }
    }
    """

    def __init__(self, scene: Scene) -> None:
        super().__init__("New run, in place of the unfinished one" if scene.unfinished else "New run", keys.START_FORM)
        self.add_class("large")
        self._project, self._draft = scene.project, Draft(scene.project)
        raw, self._at_first = self._draft.raw, self._draft.loaded()
        self._way, self._nudges = Choice(WAYS, PLAN), Choice(NUDGES, str(TIMES))
        self._sentence, self._plan_summary = Entry(placeholder="such as: make the tests pass"), Note(share=0.15)
        self._agent = None if self._at_first.several else AgentChoice(scene.project, raw)
        self._planned: str | None = None
        """The sentence whose plan is written already, and may have been edited."""

        def setting(label: str, path: str, about: str = "", kind: type[Setting] = Setting) -> Setting:
            return kind(label, path, known[path], raw, about)

        known = dict(leaves(Settings)) | {"guard.quiet_hours": GuardSettings.model_fields["quiet_hours"]}
        judges = get_args(known["judge.kind"].annotation)
        self._plan = setting("Plan", "plan", "The plan document. ^O edits it.")
        self._nudge = setting("Nudge", "poke.text", "What to say to an idle agent, in place of cw's own nudge.")
        self._rounds = setting("Rounds", "guard.max_rounds")
        self._judged = [
            setting("Verify", "evidence.verify", "Commands that must all exit 0, one a line.", CommandsSetting),
            ChoiceSetting("Judge", "judge.kind", known["judge.kind"], raw, judges, ABOUT_JUDGES),
            self._rounds,
        ]
        self._stall = setting("Stall limit", "guard.max_stall_rounds")
        self._limits = [
            setting("Working time", "guard.max_wall_clock"),
            setting("Cost in USD", "guard.max_cost_usd", "The most that agents and judge may spend together."),
            self._stall,
            setting("Cooldown", "guard.cooldown"),
            setting("Time window", "guard.quiet_hours", "Whip only between these: 23:00-08:00.", WindowSetting),
            setting("Conversation", "agent.session", "latest in this folder, new, or an id from `cw sessions`."),
        ]
        self._own: dict[str, list[Widget]] = {
            PLAN: [self._plan, self._plan_summary],
            SENTENCE: [
                Field("Sentence", self._sentence, "cw writes a plan from it. Enter starts; ^O shows the plan first.")
            ],
            POKE: [
                Field("Nudges", self._nudges, "No plan and no checks: an idle agent is told to go on."),
                self._nudge,
            ],
        }

    def body(self) -> Iterable[Widget]:
        source = self._draft.hand_written
        kept = f"{source.name} is left as it is. " if source else ""
        names = [agent.name for agent in self._at_first.agents]
        yield VerticalScroll(
            Field("Start from", self._way, f"← → choose, Tab moves on. {kept}Changes go to {FORM_FILE}."),
            *(widget for widgets in self._own.values() for widget in widgets),
            self._agent or Field("Agents", Note(*prose(f"{counted(len(names), 'agent')}: {listed(names, 6, ', ')}"))),
            *self._judged,
            *self._limits,
            *([self._agent.other_options] if self._agent else []),
            can_focus=False,
        )

    def on_mount(self) -> None:
        self._show_way()

    def on_choice_changed(self) -> None:
        self._show_way()

    def on_input_changed(self, change: Entry.Changed) -> None:
        if change.input is self._plan.entry:
            self._summarise_plan()
        elif (
            self._agent
            and change.input.has_focus
            and {self._agent, self._agent.other_options} & {*change.input.ancestors}
        ):
            self._agent.probe_again()

    def on_input_submitted(self, submitted: Entry.Submitted) -> None:
        self.action_start() if submitted.input is self._sentence else self.action_field(1)

    def unsaved(self) -> list[str] | None:
        typed = [each.entry.value for each in self.query(Setting) if each.is_changed]
        return [*typed, self._sentence.value] if typed or self._sentence.value.strip() else None

    def action_next_way(self) -> None:
        self._way.action_step(1)
        self._show_way()
        self.set_focus(self._sentence if self._way.value == SENTENCE else self._way)

    def action_start(self) -> None:
        self.attempt(self._project, "Starting the engine", self._start)

    def action_rehearse(self) -> None:
        self.attempt(self._project, "Running the verify commands", self._rehearse)

    def action_edit_plan(self) -> None:
        self.attempt(self._project, "Opening the plan", self._edit_plan)

    async def _start(self) -> str | None:
        if self._draft.loaded().settings.runtime.dry_run:
            await self._rehearse()
            return None
        choices: list[str] = []
        if self._way.value == SENTENCE:
            goal = await self._goal({})
            request, choices = goal.request, [f"{each.what}: {each.value} ({each.reason})" for each in goal.choices[1:]]
        else:
            request = self._draft.request(self._typed())
        if self._way.value == PLAN and not self._at_first.several:
            path = plan_file(self._project, self._draft.loaded(self._typed()))
            if not path.exists():
                raise UsageProblem(f"There is no {path.name} yet. ^O writes it, and ^T starts from one sentence.")
        if self._way.value == POKE:
            request = as_poke(request, int(self._nudges.value))
        warnings = await asyncio.to_thread(start_engine, self._project, request)
        return "\n".join(["The run has started.", *(f"Warning: {warning}" for warning in warnings), *choices])

    async def _rehearse(self) -> None:
        self._refuse_for_poke()
        if self._way.value == SENTENCE:
            goal = await self._goal(NOT_STARTING)
            await show_rehearsal(self, self._project, goal.loaded, goal.loaded.agents, goal.plan_text)
        else:
            loaded = self._draft.loaded(self._typed())
            await show_rehearsal(self, self._project, loaded, loaded.agents, None)

    async def _edit_plan(self) -> None:
        self._refuse_for_poke()
        if self._way.value == SENTENCE:
            goal = await self._goal(NOT_STARTING)
            for warning in save_goal(self._project, goal):
                self.notify(warning, severity="warning", markup=False)
            loaded, self._planned = goal.loaded, self._sentence.value
        else:
            loaded = self._draft.loaded(self._typed())
        editor = PlanEditor(self._project, plan_file(self._project, loaded), lambda: loaded, None)
        await self.app.push_screen(editor, self._back_from_editor)

    def _back_from_editor(self, reply: str | None) -> None:
        self._summarise_plan()
        if reply or self._way.value == SENTENCE:
            self.note.show(words.success(f"{reply or f'{PLAN_FILE} is written.'} ^S starts the run."))

    def _refuse_for_poke(self) -> None:
        if self._way.value == POKE:
            raise UsageProblem("A poke has no plan and no judge. ^S starts it.")

    async def _goal(self, overrides: Raw) -> Prepared:
        if not self._sentence.value.strip():
            self.set_focus(self._sentence)
            raise UsageProblem("The sentence is empty. Write what the agent should achieve.")
        config = self._draft.saved(self._typed())
        goal = await prepare_goal(self._project, self._sentence.value, overrides, config=config, fresh=True)
        if self._planned != self._sentence.value:
            return goal
        edited = read_plan(self._project.root / PLAN_FILE)
        request = replace(goal.request, generated=goal.request.generated | {PLAN_FILE: edited})
        return replace(goal, request=request, plan_text=edited)

    def _typed(self) -> Raw:
        raw = self._agent.applied_to(self._draft.raw) if self._agent else self._draft.raw
        for field in (self._plan, self._nudge, *self._judged, *self._limits):
            raw = field.applied_to(raw) if field.display else raw
        return raw

    def _show_way(self) -> None:
        way = self._way.value
        for owner, widgets in self._own.items():
            for widget in widgets:
                widget.display = owner == way
        for field in (*self._judged, self._stall):
            field.display = way != POKE
        assert isinstance(self._rounds.entry, Entry)
        self._rounds.entry.placeholder = str(ROUNDS if way == SENTENCE else GuardSettings().max_rounds)
        labels = {"edit_plan": "plan only"} if way == SENTENCE else {}
        unused = ("rehearse", "edit_plan") if way == POKE else ()
        self.key_bar.show([key.hint(labels.get(key.action)) for key in keys.START_FORM if key.action not in unused])
        self._summarise_plan()

    def _summarise_plan(self) -> None:
        try:
            path = plan_file(self._project, self._draft.loaded(self._plan.applied_to(self._draft.raw)))
            if self._at_first.several:
                self._plan_summary.show(prose("Each agent reads it in its own folder.", QUIET))
            elif path.exists():
                self._plan_summary.show(plan.summary(read_plan(path)))
            else:
                self._plan_summary.show(words.warning("There is no such file yet. ^O writes it."))
        except FAULTS as fault:
            self._plan_summary.show(words.failure(explained(fault, self._project)))
