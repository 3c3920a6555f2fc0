"""The task file on disk."""

import pytest

from adapters.errors import Problem, UsageProblem
from cw_tui.config.plan_file import read_plan
from cw_tui.config.task_file import mark_finished, read_task_file


def test_marking_keeps_the_link_the_permissions_and_every_other_byte(tmp_path):
    saved = "\ufeff- [ ] Café\r\n- [ ] Sweep\n- [ ] Leave".encode()
    real = tmp_path / "real.md"
    real.write_bytes(saved)
    real.chmod(0o640)
    link = tmp_path / "TODO.md"
    link.symlink_to(real)
    mark_finished(link, "TODO.md", ["1"])
    assert real.read_bytes() == saved.replace(b"[ ]", b"[x]", 1)
    assert real.stat().st_mode & 0o777 == 0o640
    assert link.is_symlink()
    assert sorted(tmp_path.iterdir()) == [link, real]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [(b"", r"^TODO\.md is empty"), ("- [ ] Paint".encode("utf-16"), "not UTF-8"), (b'{"tasks": [', "not valid JSON")],
)
def test_a_bad_file_is_a_usage_problem_and_is_left_alone(tmp_path, saved, cause):
    path = tmp_path / "TODO.md"
    path.write_bytes(saved)
    with pytest.raises(UsageProblem, match=cause):
        read_task_file(path, "TODO.md")
    with pytest.raises(UsageProblem, match=cause):
        mark_finished(path, "TODO.md", ["1"])
    assert path.read_bytes() == saved


def test_a_missing_file_names_one_that_differs_only_in_case(tmp_path):
    (tmp_path / "todo.md").write_text("- [ ] Paint")
    with pytest.raises(Problem, match=r"no task file TODO\.md\. Did you mean todo\.md"):
        read_task_file(tmp_path / "TODO.md", "TODO.md")


def test_a_plan_run_sends_a_json_task_file_to_cw_work(tmp_path):
    path = tmp_path / "prd.json"
    path.write_text('{"userStories": [{"title": "Paint"}]}')
    with pytest.raises(Problem, match=r"`cw work \S*prd\.json`"):
        read_plan(path)
