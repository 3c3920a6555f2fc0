"""A run follows its project's folder, and no other."""

import os
import shutil

import pytest

from tests.lab.actor import job

CHECK = "python -m unittest"
TESTS = """import os, unittest
class Shop(unittest.TestCase):
    def test_painted(self): self.assertTrue(os.path.exists("paint"))
    def test_lit(self): self.assertTrue(os.path.exists("lamp"))
"""
DELETE_A_TEST = "finish paint; finish sweep; sed -i /test_lit/d test_shop.py"


@pytest.fixture
def awaiting_review(box):
    job(box, [DELETE_A_TEST], verify=CHECK)
    box.write("test_shop.py", TESTS)
    box.cw("run", expect=15)


@pytest.mark.parametrize(
    "move",
    ["mv project shop", "rm -r project/.cyber; mv project shop", "cp -r project shop; rm -r project"],
    ids=["renamed", "cleaned and renamed", "moved to another disk"],
)
def test_the_run_and_its_open_question_follow_the_folder(box, awaiting_review, move):
    box.sh(move, cwd=box.root)
    box.project = box.root / "shop"
    assert box.agent()["cwd"] == str(box.project)
    assert "test_shop.py was changed" in box.cw("run", expect=15).stdout
    assert (box.status()["run"], box.status()["report_file"]) == (1, str(box.project / "CW-REPORT.md"))
    box.cw("rewind", "0", expect=0)
    assert box.read("test_shop.py") == TESTS and not (box.root / "project").exists()


@pytest.mark.parametrize("leaving", ["mv project shop", "rm -r project"])
def test_another_project_at_the_old_path_inherits_nothing(box, awaiting_review, leaving):
    box.sh(f"{leaving}; mkdir project", cwd=box.root)
    assert box.status()["run"] is None
    job(box)
    box.cw("run", expect=0)
    assert box.status()["budget"]["rounds"] == 2
    if (box.root / "shop").exists():
        assert "test_shop.py was changed" in box.cw("run", cwd=box.root / "shop", expect=15).stdout
        assert box.status()["stop_reason"] == "done"


def test_a_copy_does_not_take_the_run_from_the_original(box, awaiting_review):
    shutil.copytree(box.project, box.root / "copy")
    assert "no run" in box.cw("runs", cwd=box.root / "copy", expect=0).stdout
    box.cw("run", cwd=box.root / "copy", expect=0)
    box.cw("run", expect=15)


def test_a_copy_does_not_take_the_run_from_an_original_that_was_renamed(box, awaiting_review):
    box.sh("cp -a project backup; mv project shop", cwd=box.root)
    assert "no run" in box.cw("runs", cwd=box.root / "backup", expect=0).stdout
    box.cw("run", cwd=box.root / "shop", expect=15)


def test_a_project_that_was_restored_in_place_keeps_its_run(box, awaiting_review):
    box.sh("cp -r project backup; rm -r project; mv backup project", cwd=box.root)
    box.cw("run", expect=15)
    box.sh("rm -r .cyber")
    box.cw("run", expect=15)


def test_a_run_from_a_sentence_follows_too(box):
    job(box, ["true", "touch paint; echo '<!-- CW:DONE -->'"])
    goal = ["paint it", "--verify", "test -f paint"]
    box.cw(*goal, "--max-rounds", "1", expect=10)
    box.project = box.project.rename(box.root / "shop")
    assert "continues after 1 round" in box.cw(*goal, expect=0).stdout


NOT_UTF8 = os.fsdecode(b"caf\xe9")


@pytest.mark.parametrize("words", [["run"], ["run", "--detach"], ["paint it"], ["poke"], ["whip", "Go."], ["judge"]])
def test_a_project_whose_path_is_not_utf8_is_refused_with_the_cause(box, words):
    job(box)
    box.project = box.project.rename(box.root / NOT_UTF8)
    assert "is not UTF-8. Rename" in box.cw(*words, expect=2).stderr


@pytest.mark.parametrize("flag", ["--config", "--plan", "--report"])
def test_so_is_such_a_file_name_in_a_flag(box, flag):
    job(box)
    box.write(NOT_UTF8, box.read("cw.toml"))
    assert "is not UTF-8" in box.cw("run", flag, NOT_UTF8, expect=2).stderr


def test_such_a_folder_inside_the_project_is_judged_and_rewound(box):
    job(box, ["finish paint; finish sweep; rm -r caf*"])
    box.write(f"{NOT_UTF8}/menu", "tea").chmod(0o600)
    box.cw("run", expect=0)
    box.cw("rewind", "0", expect=0)
    assert box.read(f"{NOT_UTF8}/menu") == "tea"
    box.cw("rewind", "--undo", expect=0)
