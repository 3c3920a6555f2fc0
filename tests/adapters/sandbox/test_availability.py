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


def test_another_system_and_a_missing_program_are_named(monkeypatch):
    find_obstacle = availability.find_obstacle.__wrapped__
    monkeypatch.setattr(availability, "find_bubblewrap", lambda: None)
    assert "apt install bubblewrap" in find_obstacle().remedy
    monkeypatch.setattr("sys.platform", "darwin")
    assert find_obstacle().cause == "the sandbox needs Linux"
