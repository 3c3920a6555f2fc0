"""Rust: cargo test, clippy and rustfmt."""

from cw_tui.core.checks.ecosystems.entry import Ecosystem, Manifest, SummaryFormat
from cw_tui.core.checks.globs import Globs

CARGO = Ecosystem(
    "cargo",
    code=Globs("*.rs"),
    projects=Globs("Cargo.toml"),
    test_commands=("cargo test",),
    shimmed=("cargo",),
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
    summaries=(SummaryFormat(r"test result: ", r"(\d+) (?:passed|failed)", lines_per_run=0),),
    failure_lines=(r"test (.+) \.\.\. FAILED$", r"---- (.+) stdout ----$"),
)
