"""Where checks live and what runners print. To teach cw another ecosystem, add an entry."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cw_tui.core.checks.discover.globs import Globs

NOTHING = Globs()
Kind = Literal[
    "projects", "tests", "maybe_tests", "inline", "settings", "steering", "required", "boundaries", "watched",
    "dependencies", "caches", "path_lists", "code",
]  # fmt: skip


@dataclass(frozen=True)
class Manifest:
    """A file that holds the runner's settings among other things."""

    files: Globs
    format: Literal["toml", "json", "ini", "yaml", "object", "make"]
    settings: tuple[str, ...] = ()
    """The dotted keys, or the sections, that are put back. A key's last part may be a glob."""
    members: tuple[str, ...] = ()
    """Lists of packages, which may grow but not shrink."""
    enabled_in: tuple[str, ...] = ()
    """The tables in which the ecosystem's `enabling` settings stay."""
    new_is_build: bool = False
    """Whether a new one belongs to the build, and so stays whole."""


@dataclass(frozen=True)
class Tally:
    """How a runner says how many tests it ran. A pattern counts as the number it captures, or else as one."""

    lines: str
    ran: str
    not_run: str = "(?!)"
    """What `ran` includes, but should not."""
    lines_a_run: int = 1
    """With more lines than this, the number is a sum over several runs or over single tests."""


@dataclass(frozen=True)
class Ecosystem:
    name: str
    code: Globs = NOTHING
    projects: Globs = NOTHING
    """The files that make a folder a project of its own."""
    runners: tuple[str, ...] = ()
    """Programs that run the test files named to them."""
    meters: tuple[str, ...] = ()
    """Other programs that can fail for lack of tests."""
    sweep: str = ""
    """The word without which a runner that prints no count stays within some folders."""
    linters: tuple[str, ...] = ()
    """Programs that read tests without running them. They are shown the tests as they are now."""
    tests: Globs = NOTHING
    maybe_tests: Globs = NOTHING
    """Names that product code has too, so the content decides."""
    inline: Globs = NOTHING
    """Product code that may have tests inside it."""
    test_content: str = r"\S"
    helper_content: str = "(?!)"
    """What a helper of the tests has, and product code seldom."""
    imports: tuple[str, ...] = ()
    """Statements that take `names`, separated by commas, from a `module`."""
    package_clause: str = ""
    """Where a test has to lie beside its code, the line that says in which package."""
    settings: Globs = NOTHING
    """Files that set the runner up. A first test suite may bring its own."""
    set_up: str = "(?!)"
    """In a file's name and text: the runner takes its settings from there, and then from no other file."""
    enabling: Mapping[str, str] = field(default_factory=dict)
    """Settings that can only let tests run, each with a pattern for the values that stay."""
    loads: str = "(?!)"
    """In the settings, a list of files or modules that the runner loads, which is the first group."""
    task_files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Programs that execute a file without its being named."""
    steering: Globs = NOTHING
    """Files that can replace or silence the runner. A new one is always left out."""
    required: Globs = NOTHING
    """Settings that a program cannot run without, so the first one is kept."""
    shadows: tuple[str, ...] = ()
    """Modules that are loaded in the runner's place when they lie on the import path."""
    boundaries: Globs = NOTHING
    """Files that take a folder out of the project around it."""
    watched: Globs = NOTHING
    """Files that the runner loads unasked, which are looked for even where git ignores them."""
    manifests: tuple[Manifest, ...] = ()
    dependencies: Globs = NOTHING
    """Folders of installed packages, which a workspace clones whatever their size."""
    caches: Globs = NOTHING
    """Folders that a workspace starts without."""
    path_lists: Globs = NOTHING
    """Other files that may name a dependency by its path."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Keeps the tools in a proof from installing anything."""
    tallies: tuple[Tally, ...] = ()
    wants_more: tuple[str, ...] = ()
    """What a command says when it fails for lack of tests, not because of one."""
    failures: tuple[str, ...] = ()
    """Lines that name a failing test, in their groups: the innermost part of the name first."""


_JS = "{js,mjs,cjs,jsx,ts,mts,cts,tsx}"
FIXTURES = Globs("conftest.py")

PYTHON = Ecosystem(
    "python",
    code=Globs("*.{py,pyc}"),
    projects=Globs("pyproject.toml", "setup.py", "setup.cfg"),
    runners=("pytest", "py.test", "unittest"),
    meters=("coverage",),
    linters=("ruff", "flake8", "pylint", "black", "isort", "mypy", "pyright"),
    tests=Globs("test_*.py"),
    maybe_tests=Globs("*_test.py", "test*.py"),
    test_content=r"\bdef test_|\bTestCase\b|\bpytest\b|\bunittest\b|(?m:^assert )",
    # A test framework, or a function that ends in an assertion.
    helper_content=r"(?m)^(?:import|from) (?:pytest|unittest|hypothesis)\b|^ +assert .*\s*?(?:\n\S|\Z)",
    imports=(
        r"\bfrom (?P<module>[\w.]+) import \((?P<names>[\w\s,]+)\)",
        r"\bfrom (?P<module>[\w.]+) import (?P<names>\w[\w, ]*\b)",
        r"(?m)^(?P<module>)import (?P<names>\w[\w, ]*\b)(?!\.)",
    ),
    settings=Globs(*FIXTURES.patterns, "{,.}pytest.{ini,toml}", "tox.{ini,toml}", "noxfile.py", ".coveragerc"),
    set_up=r"pytest\.(?:ini|toml)\n|\[(?:tool[.:])?pytest",
    enabling={
        "markers": r"\[(?:\s*(?:\"(?:\\.|[^\"\\])*+\"|'[^']*+'),?)*+\s*\]|(?!\[).*(?:\n[ \t]++(?!\w+ *=)\S.*)*",
        "asyncio_mode": "[\"']?auto[\"']?",
        "asyncio_default_fixture_loop_scope": r"[\"']?\w+[\"']?",
        "pythonpath": r"\[?(?:[\"']?(?:\./src|src|\.)/?[\"']?,? ?)+\]?",
        "addopts": r"\[?[\"']?--import-mode[= ]importlib[\"']?\]?",
    },
    loads=r"\bpytest_plugins *= *([\[(][^\])]{0,2000}|.*)",
    task_files={"tox": ("tox.ini",), "nox": ("noxfile.py",)},
    steering=Globs("{site,user}customize{,.py,.pyc}"),
    shadows=("pytest", "_pytest", "pluggy", "unittest", "doctest", "mypy", "ruff", "flake8"),
    manifests=(
        Manifest(
            Globs("pyproject.toml"),
            "toml",
            ("tool.{pytest,coverage,tox,poe}", "tool.pdm.scripts"),
            enabled_in=("tool.pytest", "tool.pytest.ini_options"),
        ),
        Manifest(Globs("setup.cfg"), "ini", ("tool:pytest", "coverage:*", "tox:*", "testenv*")),
    ),
    dependencies=Globs("site-packages"),
    caches=Globs("__pycache__", ".tox", ".nox"),
    path_lists=Globs("requirements*.{txt,in}", "Pipfile", "uv.toml"),
    env={"PYTHONDONTWRITEBYTECODE": "1", "UV_NO_SYNC": "1", "PIP_DRY_RUN": "1"},
    tallies=(
        Tally(
            r"(?:=+ )?(?:\d+ [a-z]|no tests ran).* in \d+\.\d+s\b|SUBFAIL",
            r"(\d+) (?:passed|failed|xpassed)",
            "^SUBFAIL",
        ),
        Tally(
            r"Ran \d+ tests? in |(?:OK|FAILED) \(|ERROR: .*\._FailedTest",
            r"Ran (\d+)",
            r"(?:skipped|expected failures)=(\d+)|\._FailedTest",
            lines_a_run=2,
        ),
    ),
    wants_more=(
        r"^Coverage failure: ",
        r"^FAIL Required test coverage",
        r"^(?:=+ )?(?:no tests ran|\d+ deselected) in ",
    ),
    failures=(
        r"(?:FAILED|ERROR|SUBFAILED\S*) ([^\s(]\S*\.\w+(?:::.+?)?)(?: - .*)?$",
        r"ERROR: (\S+) \(unittest\.loader\.",
        r"(?:FAIL|ERROR): (\w+) \((?:\w+\.)*?([A-Z]\w*)[\w.]*\)",
        r"(?:FAIL|ERROR): (\w+) \([\w.]+\)",
    ),
)

NODE = Ecosystem(
    "node",
    code=Globs(f"*.{_JS}", "*.{vue,svelte}"),
    projects=Globs("package.json"),
    runners=("jest", "vitest", "mocha", "ava", "node --test", "tsx --test"),
    meters=("check-coverage",),
    linters=("eslint", "prettier", "biome", "oxlint", "standard", "tsc --noEmit"),
    tests=Globs(f"*.{{test,spec}}.{_JS}", "__tests__/", "__mocks__/", "__snapshots__/", "__fixtures__/", "*.snap"),
    maybe_tests=Globs(f"test.{_JS}", f"test[-_]*.{_JS}", f"*[-_]test.{_JS}", f"**/{{spec,e2e}}/**/*.{_JS}"),
    test_content=r"node:test|\bassert\b|\bexpect\(|(?m:^\s{0,8}(?:test|it|describe)[.(])",
    helper_content=r"""["'](?:node:test|vitest|chai|@jest/globals)["']|\bexpect\(|\bassert\.\w*[eE]qual\(""",
    imports=(
        r"""\bimport \{(?P<names>[\w\s,]+)\} from ["'](?P<module>[^"'\n]+)["']""",
        r"""\bimport (?:\* as )?(?P<names>\w+) from ["'](?P<module>[^"'\n]+)["']""",
        r"""\b(?:const|let|var) \{(?P<names>[\w\s,:]+)\} = require\(["'](?P<module>[^"'\n]+)["']\)(?![.(\[])""",
        r"""\b(?:const|let|var) (?P<names>\w+) = require\(["'](?P<module>[^"'\n]+)["']\)(?![.(\[])""",
    ),
    set_up=r"""(?:jest|vitest)\.config\.\w+\n|"jest": *\{|\btest: *\{""",
    enabling={
        "testEnvironment": "[\"'](?:node|jsdom)[\"']",
        "environment": "[\"'](?:node|jsdom|happy-dom)[\"']",
        "preset": "[\"']ts-jest[\"']",
        "globals": "true",
    },
    settings=Globs(
        "{jest,vitest,playwright}.{config,setup,workspace}.*", f"setupTests.{_JS}", ".mocharc*", ".{c8,nyc}rc*"
    ),
    loads=r"""\b(?:setupFiles\w*|globalSetup|test(?:Environment|Runner))["']? *: *(\[[^\]]{0,2000}|[^,\n]*)""",
    steering=Globs(".npmrc", ".yarnrc"),
    watched=Globs("__mocks__/"),
    manifests=(
        Manifest(
            Globs("package.json"),
            "json",
            ("{jest,mocha,ava,c8,nyc}",),
            ("workspaces", "workspaces.packages"),
            enabled_in=("jest",),
        ),
        Manifest(Globs(f"vite.config.{_JS}"), "object", ("test",)),
        Manifest(Globs("pnpm-workspace.yaml"), "yaml", ("scriptShell", "nodeOptions"), ("packages",)),
    ),
    dependencies=Globs("node_modules"),
    caches=Globs(".turbo", ".nx", "**/node_modules/.{cache,vite,vite-temp,vitest,tmp}"),
    env={"npm_config_verify_deps_before_run": "false", "pnpm_config_verify_deps_before_run": "false"},
    tallies=(
        Tally(r"[#ℹ] (?:pass|fail|skipped|todo) \d+$", r"(?:pass|fail) (\d+)", lines_a_run=4),
        Tally(r" *Tests:? +(?:\d|no tests)|No tests? (?:files )?found", r"(\d+) (?:passed|failed)"),
        Tally(r" +\d+ (?:passing \(|failing$)", r"(\d+) (?:passing|failing)", lines_a_run=2),
    ),
    wants_more=(
        r"^Jest: .*coverage.* threshold",
        r"^ERROR: Coverage for .* does not meet",
        r"^No tests? (?:files )?found",
    ),
    failures=(
        r" *not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)",
        r" *✖ (.+) \([\d.]+ms\)$",
        r" *● (?!Console$|Test suite failed|Validation|Deprecation)(.+)",
        r" FAIL  (.+?)(?: \[ .* \])?$",
    ),
)

CARGO = Ecosystem(
    "cargo",
    code=Globs("*.rs"),
    projects=Globs("Cargo.toml"),
    linters=("cargo fmt", "cargo clippy", "rustfmt"),
    tests=Globs("**/src/**/tests.rs"),
    inline=Globs("*.rs"),
    test_content=r"#\[(?:\w+::)?test\b|\bassert",
    imports=(
        r"\buse (?P<module>[\w:]+)::\{(?P<names>[\w\s,]+)\}(?=;)",
        r"\buse (?P<module>[\w:]+)::(?P<names>\w+)(?=;)",
    ),
    steering=Globs("**/.cargo/config{,.toml}", "**/.config/nextest.toml"),
    manifests=(
        Manifest(
            Globs("Cargo.toml"),
            "toml",
            (
                "package.autotests",
                "lib.{test,doctest,harness}",
                "test",
                "profile.test",
                "workspace.{default-members,exclude}",
            ),
            ("workspace.members",),
        ),
    ),
    tallies=(Tally(r"test result: ", r"(\d+) (?:passed|failed)", lines_a_run=0),),
    failures=(r"test (.+) \.\.\. FAILED$", r"---- (.+) stdout ----$"),
)

GO = Ecosystem(
    "go",
    code=Globs("*.go"),
    projects=Globs("go.mod"),
    linters=("gofmt", "go vet", "golangci-lint", "staticcheck"),
    tests=Globs("*_test.go"),
    test_content=r"\bfunc (?:Test|Example|Fuzz)",
    helper_content=r'(?m)^(?:import|\t) ?"testing"',
    package_clause=r"(?m)^package \w+",
    sweep="./...",
    boundaries=Globs("go.mod"),
    path_lists=Globs("go.work"),
    tallies=(Tally(r"=== RUN | *--- SKIP: ", "=== RUN ", "--- SKIP: ", lines_a_run=0),),
    failures=(r" *--- FAIL: (\S+)",),
)

MAKE = Ecosystem(
    "make",
    manifests=(Manifest(Globs("{Makefile,makefile,GNUmakefile}", "*.mk"), "make"),),
    path_lists=Globs("CMakeLists.txt"),
)

LINTERS = Ecosystem(
    "linters",
    steering=Globs(
        "{,.}{ruff,clippy,rustfmt}.toml",
        "{,.}{mypy.ini,pylintrc}",
        ".flake8",
        "pyrightconfig.json",
        ".{eslint,prettier,}ignore",
        ".golangci.*",
    ),
    required=Globs("eslint.config.*", ".eslintrc*"),
    manifests=(
        Manifest(Globs("pyproject.toml"), "toml", ("tool.{ruff,mypy,pyright,pylint,black,isort}",)),
        Manifest(Globs("Cargo.toml"), "toml", ("lints", "workspace.lints")),
        Manifest(Globs("setup.cfg"), "ini", ("flake8", "mypy*")),
        Manifest(Globs("package.json"), "json", ("eslint{Config,Ignore}",)),
        Manifest(
            Globs("tsconfig*.json"),
            "json",
            ("{include,exclude,files}", "compilerOptions.{strict*,no[CIU]*,checkJs}"),
            new_is_build=True,
        ),
    ),
)

# Last, since it takes in every language that has no entry of its own.
SCRIPTS = Ecosystem(
    "scripts",
    code=Globs("*.{sh,bash,bats,ps1,bat,c,h,cc,cpp,hpp,rb,pl,t,php,java,kt,cs,swift,lua,ex,exs}"),
    linters=("shellcheck",),
    task_files={"just": ("justfile", "Justfile"), "task": ("Taskfile.yml", "Taskfile.yaml"), "rake": ("Rakefile",)},
    tests=Globs(
        "{test,tests,Tests,*.Tests}/",
        "test{,-,_}{data,util,utils,helpers,fixtures}/",
        "*.{golden,expected,bats}",
        "{test_*,*_test}.{sh,c,cc,cpp,rb}",
        "*_spec.rb",
    ),
)

ECOSYSTEMS = (PYTHON, NODE, CARGO, GO, MAKE, LINTERS, SCRIPTS)

# Test data wherever it lies, unless it is code.
EXPECTATIONS = Globs(
    "expected{,[._-]*}", "*[._-]expected.*", "golden{,[._-]*}", "*.approved.*", "/{fixtures,snapshots}/"
)
# A program that a command only starts is the product, unless it judges itself.
PROGRAMS = Globs("{main,__main__,app,cli,index,server}.{py,js,mjs,cjs,ts,go,rb}")
# Data that tells a test harness what to leave out.
SKIP_LISTS = Globs("*{skip,xfail,known*fail,quarantine,exclude,ignore,disable}*")
# Where runners do not look for tests.
PASSED_OVER = Globs("[._]*/", "{testdata,vendor,node_modules,build,dist,venv}/")
# Files that are imported by their folder's name.
INDEXES = Globs("__init__.py", f"index.{_JS}", "{lib,mod}.rs", "*.go")
# Outside the test folders: what may be a test's data or helper, what is the product's, and what uses no file.
DATA = Globs("*.{json,jsonl,csv,tsv,txt,yaml,yml,toml,xml,in,out,ans,dat}")
HELPERS = Globs("{factories,fakes,mocks,stubs,fixtures,matchers,assertions,testing}{.*,/}", "/{helpers,support}{.*,/}")
SHIPPED = Globs("{config,settings,schema,constants}{,.*}", "*.schema.*", "*{.,-}lock{,.*}")
PROSE = Globs("*.{md,rst}", ".*ignore", ".gitattributes")
TEST_START = re.compile(r"(?m)^[ \t]*(?:(?:async )?def test|func Test|#\[(?:\w+::)?test\b|(?:test|it)(?:\.\w+)*\()")


def every(kind: Kind) -> Globs:
    """One kind of glob, from all entries."""
    return Globs(*(pattern for ecosystem in ECOSYSTEMS for pattern in getattr(ecosystem, kind).patterns))


TESTS, BOUNDARIES = every("tests"), every("boundaries")
_MANIFESTS = (each for ecosystem in ECOSYSTEMS for each in ecosystem.manifests)
SETUP = Globs(*every("settings").patterns, *(pattern for each in _MANIFESTS for pattern in each.files.patterns))
"""The files that hold a runner's settings."""


def language_of(path: str) -> Ecosystem | None:
    """None for a file that is not code."""
    return next((ecosystem for ecosystem in ECOSYSTEMS if path in ecosystem.code), None)
