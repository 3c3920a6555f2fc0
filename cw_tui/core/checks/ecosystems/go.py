"""Go: go test and the linters."""

from cw_tui.core.checks.ecosystems.entry import Ecosystem, SummaryFormat
from cw_tui.core.checks.globs import Globs

GO = Ecosystem(
    "go",
    code=Globs("*.go"),
    projects=Globs("go.mod"),
    test_commands=("go test",),
    suggested_commands={"go.mod": "go test ./..."},
    shimmed=("go",),
    linters=("gofmt", "go vet", "golangci-lint", "staticcheck"),
    tests=Globs("*_test.go"),
    test_content=r"\bfunc (?:Test|Example|Fuzz)",
    helper_content=r'(?m)^(?:import|\t) ?"testing"',
    package_clause=r"(?m)^package \w+",
    all_packages_argument="./...",
    boundaries=Globs("go.mod"),
    path_lists=Globs("go.work"),
    summaries=(SummaryFormat(r"=== RUN | *--- SKIP: ", "=== RUN ", "--- SKIP: ", lines_per_run=0),),
    failure_lines=(r" *--- FAIL: (\S+)",),
)
