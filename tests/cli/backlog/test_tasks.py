"""`cw tasks`: how cw reads a file, and where a run's tasks stand."""

import json

from rich.cells import cell_len

from tests.lab.backlog import Night

FIELDS = {"id", "title", "state", "after", "evidence", "review", "commit", "rounds", "cost_usd", "question"}


def listed(box, *arguments):
    return json.loads(box.cw("tasks", *arguments, "--json", expect=0).stdout)


def states(box, *arguments):
    return {task["id"]: task["state"] for task in listed(box, *arguments)}


def row_of(text, title):
    return " ".join(next(line for line in text.splitlines() if title in line).split())


def test_a_file_is_read_with_no_git_and_no_run_and_nothing_is_written(box):
    box.write("TODO.md", "\ufeff- [x] Paint\r\n- [ ] Sweep\r\n- [ ] Open (after 2, 9)\r\n")

    shown = box.cw("tasks", "TODO.md", expect=0)

    assert shown.stdout.startswith("TODO.md, read as Markdown: 3 tasks, 1 ready, 1 waiting, 1 done.")
    assert row_of(shown.stdout, "Open") == "waiting 3 Open 2"
    assert "warning" in shown.stderr
    assert [set(task) for task in listed(box, "TODO.md")] == [FIELDS] * 3
    assert [path.name for path in box.project.iterdir()] == ["TODO.md"]
    assert not (box.root / "state").exists()


def test_with_no_file_and_no_run_it_reads_the_plan_or_says_how_to_start(box):
    assert "`cw work FILE`" in box.cw("tasks", expect=1).stderr
    assert "There is no task file gone.md" in box.cw("tasks", "gone.md", expect=1).stderr

    box.write("docs/list.md", "- [ ] Write a failing test for the tax\n- [ ] Add the tax\n")
    box.settings(plan="docs/list.md")

    assert "Joined, since tests come first: 1, 2." in box.cw("tasks", expect=0).stdout


def test_a_cycle_exits_2(box):
    box.write("TODO.md", "- [ ] Hen (after 2)\n- [ ] Egg (after 1)\n")

    assert "cycle" in box.cw("tasks", "TODO.md", expect=2).stderr


def test_a_tag_picks_the_list_and_what_waits_for_a_dropped_task_is_warned_of(box):
    later = [
        {"id": 1, "title": "Old idea", "status": "cancelled"},
        {"id": 2, "title": "Build on it", "status": "pending", "dependencies": [1]},
    ]
    box.write("tasks.json", json.dumps({"master": {"tasks": [{"id": 7, "title": "Now"}]}, "later": {"tasks": later}}))

    assert states(box, "tasks.json") == {"7": "ready"}
    assert states(box, "tasks.json", "--tag", "later") == {"1": "dropped", "2": "waiting"}
    assert "A run would park task 2" in box.cw("tasks", "tasks.json", "--tag", "later").stderr


def test_the_table_fits_80_columns_and_a_title_stays_text(box):
    box.write(".env", "SHOP_TOKEN=k9Xw2LmQ7vRt4ZpB\n")
    titles = [
        "商店" * 60,
        "\x1b]0;title\x07Red \x1b[31m" + "long " * 40,
        "Use k9Xw2LmQ7vRt4ZpB",
        "d",
        "e (after 1, 2, 3, 4)",
    ]
    box.write("TODO.md", "".join(f"- [ ] {title}\n" for title in titles))

    shown = box.cw("tasks", "TODO.md", expect=0).stdout

    assert max(map(cell_len, shown.splitlines())) <= 80
    assert "Red" in shown and "1 and 3 more" in shown
    assert shown.replace("\n", "").isprintable()
    assert "k9Xw2LmQ7vRt4ZpB" not in shown


def test_after_a_run_it_shows_the_outcomes_and_the_edits_that_the_next_run_will_see(box):
    night = Night(box, ["Paint", "Price", "Open (after 2)"], {"2": "blocked 'Euro?'"})
    night.work(expect=15)

    shown = box.cw("tasks", expect=0).stdout
    assert row_of(shown, "Paint") == "landed 1 Paint checked"
    assert row_of(shown, "Price") == "parked 2 Price you (blocked)"
    assert "`cw inbox`" in shown
    assert listed(box, "TODO.md") == listed(box)

    night.write_list("- [ ] Dust\n- [ ] Paint\n- [x] Price\n- [ ] Open (after 2)\n")
    assert list(states(box).items()) == [("4", "ready"), ("1", "landed"), ("2", "done"), ("3", "ready")]
    assert "no run has seen it yet" in box.cw("drop", "4", expect=1).stderr
    assert box.cw("inbox", "--json").stdout == "[]\n"

    box.write("OTHER.md", "- [ ] Something else\n")
    assert states(box, "OTHER.md") == {"1": "ready"}

    (box.project / "TODO.md").unlink()
    assert states(box) == {"1": "landed", "2": "parked", "3": "waiting"}
    assert "as the run last saw them" in box.cw("tasks", expect=0).stderr
