"""One clear message that names the cause and the remedy, and nothing lost."""

import pytest

from tests.lab.actor import job
from tests.lab.waiting import until

HOSTILE = "$(touch owned) `touch owned` {cwd} \x1b]0;title\x07\x1b[2J[bold]x[/] | <script>"


def refusal(box, *arguments):
    done = box.cw(*arguments)
    assert done.returncode != 0 and len(done.stderr.strip().splitlines()) == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize("how", [[], ["--detach"]])
@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"agent": {"cwd": "nowhere"}}, ["nowhere does not exist", "Create it"]),
        ({"agent": {"options": {"command": ["no-such-agent"]}}}, ["no-such-agent", "Install it"]),
        ({"agent": {"options": {}}}, ["needs a command", "agent.options.command"]),
        ({"agent": {"adapter": "claude", "options": {}}}, ["claude", "nstall"]),
        ({"agent": {"adapter": "auto", "options": {}}}, ["No agent is installed", "generic-cli"]),
    ],
)
def test_a_run_that_cannot_start(box, how, tables, words):
    job(box, **tables)
    said = refusal(box, "run", *how)
    assert all(word in said for word in words), said
    assert box.status()["run"] is None


def test_a_missing_plan_leaves_the_last_run_as_it_was(box):
    job(box)
    box.cw("run", expect=0)
    before = box.status(), box.read("CW-REPORT.md"), box.journal()
    box.sh("mv PLAN.md plan.md")
    assert "Rename plan.md" in refusal(box, "run")
    assert (box.status(), box.read("CW-REPORT.md"), box.journal()) == before


def test_a_second_engine_is_refused_and_the_first_goes_on(box):
    actor = job(box, ["hold; finish paint", "finish sweep"])
    run = box.start_cw("run")
    actor.until_turn(1)
    for flags in (["--headless"], ["--detach"], ["--fresh"]):
        assert f"already running in {box.project} (pid {run.pid})" in refusal(box, "run", *flags)
    actor.release()
    assert run.wait() == 0 and len(actor.whips) == 2


@pytest.mark.parametrize("command", [["stop"], ["accept"], ["diff"], ["rewind", "1"], ["report"]])
def test_commands_that_need_a_run(box, command):
    assert "`cw run` starts one" in refusal(box, *command)


def test_an_empty_or_huge_whip(box):
    job(box)
    assert "empty" in refusal(box, "whip", " ")
    assert "100,000 bytes" in refusal(box, "whip", "x" * 100_001)


def test_other_peoples_text_stays_text(box):
    (box.root / "hostile").write_bytes(b"error: " + HOSTILE.encode() + b"\0\xff\n")
    said = f"cat {box.root}/hostile"
    actor = job(box, [], otherwise=f'echo "<!-- CW:BLOCKED $({said}) -->"', verify=f"{said}; false")
    printed = box.cw("run", expect=14).stdout
    assert "$(touch owned) `touch owned` {cwd}" in actor.whips[0]
    assert not (box.project / "owned").exists()
    for text in (printed, box.cw("status").stdout, box.cw("watch").stdout, box.read("CW-REPORT.md"), *actor.whips):
        assert "\x1b" not in text and "\x07" not in text
    rows = [line for line in box.read("CW-REPORT.md").splitlines() if "blocked 0.85" in line]
    assert rows and all(row.replace("\\|", "").count("|") == 6 and "\\<script" in row for row in rows)


@pytest.mark.parametrize("flag", [["--report", "PLAN.md"], ["--state-file", "cw.toml"], ["--report", "/"]])
def test_cw_does_not_write_over_the_owners_files(box, flag):
    job(box)
    before = box.read("PLAN.md"), box.read("cw.toml")
    assert "may overwrite" in refusal(box, "run", *flag)
    assert (box.read("PLAN.md"), box.read("cw.toml")) == before


def test_a_failed_start_above_a_folder_does_not_make_that_its_project(box):
    refusal(box, "run", "--cwd", str(box.root))
    assert box.status()["project"] == str(box.project)


def test_a_run_above_a_repository_does_not_make_that_its_project(box):
    job(box)
    box.cw("run", expect=0)
    box.sh("rm cw.toml; git init -q inner; mkdir plain")
    assert [box.cw("report", "--cwd", folder).returncode for folder in ("plain", "inner")] == [0, 1]


def test_a_terminated_judge_leaves_no_check_running(box):
    job(box, verify="sleep 999; false")
    judge = box.start_cw("judge")
    until(lambda: box.processes("sleep 999"))
    judge.terminate()
    assert judge.wait() == 130 and box.processes() == [] and "Traceback" not in judge.output()
