"""`cw demo`."""

import re


def test_the_demo_lands_tasks_side_by_side_sends_back_a_conflict_and_catches_a_skipped_test(box):
    (box.home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[merge]\nconflictStyle = diff3\n")

    printed = box.cw("demo", expect=0).stdout

    assert printed.index("Task 3 begins") < printed.index("has landed")
    assert re.search(r"task [12], round 1 .* conflicts with the branch in cart\.py", printed)
    assert re.search(r"whip +task 3, round 2 +Restore what.*test_stock\.py", printed)
    assert printed.count("has landed (proven): ") == 6
    assert printed.count("Rights from cw") == 1
    assert "The task begins" not in printed
    assert list(box.project.iterdir()) == []

    folder, *commands = re.findall(r"^  (?:cd|cw) (\S+)", printed, re.MULTILINE)
    assert commands == ["report", "merge"]
    for command in commands:
        box.cw(command, cwd=folder, expect=0)
    suite = box.run("python", "-m", "unittest", cwd=folder).stderr
    assert re.search(r"Ran 7 tests.*\n\nOK\n", suite)


def test_more_agents_than_a_backlog_can_have_are_refused(box):
    assert "from 1 to 100" in box.cw("demo", "--agents", "101", expect=2).stderr
