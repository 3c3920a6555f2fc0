"""Backlogs in projects of the real cargo and go."""

import pytest

from tests.lab.backlog import Night
from tests.lab.projects import Project

CRATE = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn total() -> u8 { 1 }\n",
    "tests/cart.rs": "#[test] fn total() { assert_eq!(shop::total(), 1); }\n",
    ".gitignore": "/target\nCargo.lock\n",
}
MODULE = {
    "go.mod": "module shop\ngo 1.18\n",
    "shop.go": 'package shop\nimport _ "example.org/tax"\n',
    "shop_test.go": 'package shop\nimport "testing"\nfunc TestShop(t *testing.T) {}\n',
}


@pytest.fixture
def cargo(box):
    Project("cargo", "", "", programs=("cargo",), git=False).create(box)


@pytest.mark.programs("cargo")
def test_a_workspace_builds_outside_the_target_folder_that_the_owners_projects_share(box, cargo):
    shared = box.home / "target"
    box.env["CARGO_HOME"] = str(box.home / ".cargo")
    box.write("../home/.cargo/config.toml", f'[build]\ntarget-dir = "{shared}"\n')
    Night(box, ["Paint"], files=CRATE, verify="cargo test --offline").work()
    assert not shared.exists()


@pytest.mark.programs("cargo")
def test_a_crate_that_cannot_be_fetched_is_refused(box, cargo):
    files = CRATE | {"Cargo.toml": CRATE["Cargo.toml"] + '[dependencies]\nserde = "1"\n'}
    assert "serde" in Night(box, ["Paint"], files=files, verify="cargo test --offline").work(expect=1).stderr


@pytest.mark.programs("go")
def test_a_module_that_cannot_be_fetched_is_refused_until_an_ignored_go_work_names_its_folder(box):
    box.provide("go")
    box.env["GOPROXY"] = "off"
    files = MODULE | {"go.mod": MODULE["go.mod"] + "require example.org/tax v1.0.0\n", ".gitignore": "go.work*\n"}
    night = Night(box, ["Paint"], files=files, verify="go test ./...")
    assert "cannot run in a workspace" in night.work(expect=1).stderr

    box.write("../tax/go.mod", "module example.org/tax\ngo 1.18\n")
    box.write("../tax/tax.go", "package tax\n")
    box.write("go.work", "go 1.18\nuse .\nreplace example.org/tax => ../tax\n")
    night.work()
