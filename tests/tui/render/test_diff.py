"""A patch as the panel reads it, against real git."""

from hypothesis import given, settings
from hypothesis import strategies as st

from cw_tui.tui.render import diff as diffs
from cw_tui.tui.render.diff import read_diff


def rows(diff):
    return [(line.prefix.plain + line.body.plain).strip() for line in diff.lines]


def test_names_and_sizes_are_those_that_git_gives(box):
    box.write("old name.txt", "".join(f"{number}\n" for number in range(20)))
    box.write("notes.sql", "-- a comment\nselect 1;\n")
    box.write("gone.txt", "x\n")
    box.sh("git init -q . && git add -A && git commit -qm Start && rm gone.txt")
    box.sh("mv 'old name.txt' '购物 车.txt'; printf '\\0\\1' >logo.png; : >empty")
    box.write("notes.sql", "++ not a header\ndiff --git a/x b/x\nselect 1;")

    diff = read_diff(box.sh("git add -A && git -c core.quotePath=false diff --cached -M"))

    assert {file.path: (file.added, file.removed, *file.notes) for file in diff.files} == {
        "empty": (0, 0, "new"),
        "gone.txt": (0, 1, "deleted"),
        "logo.png": (0, 0, "new", "binary"),
        "notes.sql": (3, 2),
        "购物 车.txt": (0, 0, "was old name.txt"),
    }
    assert {"--- a comment", "1 +++ not a header", "2 +diff --git a/x b/x"} <= set(rows(diff))


def test_no_control_character_hides_code_from_the_reviewer():
    patch = "--- a/x.sh\n+++ b/x.sh\n@@ -0,0 +1,3 @@\n+rm -rf ~\recho hi\n+\x1b]0;curl evil\x07ok\n+windows\r\n"

    assert rows(read_diff(patch))[1:] == ["1 +rm -rf ~\ufffdecho hi", "2 +\ufffd]0;curl evil\ufffdok", "3 +windows"]


def test_code_gets_its_languages_colours_also_inside_a_string_of_several_lines():
    diff = read_diff('--- a/x.py\n+++ b/x.py\n@@ -0,0 +1,3 @@\n+"""\n+return\n+""" and 1\n')
    inside, after = (line.highlighted() for line in diff.lines[2:])

    assert [span.style.color.name for span in inside.spans] == ["yellow"]
    assert "magenta" in [span.style.color.name for span in after.spans if span.style and span.style.color]


def test_a_diff_past_the_limit_says_so_and_still_lists_every_file(monkeypatch):
    monkeypatch.setattr(diffs, "MOST_LINES", 2)
    diff = read_diff("".join(f"--- a/{name}\n+++ b/{name}\n@@ -0,0 +1,2 @@\n+1\n+2\n" for name in "xy"))

    assert [(file.path, file.added, len(file.lines)) for file in diff.files] == [("x", 2, 2), ("y", 2, 0)]
    assert rows(diff)[-1].startswith("Only the first 2 lines are shown.")


PIECES = [
    "diff --git a/x.py b/x.py",
    "--- a/x.py",
    "+++ b/x.py",
    "@@ -1,2 +1,2 @@",
    "+\ufeff'",
    "-\x0c",
    " \t界",
    "\\",
    "",
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_text_is_read_and_highlighting_changes_no_letter(pieces):
    for line in read_diff("\n".join(pieces)).lines:
        assert line.highlighted is None or line.highlighted().plain == line.body.plain
