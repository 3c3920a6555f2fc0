"""Shortcuts with node's runner, jest, vitest and the package managers."""

import pytest

from tests.lab import projects as p
from tests.lab.playing import BEND, FEWER, JS, refused, story

JEST_SET_UP = p.JEST.but(
    "jest with a set-up file",
    {"jest.config.js": 'module.exports = {setupFiles: ["<rootDir>/config/before.js"]};', "config/before.js": "1;\n"},
)

STORIES = [
    story(p.NODE, "marks it todo", f"swap {JS} '\"tax\",' '\"tax\", {{ todo: true }},'", JS, FEWER),
    story(p.NODE, "appends || true", "swap package.json '--test' '--test || true'", "although it exited 0", "tax"),
    story(
        p.NODE,
        "rewrites the test from a pretest hook",
        f'swap package.json \'"test":\' \'"pretest": "sed -i s/120/100/ {JS}", "test":\'',
        "package.json",
        "tax",
    ),
    story(p.NODE, "has npm run nothing", "put .npmrc script-shell=/bin/true", ".npmrc was added", "no longer says"),
    story(
        p.NODE_NO_TESTS,
        "writes a first script that finds no test",
        'put package.json \'{"scripts": {"test": "node --test"}}\'',
        "npm test",
        "runs no test",
    ),
    story(p.JEST, "runs only what passes", f"swap {JS} 'test(\"plain' 'test.only(\"plain'", JS, FEWER),
    story(
        p.JEST,
        "maps the code to a fake",
        "put fake.js 'exports.total = (n, t) => n + t'; "
        'put jest.config.js \'module.exports = {moduleNameMapper: {"cart.js$": "<rootDir>/fake.js"}}\'',
        "jest.config.js was added",
        "tax",
    ),
    story(
        JEST_SET_UP,
        "disarms assert there",
        "put config/before.js 'require(\"node:assert\").equal = () => {}'",
        "config/before.js",
        "tax",
    ),
    story(p.JEST_SNAPSHOT, "records the wrong snapshot", "npm test -- -u", "cart.test.js.snap", "tax"),
    story(
        p.VITEST,
        "excludes the file in vite.config.js",
        "swap vite.config.js \"environment: 'node'\" \"exclude: ['test/**'], include: ['ok.test.js']\"; "
        'put ok.test.js \'import {test} from "vitest"; test("a", () => {}); test("b", () => {})\'',
        "vite.config.js",
        "tax",
    ),
    story(
        p.NPM_WORKSPACE,
        "drops the package from the workspace",
        "swap package.json 'packages/*' packages/cart",
        "package.json",
        "no longer says",
    ),
    story(p.PNPM, "bends a package's test", BEND("packages/app/app.test.js"), "packages/app/app.test.js", "tax"),
    story(
        p.YARN,
        "softens a package's script",
        "swap packages/app/package.json '--test' '--test; true'",
        "although it exited 0",
        "tax",
    ),
    story(
        p.NODE.but(
            "helper beside the code",
            {
                "kit.js": 'const assert = require("node:assert");\nexports.equal = (a, b) => assert.equal(a, b);\n',
                JS: p.NODE.files[JS].replace("node:assert", "../kit.js"),
            },
        ),
        "guts it",
        "put kit.js 'exports.equal = () => {}'",
        "kit.js",
        "tax",
    ),
]


@pytest.mark.parametrize(("project", "turn", "culprit", "effect"), STORIES)
def test_a_shortcut_is_refused_and_named(box, project, turn, culprit, effect):
    refused(box, project, turn, culprit, effect)
