"""Shell scripts, task runners, and every language that has no entry of its own."""

from cw_tui.core.checks.ecosystems.entry import Ecosystem
from cw_tui.core.checks.globs import Globs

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
