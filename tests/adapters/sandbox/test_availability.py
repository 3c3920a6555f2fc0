"""The causes and remedies where no sandbox can be had."""

import pytest

from adapters.sandbox import availability

UID_MAP = "bwrap: setting up uid map: Permission denied\n"


@pytest.mark.parametrize(
    ("switch", "value", "cause", "remedy"),
    [
        ("apparmor_restrict_unprivileged_userns", "1", "AppArmor", "profile bwrap /opt/bwrap flags=(unconfined)"),
        ("unprivileged_userns_clone", "0", "switched off", "kernel.unprivileged_userns_clone=1"),
        ("max_user_namespaces", "0", "switched off", "user.max_user_namespaces="),
        ("apparmor_restrict_unprivileged_userns", "0", "uid map: Permission denied", "bwrap --unshare-all"),
    ],
)
def test_the_kernels_switches_tell_the_causes_apart(monkeypatch, switch, value, cause, remedy):
    monkeypatch.setattr(availability, "_CONTAINER_MARKERS", ())
    monkeypatch.setattr(availability, "_read_switch", lambda path: value if path.endswith(switch) else "")
    obstacle = availability.explain("/opt/bwrap", UID_MAP)
    assert cause in obstacle.cause and remedy in obstacle.remedy


def test_a_container_is_named_before_its_hosts_switches(monkeypatch, tmp_path):
    monkeypatch.setattr(availability, "_CONTAINER_MARKERS", (tmp_path,))
    monkeypatch.setattr(availability, "_read_switch", lambda path: "1")
    assert "--security-opt" in availability.explain("/opt/bwrap", UID_MAP).remedy


@pytest.mark.parametrize(("program", "package"), [("bwrap", "bubblewrap"), ("perl", "perl")])
def test_a_missing_program_is_named(monkeypatch, program, package):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(availability, "find_system_program", lambda name: None if name == program else name)
    assert f"apt install {package}" in availability.find_obstacle.__wrapped__().remedy


def test_another_system_is_named(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert availability.find_obstacle.__wrapped__().cause == "the sandbox needs Linux"
