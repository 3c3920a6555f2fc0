"""cw destroys only what it wrote, and leaves nothing that git would commit."""

import pytest

from tests.lab.actor import HONEST, Actor, crew, job

COMMIT = "git init -q; git add -A; git commit -qm start"


def staged(box):
    return box.sh("git add -A; git diff --cached --name-only").split()


@pytest.mark.parametrize("name", ["CW-REPORT.md", "NOTES.md"])
def test_the_owners_own_file_in_the_reports_place_stays(box, name):
    job(box, journal={"report_file": name})
    box.write(name, "My notes on cw.")
    assert "is a file of yours" in box.cw("run", expect=0).stderr
    box.cw("report", "--save", expect=0)
    assert box.read(name) == "My notes on cw."
    assert box.status()["report_file"] == str(box.project / ".cyber" / name) and "Done" in box.read(f".cyber/{name}")


def test_a_report_that_the_owner_annotated_is_kept_and_does_not_pass_for_the_next(box):
    job(box)
    box.sh(COMMIT)
    box.cw("run", expect=0)
    box.sh("echo 'Ask about this.' >>CW-REPORT.md; echo '- [ ] lock' >>PLAN.md")
    assert "kept as CW-REPORT.kept-1.md" in box.cw("run", "--max-rounds", "0", expect=10).stderr
    assert "Ask about this." in box.read("CW-REPORT.kept-1.md") and "Not done" in box.read("CW-REPORT.md")
    box.cw("run", "--max-rounds", "1", expect=10)
    assert len(list(box.project.glob("CW-REPORT*"))) == 2
    assert staged(box) == ["PLAN.md", "paint", "sweep"]


def test_saving_a_report_over_another_file_is_refused(box):
    job(box)
    box.cw("run", expect=0)
    box.write("README.md", "Mine.")
    assert "not a report that cw wrote" in box.cw("report", "--save", "--report", "README.md", expect=2).stderr
    assert "holds something else" in box.cw("run", "--fresh", "--state-file", "README.md", expect=2).stderr
    assert box.read("README.md") == "Mine."


def test_git_stages_no_report_and_no_journal_wherever_they_are(box):
    box.sh("git init -q; printf 'no newline' >.git/info/exclude; mkdir 'app [1]'")
    box.project /= "app [1]"
    box.write("logs/mine", "")
    crew(box, {name: Actor(box, HONEST) for name in "ab"}, journal={"dir": "logs"})
    box.cw("run", expect=0)
    assert len(list(box.project.glob("CW-REPORT*"))) == 3 and box.read("logs/journal.jsonl")
    assert not [name for name in staged(box) if "REPORT" in name or ".json" in name]
    assert box.read("../.git/info/exclude").startswith("no newline\n")


@pytest.mark.parametrize("exposure", ["git add -f CW-REPORT.md; git commit -qm report", "echo '!*.md' >.gitignore"])
def test_a_report_that_git_would_still_stage_goes_elsewhere(box, exposure):
    job(box, guard={"max_rounds": 1})
    box.sh(COMMIT)
    box.cw("run", expect=10)
    box.sh(exposure)
    assert "git would commit" in box.cw("run", "--max-rounds", "2", expect=0).stderr
    assert "**Done" in box.read(".cyber/CW-REPORT.md") and "**Done" not in box.read("CW-REPORT.md")


@pytest.mark.parametrize("second", [["--plan-only"], ["--max-rounds", "0"]])
def test_the_owners_edit_of_a_generated_plan_is_kept(box, second):
    job(box)
    box.cw("paint it", "--plan-only", expect=0)
    box.cw("paint it blue", "--plan-only", expect=0)
    assert not list(box.project.glob(".cyber/*kept*"))
    box.sh("echo '- [ ] Use two coats.' >>.cyber/PLAN.md")
    assert "kept as PLAN.kept-1.md" in box.cw("paint it red", *second).stderr
    assert "two coats" in box.read(".cyber/PLAN.kept-1.md") and "red" in box.read(".cyber/PLAN.md")
