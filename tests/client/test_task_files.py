"""Which task files cw finds by itself."""

from cw_tui.client.start.task_files import find_task_files

TWO = "- [ ] a\n- [ ] b\n"
FOUND = {
    "Todo.md": TWO,
    ".taskmaster/tasks/tasks.json": '{"master": {"tasks": [{"id": 1, "title": "a"}]}}',
    "scripts/ralph/prd.json": '{"userStories": [{"title": "a", "passes": false}]}',
    "specs/1/tasks.md": "- [ ] T001 a\n",
    ".kiro/specs/cart/tasks.md": "- [ ] 1. a\n",
    "PLAN.md": TWO,
    "docs/roadmap.md": TWO,
    "TASKS.md": "- [x] finished\n",
}
LEFT_OUT = {
    ".gitignore": "private/\n",
    "private/TODO.md": TWO,
    "vendor/lib/TODO.md": TWO,
    "web/node_modules/lib/TODO.md": TWO,
    ".github/pull_request_template.md": TWO,
    ".vscode/tasks.json": '{"tasks": [{"name": "build"}]}',
    "openspec/changes/archive/old/tasks.md": TWO,
    "CW-REPORT.md": TWO,
    "README.md": f"Write:\n```\n{TWO}```\n",
    "one.md": "- [ ] a\n",
}


def test_the_projects_own_lists_are_found_best_first(box):
    for name, text in (FOUND | LEFT_OUT).items():
        box.write(name, text)
    box.sh("git init -q .")
    assert [file.name for file in find_task_files(box.project)] == list(FOUND)
