"""The linters' settings, for all languages."""

from cw_tui.core.checks.ecosystems.entry import Ecosystem, Manifest
from cw_tui.core.checks.globs import Globs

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
    required_settings=Globs("eslint.config.*", ".eslintrc*"),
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
