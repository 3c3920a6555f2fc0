"""What is masked, and what is left alone."""

import base64
import hashlib
import os
import subprocess
import sys
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.config.loading import from_raw
from cw_tui.config.model_key import find_key
from cw_tui.config.secrets import Secrets
from tests.lab.actor import job
from tests.lab.fake_secrets import Maker, printed_forms, traces
from tests.lab.sandbox import CW

VALUE = "q7&Zr$w9 Lp'2xK"
KEY = Maker(1).text(48)


def secrets_of(box, **settings):
    return Secrets(box.project, from_raw(settings, "the test"))


@pytest.mark.parametrize(
    "saved",
    [
        f'DB_PASSWORD="{VALUE}"\n'.encode(),
        f"DB_PASSWORD={VALUE}".encode(),
        f'export DB_PASSWORD = "{VALUE}" # of the shop\r\nB=1\r\n'.encode("utf-8-sig"),
        b"# caf\xe9\n" + f'DB_PASSWORD="{VALUE}"\n'.encode(),
        f'A="unclosed\nDB_PASSWORD="{VALUE}"\n'.encode(),
        f"# DB_PASSWORD={VALUE}\n".encode(),
        f"DB_PASSWORD={VALUE}\r\n".encode("utf-16"),
    ],
    ids=range(7),  # pytest puts an id into the environment, where cw would find the password too
)
def test_an_env_file_as_people_save_it(box, saved):
    box.write(".env", saved)
    assert secrets_of(box)(f"it is {VALUE}.") == "it is [DB_PASSWORD]."


def test_a_stray_byte_in_a_value_or_beside_the_judges_key(box):
    box.write(".env", b"DB_PASSWORD=ab\xe9cd-91x\nJUDGE=dummy-key\n")
    box.env["SHOP_TOKEN"] = os.fsdecode(b"xy\xffz-77-k2")
    printed = b"ab\xe9cd-91x xy\xffz-77-k2".decode(errors="replace")
    assert secrets_of(box)(printed) == "[DB_PASSWORD] [SHOP_TOKEN]"
    assert find_key(box.project, "JUDGE") == "dummy-key"


def test_every_env_file_counts_but_templates_and_dependencies(box):
    counted = [".env", ".env.local", ".envrc", "a/b/c/.env.production", "prod.env", ".ENV.Test", ".envs/.live/.django"]
    counted += [".env.dist.local", "venv/.env"]
    others = [".env.example", "a/.env.local.sample", ".env.dist", "node_modules/x/.env", "venv/lib/.env", "notes.txt"]
    values = {name: Maker(name).text(14) for name in counted + others}
    for name, value in values.items():
        box.write(name, f"SHOP_KEY={value}\n")
    box.write("venv/pyvenv.cfg", "")
    box.write(".gitignore", "*\n")
    os.mkfifo(box.project / ".env.pipe")
    (box.project / "loop").symlink_to(box.project)
    mask = secrets_of(box)
    assert [name for name, value in values.items() if mask(value) != value] == counted


def test_a_file_that_is_written_later_is_seen_and_no_value_is_forgotten(box):
    mask, elsewhere = secrets_of(box), box.root / "worktree"
    elsewhere.mkdir()
    mask.include(elsewhere)
    values = [Maker(number).text(14) for number in range(40)]
    for number, value in enumerate(values):
        path = (elsewhere if number % 2 else box.project) / f"new{number // 8}" / ".env"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"SHOP_KEY={value}\n")
        mask.refresh(path.parents[1])
        assert mask(value) == "[SHOP_KEY]"
    box.sh("rm -r new*")
    mask.refresh()
    assert set(map(mask, values)) == {"[SHOP_KEY]"}


def test_a_value_that_holds_several_secrets(box):
    first, second, third = (Maker(number).text(24) for number in range(3))
    box.write(".env", f'API_KEYS=["{first}"]\nCREDENTIALS={{"k":"{second}"}}\nA_TOKEN=${{OTHER:-{third}}}\n')
    masked = secrets_of(box)(f"{first} {second} {third} \udcff")
    assert [traces(value, masked) for value in (first, second, third)] == [[], [], []]


@pytest.mark.parametrize(
    ("line", "password"),
    [
        ("JDBC_URL=jdbc:postgresql://db/shop?user=shop&password={}&ssl=true", "Hq7mzP2wxe"),
        ('CONNECTION="Server=db;User Id=sa;Password={};"', "Kq7!mzP2wx"),
        ("CONNECTION=host=db user=shop password={}", "Wq7mzP2wxe1"),
        ('LOGIN={{"user":"a","password":"{}"}}', "Jq7mzP2wxe5"),
        ("DATABASE_URL=postgres://shop:{}@db/shop", "aB3/xK9pQ2zz"),
        ("DB_PASSWORD={}", "$TR0NG_PW91"),
        ("DB_PASSWORD={}", "/kq81.ZZmx7"),
    ],
)
def test_a_password_within_a_value_or_in_the_guise_of_something_else(box, line, password):
    box.write(".env", line.format(password))
    assert traces(password, secrets_of(box)(f"it is {password}.")) == []


@pytest.mark.parametrize(
    "command",
    [
        "curl -fsS -u admin:{} http://localhost/",
        "curl --user 'me@shop.org:{}' http://localhost/",
        'curl -H "Authorization:Bearer {}" http://localhost/',
        "/usr/bin/mysql -uroot -p{} shop",
        "make up && redis-cli -a {} ping",
        "docker login -u me -p '{}'",
        "sshpass -p {} ssh shop",
        "migrate -password {}",
        "./smoke --user admin:{}",
    ],
)
def test_a_password_that_a_verify_command_gives_to_a_program(box, command):
    mask = secrets_of(box, evidence={"verify": [command.format("Zq7mzP2wxe1")]})
    assert "Zq7" not in mask("it is Zq7mzP2wxe1")


@pytest.mark.parametrize("command", ["deploy --token {}", "deploy --verbose -token {}", "deploy -xvs --token {}"])
def test_a_token_that_begins_with_a_dash_is_no_flag(box, command):
    mask = secrets_of(box, evidence={"verify": [command.format("-Zq7mzP2wxe1")]})
    assert "Zq7" not in mask("it is -Zq7mzP2wxe1")


def test_the_same_letters_mean_no_password_to_other_programs(box):
    verify = [
        "pytest tests/mysql -pno:cacheprovider tests/login -p no:warnings",
        "docker run -u shop:shopkeepers -p 8080:8080 shop",
        "mysql -p shop_database; curl -u me:$E2E_PASSWORD http://localhost:5173/@vite/client",
    ]
    assert list(map(secrets_of(box, evidence={"verify": verify}), verify)) == verify


def test_a_secret_is_masked_as_programs_print_it(box):
    box.env["DB_PASSWORD"] = VALUE
    mask = secrets_of(box)
    shells = box.run("bash", "-c", 'printf "%q\\n" "$DB_PASSWORD"; declare -p DB_PASSWORD; set -x; : "$DB_PASSWORD"')
    for form in [*printed_forms(VALUE), *(shells.stdout + shells.stderr).splitlines()]:
        assert "[DB_PASSWORD]" in mask(form) and "Zr" not in mask(form), form
    for user in ("a", "al", "ali"):
        assert "[DB_PASSWORD]" in mask(base64.b64encode(f"{user}:{VALUE}".encode()).decode())


def test_a_secret_that_somebody_has_cut_or_wrapped(box):
    box.write(".env", f"STRIPE={KEY}\nVAULT_PASSPHRASE=correct horse battery staple\n")
    mask = secrets_of(box)
    assert mask(f"assert '{KEY[:13]}...{KEY[-13:]}' == ''").count("[STRIPE]") == 2
    for cut in (KEY[:20], KEY[-20:], KEY[15:35], f"{KEY[:25]}\n{KEY[25:]}"):
        assert traces(KEY, mask(cut)) == []
    assert mask("got correct horse ba…") == "got [VAULT_PASSPHRASE]…"
    assert mask("pick the correct horse") == "pick the correct horse"


def test_a_very_long_value(box):
    value = Maker(4).text(20_000)
    box.write(".env", f"BUNDLE_KEY={value}\n")
    assert secrets_of(box)(f"it is {value}.") == "it is [BUNDLE_KEY]."


def test_ordinary_values_leave_paths_and_commands_alone(box):
    box.write(
        ".env",
        "POSTGRES_PASSWORD=postgres\nKEYCLOAK_PASSWORD=keycloak\nAPI_KEY=your-api-key-here\nJWT_SECRET=changeme\n"
        "DB_USER=shop_app\nDB_PASSWORD=shop_app\nSORT_KEY=created_at\nMAX_TOKENS=4096\nSSH_KEY=/home/me/.ssh/id_rsa\n"
        "TOKEN_URL=https://example.org/oauth/token\nGH_TOKEN=${GITHUB_TOKEN}\nTOKENIZER=bert-base-uncased\n"
        f"DATABASE_URL=postgres://postgres:postgres@localhost:5432/shop\nSECRET_KEY=night-market-{KEY}\n",
    )
    text = (
        "POSTGRES_PASSWORD=postgres psql postgres://postgres:postgres@localhost:5432/shop -f db/postgres/init.sql; "
        "compose up keycloak; your-api-key-here changeme shop_app created_at MAX_TOKENS=4096 /home/me/.ssh/id_rsa "
        "https://example.org/oauth/token ${GITHUB_TOKEN} bert-base-uncased src/night-market/app.py"
    )
    assert secrets_of(box)(text) == text


def test_a_short_password_is_masked_where_it_is_given_as_one_and_a_longer_word_anywhere(box):
    box.write(".env", "DB_PASSWORD=sunshine\nPIN_SECRET=hunter2\n")
    said = secrets_of(box)('{"password": "hunter2"} in hunter2.py; sunshine')
    assert said == '{"password": "[PIN_SECRET]"} in hunter2.py; [DB_PASSWORD]'


def test_what_the_settings_assign_is_known_wherever_it_turns_up(box):
    values = [Maker(number).text(11) for number in range(5)]
    verify = [f"SHOP_TOKEN={values[0]} make test", f"curl -H 'X-Api-Key: {values[1]}' 'http://a/?x=1&key={values[2]}'"]
    agent = {"adapter": "generic-cli", "options": {"command": ["agent", "--auth-token", values[3], "{text}"]}}
    judge = {"llm": {"headers": {"Authorization": f"Bearer {values[4]}"}}}
    mask = secrets_of(box, evidence={"verify": verify}, agent=agent, judge=judge)
    assert [value for value in values if value in mask(value)] == []


@pytest.mark.parametrize("around", ["{}", "use {}, then go", "({}).", "完成 `{}`", "x " * 32_760 + "{}"], ids=range(5))
def test_a_key_that_cw_was_never_told_of_is_known_by_its_shape(box, around):
    mask = secrets_of(box)
    for service, key in Maker(2).shaped().items():
        assert mask(around.format(key)) == around.format("[masked]"), service
    assert mask(f"API_TOKEN={KEY} and Bearer {KEY}") == "API_TOKEN=[masked] and Bearer [masked]"


def test_code_hashes_and_ids_are_no_keys(box):
    mask, digest = secrets_of(box), hashlib.sha512(b"shop")
    lines = [
        f"commit {digest.hexdigest()[:40]} sha256:{digest.hexdigest()[:64]} {uuid.UUID(bytes=digest.digest()[:16])}",
        f'"integrity": "sha512-{base64.b64encode(digest.digest()).decode()}"',
        "token = self._make_token_for_user(password=settings.DATABASE_PASSWORD)",
        'f"pg://{user}:{self.password}@db" pg://%s:%s@db http://localhost:3000?to=a@b.org "http://a:80","me@b.org"',
        f"toolu_01{KEY[:22]} dist/assets/index-{KEY[:8]}.js",
    ]
    for module in (subprocess, uuid, base64):
        with open(module.__file__, encoding="utf-8") as source:
            lines.append(source.read())
    assert [line for line in lines if mask(line) != line] == []


def test_an_ordinary_run_does_not_load_the_rule_set(box):
    job(box)
    done = box.run(sys.executable, "-X", "importtime", CW, "run")
    assert done.returncode == 0 and "ahocorasick" in done.stderr and "kingfisher" not in done.stderr


def test_masking_twice_changes_nothing_more(box):
    box.write(".env", f"DB_PASSWORD=sunshine\nA_KEY={KEY}\nB_TOKEN={KEY[20:]}tail\nSHOP_SECRET=SHOP_SECRET_2031\n")
    mask = secrets_of(box)
    pieces = [
        KEY,
        KEY[:17],
        KEY[30:],
        "tail",
        "sunshine",
        "SHOP_SECRET",
        "_2031",
        "password=",
        "://u:",
        "@",
        "...",
        " ",
    ]
    pieces += ["[", "]", "Bearer ", "\n", Maker(3).shaped()["github"]]

    @given(st.lists(st.sampled_from(pieces), max_size=12).map("".join))
    def check(text):
        once = mask(text)
        assert mask(once) == once and traces(KEY, once) == []

    check()


@pytest.mark.parametrize("name", ["API_KEY", "DEPLOY_TOKEN"])
def test_a_key_that_is_made_of_words_is_masked_too(box, name):
    box.write(".env", f"{name}=opensesame\n")
    assert secrets_of(box)("I tried opensesame.") == f"I tried [{name}]."


@pytest.mark.parametrize("key", [f"sk-ant-oat01-{KEY}", f"sk-proj-{KEY}", "AKIA" + "X7F4GKZ27B6CTQ5K"])
def test_a_model_services_key_of_any_format_and_an_aws_key_id_are_masked(box, key):
    assert secrets_of(box)(f"I used {key}, in task-runner.py") == "I used [masked], in task-runner.py"
