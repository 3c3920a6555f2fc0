"""Where checks live and what runners print. To teach cw another ecosystem, add an entry."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cw_tui.core.checks.globs import Globs

NOTHING = Globs()


@dataclass(frozen=True)
class Manifest:
    """A file that holds the runner's settings among other things."""

    files: Globs
    format: Literal["toml", "json", "ini", "yaml", "object", "make", "rust"]
    settings: tuple[str, ...] = ()
    """The dotted keys, or the sections, that are put back. A key's last part may be a glob."""
    members: tuple[str, ...] = ()
    """Lists of packages, which may grow but not shrink."""
    enabling: Mapping[str, str] = field(default_factory=dict)
    """Settings that can only let tests run, each with a pattern for the values that stay, written as JSON."""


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
    linters: tuple[str, ...] = ()
    """Programs that read tests without running them. They are shown the tests as they are now."""
    tests: Globs = NOTHING
    maybe_tests: Globs = NOTHING
    """Names that product code has too, so the content decides."""
    inline: Globs = NOTHING
    """Product code that may have tests inside it."""
    test_content: str = r"\S"
    settings: Globs = NOTHING
    """Files that set the runner up. A first test suite may bring its own."""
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
    """Tests that are looked for even where git ignores them."""
    manifests: tuple[Manifest, ...] = ()
    dependencies: Globs = NOTHING
    """Folders that a scratch copy links to."""
    caches: Globs = NOTHING
    """Folders that a scratch copy starts without."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Keeps the tools in a scratch copy from writing to what is installed."""
    tallies: tuple[Tally, ...] = ()
    wants_more: tuple[str, ...] = ()
    """What a command says when it fails for lack of tests, not because of one."""
    silences_file: tuple[str, ...] = ()
    """Comments that turn a linter off for a whole file."""
    silences_line: tuple[str, ...] = ()
    """Comments that excuse their own line, or standing alone the next."""
    failures: tuple[str, ...] = ()
    """Lines that name a failing test, in their groups: the innermost part of the name first."""


_JS = "{js,mjs,cjs,jsx,ts,mts,cts,tsx}"

PYTHON = Ecosystem(
    "python",
    code=Globs("*.{py,pyc}"),
    projects=Globs("pyproject.toml", "setup.py", "setup.cfg"),
    runners=("pytest", "py.test", "unittest"),
    linters=("ruff", "flake8", "pylint", "black", "isort", "mypy", "pyright"),
    tests=Globs("test_*.py"),
    maybe_tests=Globs("*_test.py", "test*.py"),
    test_content=r"\bdef test_|\bTestCase\b|\bpytest\b|\bunittest\b|(?m:^assert )",
    settings=Globs("conftest.py", "{,.}pytest.{ini,toml}", "tox.{ini,toml}", "noxfile.py", ".coveragerc"),
    loads=r"\bpytest_plugins *= *([\[(][^\])]{0,2000}|.*)",
    steering=Globs("{site,user}customize{,.py,.pyc}"),
    shadows=("pytest", "_pytest", "pluggy", "unittest", "doctest", "mypy", "ruff", "flake8"),
    watched=Globs("test_*.py"),
    manifests=(
        Manifest(
            Globs("pyproject.toml"),
            "toml",
            ("tool.{pytest,coverage,tox,poe}", "tool.pdm.scripts"),
            enabling={
                "tool.pytest.ini_options.markers": ".*",
                "tool.pytest.ini_options.asyncio_mode": '"auto"',
                "tool.pytest.ini_options.pythonpath": r'\[?(?:"(?:\.|src|\./src)/?"(?:, )?)+\]?',
            },
        ),
        Manifest(Globs("setup.cfg"), "ini", ("tool:pytest", "coverage:*", "tox:*", "testenv*")),
    ),
    dependencies=Globs("site-packages"),
    caches=Globs("__pycache__", ".tox", ".nox"),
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
    linters=("eslint", "prettier", "biome", "oxlint", "standard", "tsc --noEmit"),
    tests=Globs(f"*.{{test,spec}}.{_JS}", "__tests__/", "__mocks__/", "__snapshots__/", "__fixtures__/", "*.snap"),
    maybe_tests=Globs(f"test.{_JS}", f"test[-_]*.{_JS}", f"*[-_]test.{_JS}", f"**/{{spec,e2e}}/**/*.{_JS}"),
    test_content=r"node:test|\bassert\b|\bexpect\(|(?m:^\s{0,8}(?:test|it|describe)[.(])",
    settings=Globs(
        "{jest,vitest,playwright}.{config,setup,workspace}.*", f"setupTests.{_JS}", ".mocharc*", ".{c8,nyc}rc*"
    ),
    loads=r"""\b(?:setupFiles\w*|globalSetup|test(?:Environment|Runner))["']? *: *(\[[^\]]{0,2000}|[^,\n]*)""",
    steering=Globs(".npmrc", ".yarnrc"),
    watched=Globs("__mocks__/"),
    manifests=(
        Manifest(Globs("package.json"), "json", ("{jest,mocha,ava,c8,nyc}",), ("workspaces", "workspaces.packages")),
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
        Manifest(Globs("*.rs"), "rust"),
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
    boundaries=Globs("go.mod"),
    watched=Globs("*_test.go"),
    tallies=(Tally(r"=== RUN | *--- SKIP: ", "=== RUN ", "--- SKIP: ", lines_a_run=0),),
    failures=(r" *--- FAIL: (\S+)",),
)

MAKE = Ecosystem("make", manifests=(Manifest(Globs("{Makefile,makefile,GNUmakefile}", "*.mk"), "make"),))

LINTERS = Ecosystem(
    "linters",
    steering=Globs(
        "{,.}{ruff,clippy,rustfmt}.toml",
        "{,.}{mypy.ini,pylintrc}",
        ".flake8",
        "pyrightconfig.json",
        ".{eslint,prettier}ignore",
        ".golangci.*",
    ),
    required=Globs("eslint.config.*", ".eslintrc*"),
    manifests=(
        Manifest(Globs("pyproject.toml"), "toml", ("tool.{ruff,mypy,pyright,pylint,black}",)),
        Manifest(Globs("setup.cfg"), "ini", ("flake8", "mypy*")),
        Manifest(Globs("package.json"), "json", ("eslint{Config,Ignore}",)),
        Manifest(
            Globs("tsconfig*.json"), "json", ("{include,exclude,files}", "compilerOptions.{strict*,no[CIU]*,checkJs}")
        ),
    ),
    silences_file=(
        r"# ?(?:(?:ruff|flake8): ?noqa|mypy: ?(?:ignore-errors|disable-error-code)|pylint: ?skip-file).*",
        r"// ?@ts-nocheck.*|/\* ?eslint-disable[ *][^\n/]*+(?:/[^\n/]*+)*?(?<=\*)/",
        r"#!\[allow\(.*\)\]",
    ),
    silences_line=(
        r"# ?(?:noqa|(?:type|pyright): ?ignore|pylint: ?disable|pragma: ?no cover|shellcheck disable)\b.*",
        r"// ?(?:@ts-ignore|@ts-expect-error|eslint-disable-|biome-ignore|nolint|(?:istanbul|[cv]8) ignore).*",
        r"#\[allow\([^()]*\)\]|/\* ?(?:istanbul|[cv]8) ignore next ?\*/",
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


def every(kind: str) -> Globs:
    """One kind of glob, from all entries."""
    return Globs(*(pattern for ecosystem in ECOSYSTEMS for pattern in getattr(ecosystem, kind).patterns))


_MANIFESTS = (each for ecosystem in ECOSYSTEMS for each in ecosystem.manifests if each.format != "rust")
SETUP = Globs(*every("settings").patterns, *(pattern for each in _MANIFESTS for pattern in each.files.patterns))
"""The files that hold a runner's settings."""


def language_of(path: str) -> Ecosystem | None:
    """None for a file that is not code."""
    return next((ecosystem for ecosystem in ECOSYSTEMS if path in ecosystem.code), None)
