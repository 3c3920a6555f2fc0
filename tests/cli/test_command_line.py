"""The words and flags that every command shares."""

import argparse
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.errors import UsageProblem
from cw_tui import __version__
from cw_tui.cli.commands import COMMANDS
from cw_tui.cli.parser import command_parser, parse, subcommand_parsers
from tests.lab.actor import HONEST, PLAN, VERIFY, Actor, crew, job
from tests.lab.judge_service import Service, verdict


def parsers(parser):
    yield parser
    for subcommand in subcommand_parsers(parser).values():
        yield from parsers(subcommand)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_that_explains_each_flag(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        parse([command, "--help"])
    shown = " ".join(capsys.readouterr().out.split())
    assert f"usage: cw {command}" in shown
    assert COMMANDS[command].replace("-", "").replace(" ", "") in shown.replace("-", "").replace(" ", "")
    for parser in parsers(command_parser(command)):
        assert "--cwd" in parser.format_help()
        flags = [action for action in parser._actions if not isinstance(action, argparse._SubParsersAction)]
        assert [action.dest for action in flags if not action.help] == [], parser.prog


def test_help_and_version(box):
    overview = box.cw("--help", expect=0).stdout
    assert all(f"\n  {command} " in overview for command in COMMANDS)
    assert box.cw("help", "web", expect=0).stdout.startswith("usage: cw ui")
    assert box.cw("-V", expect=0).stdout == box.cw("run", "--version", expect=0).stdout == f"cw {__version__}\n"


@pytest.mark.parametrize(
    ("words", "command", "values"),
    [
        ([], "run", {"fresh": False}),
        (["--fresh", "--max-rounds", "3"], "run", {"fresh": True, "max_rounds": 3}),
        (["--cwd", "status", "--quiet", "report"], "report", {"cwd": "status", "quiet": True}),
        (["--cwd=a b", "status"], "status", {"cwd": "a b"}),
        (["--cwd", "x", "room", "status"], "room", {"cwd": "x"}),
        (["room", "status", "--cwd", "x"], "room", {"cwd": "x"}),
        (["--watch", "status"], "status", {"watch": True}),
        (["--watch", "--all", "status"], "status", {"watch": True, "all": True}),
        (["--json", "status"], "status", {"json": True}),
        (["--undo", "rewind"], "rewind", {"undo": True}),
        (["-j", "2", "work"], "work", {"workers": 2}),
        (["-j2", "work"], "work", {"workers": 2}),
        (["--text", "stop", "whip"], "whip", {"text": "stop"}),
        (["--plan", "status"], "run", {"plan": "status"}),
        (["--json", "room", "status"], "room", {"json": True}),
        (["room", "--json", "status"], "room", {"json": True}),
        (["--headless", "--verify", "make test", "fix it"], "do", {"goal": ["fix it"], "verify": ["make test"]}),
        (["run the tests"], "do", {"goal": ["run the tests"]}),
        (["--plan-only", "修复"], "do", {"goal": ["修复"], "plan_only": True}),
        (["--verbose is ignored; fix it"], "do", {"goal": ["--verbose is ignored; fix it"], "verbose": False}),
        (["--", "fix it"], "do", {"goal": ["fix it"]}),
        (["do", "refactor"], "do", {"goal": ["refactor"]}),
    ],
)
def test_which_command_the_words_mean(words, command, values):
    args = parse(words)
    assert args.main.__module__.endswith(f".{command}")
    assert {name: getattr(args, name) for name in values} == values


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["stauts"], "Did you mean `cw status`?"),
        (["refactor"], "A goal is a sentence in quotes"),
        (["fix", "the", "tests"], "A goal is a sentence in quotes"),
        (["run", "--max-round", "3"], "Did you mean --max-rounds?"),
        (["--wach", "status"], "Did you mean --watch?"),
        (["--watch", "staus"], "Did you mean `cw status`?"),
        (["--watch"], "Did you mean `cw status --watch`?"),
        (["--watch", "fix the tests"], "Did you mean `cw status --watch`?"),
        (["--hedless", "fix the tests"], "Did you mean --headless?"),
        (["room", "jion"], "Did you mean join?"),
        (["run", "--max-rounds", "many"], "--max-rounds: invalid int value"),
        (["run", "--judge", "ruel"], 'Did you mean "rule"?'),
        (["--cwd", "nowhere", "status"], "There is no directory"),
        (["--config", "none.toml"], "There is no settings file none.toml"),
        (["run", "--quiet", "--log-level", "debug"], "--quiet and --log-level each set"),
        (["stop", ""], "AGENT: it is empty"),
        (["run", "--session", ""], "--session: it is empty"),
        (["pause", "api", "--name", "web"], "not allowed with"),
        (["report", "--report", "a.md"], "Add --save"),
        (["status", "--host-cw", "bin/cw"], "with --host"),
        (["hooks", "install", "claude", "--loop-limit", "3"], "for Cursor alone"),
        (["init", "--rules", "--adapter", "codex"], "does not go with --rules"),
        (["dsh-profile", "--force"], "Add --install"),
        (["dsh-profile", "--print", "--install"], "does not go with --print"),
    ],
)
def test_a_slip_gets_one_line_and_starts_nothing(box, words, said):
    actor = job(box)
    refusal = box.cw(*words, expect=2).stderr
    assert said in refusal
    assert (refusal.count("\n"), actor.whips) == (1, [])


@pytest.mark.parametrize(
    "words",
    [
        "watch --max-rounds=0",
        "judge --report=a.md",
        "run --dry-run --detach",
        "poke --dry-run --times=3",
        "do paint --plan-only --exit-on-pause",
        "whip Go. --plan=other.md",
        "status --config=none.toml",
    ],
)
def test_a_flag_that_does_nothing_there_is_named(box, words):
    job(box)
    flag, done = words.split()[-1].partition("=")[0], box.cw(*words.split())
    assert done.stdout and done.stderr.startswith(f"cw: warning: {flag} has no effect: ")


def test_the_flags_for_how_much_is_printed_hold_for_a_command_without_events(box):
    settings = box.settings()
    assert box.cw("pause", "--quiet", expect=0).stdout == "" and "Resumed" in box.cw("resume", expect=0).stdout
    assert f"settings {settings}; store {box.root}/state" in box.cw("status", "--verbose", expect=0).stderr
    assert box.cw("status", "--config", "cw.toml", "--log-level", "error", expect=0).stderr == ""


def test_each_of_several_agents_has_its_own_log_level(box):
    crew(box, {"api": Actor(box), "web": Actor(box)}, entries={"web": {"runtime": {"log_level": "error"}}})
    lines = map(str.split, box.cw("run", "--max-rounds", "0", expect=10).stdout.splitlines())
    assert [words[1] for words in lines if words[2] == "verdict"] == ["api"]


WORDS = st.sampled_from(["run", "do", "room", "say", "status", "--cwd", "--quiet", "--", "-", "--x=", "", " ", "a b"])


@given(st.lists(WORDS | st.text(max_size=3), max_size=5))
def test_any_words_are_a_command_or_a_usage_error(words):
    try:
        assert callable(parse(words).main)
    except UsageProblem as refusal:
        assert "cw" in str(refusal) or "Did you mean" in str(refusal)
    except SystemExit as leaving:  # the help or the version
        assert leaving.code == 0


def test_cwd_config_plan_and_the_places_of_cws_files_with_spaces_and_cjk(box):
    actor = Actor(box, ["touch '门 1'; echo '- [x] 刷漆' >'我的 计划.md'"])
    box.write("茶 店/我的 计划.md", "- [ ] 刷漆\n")
    box.write("茶 店/设 置.json", json.dumps({"agent": actor.table, "evidence": {"verify": ["test -f '门 1'"]}}))
    flags = {"--cwd": "project/茶 店", "--config": "设 置.json", "--plan": "我的 计划.md", "--report": "夜 里/报告.md"}
    flags |= {"--journal-dir": "日 志", "--state-file": "状 态.json"}
    box.cw(*(word for pair in flags.items() for word in pair), cwd=box.root, expect=0)
    assert "The plan is in 我的 计划.md" in actor.whips[0]
    assert "test -f '门 1'" in box.read("茶 店/夜 里/报告.md")
    assert box.journal("verdict", path="茶 店/日 志/journal.jsonl")[-1]["status"] == "done"
    assert json.loads(box.read("茶 店/状 态.json"))["stop_reason"] == "done"
    assert not [
        name for name in ("CW-REPORT.md", ".cyber/journal.jsonl", ".cyber/state.json") if box.read(f"茶 店/{name}")
    ]


def test_a_command_in_a_subfolder_finds_the_project(box):
    job(box)
    (box.project / "src").mkdir()
    assert "tasks    0/2" in box.cw("judge", cwd=box.project / "src", expect=3).stdout


@pytest.mark.parametrize(
    ("flags", "kinds"),
    [
        (["--quiet"], {"stop"}),
        (["--log-level", "error"], {"stop"}),
        ([], {"stop", "verdict"}),
        (["--verbose"], {"stop", "verdict", "evidence"}),
    ],
)
def test_how_much_is_printed(box, flags, kinds):
    job(box)
    lines = box.cw("run", "--max-rounds", "0", *flags, expect=10).stdout.splitlines()
    assert {line.split()[1] for line in lines} & {"stop", "verdict", "evidence"} == kinds


def test_adapter_and_session_choose_who_is_whipped(box):
    command = ["sh", "-c", 'echo "$0" >bound', "{session}", "{text}"]
    box.write("PLAN.md", PLAN)
    box.settings(agent={"options": {"command": command}}, evidence={"verify": [VERIFY]})
    box.cw("run", "--agent", "generic-cli", "--session", "abc123", "--max-rounds", "1", expect=10)
    assert box.read("bound") == "abc123\n"
    assert '"codex" was not found' in box.cw("run", "--adapter", "codex", "--config", box.write("no.toml", "")).stderr


def test_dry_run_shows_the_whip_and_sends_nothing(box):
    actor = job(box)
    assert "The whip would be:" in box.cw("run", "--dry-run", expect=0).stdout
    assert actor.whips == []


@pytest.mark.parametrize("flag", ["--no-work-window", "--no-quiet-hours"])
def test_a_flag_drops_the_window_under_both_names(box, flag):
    def clock(hours):
        return time.strftime("%H:%M", time.localtime(time.time() + hours * 3600))

    closed = {"from": clock(3), "to": clock(4)}
    actor = job(box, guard={"quiet_hours": closed, "work_window": closed})
    box.cw("run", flag, expect=0)
    assert len(actor.whips) == len(HONEST)


def test_judge_and_model_choose_who_judges(box):
    service = Service([verdict("continue", next_prompt="Paint first.")])
    try:
        job(box, judge={"kind": "rule", "llm": service.table})
        box.cw("judge", "--model", "second", expect=3)
        assert service.requests == []
        box.cw("judge", "--judge", "llm", "--model", "second", expect=3)
        assert [request["model"] for request in service.requests] == ["second"]
    finally:
        service.close()


def test_auto_approve_reaches_the_run(box):
    job(box)
    assert "guard.auto_approve is on" in box.cw("run", "--auto-approve", "--max-rounds", "0", expect=10).stderr
