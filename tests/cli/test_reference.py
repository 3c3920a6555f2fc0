import json
import re
import tomllib

import pytest
from jsonschema import Draft202012Validator

from adapters.agents import registry
from adapters.errors import UsageProblem
from cw_tui.cli.catalog import command_specs
from cw_tui.config.loading import from_raw
from cw_tui.config.schema import settings_schema
from scripts import reference

REPOSITORY = reference.FOLDER.parents[1]
VALID = [
    "",
    'evidence.verify = "make test"\nguard = { max_wall_clock = "1h30m", cooldown = 0, max_cost_usd = 5 }',
    'guard.work_window = { from = "23:00", to = "08:00" }',
    'guard.quiet_hours = { from = "23:00", to = "08:00" }',
    '[agent]\nadapter = "generic-cli"\noptions.command = "my-agent {text}"\nsession = { title = "cart" }',
    '[[agents]]\nname = "api"\nadapter = "claude"\nchannel = "tmux"\noptions.model = "m"\nguard.max_rounds = 3',
    '[notify]\nurls = ["$CHAT"]\ntoast = { silent = true }',
]
INVALID = [
    "guard.max_round = 3",
    'guard.max_rounds = "3"',
    "guard.max_rounds = -1",
    "guard.max_wall_clock = 600",
    'judge.kind = "oracle"',
    'agent.adapter = "fake"',
    'agent = { adapter = "claude", options = { sandbox = "none" } }',
    '[[agents]]\nadapter = "codex"\nchannel = "inbox"',
    'notify.toast = "sometimes"',
]


@pytest.fixture(scope="module")
def schema():
    found, faults = settings_schema(registry.BUILT_IN)
    assert faults == []
    return found


def test_the_reference_pages_are_current():
    generated = reference.pages()
    written = {name: (reference.FOLDER / name).read_text() for name in generated}

    assert written == generated, "run `make docs`"


def test_sizes_are_stated_only_in_the_tables_of_limits():
    size = re.compile(r"\b\d[\d,]* (?:[KMG]i?B|bytes|characters)\b")
    pages = [page for page in REPOSITORY.glob("docs/**/*.md") if page.parent.name != "reference"]
    outside = {page.name: re.sub(r"(?ms)^## (Size limits|Limits)$.*?(^## |\Z)", "", page.read_text()) for page in pages}

    assert {name for name, text in outside.items() if size.search(text)} == {"figures.md"}


def test_every_setting_and_every_flag_is_described(schema):
    tables = {"cw.toml": schema, **schema["$defs"]}
    bare_settings = [
        f"{table}.{key}"
        for table, definition in tables.items()
        for key, value in definition.get("properties", {}).items()
        if len(value.get("description", "").split()) < 2 and "$ref" not in value and key != "$schema"
    ]
    bare_flags = [
        (*command.words, *argument.flags)
        for top in command_specs().values()
        for command in top.walk()
        for argument in command.arguments
        if not argument.help
    ]

    assert (bare_settings, bare_flags) == ([], [])


def test_cw_schema_prints_a_valid_schema_that_takes_what_cw_init_writes(box):
    schema = json.loads(box.cw("schema", expect=0).stdout)
    box.cw("init", expect=0)

    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate(tomllib.loads(box.read("cw.toml")))


def test_the_schema_and_cw_take_and_refuse_the_same_settings(schema):
    def cw_takes(settings):
        try:
            return bool(from_raw(settings, "cw.toml"))
        except UsageProblem:
            return False

    for text in (*VALID, *INVALID):
        settings = tomllib.loads(text)
        assert Draft202012Validator(schema).is_valid(settings) == cw_takes(settings) == (text in VALID), text


def test_the_settings_shown_in_the_manual_fit_the_schema(schema):
    examples = [
        (page.name, settings)
        for page in (REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md"))
        for block in re.findall(r"^```toml\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
        # Other programs' TOML is shown too.
        if (settings := tomllib.loads(block)).keys() & schema["properties"].keys()
    ]

    validator = Draft202012Validator(schema)
    assert examples
    assert [(name, error.message) for name, settings in examples for error in validator.iter_errors(settings)] == []
