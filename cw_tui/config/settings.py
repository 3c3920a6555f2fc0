"""The settings. Each docstring here is also that key's line in the reference and in the JSON Schema."""

from __future__ import annotations

import os
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, field_validator, model_validator

from adapters.agents import registry
from adapters.ocr.settings import OcrSettings
from adapters.tables import Duration, Table, suggestion
from cw_tui.config.notify import NotifySettings
from cw_tui.config.room import RoomSettings
from cw_tui.config.sandbox import SandboxSettings
from cw_tui.store.project import PAUSE_FILE

MINUTE = 60.0
HOUR = 3600.0
MAX_AGENTS = 1000
MAX_WORKERS = 100


def _one_of(*choices: str) -> BeforeValidator:
    def check(given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if given.lower() not in choices:
            raise ValueError(f'"{given}" is not a choice. {suggestion(given, choices)}')
        return given.lower()

    return BeforeValidator(check)


def known_adapter(name: str) -> str:
    for spelling in (name, name.lower()):
        if spelling == "auto" or registry.exists(spelling):
            return spelling
    raise ValueError(f'there is no adapter "{name}". {suggestion(name, ["auto", *registry.names()])}')


def _agent_name(name: str) -> str:
    if not re.fullmatch(r"\w(?:[\w. -]{0,62}\w)?", name):
        raise ValueError(f'"{name}" cannot be part of a file name; use up to 64 letters, digits, "-", "_" and "."')
    return name


def _clock_time(text: str) -> str:
    if not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d|24:00", text):
        raise ValueError(f'"{text}" is not a time of day; write it as "23:00"')
    return text


def _address(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", text):
        raise ValueError('should be an address such as "https://example.org/v1"')
    return text


def _command(text: str) -> str:
    if "\0" in text:
        raise ValueError("a command cannot hold a NUL character; remove it")
    if not text.strip():
        raise ValueError("an empty command always passes; remove it")
    return text


Count = Annotated[StrictInt, Field(ge=1, le=10**9)]
Price = Annotated[float, Field(ge=0, strict=True)]
PathText = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$"), AfterValidator(os.path.expanduser)]
ClockTime = Annotated[str, AfterValidator(_clock_time)]
_as_list = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)


class SessionMatch(Table):
    cwd: str | None = None
    """The conversation's folder."""
    title: str | None = None
    """A part of the title."""
    path: str | None = None
    """The file that holds the conversation."""
    newer_than: Duration | None = None
    """How recently it must have been active."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        # The Node version wraps the table: `session.match.title`.
        is_wrapped = isinstance(given, dict) and list(given) == ["match"]
        return cls.with_known_keys(given["match"] if is_wrapped else given)


class Prices(Table):
    input: Price | None = None
    """USD for a million input tokens."""
    cached: Price | None = None
    """USD for a million cached input tokens; `input` if unset."""
    output: Price | None = None
    """USD for a million output tokens."""
    turn: Price | None = None
    """USD for one turn, where no usage is reported at all."""


def _named_adapter(job: str) -> AfterValidator:
    def check(name: str) -> str:
        adapter = known_adapter(name)
        if adapter == "auto":
            raise ValueError(f'"auto" cannot {job}; name an adapter, such as "codex"')
        return adapter

    return AfterValidator(check)


class FallbackSettings(Table):
    adapter: Annotated[str, _named_adapter("stand in reserve")]
    """Which agent."""
    options: dict[str, Any] = {}
    """That adapter's options, as in `agent.options`."""
    prices: Prices = Field(default_factory=Prices)
    """For one that reports no cost."""


def _as_fallback_tables(given: Any) -> Any:
    entries = given if isinstance(given, list) else [given]
    return [{"adapter": entry} if isinstance(entry, str) else entry for entry in entries]


class AgentSettings(Table):
    name: Annotated[str, AfterValidator(_agent_name)] = "agent"
    """What the panel, the reports and `--name` call it. In `[[agents]]` the default is `agent-1`, `agent-2`, ..."""
    adapter: Annotated[str, AfterValidator(known_adapter)] = "auto"
    """Which agent. `auto` is the one with the newest conversation in this folder, else the one that you used last."""
    channel: str = "auto"
    """How whips reach the agent. `auto` takes the first channel that works."""
    session: str | SessionMatch = "latest"
    """`latest` in this folder, `new`, an id, an id's prefix, a path, or a table that the conversation must match."""
    join: StrictBool = True
    """Join a conversation that is open in another program."""
    cwd: PathText = "."
    """Where the agent and the verify commands run. The plan's path starts here."""
    worktree: StrictBool = False
    """Give the agent its own git worktree, on the branch `cw/<name>`."""
    options: dict[str, Any] = {}
    """The adapter's own options."""
    fallback: Annotated[list[FallbackSettings], BeforeValidator(_as_fallback_tables)] = []
    """Agents in reserve for a usage limit, a failed login or an outage, in their order: adapters, or tables."""


class RuleJudgeSettings(Table):
    trust_agent_done: StrictBool = False
    """Believe an agent that says it is done, if there is no verify command or nothing has changed."""
    accept_verify_green_after_asks: Annotated[StrictInt, Field(ge=0)] = 1
    """With no checklist, how often the agent is asked to check its work before green commands alone suffice."""
    allow_plan_weakening: StrictBool = False  # never set after loading: see synonyms.py
    """Another name for `evidence.allow_plan_weakening`."""


class LlmJudgeSettings(Table):
    base_url: Annotated[str, AfterValidator(_address)] = "https://api.deepseek.com/v1"
    """Any OpenAI-compatible service."""
    model: str = "deepseek-flash"
    """The model, as that service names it."""
    api_key_env: str = "DEEPSEEK_API_KEY"
    """The variable that holds the key. A loopback address needs none."""
    headers: dict[str, str] = {}
    """Extra HTTP headers for each request."""
    temperature: Annotated[float, Field(ge=0)] = 0
    """The sampling temperature of the first try."""
    max_tokens: Count = 2000
    """The longest reply, in tokens. Unless you set it, a reply that is cut off is tried again with 16 times that."""
    timeout: Duration = 3 * MINUTE
    """How long one request may take."""
    fallback_model: str | None = None
    """The model for the one retry, also where the service refuses the first."""
    prices: Prices = Field(default_factory=Prices)
    """This model's prices. Without them its cost is unknown."""


class HumanJudgeSettings(Table):
    mode: Annotated[Literal["interactive", "file"], _one_of("interactive", "file")] = "interactive"
    """Ask in the terminal and the panel, or also through a file."""
    ask_timeout: Duration = 5 * MINUTE
    """How long `interactive` waits."""
    timeout: Duration = 24 * HOUR
    """How long `file` waits."""
    poll: Duration = 15
    """How often the file is read again, for file systems that do not report changes."""


ReviewingAdapter = Annotated[str, _named_adapter("review")]


class ReviewerSettings(Table):
    adapter: ReviewingAdapter
    """Which agent."""
    options: dict[str, Any] = {}
    """That adapter's options, as in `agent.options`."""
    prices: Prices = Field(default_factory=Prices)
    """For a reviewer that reports no cost."""
    timeout: Duration = 20 * MINUTE
    """The longest review."""
    max_vetoes: Annotated[StrictInt, Field(ge=0)] = 3
    """How many objections are sent to the agent in one run. Any further one goes to you."""

    @model_validator(mode="after")
    def _is_bounded(self) -> ReviewerSettings:
        if not self.timeout:
            raise ValueError('a review needs a time limit; set timeout to one such as "20m"')
        return self


class JudgeSettings(Table):
    kind: Annotated[Literal["chain", "rule", "llm", "human"], _one_of("chain", "rule", "llm", "human")] = "chain"
    """`chain` is the rules, and the model only where they are unsure and `[judge.llm]` is set."""
    review: StrictBool = False
    """Have the model read the whole diff before done. It can only veto."""
    reviewer: ReviewingAdapter | ReviewerSettings | None = None
    """A second agent, which compares the diff with the plan before done and can only veto: an adapter, or a table."""
    rule: RuleJudgeSettings = Field(default_factory=RuleJudgeSettings)
    """The rule judge, which is free and works offline."""
    llm: LlmJudgeSettings | None = None
    """This table is your consent to send the plan, the answers and the evidence to that service."""
    human: HumanJudgeSettings = Field(default_factory=HumanJudgeSettings)
    """How cw asks you, if `kind` is `human`."""

    @field_validator("reviewer", mode="before")
    @classmethod
    def _as_table(cls, given: Any) -> Any:
        """Validated here, since pydantic would report an error in the union against the wrong member."""
        return ReviewerSettings.model_validate(given) if isinstance(given, dict) else given

    @property
    def reviewer_table(self) -> ReviewerSettings | None:
        return ReviewerSettings(adapter=self.reviewer) if isinstance(self.reviewer, str) else self.reviewer


class EvidenceSettings(Table):
    verify: Annotated[list[Annotated[str, AfterValidator(_command)]], _as_list] = []
    """Shell commands that must all exit 0."""
    verify_timeout: Duration = 15 * MINUTE
    """For each command."""
    verify_every_round: StrictBool = False
    """Run a command that passed again even though the tree has not changed."""
    include_verify_output: StrictBool = True
    """Show the commands' output to the model judge."""
    git: StrictBool = True
    """Show the branch and the changed files to the model judge."""
    plan_guard: StrictBool = True
    """Compare the plan with what it said when the run began, and refuse a weakened one."""
    allow_plan_weakening: StrictBool = False
    """Note a weakened plan in the verdict, but allow it."""
    test_guard: StrictBool = True
    """Prove a green result again with the tests as they were."""
    may_change: Annotated[list[str], _as_list] = []
    """Globs of the tests that the agent may alter."""
    known_failures: Annotated[list[str], _as_list] = []
    """Ids or globs of tests that may fail, such as `tests/test_net.py::*`."""
    junit: Annotated[list[str], _as_list] = []
    """Globs of the JUnit XML files that the verify commands write, for a runner that cw cannot read by itself."""
    require: Annotated[Literal["checked", "proven"], _one_of("checked", "proven")] = "checked"
    """The lowest grade that is done. With `proven`, the agent continues until a check fails without its change."""
    task_commands: StrictBool = False
    """Run the `verify:` line under a task, once the task is ticked."""


class TimeWindow(Table):
    start: ClockTime = Field(alias="from")
    """When the window opens, in local time."""
    to: ClockTime
    """When it closes, which may be on the next day."""


class GuardSettings(Table):
    max_rounds: Annotated[StrictInt, Field(ge=0, le=10**9)] = 24
    """How many whips. At the top level, all agents share them. In a backlog the default is the sum of its tasks'."""
    max_wall_clock: Duration = 10 * HOUR
    """Working time, which leaves out pauses, usage limits and closed windows. 0 is no limit."""
    max_cost_usd: Price | None = None
    """Agents and judge together."""
    max_tokens: Annotated[StrictInt, Field(ge=1, le=10**15)] | None = None
    """For an agent on a subscription: the tokens of agents and judge together, cached ones too."""
    finish_by: ClockTime | None = None
    """`"07:30"`, in local time: no whip is sent after it, and what is finished still lands."""
    max_stall_rounds: Count = 3
    """Rounds in a row with the same tree, ticks and verify outcomes."""
    max_blocked_rounds: Count = 2
    """Rounds in which the agent declares itself blocked, since it last ticked a task."""
    max_retries: Annotated[StrictInt, Field(ge=0)] = 20
    """How often in a row a whip is sent again after an overload or a network error."""
    backoff: Duration = 2
    """The first wait before such a retry. It doubles, up to five minutes."""
    wait_for_agent_start: Duration = 10 * MINUTE
    """How long a whip may go unnoticed."""
    wait_for_agent_idle: Duration = 3 * HOUR
    """The longest turn."""
    wait_for_human: Duration = 10 * MINUTE
    """How long a dialog may wait for the owner."""
    cooldown: Duration = 0
    """The pause between a turn's end and the next whip."""
    poll_interval: Duration = 5
    """How often cw polls an agent that sends no events."""
    work_window: TimeWindow | None = None
    """`{ from = "23:00", to = "08:00" }`, in local time: whip only inside it."""
    quiet_hours: TimeWindow | None = None  # never set after loading: see synonyms.py
    """The older name of `work_window`. It wins if both are set."""
    require_human_idle: Duration = 2 * MINUTE
    """How long keyboard and mouse must be idle before cw types into a window."""
    restore_focus: StrictBool = True
    """Restore the focus after typing into a window."""
    auto_approve: StrictBool = False
    """Grant the agent's permission requests, where it has an interface for that. Never in a mention's turn."""
    pause_file: PathText = PAUSE_FILE
    """While this file exists, no whip is sent."""


class WhipSettings(Table):
    style: Annotated[Literal["strict", "neutral", "gentle"], _one_of("strict", "neutral", "gentle")] = "strict"
    """The tone of a whip's opening and closing."""
    prefix: str = "[Cyber Overseer]"
    """Starts each whip, to show that a supervisor is speaking."""
    template: str | None = None
    """Replaces the whole text, with `{{next}}`, `{{plan}}`, `{{remaining}}`, `{{reason}}`, `{{round}}`,
    `{{evidence}}` and `{{style}}`."""
    max_chars: Annotated[StrictInt, Field(ge=100, le=30_000)] = 1800
    """The longest whip. Output and context are cut first; safety clause, receipt and a short instruction stay."""
    include_context: StrictBool = True
    """Add ticks, verify results and the round."""
    require_receipt: StrictBool = True
    """Ask for a closing `CW-RECEIPT:` line."""


class PokeSettings(Table):
    text: str | None = None
    """What `cw poke` says to an idle agent, in place of its own nudge."""


class JournalSettings(Table):
    dir: PathText = ".cyber"
    """The folder of the journal and of the copy of the state."""
    report_file: PathText = "CW-REPORT.md"
    """Where the report is written at every stop."""
    max_events: Count = 5000
    """How many events a journal keeps."""
    store_answers: StrictBool = False
    """Store whole answers, and not just a hash and an excerpt."""


class RuntimeSettings(Table):
    log_level: Annotated[Literal["debug", "info", "warn", "error"], _one_of("debug", "info", "warn", "error")] = "info"
    """How much a headless run prints."""
    dry_run: StrictBool = False
    """Make `cw run` show what it would send, and send nothing."""
    state_file: PathText = ".cyber/state.json"
    """Where the copy of the state is written."""
    exit_on_done: StrictBool = True
    """False keeps the engine alive after done, and judges again when the plan changes."""


class BacklogSettings(Table):
    workers: Annotated[StrictInt, Field(ge=1, le=MAX_WORKERS)] = 1
    """How many tasks are worked on at once, each by the `[agent]`. With `[[agents]]`, each entry is one worker."""
    branch: Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")] | None = None
    """Where the tasks land. The default is `cw/` and a slug of the task file's name."""
    setup: Annotated[str, AfterValidator(_command)] | None = None
    """A command to run in a new workspace, and again when a lock file or one of `setup_inputs` changes."""
    setup_inputs: Annotated[list[str], _as_list] = []
    """Globs of other files that `setup` reads, such as `*.po`."""
    format: Annotated[str, AfterValidator(_command)] | None = None
    """A command to run on a task's work before it is verified. What it changes lands with the task."""
    max_rounds: Count = 6
    """How many whips one task gets before it is parked. An answer gives it as many again."""
    max_cost_usd: Price | None = None
    """The same for one task's cost."""
    max_wall_clock: Duration = 0
    """The same for one task's working time. 0 is no limit."""
    max_checks: Count | None = None
    """How many verify runs go at once. The default is the number of workers, and at most that of the cores."""
    tag: str | None = None
    """Which list of a tagged Taskmaster file. The default is `master`."""


class OverridableSettings(Table):
    """What each of several agents may override."""

    plan: PathText = "PLAN.md"
    """The plan document."""
    judge: JudgeSettings = Field(default_factory=JudgeSettings.defaults)
    """Who decides whether the work is done."""
    evidence: EvidenceSettings = Field(default_factory=EvidenceSettings.defaults)
    """What a verdict is based on."""
    guard: GuardSettings = Field(default_factory=GuardSettings.defaults)
    """The limits of a run."""
    prices: Prices = Field(default_factory=Prices.defaults)
    """For an agent that reports tokens but no cost."""
    whip: WhipSettings = Field(default_factory=WhipSettings.defaults)
    """How a whip is worded."""
    poke: PokeSettings = Field(default_factory=PokeSettings.defaults)
    """For `cw poke`, which has no plan."""
    journal: JournalSettings = Field(default_factory=JournalSettings.defaults)
    """What is recorded, and where."""
    notify: NotifySettings = Field(default_factory=NotifySettings.defaults)
    """How cw tells you that a run has ended or needs you."""
    runtime: RuntimeSettings = Field(default_factory=RuntimeSettings.defaults)
    """How the engine itself behaves."""
    ocr: OcrSettings = Field(default_factory=OcrSettings.defaults)
    """Reading a window's text from a screenshot."""


class AgentEntry(AgentSettings, OverridableSettings):
    """One of `[[agents]]`. After loading, it also has every setting that the agent inherits."""


class Settings(OverridableSettings):
    agent: AgentSettings = Field(default_factory=AgentSettings)
    """The one agent; with `[[agents]]`, their defaults."""
    agents: Annotated[list[AgentEntry], Field(max_length=MAX_AGENTS)] = []
    """Several agents, side by side on one budget. Each may override any table."""
    backlog: BacklogSettings = Field(default_factory=BacklogSettings.defaults)
    """For `cw work`, which hands out the tasks of a list one by one."""
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings.defaults)
    """What the verify commands and the agents' turns may touch."""
    room: RoomSettings = Field(default_factory=lambda: RoomSettings.model_validate({}))
    """Who may wake the agent from a Room, and how often."""
