"""Settings that are valid, and probably do not do what their owner expects."""

from __future__ import annotations

import re
from collections.abc import Iterator

from adapters.tables import suggestion
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.model_key import model_wanted
from cw_tui.config.settings import AgentEntry

MANY_ROUNDS = 500
TEMPLATE_NAMES = ("next", "plan", "remaining", "reason", "round", "evidence", "style")
_OCR_PROVIDER_BY_KEY = {
    "ocr.python": "rapidocr",
    "ocr.windows_lang": "windows",
    "ocr.vlm": "vlm",
    "ocr.command": "command",
}

Ignored = Iterator[tuple[str, str]]
"""Each key that has no effect, with the cause."""


def warnings(loaded: LoadedSettings) -> list[str]:
    found = []
    module = loaded.unused_module
    if module:
        found.append(f"{module} is code, so it was not run, and the defaults hold. To use it: --config {module}")
    found += _risky_guards(loaded)
    if loaded.several and "name" in loaded.raw.get("agent", {}):
        found.append("agent.name has no effect: each of [[agents]] has a name of its own.")
    if any(agent.notify.replies != loaded.settings.notify.replies for agent in loaded.agents):
        found.append("An agent's own notify.replies has no effect: the run has one topic, under [notify].")
    found += _unknown_template_names(loaded.agents)
    found += [f"{names.loser} has no effect: {names.winner} wins." for names in loaded.overruled]
    found += _without_effect(loaded.agents)
    return found


def _risky_guards(loaded: LoadedSettings) -> Iterator[str]:
    if loaded.settings.guard.max_rounds > MANY_ROUNDS:
        yield f"guard.max_rounds is over {MANY_ROUNDS}, so it will hardly stop a run that goes wrong."
    if any(agent.guard.auto_approve for agent in loaded.agents):
        yield "guard.auto_approve is on: cw grants whatever the agent asks permission for."
    if any(agent.guard.require_human_idle == 0 for agent in loaded.agents):
        yield "guard.require_human_idle is 0: cw may type into a window while you are typing."


def _unknown_template_names(agents: list[AgentEntry]) -> Iterator[str]:
    used = {name for agent in agents for name in _template_names(agent)}
    for name in sorted(used - set(TEMPLATE_NAMES)):
        placeholder = "{{" + name + "}}"
        yield f"whip.template has {placeholder}, which stays empty. {suggestion(name, TEMPLATE_NAMES)}"


def _template_names(agent: AgentEntry) -> list[str]:
    return re.findall(r"\{\{\s*(\w+)\s*\}\}", agent.whip.template or "")


def _without_effect(agents: list[AgentEntry]) -> Iterator[str]:
    """Keys that were changed from their default, and that every agent with that change ignores."""
    defaults = AgentEntry()
    causes_by_agent = [_ignored_keys(agent) for agent in agents]
    keys = dict.fromkeys(key for causes in causes_by_agent for key in causes)
    for key in keys:
        default = _value(defaults, key)
        causes = [
            agent_causes.get(key)
            for agent, agent_causes in zip(agents, causes_by_agent, strict=True)
            if _value(agent, key) != default
        ]
        if causes and all(causes):
            yield f"{key} has no effect: {causes[0]}."


def _value(agent: AgentEntry, key: str) -> object:
    value: object = agent
    for name in key.split("."):
        value = getattr(value, name, None)
    return value


def _ignored_keys(agent: AgentEntry) -> dict[str, str]:
    """The keys that this agent's other settings make useless, each with the cause."""
    finders = (_ignored_by_judge, _ignored_by_evidence, _ignored_in_messages, _ignored_prices, _ignored_by_ocr)
    return {key: cause for find in finders for key, cause in find(agent)}


def _ignored_by_judge(agent: AgentEntry) -> Ignored:
    judge = agent.judge
    kind = f'judge.kind is "{judge.kind}"'
    if model_wanted(judge) is None:
        yield "judge.llm", kind
        yield "evidence.git", "no model judges"
        yield "evidence.include_verify_output", "no model judges"
    if judge.kind != "human":
        yield "judge.human", kind
    if judge.human.mode == "file":
        yield "judge.human.ask_timeout", 'mode "file" waits for judge.human.timeout'
    else:
        yield "judge.human.timeout", 'judge.human.mode is not "file"'
        yield "judge.human.poll", 'judge.human.mode is not "file"'


def _ignored_by_evidence(agent: AgentEntry) -> Ignored:
    if not agent.evidence.test_guard:
        yield "evidence.may_change", "evidence.test_guard is off"
    if not agent.evidence.plan_guard:
        yield "evidence.allow_plan_weakening", "evidence.plan_guard is off"
    if agent.evidence.verify:
        yield "judge.rule.trust_agent_done", "the verify commands decide"


def _ignored_in_messages(agent: AgentEntry) -> Ignored:
    if agent.whip.template is not None:
        keys = ["whip.prefix", "whip.include_context", "whip.require_receipt"]
        if "style" not in _template_names(agent):
            keys.append("whip.style")
        for key in keys:
            yield key, "whip.template replaces the whole text"
    if not agent.notify.toast:
        yield "notify.toast_app_id", "notify.toast is off"
    if not agent.notify.replies:
        yield "notify.wait_for_replies", "notify.replies is not set"


def _ignored_prices(agent: AgentEntry) -> Ignored:
    yield "judge.llm.prices.turn", "a model is priced by its tokens"
    tables = {"prices": agent.prices}
    if agent.judge.llm:
        tables["judge.llm.prices"] = agent.judge.llm.prices
    for table, prices in tables.items():
        if prices.input is None or prices.output is None:
            for key in ("input", "cached", "output"):
                yield f"{table}.{key}", "tokens are priced only with both input and output"


def _ignored_by_ocr(agent: AgentEntry) -> Ignored:
    provider = agent.ocr.provider
    for key, used_by in _OCR_PROVIDER_BY_KEY.items():
        if provider not in ("auto", used_by):
            yield key, f'ocr.provider is "{provider}"'
    if not agent.ocr.command:
        yield "ocr.parse", "there is no ocr.command"
