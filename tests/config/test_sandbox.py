"""The paths in `[sandbox]`, and what counts as loosening it."""

import pytest

from adapters.errors import UsageProblem
from cw_tui.config.sandbox import SandboxSettings, check_paths, full_paths


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "shop"
    (project / "data").mkdir(parents=True)
    (project / "notes.txt").touch()
    (project / "link").symlink_to(tmp_path)
    (tmp_path / "owners-link").symlink_to(project / "data")
    return project


def test_paths_may_be_files_or_folders_from_home_or_the_project(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.parent))
    names = ["data/", "./notes.txt", "~/owners-link", "../shop/data"]
    check_paths(SandboxSettings(writable=names, hidden=["~/.only-on-my-laptop", "link"]), project)
    expected = [project / "data", project / "notes.txt", project.parent / "owners-link", project / "data"]
    assert full_paths(names, project) == expected


@pytest.mark.parametrize(
    ("setting", "name", "fault"),
    [
        ("writable", "missing", "does not exist"),
        ("writable", "/", "the whole disk"),
        ("writable", "link", "a link that an agent could change"),
        ("writable", "link/shop/data", "a link that an agent could change"),
        ("hidden", "*.pem", "would hide nothing"),
        ("hidden", "$HOME/keys", "would hide nothing"),
        ("hidden", "~nobody-of-that-name/keys", "would hide nothing"),
        ("hidden", ".", "would hide all"),
    ],
)
def test_a_path_that_would_not_do_what_it_says_is_refused(project, setting, name, fault):
    with pytest.raises(UsageProblem, match=f"sandbox.{setting} has .*{fault}"):
        check_paths(SandboxSettings(**{setting: [name]}), project)


def test_each_loosening_is_named_and_held_back_while_tightening_goes_through():
    kept = SandboxSettings(checks=True, turns=True, writable=["a", "b"], hidden=["h"], network=False)
    wanted = SandboxSettings(checks=False, turns=False, writable=["a", "c"], hidden=["i"])

    assert len(list(wanted.with_switches_of(kept).loosenings_of(kept))) == 5
    held = wanted.at_least(kept)
    assert held == SandboxSettings(checks=True, turns=True, writable=["a"], hidden=["h", "i"], network=False)
    assert not list(held.loosenings_of(kept))


def test_a_switch_that_is_left_out_stays_as_the_flag_set_it():
    kept = SandboxSettings(checks=True, turns=True)
    assert SandboxSettings().with_switches_of(kept).confined == kept.confined
