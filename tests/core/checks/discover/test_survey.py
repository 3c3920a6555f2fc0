"""Which files a verify command rests on."""

import pytest

from cw_tui.core.checks.discover.survey import survey
from tests.core.checks.support import decide, tree

FILES = ("check.py", "app.py", "app.js", "run.sh", "build.sh", "ci/all.sh", "web/check.js", "Justfile", "README.md")


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("python check.py app.py", ["check.py"]),
        ("CI=1 timeout 60 uv run --with rich python3.12 -u ./check.py", ["check.py"]),
        ("python -m check", ["check.py"]),
        ("bash -ec 'cd web && node check.js'", ["web/check.js"]),
        ("(cd web; node check.js) && sh run.sh", ["run.sh", "web/check.js"]),
        ("./build.sh && ci/all.sh", ["ci/all.sh"]),
        ("just test", ["Justfile"]),
        ("python -m doctest README.md app.py", ["README.md"]),
        ("python app.py | grep -q ready", []),
        ("node --check app.js && mypy app.py && grep -q x app.py && python -m py_compile app.py", []),
    ],
)
def test_a_script_is_what_a_command_executes_not_what_it_names(command, scripts):
    assert sorted(survey([command], tree(dict.fromkeys(FILES, ""))).scripts & set(FILES)) == scripts


def test_a_plugin_of_fixtures_is_part_of_the_check_but_the_product_is_not():
    old = {"conftest.py": 'pytest_plugins = ["kit.fixtures", "shop"]', "kit/fixtures.py": "a = 1", "shop.py": "f(1)"}
    assert list(decide("pytest", old, {"kit/fixtures.py": "a = 2", "shop.py": "f(2)"}).edits) == ["kit/fixtures.py"]
