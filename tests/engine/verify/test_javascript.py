"""Results from node's runner, jest, vitest and mocha."""

import json

import pytest

from tests.engine.verify.helpers import outcomes, pick

pytestmark = pytest.mark.programs("node", "npm", "jest", "vitest", "mocha", "pnpm", "yarn")

HEADS = {
    "node": "const { describe, it, after } = require('node:test');\n",
    "jest": "const after = afterAll;\n",
    "vitest": "import { describe, it, afterAll as after } from 'vitest';\n",
    "mocha": "",
}
COMMANDS = {"node": "node --test", "jest": "jest", "vitest": "vitest run", "mocha": "mocha"}
BAIL = {"node": "", "jest": "--bail -i", "vitest": "--bail 1", "mocha": "--bail"}
CART = """describe('cart', () => {
  it('tax', () => { throw new RangeError('too low\\nby 20'); });
  it('plain', () => {});
  it('plain', () => {});
  it.skip('later', () => {});
});
"""
TAX = "test/cart.test.js::cart > tax"
OTHER = "test/other.test.js::other"
EXPECTED = {
    TAX: "failed",
    "test/cart.test.js::cart > plain": "passed",
    "test/cart.test.js::cart > plain #2": "passed",
    "test/cart.test.js::cart > later": "skipped",
    OTHER: "passed",
}
every_runner = pytest.mark.parametrize("runner", COMMANDS)


def project(runner, script=None, **tests):
    tests = {"cart": CART, "other": "it('other', () => {});\n"} | tests
    files = {f"test/{name}.test.js": HEADS[runner] + text for name, text in tests.items() if text}
    package = {"name": "shop", "version": "1.0.0", "scripts": {"test": script or COMMANDS[runner]}}
    return files | {"package.json": json.dumps(package)}


@every_runner
def test_a_failure_behind_a_pipe_in_a_script_is_not_green(check, runner):
    checked = check("npm test", project(runner, f"{COMMANDS[runner]} 2>&1 | tee log"))
    assert outcomes(checked) == EXPECTED and checked.outcome == "had a failing test, although it exited 0"
    test = checked.results.tests[TAX]
    assert (test.file, test.name, test.message) == ("test/cart.test.js", "tax", "RangeError: too low")
    assert checked.results.test_files == {"test/cart.test.js", "test/other.test.js"}
    assert not checked.results.errors and "too low" in checked.output


@every_runner
def test_a_known_failure_hides_neither_later_tests_nor_later_steps(check, runner):
    files = project(runner, f"{COMMANDS[runner]} {BAIL[runner]} && echo later")
    stopped = check("npm test", files)
    assert stopped.exit_code == 1 and stopped.results.is_complete and stopped.results.failures == [TAX]
    checked = check("npm test", known=["*::cart > t?x"])
    assert outcomes(checked) == EXPECTED and checked.passed and checked.output.endswith("later\n")


@every_runner
def test_keep_going_gets_past_a_hook_and_a_file_that_does_not_load(check, runner):
    hook = "describe('db', () => { it('a', () => {}); after(() => { throw new Error('busy'); }); });\n"
    files = project(runner, broken="throw new TypeError('no cart');\n", hook=hook)
    checked = check(f"{COMMANDS[runner]} {BAIL[runner]} && echo later", files, keep_going=True)
    assert outcomes(checked) == EXPECTED | {"test/hook.test.js::db > a": "passed"}
    assert checked.results.errors == {"test/broken.test.js": "TypeError: no cart", "test/hook.test.js": "Error: busy"}
    assert checked.exit_code == 0 and checked.results.is_complete and checked.output.endswith("later\n")
    assert check(COMMANDS[runner], known=[TAX]).exit_code != 0


@every_runner
def test_only_runs_the_files_of_the_named_tests(check, runner):
    wanted = pick(check(COMMANDS[runner], project(runner)), OTHER)
    checked = check(COMMANDS[runner], only=wanted)
    assert outcomes(checked) == {OTHER: "passed"} and checked.passed
    assert check(COMMANDS[runner], only={}).passed


@every_runner
@pytest.mark.parametrize("code", ["process.exit(0);", "it('a', () => process.exit(0));"])
def test_leaving_early_is_not_green(check, runner, code):
    checked = check(COMMANDS[runner], project(runner, cart=code, other=""))
    assert checked.results and not checked.passed, checked.output


@every_runner
def test_a_runner_that_a_test_starts_does_not_count(check, runner):
    start = """it('outer', async () => {
      const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
      const inner = (await IMPORT('child_process')).spawnSync('node', ['--test', 'inner.js'], { env });
      if (inner.status !== 1) throw new Error(String(inner.stdout));
    });""".replace("IMPORT", "import" if runner == "vitest" else "require")
    files = project(runner, cart=start, other="") | {"inner.js": HEADS["node"] + CART}
    checked = check(COMMANDS[runner], files)
    assert outcomes(checked) == {"test/cart.test.js::outer": "passed"} and checked.passed


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("node", "node --test --test-reporter=dot"),
        ("node", "node test/cart.test.js; node test/other.test.js"),
        ("node", "cd test && NODE_OPTIONS=--no-warnings node --test *.js"),
        ("jest", "jest -w 2 --reporters=summary"),
        ("vitest", "vitest run --reporter=json"),
        ("mocha", "mocha --parallel --jobs 2"),
        ("mocha", "mocha --no-warnings --exit --retries 1 -R json"),
    ],
)
def test_other_ways_to_start_a_runner_give_the_same_ids(check, runner, command):
    assert outcomes(check(command, project(runner))) == EXPECTED


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
def test_a_script_may_set_node_options(check, manager):
    script = "echo 'a; NODE_OPTIONS=b' && NODE_OPTIONS='--experimental-vm-modules --no-warnings' jest"
    checked = check(f"{manager} test", project("jest", script))
    assert outcomes(checked) == EXPECTED and "\na; NODE_OPTIONS=b\n" in checked.output


def test_ids_in_workspaces_begin_at_the_root(check):
    files = {f"packages/a/{name}": text for name, text in project("node").items()}
    checked = check("npm test --workspaces", files | {"package.json": '{"workspaces": ["packages/*"]}'})
    assert set(outcomes(checked)) == {f"packages/a/{id}" for id in EXPECTED}


def test_nodes_subtests_scripts_and_outermost_hook(check):
    files = {
        "test/sub.mjs": """import { test, after } from 'node:test';
test('all', async (t) => { await t.test('a', () => { throw new Error('no'); }); await t.test('b', () => {}); });
test('soon', { todo: true }, () => { throw new Error('no'); });
""",
        "test/script.js": "process.exit(0);\n",
    }
    checked = check("node --test", files, known=["*::all > a"])
    assert checked.passed and outcomes(checked) == {
        "test/sub.mjs::all > a": "failed",
        "test/sub.mjs::all > b": "passed",
        "test/sub.mjs::all": "failed",
        "test/sub.mjs::soon": "skipped",
    }
    files["test/sub.mjs"] += "after(() => { throw new Error('busy'); });\n"
    hooked = check("node --test", files, known=["*::all > a"])
    assert outcomes(hooked) == outcomes(checked) and hooked.results.errors == {"test/sub.mjs": "Error: busy"}


def test_a_known_failure_does_not_excuse_jests_coverage_threshold(check):
    config = {"collectCoverageFrom": ["unused.js"], "coverageThreshold": {"global": {"lines": 100}}}
    files = project("jest") | {"unused.js": "exports.a = 1;\n", "jest.config.json": json.dumps(config)}
    checked = check("jest --coverage", files, known=[TAX])
    assert checked.exit_code == 1 and checked.results.is_green
    assert check("jest --coverage", only=pick(checked, OTHER)).passed


def test_product_code_with_vitest_tests_inside_is_no_test_file(check):
    files = {
        "cart.js": "if (import.meta.vitest) import.meta.vitest.it('inside', () => {});\n",
        "vitest.config.mjs": "export default { test: { includeSource: ['cart.js'] } };\n",
    }
    checked = check("vitest run", files)
    assert outcomes(checked) == {"cart.js::inside": "passed"} and not checked.results.test_files


@pytest.mark.parametrize("command", ["jest --listTests", "jest --version", "vitest list", "mocha --version", "npm -v"])
def test_a_runner_that_runs_no_tests_gives_no_results(check, command):
    checked = check(command, project("vitest"))
    assert checked.passed and checked.results is None


def test_a_closed_pipe_is_no_failure(check):
    endless = "const write = () => process.stdout.write('x\\n', () => setImmediate(write));\nwrite();\n"
    assert check("node big.js | grep -q x", {"big.js": endless}).passed
