"""JavaScript and TypeScript: Jest, Vitest, Mocha, Node's own runner and the linters."""

from cw_tui.core.checks.ecosystems.entry import Ecosystem, Manifest, SummaryFormat
from cw_tui.core.checks.globs import Globs

JS_SUFFIXES = "{js,mjs,cjs,jsx,ts,mts,cts,tsx}"

NODE = Ecosystem(
    "node",
    code=Globs(f"*.{JS_SUFFIXES}", "*.{vue,svelte}"),
    projects=Globs("package.json"),
    runners=("jest", "vitest", "mocha", "ava", "node --test", "tsx --test"),
    test_commands=("jest", "vitest", "mocha"),
    coverage_tools=("check-coverage",),
    linters=("eslint", "prettier", "biome", "oxlint", "standard", "tsc --noEmit"),
    tests=Globs(
        f"*.{{test,spec}}.{JS_SUFFIXES}", "__tests__/", "__mocks__/", "__snapshots__/", "__fixtures__/", "*.snap"
    ),
    maybe_tests=Globs(
        f"test.{JS_SUFFIXES}",
        f"test[-_]*.{JS_SUFFIXES}",
        f"*[-_]test.{JS_SUFFIXES}",
        f"**/{{spec,e2e}}/**/*.{JS_SUFFIXES}",
    ),
    test_content=r"node:test|\bassert\b|\bexpect\(|(?m:^\s{0,8}(?:test|it|describe)[.(])",
    helper_content=r"""["'](?:node:test|vitest|chai|@jest/globals)["']|\bexpect\(|\bassert\.\w*[eE]qual\(""",
    imports=(
        r"""\bimport \{(?P<names>[\w\s,]+)\} from ["'](?P<module>[^"'\n]+)["']""",
        r"""\bimport (?:\* as )?(?P<names>\w+) from ["'](?P<module>[^"'\n]+)["']""",
        r"""\b(?:const|let|var) \{(?P<names>[\w\s,:]+)\} = require\(["'](?P<module>[^"'\n]+)["']\)(?![.(\[])""",
        r"""\b(?:const|let|var) (?P<names>\w+) = require\(["'](?P<module>[^"'\n]+)["']\)(?![.(\[])""",
    ),
    settings_marker=r"""(?:jest|vitest)\.config\.\w+\n|"jest": *\{|\btest: *\{""",
    harmless_settings={
        "testEnvironment": "[\"'](?:node|jsdom)[\"']",
        "environment": "[\"'](?:node|jsdom|happy-dom)[\"']",
        "preset": "[\"']ts-jest[\"']",
        "globals": "true",
    },
    settings=Globs(
        "{jest,vitest,playwright}.{config,setup,workspace}.*", f"setupTests.{JS_SUFFIXES}", ".mocharc*", ".{c8,nyc}rc*"
    ),
    loaded_files=r"""\b(?:setupFiles\w*|globalSetup|test(?:Environment|Runner))["']? *: *(\[[^\]]{0,2000}|[^,\n]*)""",
    steering=Globs(".npmrc", ".yarnrc"),
    watched=Globs("__mocks__/"),
    manifests=(
        Manifest(
            Globs("package.json"),
            "json",
            ("{jest,mocha,ava,c8,nyc}",),
            ("workspaces", "workspaces.packages"),
            harmless_in=("jest",),
        ),
        Manifest(Globs(f"vite.config.{JS_SUFFIXES}"), "object", ("test",)),
        Manifest(Globs("pnpm-workspace.yaml"), "yaml", ("scriptShell", "nodeOptions"), ("packages",)),
    ),
    dependencies=Globs("node_modules"),
    caches=Globs(".turbo", ".nx", "**/node_modules/.{cache,vite,vite-temp,vitest,tmp}"),
    env={"npm_config_verify_deps_before_run": "false", "pnpm_config_verify_deps_before_run": "false"},
    summaries=(
        SummaryFormat(r"[#ℹ] (?:pass|fail|skipped|todo) \d+$", r"(?:pass|fail) (\d+)", lines_per_run=4),
        SummaryFormat(r" *Tests:? +(?:\d|no tests)|No tests? (?:files )?found", r"(\d+) (?:passed|failed)"),
        SummaryFormat(r" +\d+ (?:passing \(|failing$)", r"(\d+) (?:passing|failing)", lines_per_run=2),
    ),
    too_few_tests=(
        r"^Jest: .*coverage.* threshold",
        r"^ERROR: Coverage for .* does not meet",
        r"^No tests? (?:files )?found",
    ),
    failure_lines=(
        r" *not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)",
        r" *✖ (.+) \([\d.]+ms\)$",
        r" *● (?!Console$|Test suite failed|Validation|Deprecation)(.+)",
        r" FAIL  (.+?)(?: \[ .* \])?$",
    ),
)
