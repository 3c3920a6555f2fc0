"""`cw init`."""

import tomllib

import pytest

from adapters.agents import registry
from adapters.agents.mcp_mailbox import RULES
from cw_tui.client.start.scaffold import PLAN_TEMPLATE, initialise
from cw_tui.config.loading import load_settings
from cw_tui.core.plan.plan import parse_plan
from cw_tui.store.project import Project


def test_init_makes_a_project_that_a_dry_run_accepts(box):
    box.sh("git init -q")
    box.write("Makefile", "test:\n\ttest -f paint\n")
    assert 'verify: make test (Makefile has the target "test")' in box.cw("init", expect=0).stdout
    assert box.sh("git status --porcelain").split()[1::2] == ["Makefile", "PLAN.md", "cw.toml"]
    assert (box.project / ".cyber").is_dir()
    [warning] = parse_plan(box.read("PLAN.md")).warnings
    dry_run = box.cw("watch", expect=0)
    assert "Make the check pass: `make test`" in dry_run.stdout
    assert "still has the template's tasks" in warning and warning in dry_run.stderr


@pytest.mark.parametrize("names", [("cw.toml", "PLAN.md"), ("cw.config.json", "plan.md")])
def test_init_overwrites_and_hides_nothing(box, names):
    for name in names:
        box.write(name, "mine")
    said = box.cw("init", expect=0).stdout
    assert all(f"Kept {name}" in said and box.read(name) == "mine" for name in names)
    assert {path.name for path in box.project.iterdir()} == {*names, ".cyber"}


def test_init_points_at_the_plan_that_is_there(box):
    box.write("Plan.md", "mine")
    assert "  No verify command was found. Name one under [evidence]." in initialise(box.project)
    assert tomllib.loads(box.read("cw.toml"))["plan"] == "Plan.md"


@pytest.mark.parametrize("adapter", registry.BUILT_IN)
def test_the_settings_are_valid_for_every_adapter(box, adapter):
    initialise(box.project, adapter)
    assert load_settings(Project(box.project)).agents[0].adapter == adapter
    assert box.read("PLAN.md") == PLAN_TEMPLATE


def test_init_in_another_folder_and_quietly(box):
    (box.project / "茶 店").mkdir()
    assert box.cw("init", "--cwd", "茶 店", "--agent", "Codex", "--quiet", expect=0).stdout == ""
    assert tomllib.loads(box.read("茶 店/cw.toml"))["agent"] == {"adapter": "codex"}


def test_the_rules_snippet_and_a_misspelt_adapter_create_nothing(box):
    assert box.cw("init", "--rules", expect=0).stdout == RULES
    assert 'Did you mean "claude"?' in box.cw("init", "--adapter", "cluade", expect=2).stderr
    assert list(box.project.iterdir()) == []
