"""Settings that are valid, and probably do not do what their owner expects."""

from __future__ import annotations

import re
from collections.abc import Iterator

from adapters.tables import suggestion
from cw_tui.config.keys import model_wanted
from cw_tui.config.loading import Loaded
from cw_tui.config.notify import ToastSettings
from cw_tui.config.settings import AgentEntry

MANY_ROUNDS = 500
TEMPLATE_NAMES = ("next", "plan", "remaining", "reason", "round", "evidence", "style")


def warnings(loaded: Loaded) -> list[str]:
    found = []
    if module := loaded.passed_over:
        found.append(f"{module} is code, so it was not run, and the defaults hold. To use it: --config {module}")
    if loaded.settings.guard.max_rounds > MANY_ROUNDS:
        found.append(f"guard.max_rounds is over {MANY_ROUNDS}, so it will hardly stop a run that goes wrong.")
    if any(agent.guard.auto_approve for agent in loaded.agents):
        found.append("guard.auto_approve is on: cw grants whatever the agent asks permission for.")
    if any(agent.guard.require_human_idle == 0 for agent in loaded.agents):
        found.append("guard.require_human_idle is 0: cw may type into a window while you are typing.")
    if loaded.several and "name" in loaded.raw.get("agent", {}):
        found.append("agent.name has no effect: each of [[agents]] has a name of its own.")
    for name in sorted({name for agent in loaded.agents for name in _template_names(agent)} - set(TEMPLATE_NAMES)):
        found.append(f"whip.template has {{{{{name}}}}}, which stays empty. {suggestion(name, TEMPLATE_NAMES)}")
    return found + list(_without_effect(loaded.agents))


def _without_effect(agents: list[AgentEntry]) -> Iterator[str]:
    """Keys that were changed from their default, and that another setting overrules for every agent that has them."""
    defaults, overruled = AgentEntry(), [_overruled(agent) for agent in agents]
    for key in dict.fromkeys(key for causes in overruled for key in causes):
        default = _value(defaults, key)
        causes = [each.get(key) for agent, each in zip(agents, overruled, strict=True) if _value(agent, key) != default]
        if causes and all(causes):
            yield f"{key} has no effect: {causes[0]}."


def _overruled(agent: AgentEntry) -> dict[str, str]:
    """The keys that do nothing beside this agent's other settings, each with the cause."""
    judge, evidence, whip, toast, ocr = agent.judge, agent.evidence, agent.whip, agent.notify.toast, agent.ocr.provider
    kind, mode, has_model = f'judge.kind is "{judge.kind}"', judge.human.mode, model_wanted(judge) is not None
    replaced = whip.template is not None and "whip.template replaces the whole text"
    causes = {
        "judge.llm": not has_model and kind,
        "judge.human": judge.kind != "human" and kind,
        "judge.human.ask_timeout": mode == "file" and 'mode "file" waits for judge.human.timeout',
        "judge.human.timeout judge.human.poll": mode != "file" and 'judge.human.mode is not "file"',
        "evidence.git evidence.include_verify_output": not has_model and "no model judges",
        "evidence.may_change": not evidence.test_guard and "evidence.test_guard is off",
        "evidence.allow_plan_weakening judge.rule.allow_plan_weakening": (
            not evidence.plan_guard and "evidence.plan_guard is off"
        ),
        "judge.rule.trust_agent_done": bool(evidence.verify) and "the verify commands decide",
        "guard.work_window": agent.guard.quiet_hours is not None and "guard.quiet_hours wins",
        "whip.prefix whip.include_context whip.require_receipt": replaced,
        "whip.style": "style" not in _template_names(agent) and replaced,
        "notify.toast_app_id": (
            "notify.toast is off"
            if not toast
            else isinstance(toast, ToastSettings) and toast.app_id is not None and "notify.toast.app_id wins"
        ),
        "judge.llm.prices.turn": "a model is priced by its tokens",
    }
    for table, prices in (("prices", agent.prices), ("judge.llm.prices", judge.llm and judge.llm.prices)):
        if prices and None in (prices.input, prices.output):
            causes[f"{table}.input {table}.cached {table}.output"] = "tokens are priced only with both input and output"
    engines = {"ocr.python": "rapidocr", "ocr.windows_lang": "windows", "ocr.vlm": "vlm", "ocr.command": "command"}
    causes |= {key: ocr not in ("auto", engine) and f'ocr.provider is "{ocr}"' for key, engine in engines.items()}
    causes["ocr.parse"] = not agent.ocr.command and "there is no ocr.command"
    return {key: cause for keys, cause in causes.items() if cause for key in keys.split()}


def _value(agent: AgentEntry, key: str) -> object:
    value: object = agent
    for name in key.split("."):
        value = getattr(value, name, None)
    return value


def _template_names(agent: AgentEntry) -> list[str]:
    return re.findall(r"\{\{\s*(\w+)\s*\}\}", agent.whip.template or "")
