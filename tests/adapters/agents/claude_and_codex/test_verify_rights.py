"""What an agent may run because it is a verify command."""

import sys
from pathlib import Path

import pytest

from adapters.agents.claude.permissions import rules_for
from tests.adapters.agents.claude_and_codex.driving import codex_config, driving
from tests.adapters.agents.claude_and_codex.job import plan_project, task


@pytest.mark.parametrize(
    ("command", "open_rules"),
    [
        ("python -m pytest -q tests", ["python -m pytest"]),
        (".venv/bin/python -m pytest -x", [".venv/bin/python -m pytest"]),
        ("uv run --extra dev python -m pytest -q", ["uv run --extra dev python -m pytest"]),
        ("uv run --with pytest pytest -q", ["uv run --with pytest pytest"]),
        ("uv run --frozen pytest tests/test_a.py", ["uv run --frozen pytest"]),
        ("cd web && npm run test:unit -- --ci 2>&1 | tee log", ["npm run test:unit"]),
        ("ruff check . && mypy src; go test ./...", ["ruff", "mypy", "go test"]),
        ("CI=1 npx jest --ci", ["CI=1 npx jest", "npx jest"]),
        ("node --test test/*.js", ["node --test"]),
        ("python manage.py test shop", ["python manage.py test"]),
        ("python -m coverage run -m pytest -q", ["python -m coverage run -m pytest"]),
        ("timeout 60 ./check.sh --all", ["timeout 60 ./check.sh"]),
        ("rm -r build && make test", ["make test"]),
        ("if true; then cargo test --lib; fi", ["cargo test"]),
        ("mytool check 'a && b'", ["mytool check 'a && b'"]),
        ("sh -c 'pytest -q'", ["sh -c 'pytest -q'"]),
        ("uv run --with pytest mytool", ["uv run --with pytest mytool"]),
        ("python - < check.py", []),
        ("ls tests | xargs -n1 python", []),
        ("cat checks | sh", []),
    ],
)
def test_only_the_runner_may_have_any_arguments(command, open_rules):
    rules = rules_for([command])

    assert [rule[5:-3] for rule in rules if rule.endswith(" *)")] == open_rules
    assert not {"Bash(sh)", "Bash(python -)", "Bash(xargs -n1 python)"} & set(rules)


@pytest.mark.programs("claude")
async def test_claude_may_run_each_part_the_runner_and_read_only_git_and_is_told_the_rule_for_the_rest(box):
    verify = [
        "cd sub && LEVEL=1 python3 -m unittest -q 2>&1 && python3 ../lint.py --strict",
        'python3 -c "print(2*3)" && . sub/activate && python3 -m doctest lint.py',
        "(cd sub && python3 -m unittest)",
    ]
    allowed = [
        "python3 -m unittest -v nothing 2>&1 | tail -3",
        f"{verify[2]} 2>&1 | tail -20",
        "git status --short && git diff HEAD && git log --oneline",
        f"git --no-pager show HEAD; git -C {box.project} status",
        *reversed(verify),
        "python3 ../lint.py --fix",
    ]
    refused = {
        """python3 -c "print(2); open('x', 'w'); print(3)\"""": '"Bash(python3 -c ',
        f"{verify[2]} && python3 other.py": "no narrow rule",
        "git commit --allow-empty -m more": "Bash(git commit *)",
        "git --no-pager diff --output=../x": '"Bash(git --no-pager diff --output=../x)"',
        "ls && npm run build -- --all": '"Bash(npm run build *)"',
    }
    box.sh("git init -q; mkdir sub; touch lint.py sub/activate; git add .; git commit -qm first")
    box.real_agent("claude", [*({"run": command} for command in [*refused, *allowed]), {"say": "Ran."}])
    async with driving(box, "claude", verify=verify) as cw:
        refusals = (await cw.turn()).denied.splitlines()

    assert len(refusals) == len(refused), "\n".join(refusals)
    for refusal, (command, rule) in zip(refusals, refused.items(), strict=True):
        assert command in refusal and rule in refusal.replace(command, "", 1)


@pytest.mark.programs("claude")
def test_each_refusal_is_shown_though_the_run_goes_on_and_without_a_secret(box):
    secret = "walnut" + "7x" * 200
    box.write(".env", f"API_KEY={secret}\n")
    box.real_agent("claude", [{"run": "cargo build"}, {"run": f"deploy --key {secret}"}, *task("one", "two")])
    plan_project(box, "claude")

    printed = box.cw("run", expect=0).stdout

    assert '"Bash(cargo build *)"' in printed and "deploy --key" in printed
    assert "walnut" not in printed + box.read(".cyber/journal.jsonl")


@pytest.mark.programs("codex", "go")
@pytest.mark.parametrize("verify", ["uv run python check.py", "go run ."])
async def test_codex_may_write_the_cache_that_the_verify_command_needs(box, verify):
    box.provide("go")
    del box.env["GOCACHE"]  # the tests' shared one may hold all that is needed
    box.write("check.py", "open('checked', 'w')")
    box.write("pyproject.toml", '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\n')
    box.write("go.mod", "module shop\n")
    box.write("main.go", 'package main\nimport "os"\nfunc main() { os.Create("checked") }\n')
    run = {"run": f"PATH={Path(sys.executable).parent}:{box.bin}:$PATH {verify}"}
    box.real_agent("codex", [run, {"say": "Ran."}] * 2)
    # The sandbox's home is in /tmp, which Codex may write.
    codex_config(box).write_text(
        codex_config(box).read_text() + "[sandbox_workspace_write]\nexclude_slash_tmp = true\n"
    )
    async with driving(box, "codex") as cw:
        assert "writable_roots" in (await cw.turn()).denied
    assert not (box.project / "checked").exists()

    async with driving(box, "codex", verify=[verify]) as cw:
        assert not (await cw.turn()).denied
    assert (box.project / "checked").exists()
