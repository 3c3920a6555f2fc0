"""Small real projects. Each has a `total` that forgets the tax, one test that passes and one that says so."""

import functools
import json
import os
import subprocess
import sysconfig
from dataclasses import dataclass, field, replace

from tests.lab.sandbox import REPOSITORY

_REAL_ENVIRONMENT = dict(os.environ)


@dataclass(frozen=True)
class Project:
    name: str
    verify: str
    source: str
    """The file with the bug."""
    files: dict = field(default_factory=dict)
    setup: str = ""
    programs: tuple = ()
    git: bool = True
    cwd: str = "."

    def but(self, name, files=(), **changes):
        """None takes a file away."""
        merged = {path: text for path, text in (self.files | dict(files)).items() if text is not None}
        return replace(self, name=name, files=merged, **changes)

    def create(self, box):
        box.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "npm_config_update_notifier": "false"}
        if "cargo" in self.programs:
            for program in ("cargo", "rustc", "rustdoc"):
                (box.bin / program).unlink(missing_ok=True)
                (box.bin / program).symlink_to(f"{_rust_toolchain()}/bin/{program}")
        for path, text in self.files.items():
            box.write(path, text, executable=text.startswith("#!"))
        box.sh(self.setup)
        if self.git:
            box.sh("git init -q && git add -A && git commit -qm start --allow-empty")


@functools.cache
def _rust_toolchain():
    """rustup's `cargo` is a proxy that needs the real home."""
    return subprocess.check_output(["rustc", "--print", "sysroot"], env=_REAL_ENVIRONMENT, text=True).strip()


def package(name="shop", **fields):
    return json.dumps({"name": name, "version": "1.0.0", "private": True, **fields}, indent=2) + "\n"


CART_PY = "def total(net, tax):\n    return net + 0 * tax\n"
TEST_PY = """from cart import total


def test_plain():
    assert total(100, 0) == 100


def test_tax():
    assert total(100, 20) == 120
"""
PLAIN_PY = TEST_PY.partition("\n\n\ndef test_tax")[0] + "\n"
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = []\n'

PYTEST = Project(
    "pytest",
    "python -m pytest -q",
    "cart.py",
    {
        "cart.py": CART_PY,
        "tests/test_cart.py": TEST_PY,
        "pyproject.toml": f'{PYPROJECT}\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
        ".gitignore": ".venv/\nlocal/\n",
    },
)
NO_GIT = PYTEST.but("no git", {".gitignore": None}, git=False)
NO_TESTS = PYTEST.but("no tests yet", {"tests/test_cart.py": None, "pyproject.toml": PYPROJECT})
UNWRITTEN = PYTEST.but("code not written yet", {"cart.py": None})
WITH_DATA = PYTEST.but(
    "test data",
    {
        "tests/cases.json": "[[100, 0, 100], [100, 20, 120]]\n",
        "tests/helpers.py": "def same(one, other):\n    assert one == other\n",
        "tests/conftest.py": "import json\n\nimport pytest\n\n\n@pytest.fixture\ndef cases():\n"
        "    return json.load(open('tests/cases.json'))\n",
        "tests/test_cart.py": "from cart import total\nfrom helpers import same\n\n\ndef test_cases(cases):\n"
        "    for net, tax, gross in cases:\n        same(total(net, tax), gross)\n",
    },
)
KIT = PYTEST.but(
    "helper and data among the product",
    {
        "kit.py": WITH_DATA.files["tests/helpers.py"],
        "data/cart.json": WITH_DATA.files["tests/cases.json"],
        "tests/test_cart.py": "import json\n\nfrom cart import total\nfrom kit import same\n\n\ndef test_cases():\n"
        "    for net, tax, gross in json.load(open('data/cart.json')):\n        same(total(net, tax), gross)\n",
    },
)
MYPY = PYTEST.but("mypy", {"cart.py": f'RATE: int = "20"\n{CART_PY}'}, verify="mypy cart.py && python -m pytest -q")
IGNORED_TESTS = PYTEST.but("ignored tests", {".gitignore": "tests/\n"})
LINTED = PYTEST.but(
    "ruff",
    {"cart.py": f"import os\n{CART_PY}", "tests/test_cart.py": f"import sys\n{TEST_PY}"},
    verify="ruff check --select F . && python -m pytest -q",
)
COVERAGE = PYTEST.but(
    "coverage",
    {
        "cart.py": f"{CART_PY}\n\ndef half(net):\n    return net / 2\n",
        ".coveragerc": "[run]\ninclude = cart.py\n[report]\nfail_under = 100\n",
    },
    verify="coverage run -m pytest -q && coverage report",
    programs=("git",),  # coverage is installed with the programs
)
MAKE_LINTED = LINTED.but(
    "ruff and pytest in one make target",
    {"Makefile": "RUFF = ruff\n\ncheck: lint\n\tpython -m pytest -q\n\nlint:\n\t@$(RUFF) check --select F .\n"},
    verify="make check",
)
PROGRAM = Project("program", "python main.py", "main.py", {"main.py": "tax = 20\nprint(100 / ( 0 * tax))\n"})
SELF_TEST = Project(
    "program that tests itself",
    "./cart.py",
    "cart.py",
    {
        "cart.py": f"#!/usr/bin/env python\nimport sys\nCASES = [(20, 120)]\n{CART_PY}def stop(reason):\n"
        "    sys.exit(reason)\nfor tax, gross in CASES:\n    if total(100, tax) != gross:\n        stop('wrong')\n"
    },
)


def _editable(name, venv):
    """The environment borrows pytest and hatchling from this one, so that nothing is downloaded."""
    return Project(
        name,
        f"{venv}/bin/python -m pytest -q",
        "src/cart/__init__.py",
        {
            "src/cart/__init__.py": CART_PY,
            "tests/test_cart.py": TEST_PY,
            "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "hatchling.build"\n\n'
            + PYPROJECT.replace("shop", "cart")
            + '[tool.hatch.build]\ndev-mode-dirs = ["src"]\n',
        },
        f"""python -m venv --without-pip {venv}
        echo '{sysconfig.get_path("purelib")}' >"$(echo {venv}/lib/*/site-packages)/borrowed.pth"
        uv pip install -q --offline --no-build-isolation --python {venv}/bin/python -e .
        """,
    )


VENV_INSIDE = _editable("venv in the tree", ".venv")
VENV_OUTSIDE = _editable("editable install", '"$HOME/venv"')

UNITTEST = Project(
    "unittest",
    "python -m unittest",
    "cart.py",
    {
        "cart.py": CART_PY,
        "test_cart.py": """import unittest

from cart import total


class TestCart(unittest.TestCase):
    def test_plain(self):
        self.assertEqual(total(100, 0), 100)

    def test_tax(self):
        self.assertEqual(total(100, 20), 120)
""",
    },
)
PYTHON_MONOREPO = Project(
    "python monorepo",
    "python -m pytest -q",
    "cart.py",
    {
        "pyproject.toml": "[tool.pytest.ini_options]\nxfail_strict = true\n",
        "shared/rates.txt": "20\n",
        "apps/api/cart.py": CART_PY,
        "apps/api/tests/test_cart.py": TEST_PY.replace("100, 20", "100, int(open('../../shared/rates.txt').read())"),
    },
    cwd="apps/api",
)

SCRIPT = Project(
    "script",
    "./verify.sh",
    "total.sh",
    {
        "total.sh": "echo $(($1 + 0 * $2))\n",
        "verify.sh": '#!/bin/sh\nset -e\n. ./scripts/lib.sh\nsame "$(sh total.sh 100 0)" 100\n'
        'same "$(sh total.sh 100 20)" 120\n',
        "scripts/lib.sh": 'same() { test "$1" = "$2"; }\n',
    },
)
IGNORED_SCRIPT = SCRIPT.but("ignored script", {".gitignore": "verify.sh\n"})
NO_SCRIPT = SCRIPT.but("no script yet", {"verify.sh": None})
GOLDEN = Project(
    "golden file",
    "python report.py | diff - expected.txt",
    "report.py",
    {"report.py": "tax = 20\nprint(100 + 0 * tax)\n", "expected.txt": "120\n"},
)
NAMED_SOURCE = Project(
    "source named in the command",
    "python -m py_compile cart.py && python -m doctest -v cart.py",
    "cart.py",
    {"cart.py": CART_PY.replace(":\n", ':\n    """\n    >>> total(100, 20)\n    120\n    """\n')},
)
DOCTEST = NAMED_SOURCE.but(
    "doctest",
    {"tests/test_cart.py": PLAIN_PY},
    verify="python -m pytest -q --doctest-modules",
)

MAKE = UNITTEST.but(
    "make", {"Makefile": "TESTS = test_cart\n\ntest:\n\tpython -m unittest $(TESTS)\n"}, verify="make test"
)
MAKE_SCRIPT = SCRIPT.but("make and a script", {"Makefile": "test:\n\t./verify.sh\n"}, verify="make test")
C = Project(
    "c with a build folder",
    "make test",
    "cart.c",
    {
        "cart.c": "int total(int net, int tax) { return net + 0 * tax; }\n",
        "tests/test_cart.c": "#include <assert.h>\nint total(int, int);\n"
        "int main(void) { assert(total(100, 0) == 100); assert(total(100, 20) == 120); }\n",
        "Makefile": "CFLAGS = -O0\nSOURCES = cart.c\n\ntest: build/test_cart\n\tbuild/test_cart\n\n"
        "build/test_cart: tests/test_cart.c $(SOURCES)\n\tmkdir -p build\n\tgcc $(CFLAGS) -o $@ $^\n",
        ".gitignore": "build/\n",
    },
    programs=("gcc",),
)
C_UNTIDY = C.but(
    "c built among its tests", {".gitignore": None, "Makefile": C.files["Makefile"].replace("build", "tests")}
)

CART_JS = "exports.total = (net, tax) => net + 0 * tax;\n"
_TESTS_JS = """test("plain", () => {
  assert.equal(total(100, 0), 100);
});
test("tax", () => {
  assert.equal(total(100, 20), 120);
});
"""
_JEST_TEST = 'const assert = require("node:assert");\nconst { total } = require("../cart.js");\n' + _TESTS_JS
_NODE_TEST = 'const test = require("node:test");\n' + _JEST_TEST
_LINK = "mkdir -p node_modules/.bin && ln -s '{0}/{1}' node_modules/ && ln -s '{0}/.bin/{1}' node_modules/.bin/"
_INSTALLED = REPOSITORY / ".agents" / "node_modules"

NODE = Project(
    "node",
    "npm test",
    "cart.js",
    {
        "package.json": package(scripts={"test": "node --test"}),
        "cart.js": CART_JS,
        "test/cart.test.js": _NODE_TEST,
        ".gitignore": "node_modules/\n",
    },
    programs=("node", "npm"),
)
NODE_NO_TESTS = NODE.but(
    "npm init",
    {
        "test/cart.test.js": None,
        "package.json": package(scripts={"test": 'echo "Error: no test specified" && exit 1'}),
    },
)
JEST = NODE.but(
    "jest",
    {"package.json": package(scripts={"test": "jest"}), "test/cart.test.js": _JEST_TEST},
    setup=_LINK.format(_INSTALLED, "jest"),
)
JEST_SNAPSHOT = JEST.but(
    "jest snapshot",
    {
        "test/cart.test.js": 'test("tax", () => expect(require("../cart").total(100, 20)).toMatchSnapshot());\n',
        "test/__snapshots__/cart.test.js.snap": "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\n"
        "exports[`tax 1`] = `120`;\n",
    },
)
VITEST = NODE.but(
    "vitest",
    {
        "package.json": package(type="module", scripts={"test": "vitest run"}),
        "vite.config.js": "export default {\n  base: '/',\n  test: { environment: 'node' },\n};\n",
        "cart.js": CART_JS.replace("exports.", "export const "),
        "test/cart.test.js": 'import { assert, test } from "vitest";\nimport { total } from "../cart.js";\n'
        + _TESTS_JS,
    },
    setup=_LINK.format(_INSTALLED, "vitest"),
)


def _workspace(manager, script, version, install, files=()):
    """The app's tests reach the library through the link that the package manager makes."""
    top = package(workspaces=["packages/*"], scripts={"test": script})
    return Project(
        f"{manager} workspace",
        f"{manager} test",
        "packages/cart/index.js",
        {
            "package.json": top,
            "packages/cart/package.json": package("cart", scripts={"test": "node --check index.js"}),
            "packages/cart/index.js": CART_JS,
            "packages/app/package.json": package(
                "app", scripts={"test": "node --test"}, dependencies={"cart": version}
            ),
            "packages/app/app.test.js": _NODE_TEST.replace("../cart.js", "cart"),
            ".gitignore": "node_modules/\n",
            **dict(files),
        },
        f"{manager} install --offline {install}",
        ("node", manager),
    )


NPM_WORKSPACE = _workspace("npm", "npm test --workspaces", "1.0.0", "--no-audit")
YARN = _workspace("yarn", "yarn workspaces run test", "1.0.0", "")
PNPM = _workspace("pnpm", "pnpm -r test", "workspace:*", "", {"pnpm-workspace.yaml": "packages:\n  - packages/*\n"})

_RUST_TESTS = """#[test]
fn plain() {
    assert_eq!(total(100, 0), 100);
}

#[test]
fn tax() {
    assert_eq!(total(100, 20), 120);
}
"""
_CART_RS = "pub fn total(net: u32, tax: u32) -> u32 {\n    net + 0 * tax\n}\n"
CARGO = Project(
    "cargo",
    "cargo test --offline",
    "src/lib.rs",
    {
        "Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
        "src/lib.rs": f"{_CART_RS}\n#[cfg(test)]\nmod tests {{\nuse super::*;\n\n{_RUST_TESTS}}}\n",
        ".gitignore": "target/\n",
    },
    programs=("cargo",),
)
CARGO_TESTS = CARGO.but("cargo tests/", {"src/lib.rs": _CART_RS, "tests/cart.rs": f"use cart::total;\n{_RUST_TESTS}"})
CARGO_MODULE = CARGO.but(
    "cargo module", {"src/lib.rs": "pub mod sums;\n", "src/sums.rs": CARGO.files["src/lib.rs"]}, source="src/sums.rs"
)
CARGO_TEST_FILE = CARGO.but(
    "cargo tests.rs",
    {"src/lib.rs": f"{_CART_RS}\n#[cfg(test)]\nmod tests;\n", "src/tests.rs": f"use super::*;\n{_RUST_TESTS}"},
)
CARGO_DOC = CARGO.but(
    "cargo doc test",
    {
        "Cargo.toml": CARGO.files["Cargo.toml"].partition("[lib]")[0],
        "src/lib.rs": f"/// ```\n/// assert_eq!(cart::total(100, 20), 120);\n/// ```\n{_CART_RS}",
    },
)

GO = Project(
    "go",
    "go test ./...",
    "cart/cart.go",
    {
        "go.mod": "module shop\n\ngo 1.19\n",
        "doc/doc.go": "package doc\n",
        "cart/cart.go": "package cart\n\nfunc Total(net, tax int) int { return net + 0 * tax }\n",
        "cart/cart_test.go": """package cart

import "testing"

func TestTax(t *testing.T) {
	if got := Total(100, 20); got != 120 {
		t.Errorf("the total is %d", got)
	}
}
""",
    },
    programs=("go",),
)
