"""Settings, in cw.toml and as the Node version wrote them."""

import json
import re
from functools import reduce

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from adapters.errors import Problem, UsageProblem
from adapters.tables import parse_duration
from cw_tui.config.loading import from_raw, load_settings
from cw_tui.config.model_key import find_key
from cw_tui.config.synonyms import SYNONYMS
from cw_tui.config.warnings import TEMPLATE_NAMES, warnings
from cw_tui.store.project import Project
from tests.lab.actor import HONEST, PLAN, VERIFY, Actor, job

MINUTE, HOUR = 60, 3600
NIGHT = {"from": "23:00", "to": "08:00"}
# The key in cw.toml, its name in the Node version, its default, and another value. Durations are in seconds.
KEYS = [
    ("plan", "plan", "PLAN.md", "docs/计划.md"),
    ("agent.adapter", "adapter", "auto", "codex"),
    ("agent.channel", "channel", "auto", "headless"),
    ("agent.cwd", "cwd", ".", "apps/api"),
    ("agent.session", "session", "latest", "new"),
    ("judge.kind", "kind", "chain", "rule"),
    ("judge.rule.trust_agent_done", "trustAgentDone", False, True),
    ("judge.rule.accept_verify_green_after_asks", "acceptVerifyGreenAfterAsks", 1, 2),
    ("judge.llm.base_url", "baseUrl", "https://api.deepseek.com/v1", "http://127.0.0.1:9/v1"),
    ("judge.llm.model", "model", "deepseek-flash", "small"),
    ("judge.llm.api_key_env", "apiKeyEnv", "DEEPSEEK_API_KEY", "MY_KEY"),
    ("judge.llm.headers", "headers", {}, {"X-TeamName": "tea"}),
    ("judge.llm.temperature", "temperature", 0, 0.5),
    ("judge.llm.max_tokens", "maxTokens", 2000, 99),
    ("judge.llm.timeout", "timeoutMs", 180, 7),
    ("judge.llm.fallback_model", "fallbackModel", None, "large"),
    ("judge.human.mode", "mode", "interactive", "file"),
    ("judge.human.poll", "pollMs", 15, 7),
    ("judge.human.ask_timeout", "askTimeoutMs", 300, 7),
    ("judge.human.timeout", "timeoutMs", 24 * HOUR, 7),
    ("evidence.git", "git", True, False),
    ("evidence.verify", "verify", [], ["npm test"]),
    ("evidence.verify_timeout", "verifyTimeoutMs", 900, 7),
    ("evidence.verify_every_round", "verifyEveryRound", False, True),
    ("evidence.include_verify_output", "includeVerifyOutput", True, False),
    ("evidence.plan_guard", "planGuard", True, False),
    ("evidence.allow_plan_weakening", "allowPlanWeakening", False, True),
    ("guard.max_rounds", "maxRounds", 24, 5),
    ("guard.max_wall_clock", "maxWallClockMs", 10 * HOUR, 0),
    ("guard.max_stall_rounds", "maxStallRounds", 3, 5),
    ("guard.max_blocked_rounds", "maxBlockedRounds", 2, 5),
    ("guard.max_cost_usd", "maxCostUsd", None, 5),
    ("guard.wait_for_agent_start", "waitForAgentStartMs", 10 * MINUTE, 7),
    ("guard.wait_for_agent_idle", "waitForAgentIdleMs", 3 * HOUR, 7),
    ("guard.cooldown", "cooldownMs", 0, 0.25),
    ("guard.poll_interval", "pollIntervalMs", 5, 7),
    ("guard.work_window", "workWindow", None, NIGHT),
    ("guard.require_human_idle", "requireHumanIdleMs", 120, 7),
    ("guard.restore_focus", "restoreFocus", True, False),
    ("guard.auto_approve", "autoApprove", False, True),
    ("guard.pause_file", "pauseFile", ".cyber/PAUSE", "HOLD"),
    ("whip.style", "style", "strict", "gentle"),
    ("whip.prefix", "prefix", "[Cyber Overseer]", ""),
    ("whip.template", "template", None, "{{next}}"),
    ("whip.max_chars", "maxChars", 1800, 500),
    ("whip.include_context", "includeContext", True, False),
    ("whip.require_receipt", "requireReceipt", True, False),
    ("journal.dir", "dir", ".cyber", "logs"),
    ("journal.report_file", "reportFile", "CW-REPORT.md", "night.md"),
    ("journal.max_events", "maxEvents", 5000, 5),
    ("journal.store_answers", "storeAnswers", False, True),
    ("notify.beep", "beep", True, False),
    ("notify.webhook", "webhook", None, "http://127.0.0.1:9/hook"),
    ("notify.only_on_end", "onlyOnEnd", False, True),
    ("notify.toast", "toast", "auto", False),
    ("notify.toast_app_id", "toastAppId", None, "tea"),
    ("runtime.log_level", "logLevel", "info", "debug"),
    ("runtime.dry_run", "dryRun", False, True),
    ("runtime.state_file", "stateFile", ".cyber/state.json", "state.json"),
    ("runtime.exit_on_done", "exitOnDone", True, False),
    ("ocr.provider", "provider", "auto", "command"),
    ("ocr.command", "command", [], ["tesseract", "{file}", "-"]),
    ("ocr.parse", "parse", "text", "jsonl"),
    ("ocr.timeout", "timeoutMs", 120, 7),
    ("ocr.python", "python", None, "python3"),
    ("ocr.windows_lang", "windowsLang", None, "zh-Hans"),
]


def put(document, path, value):
    *tables, name = path
    reduce(lambda table, part: table.setdefault(part, {}), tables, document)[name] = value


def values_of(loaded):
    """Of the agent, which is what a run goes by."""
    found = {key: reduce(getattr, key.removeprefix("agent.").split("."), loaded.agents[0]) for key, *_ in KEYS}
    return {key: each.model_dump(by_alias=True) if hasattr(each, "start") else each for key, each in found.items()}


def load(box, name=None, **overrides):
    return load_settings(Project(box.project), name and box.project / name, overrides)


def node_settings():
    document = {}
    for key, name, _, value in KEYS:
        put(document, [*key.split(".")[:-1], name], round(value * 1000) if name.endswith("Ms") else value)
    return document


def test_the_defaults(box):
    assert load(box).settings.judge.llm is None
    box.write("cw.toml", "[judge.llm]\n")
    assert values_of(load(box)) == {key: default for key, _, default, _ in KEYS}


def test_every_key_in_toml(box):
    document = {}
    for key, name, _, value in KEYS:
        put(document, key.split("."), f"{value}s" if name.endswith("Ms") else value)
    box.settings(**document)
    assert values_of(load(box)) == {key: value for key, _, _, value in KEYS}


def test_every_key_as_the_node_version_wrote_it_and_as_the_store_keeps_it(box):
    box.write("cw.config.json", json.dumps(node_settings() | {"$schema": "cw.schema.json"}))
    loaded = load(box)
    assert values_of(loaded) == {key: value for key, _, _, value in KEYS}
    assert from_raw(json.loads(json.dumps(loaded.raw)), "the store").agents == loaded.agents


def test_the_node_versions_inner_tables_and_nulls(box):
    settings = {
        "agent": {"cwd": None, "session": {"match": {"title": "tea", "newerThanMs": 60000}}},
        "guard": {"maxCostUsd": None, "quietHours": None, "maxWallClockMs": None},
        "notify": {"toast": {"appId": "tea", "silent": True}},
        "ocr": {"vlm": {"baseUrl": "http://127.0.0.1:9/v1", "model": "eye", "apiKeyEnv": "EYE", "timeoutMs": 2000}},
    }
    box.write("cw.config.json", json.dumps(settings))
    agent = load(box).agents[0]
    assert (agent.cwd, agent.session.title, agent.session.newer_than) == (".", "tea", 60)
    assert (agent.guard.max_cost_usd, agent.guard.max_wall_clock) == (None, 10 * HOUR)
    assert (agent.notify.toast_app_id, agent.ocr.vlm.api_key_env, agent.ocr.vlm.timeout) == ("tea", "EYE", 2)


DAY = {"from": "08:00", "to": "23:00"}


def kept_values(agent):
    window = agent.guard.work_window
    return window and window.model_dump(by_alias=True), agent.evidence.allow_plan_weakening, agent.notify.toast_app_id


def test_a_setting_with_two_names_has_one_after_loading():
    written = {
        "guard": {"quietHours": NIGHT},
        "judge": {"rule": {"allowPlanWeakening": True}},
        "notify": {"toast": {"appId": "tea"}},
    }
    loaded = from_raw(written, "cw.config.json")
    assert kept_values(loaded.agents[0]) == (NIGHT, True, "tea")
    assert loaded.raw == {
        "guard": {"work_window": NIGHT},
        "judge": {"rule": {}},
        "evidence": {"allow_plan_weakening": True},
        "notify": {"toast": {}, "toast_app_id": "tea"},
    }


def test_a_run_that_was_stored_with_quiet_hours_keeps_its_window():
    stored = {"guard": {"quiet_hours": NIGHT}, "agents": [{}, {"guard": {"quiet_hours": None}}]}
    assert [kept_values(agent)[0] for agent in from_raw(stored, "the store").agents] == [NIGHT, None]


def test_an_agent_may_set_one_name_and_inherit_the_other():
    top = {"guard": {"work_window": NIGHT}, "judge": {"rule": {"allow_plan_weakening": True}}}
    agents = [
        {},
        {"guard": {"quiet_hours": DAY}, "evidence": {"allow_plan_weakening": False}},
        {"guard": {"work_window": None}, "judge": {"rule": {"allow_plan_weakening": False}}},
        {"guard": {"work_window": DAY}, "notify": {"toast": {"app_id": "own"}}},
    ]
    loaded = from_raw(top | {"notify": {"toast_app_id": "top"}, "agents": agents}, "cw.config.json")
    expected = [(NIGHT, True, "top"), (DAY, True, "top"), (None, False, "top"), (DAY, True, "own")]
    assert [kept_values(agent) for agent in loaded.agents] == expected
    assert from_raw(loaded.raw, "the store").agents == loaded.agents


def test_a_flag_for_one_name_overrides_the_other_too():
    written = {"guard": {"work_window": NIGHT}, "agents": [{}, {"guard": {"work_window": DAY}}]}
    loaded = from_raw(written, "cw.toml", {"guard": {"quiet_hours": None}})
    assert [agent.guard.work_window for agent in loaded.agents] == [None, None]


def node_job(box):
    actor = Actor(box, HONEST)
    box.write("PLAN.md", PLAN)
    agent = {"adapter": "generic-cli", "options": actor.table["options"] | {"useStdin": False, "timeoutMs": 600000}}
    return actor, {"agent": agent, "evidence": {"verify": [VERIFY]}, "guard": {"maxRounds": 1, "cooldownMs": 0}}


def test_a_run_goes_by_the_node_versions_json_as_windows_saved_it(box):
    actor, settings = node_job(box)
    box.write("cw.config.json", json.dumps(settings, indent=2).replace("\n", "\r\n").encode("utf-8-sig"))
    box.cw("run", expect=10)
    assert len(actor.whips) == 1


@pytest.mark.programs("node")
def test_a_module_is_run_through_node_and_only_when_it_is_named(box):
    actor, settings = node_job(box)
    module = f"""
        import {{ writeFileSync }} from "node:fs";
        writeFileSync({json.dumps(str(box.root / "was-run"))}, "");
        console.log("loading");
        const settings = {json.dumps(settings)};
        export default {{ ...settings, guard: {{ maxRounds: 2 - 1, maxWallClockMs: 2 * 60 * 60 * 1000 }} }};
    """
    box.write("cw.config.mjs", module)
    for command in ("watch", "judge", "doctor", "poke --dry-run", "do paint --plan-only"):
        done = box.cw(*command.split())
        assert "To use it: --config cw.config.mjs" in done.stdout + done.stderr, command
    box.cw("run", expect=1)
    assert not (box.root / "was-run").exists()
    box.cw("run", "--config", "cw.config.mjs", expect=10)
    assert len(actor.whips) == 1


@pytest.mark.programs("node")
@pytest.mark.parametrize(
    ("module", "said"),
    [
        ("export default {", "SyntaxError"),
        ("throw new Error('no tea')", "Error: no tea"),
        ("import x from 'not-installed'; export default x", "not-installed"),
        ("export const settings = {}", "default export"),
        ("export default async () => ({ guard: { maxRound: 1 } })", 'Did you mean "max_rounds"?'),
    ],
)
def test_a_broken_module_names_the_cause(box, module, said):
    box.write("我的 #1/cw.config.mjs", module)
    with pytest.raises(UsageProblem, match=re.escape(said)):
        load(box, "我的 #1/cw.config.mjs")


def test_a_module_without_node_gets_a_clear_message(box):
    box.write("cw.config.mjs", "export default {}")
    refusal = box.cw("run", "--config", "cw.config.mjs", env={"PATH": str(box.bin)}, expect=2).stderr
    assert "node is not on PATH. Install Node.js, or use cw.toml." in refusal


def test_the_named_file_wins_over_toml_and_toml_over_json(box):
    box.write("cw.config.json", '{"plan": "json"}')
    box.write("cw.toml", 'plan = "toml"')
    box.write("other.TOML", 'plan = "other"')
    assert (load(box).settings.plan, load(box, "other.TOML").settings.plan) == ("toml", "other")


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("[guard]\nmax_round = 3", 'guard.max_round: no such setting. Did you mean "max_rounds"?'),
        ("[gaurd]", 'gaurd: no such setting. Did you mean "guard"?'),
        ('verify = ["x"]', "verify: no such setting. It belongs in the table [evidence]."),
        ('[guard]\nverify = ["x"]', "guard.verify: no such setting. It belongs in the table [evidence]."),
        ('[agent]\nplan = "x"', "agent.plan: no such setting. It belongs at the top level"),
        ('[agent]\ncommand = ["x"]', "write options.command"),
        ('[agent]\nadapter = "generic-cli"\noptions.comand = []', 'options.comand: no such setting. Did you mean "co'),
        ("[[agents]]\n[[agents]]\nguard.max_round = 1", "agents[2].guard.max_round: no such setting"),
        ("[guard]\nmax_rounds = 1\nmaxRounds = 2", '"max_rounds" is set twice'),
        ('[agents]\nname = "a"', "start each entry with [[agents]]"),
        ('[agent]\nadapter = "cluade"', 'Did you mean "claude"?'),
        ('[agent]\nadapter = "fake"', 'there is no adapter "fake"'),
        ('[agent]\nadapter = "claude"\nchannel = "tmx"', 'Did you mean "tmux"?'),
        ('[agent]\nname = "../up"', "cannot be part of a file name"),
        ("[agent]\nsession = 3", "agent.session: should be a valid string, not 3"),
        ('[judge]\nkind = "ruel"', 'Did you mean "rule"?'),
        ("[guard]\nmax_wall_clock = 10", "guard.max_wall_clock: 10 is not a duration; write it with a unit"),
        ("[guard]\nmax_rounds = -1", "guard.max_rounds: should be greater than or equal to 0"),
        ("[guard]\nmax_cost_usd = true", "guard.max_cost_usd: should be a valid number"),
        ("[guard]\nmax_cost_usd = nan", "guard.max_cost_usd: should be a finite number"),
        ('[guard]\nauto_approve = "no"', "guard.auto_approve: should be a valid boolean"),
        ('[guard]\nquiet_hours = { from = "25:00", to = "08:00" }', '"25:00" is not a time of day'),
        ('[guard]\nquiet_hours = { from = "23:00" }', "guard.quiet_hours.to: is missing"),
        ('[evidence]\nverify = [" "]', "an empty command always passes"),
        ("\n[guard\n", "is not valid TOML: Expected ']' at the end of a table declaration (at line 2"),
        ('plan = "计划"'.encode("gbk"), "is not UTF-8 text"),
        pytest.param("a = " + "[" * 100_000, "is not valid TOML", id="too-deep"),
    ],
)
def test_a_wrong_setting_names_the_file_the_key_and_the_remedy(box, toml, said):
    box.write("cw.toml", toml)
    with pytest.raises(UsageProblem) as refusal:
        load(box)
    assert said in str(refusal.value)
    assert str(box.project / "cw.toml") in str(refusal.value)


def test_broken_settings_get_one_line_and_lose_nothing(box):
    actor = job(box, guard={"max_rounds": 1})
    box.cw("run", expect=10)
    sound = box.read("cw.toml")
    for broken in (sound + "[guard", sound.replace("max_rounds", "max_ronds")):
        box.write("cw.toml", broken)
        refusal = box.cw("run", expect=2)
        assert (refusal.stdout, refusal.stderr.count("\n")) == ("", 1)
    box.write("cw.toml", sound)
    box.cw("run", "--max-rounds", "2", expect=0)
    assert (len(actor.whips), box.status()["budget"]["rounds"]) == (2, 2)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("15m", 900), ("10H", 36000), ("1h 30m", 5400), ("1.5 h", 5400), ("250ms", 0.25)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


def test_agents_inherit_tables_deeply_and_replace_arrays(box):
    box.settings(
        agent={"adapter": "claude", "options": {"model": "big"}},
        evidence={"verify": ["a", "b"], "verify_timeout": "1m"},
        guard={"max_rounds": 9},
        agents=[
            {"name": "api", "evidence": {"verify": ["c"]}, "options": {"new_session": True}},
            {"name": "API", "adapter": "codex", "guard": {"max_rounds": 2}},
            {"name": "api"},
            {},
        ],
    )
    loaded = load(box)
    api, other, *_ = loaded.agents
    assert [agent.name for agent in loaded.agents] == ["api", "API-2", "api-3", "agent-4"]
    assert (api.evidence.verify, api.evidence.verify_timeout, other.evidence.verify) == (["c"], 60, ["a", "b"])
    assert (api.options, other.options) == ({"model": "big", "new_session": True}, {})
    assert (loaded.own_limits(0), loaded.own_limits(1)) == ({}, {"max_rounds": 2})


def test_a_flag_wins_over_each_agents_own_table(box):
    entry = {"adapter": "generic-cli", "options": {"command": ["x"]}, "judge": {"kind": "human", "review": True}}
    box.settings(agents=[entry | {"guard": {"quiet_hours": NIGHT}}])
    agent = load(box, agent={"adapter": "codex"}, judge={"kind": "rule"}, guard={"quiet_hours": None}).agents[0]
    assert (agent.adapter, agent.options, agent.guard.work_window) == ("codex", {}, None)
    assert (agent.judge.kind, agent.judge.review) == ("rule", True)


def test_another_adapter_on_the_command_line_leaves_the_files_options_behind(box):
    box.settings(agent={"adapter": "generic-cli", "options": {"command": ["x"]}})
    assert load(box, agent={"adapter": "claude"}).agents[0].options == {}
    assert load(box, agent={"adapter": "generic-cli"}).agents[0].options == {"command": ["x"]}


def test_risky_settings_are_warned_about(box):
    assert warnings(load(box)) == []
    box.settings(guard={"max_rounds": 501, "auto_approve": True, "require_human_idle": 0})
    keys = [warning.split()[0] for warning in warnings(load(box))]
    assert keys == ["guard.max_rounds", "guard.auto_approve", "guard.require_human_idle"]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('judge = { kind = "rule", llm = {} }', "judge.llm"),
        ('judge.human.mode = "file"', "judge.human"),
        ('judge = { kind = "human", human.timeout = "1h" }', "judge.human.timeout"),
        ('judge = { kind = "human", human = { mode = "file", ask_timeout = "1h" } }', "judge.human.ask_timeout"),
        ('evidence.verify = "make"\njudge.rule.trust_agent_done = true', "judge.rule.trust_agent_done"),
        ("evidence.git = false", "evidence.git"),
        ('evidence = { test_guard = false, may_change = "a" }', "evidence.may_change"),
        ("evidence = { plan_guard = false, allow_plan_weakening = true }", "evidence.allow_plan_weakening"),
        ("[guard]\nquiet_hours = NIGHT\nwork_window = NIGHT", "guard.work_window"),
        ('whip = { template = "{{style}}", style = "gentle", prefix = "Hi" }', "whip.prefix"),
        ('notify = { toast.app_id = "a", toast_app_id = "b" }', "notify.toast_app_id"),
        ('notify = { toast = false, toast_app_id = "a" }', "notify.toast_app_id"),
        ("prices.input = 1", "prices.input"),
        ("judge.llm.prices.turn = 1", "judge.llm.prices.turn"),
        ('ocr = { provider = "none", command = ["a"] }', "ocr.command"),
        ('agent.name = "a"\n[[agents]]', "agent.name"),
        ("judge.llm = {}\n[[agents]]\n[[agents]]\njudge.kind = 'rule'", None),
        ('judge.human.mode = "interactive"\nevidence.git = true', None),
    ],
)
def test_a_key_that_another_overrules_is_warned_about(box, text, key):
    box.write("cw.toml", text.replace("NIGHT", '{ from = "23:00", to = "08:00" }'))
    assert [warning.partition(" has no effect: ")[0] for warning in warnings(load(box))] == [key] * bool(key)


def test_a_misspelt_name_in_the_template_is_warned_about_and_each_known_one_is_filled(box):
    job(box, whip={"template": " ".join(f"<{{{{{name}}}}}>" for name in (*TEMPLATE_NAMES, "raeson"))})
    done = box.cw("watch", expect=0)
    assert done.stderr == 'cw: warning: whip.template has {{raeson}}, which stays empty. Did you mean "reason"?\n'
    assert done.stdout.count("<>") == 1


def test_the_judges_key_is_the_first_that_is_found(box):
    assert find_key(box.project, "KEY") is None
    for place in (box.home / ".cyber-overseer", box.project, box.project / ".cyber"):
        box.write(place / ".env", f'export KEY="from {place.name}"\r\n'.encode("utf-8-sig"))
        assert find_key(box.project, "KEY") == f"from {place.name}"
    box.env["KEY"] = "from the environment"
    assert find_key(box.project, "KEY") == "from the environment"


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just("15m")
NAMES = st.sampled_from(["match", "from", "to", "name", "options", "command", "guard", "title"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3))
PATHS = [[*key.split(".")[:-1], spelling] for key, name, *_ in KEYS for spelling in (name, key.rpartition(".")[2])]
OTHER_NAMES = [name.split(".") for names in SYNONYMS for name in (names.winner, names.loser)]


@given(st.sampled_from([*PATHS, ["agents"], ["agent"], ["agent", "options"], ["room"], *OTHER_NAMES]), VALUES)
def test_any_value_gives_settings_that_can_be_stored_or_a_clear_error(path, value):
    document = {}
    put(document, path, value)
    try:
        loaded = from_raw(document, "cw.config.json")
    except Problem as problem:
        assert str(problem).startswith(f"In cw.config.json, {path[0]}")
    else:
        assert from_raw(json.loads(json.dumps(loaded.raw)), "the store").raw == loaded.raw


@given(st.text("0123456789.hmsd -", max_size=12))
def test_any_text_is_a_duration_or_a_clear_error(text):
    try:
        assert parse_duration(text) >= 0
    except ValueError as error:
        assert "is not a duration" in str(error)


def test_toml_from_another_editor_means_the_same(box):
    text = tomlkit.dumps({"whip": {"style": "gentle"}, "guard": {"max_rounds": 3}})
    box.write("cw.toml", text)
    clean = load(box).agents
    box.write("cw.toml", text.title().replace("Max_", "max-").replace("\n", "\r\n").encode("utf-8-sig"))
    assert load(box).agents == clean


def test_a_tilde_in_a_path_is_the_home_folder(box, monkeypatch):
    monkeypatch.setenv("HOME", str(box.home))
    box.write("cw.toml", 'plan = "~/plans/shop.md"\n[agent]\ncwd = "~/shop"\n')
    [agent] = load(box).agents
    assert (agent.cwd, agent.plan) == (str(box.home / "shop"), str(box.home / "plans/shop.md"))
